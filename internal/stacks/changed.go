package stacks

import (
	"path"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/nodejs"
)

func (t *tree) selectChanged(changes []git.Change) error {
	in, err := t.interests()
	if err != nil {
		return err
	}
	for _, change := range changes {
		t.selectForChange(in, change)
	}
	return nil
}

func (t *tree) selectForChange(in *interests, change git.Change) {
	file := change.Path
	for _, s := range in.stackFiles[file] {
		s.selectFor(file + " changed")
	}
	exclusive := in.stackFiles[file] != nil
	if !exclusive && change.Deleted && t.wasProjectOrStackFile(file) {
		t.warnOfDeletion(file)
		exclusive = true
	}
	t.selectInterested(in, file, exclusive)

	switch {
	case change.Deleted && path.Base(file) == "package.json":
		t.selectWorkspaceOf(in, path.Dir(file))
	case change.Deleted && change.WasLink:
		t.selectWorkspaceOf(in, file)
	}

	// A submodule is not listed as a file itself. Its files are, if it is checked out.
	isUnlisted := !change.Deleted && !t.has(file)
	hasFilesBelow := len(under(t.files, file)) > 0
	if isUnlisted || hasFilesBelow {
		t.selectBelow(in, file)
	}
}

// selectInterested selects the projects that own, use or watch a file. An exclusive file, such as a stack file,
// concerns only its own stack, so it selects a project only if that watches it or uses it by name.
func (t *tree) selectInterested(in *interests, file string, exclusive bool) {
	owned := exclusive
	for at := range ancestry(file) {
		owner := in.owners[at]
		if owner != nil && !owned {
			t.selectProject(owner, file+" changed")
			owned = len(owner.stacks) > 0 // A project with no stacks may be a part of the project around it.
		}
		for _, u := range in.users[at] {
			if !exclusive || at == file {
				t.selectProject(u, "uses "+at+", which changed")
			}
		}
		for _, w := range in.watchers[at] {
			if w.matches(file) {
				t.selectProject(w.project, "watches "+file+", which changed")
			}
		}
	}
}

// selectWorkspaceOf handles a deleted member of a Node.js workspace. Its package name is gone with it,
// so any project of the workspace may have depended on it.
func (t *tree) selectWorkspaceOf(in *interests, member string) {
	for dir := range ancestry(member) {
		workspace, _ := nodejs.ReadWorkspace(t.absolute(dir))
		if workspace == nil || !workspace.Includes(t.absolute(member)) {
			continue
		}
		for _, u := range in.users[path.Join(dir, "package.json")] {
			t.selectProject(u, "may have used "+member+", which is gone")
		}
	}
}

// wasProjectOrStackFile reports whether a project or a stack has gone with a deleted file.
func (t *tree) wasProjectOrStackFile(file string) bool {
	isPulumiFile := isProjectFile(file) || stackNameOf(file) != ""
	if !isPulumiFile || t.isVendored(file) {
		return false
	}
	stem := strings.TrimSuffix(file, path.Ext(file))
	hasAnotherExtension := t.has(stem+".yaml") || t.has(stem+".yml") || t.has(stem+".json")
	return !hasAnotherExtension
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

// selectFor selects a stack. The first reason given is the one that is shown.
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

func (t *tree) warnOfDeletion(file string) {
	if !within(file, t.scope) {
		return
	}
	what := "the stack " + stackNameOf(file)
	if isProjectFile(file) {
		what = "its project's stacks"
	}
	t.warnf("%s was deleted or moved. The resources of %s still exist until they are destroyed.", file, what)
}
