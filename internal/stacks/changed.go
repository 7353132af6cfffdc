package stacks

import (
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/nodejs"
	"github.com/stackhand/stackhand/internal/project"
)

// interests says who cares about a path. Every look-up goes by a path's ancestors, so that the work grows
// with the number of changes and not with changes times projects.
type interests struct {
	owners     map[string]*unit // by folder
	stackFiles map[string][]*stack
	users      map[string][]*unit // by the file or folder that they use
	watchers   map[string][]watch // by the pattern's fixed start
}

type watch struct {
	project *unit
	pattern string
}

func ancestry(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := file; yield(at) && at != "."; {
			at = path.Dir(at)
		}
	}
}

func (t *tree) interests() (*interests, error) {
	in := &interests{map[string]*unit{}, map[string][]*stack{}, map[string][]*unit{}, map[string][]watch{}}
	graph := newUseGraph(t)
	var problems []error
	for _, u := range t.projects {
		in.owners[u.dir] = u
		for _, s := range u.stacks {
			target, links := t.follow(s.file)
			for _, file := range append(links, target) {
				in.stackFiles[file] = append(in.stackFiles[file], s)
			}
		}
		used, err := graph.usedBy(u)
		for _, target := range used {
			in.users[target] = append(in.users[target], u)
		}
		if u.inScope && len(u.stacks) > 0 {
			problems = append(problems, err)
		}
		for _, entry := range u.settings.watch {
			pattern := path.Join(strings.NewReplacer("[", `\[`, "{", `\{`, "*", `\*`, "?", `\?`).Replace(u.dir), entry.text)
			if strings.HasPrefix(entry.text, "/") {
				pattern = path.Clean(entry.text[1:])
			}
			if within(pattern, "..") && u.inScope {
				problems = append(problems, u.settings.errorAt(entry.line, "%q leads out of the repository", entry.text))
			}
			start, _ := doublestar.SplitPattern(pattern)
			in.watchers[start] = append(in.watchers[start], watch{u, pattern})
			if target, links := t.follow(pattern); len(links) > 0 {
				for _, linked := range append(links, target) {
					start, _ := doublestar.SplitPattern(linked)
					in.watchers[start] = append(in.watchers[start], watch{u, linked})
				}
			}
		}
	}
	return in, t.shorten(errors.Join(problems...))
}

func (t *tree) selectChanged(changes []git.Change) error {
	in, err := t.interests()
	if err != nil {
		return err
	}
	for _, change := range changes {
		file := change.Path
		for _, s := range in.stackFiles[file] {
			s.selectFor(file + " changed")
		}
		// A stack file concerns its own stack alone, unless a project asks for it by name.
		exclusive := in.stackFiles[file] != nil || change.Deleted && t.warnOfDeletion(file)
		t.selectInterested(in, file, exclusive)
		if change.Deleted && path.Base(file) == "package.json" {
			t.selectWorkspaceOf(in, file)
		} else if change.Deleted && change.WasLink {
			t.selectWorkspaceOf(in, path.Join(file, "package.json"))
		}
		if !change.Deleted && !t.has(file) || len(under(t.files, file)) > 0 {
			t.selectBelow(in, file)
		}
	}
	return nil
}

func (t *tree) selectInterested(in *interests, file string, exclusive bool) {
	owned := exclusive
	for at := range ancestry(file) {
		if u := in.owners[at]; u != nil && !owned {
			t.selectProject(u, file+" changed")
			owned = len(u.stacks) > 0 // One with no stacks may be a part of the project around it.
		}
		for _, u := range in.users[at] {
			if !exclusive || at == file {
				t.selectProject(u, "uses "+at+", which changed")
			}
		}
		for _, w := range in.watchers[at] {
			if doublestar.MatchUnvalidated(w.pattern, file) || doublestar.MatchUnvalidated(w.pattern+"/**", file) {
				t.selectProject(w.project, "watches "+file+", which changed")
			}
		}
	}
}

// selectWorkspaceOf handles a deleted workspace member, whose users can no longer be told by its name.
func (t *tree) selectWorkspaceOf(in *interests, manifest string) {
	for dir := range ancestry(path.Dir(manifest)) {
		if workspace, _ := nodejs.ReadWorkspace(t.absolute(dir)); workspace != nil && workspace.Includes(t.absolute(path.Dir(manifest))) {
			for _, u := range in.users[path.Join(dir, "package.json")] {
				t.selectProject(u, "may have used "+path.Dir(manifest)+", which is gone")
			}
		}
	}
}

// selectBelow handles a submodule, which changes as one path.
func (t *tree) selectBelow(in *interests, dir string) {
	for _, u := range t.projects {
		if within(u.dir, dir) {
			t.selectProject(u, dir+" changed")
		}
	}
	for used, users := range in.users {
		for _, u := range users {
			if within(used, dir) {
				t.selectProject(u, "uses "+dir+", which changed")
			}
		}
	}
	for start, watches := range in.watchers {
		for _, w := range watches {
			if within(start, dir) {
				t.selectProject(w.project, "watches "+dir+", which changed")
			}
		}
	}
}

func (s *stack) selectFor(reason string) {
	if s.reason == "" {
		s.reason = reason
	}
}

func (t *tree) selectProject(u *unit, reason string) {
	for _, s := range u.stacks {
		s.selectFor(reason)
	}
	if len(u.stacks) == 0 && u.inScope && !u.warned {
		u.warned = true
		t.warnf("The project in %s has changed, but has no Pulumi.STACK.yaml, so none of its stacks can be selected.", u.dir)
	}
}

// warnOfDeletion reports whether the deleted file was a stack's or a project's.
func (t *tree) warnOfDeletion(file string) bool {
	isProject := slices.Contains(project.FileNames, path.Base(file))
	if !isProject && stackNameOf(file) == "" || t.isVendored(file) {
		return false
	}
	stem := strings.TrimSuffix(file, path.Ext(file))
	if t.has(stem+".yaml") || t.has(stem+".yml") || t.has(stem+".json") {
		return false // It only has another extension now.
	}
	if what := "the stack " + stackNameOf(file); within(file, t.scope) {
		if isProject {
			what = "its project's stacks"
		}
		t.warnf("%s was deleted or moved. The resources of %s still exist until they are destroyed.", file, what)
	}
	return true
}
