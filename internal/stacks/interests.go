package stacks

import (
	"errors"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/stacks/uses"
)

// interests says which projects and stacks a changed path affects. Every look-up goes by a path's ancestors,
// so that the work grows with the number of changes and not with changes times projects.
type interests struct {
	owners     map[string]*unit // by folder
	stackFiles map[string][]*stack
	// users and stackUsers are by the file or folder that a program, or one stack's config, uses.
	users      map[string][]*unit
	stackUsers map[string][]*stack
	watchers   map[string][]watch // by the folder before the pattern's first wildcard
}

type watch struct {
	project *unit
	pattern string
}

// covers lets a pattern that names a folder cover all that is in it.
func covers(pattern, file string) bool {
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

// interests also notes in each project what its program's text and manifests have shown.
func (t *tree) interests(deleted []string) (*interests, error) {
	in := &interests{
		owners:     map[string]*unit{},
		stackFiles: map[string][]*stack{},
		users:      map[string][]*unit{},
		stackUsers: map[string][]*stack{},
		watchers:   map[string][]watch{},
	}
	var projectDirs []string
	for _, u := range t.projects {
		projectDirs = append(projectDirs, u.dir)
	}
	graph, err := uses.NewGraph(t.Files, projectDirs, deleted)
	problems := []error{err}
	for _, u := range t.projects {
		in.owners[u.dir] = u
		for _, s := range u.stacks {
			in.addStack(graph, s)
		}
		found := graph.ReachOfProject(u.Project, u.dir)
		for target := range found.Used {
			in.users[target] = append(in.users[target], u)
		}
		u.referring = found.Referring
		u.unreadable = errors.Join(u.loadErr, u.ProgramErr, found.Err)
		for _, entry := range u.settings.watch {
			pattern := watchPattern(u.dir, entry.text)
			if u.inScope && fspath.Within(pattern, "..") {
				problems = append(problems, u.settings.errorAt(entry.line, "%q leads out of the repository", entry.text))
			}
			t.addWatches(in, u, pattern)
		}
	}
	return in, t.shorten(errors.Join(problems...))
}

func (in *interests) addStack(graph *uses.Graph, s *stack) {
	target, links := graph.Follow(s.file)
	for _, file := range append(links, target) {
		in.stackFiles[file] = append(in.stackFiles[file], s)
	}
	for used := range graph.ReachOfStack(s.project.Project, s.project.dir, s.file).Used {
		in.stackUsers[used] = append(in.stackUsers[used], s)
	}
}

// watchPattern makes an entry of "watch" or "ignore" relative to the root. One that starts with a slash already is.
func watchPattern(projectDir, entry string) string {
	fromRoot, startsAtRoot := strings.CutPrefix(entry, "/")
	if startsAtRoot {
		return path.Clean(fromRoot)
	}
	return path.Join(fspath.EscapeGlob(projectDir), entry)
}

// addWatches watches a pattern and, if it passes through symbolic links, those links and where they lead.
func (t *tree) addWatches(in *interests, u *unit, pattern string) {
	in.addWatch(u, pattern)
	target, links := t.Follow(pattern)
	if len(links) == 0 {
		return
	}
	for _, link := range links {
		in.addWatch(u, link)
	}
	in.addWatch(u, target)
}

func (in *interests) addWatch(u *unit, pattern string) {
	start, _ := doublestar.SplitPattern(pattern)
	in.watchers[start] = append(in.watchers[start], watch{project: u, pattern: pattern})
}
