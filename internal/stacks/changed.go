package stacks

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/toolchain/nodejs"
)

// impact is what one list of changes selects directly.
type impact struct {
	*tree
	in      *interests
	changed map[string]bool
	// base is the commit that the changes start from, or "".
	base string
	// reasons has the first one found for each stack.
	reasons map[*stack]string
	// unclaimed are the changed files that nothing owns, uses, watches or ignores.
	unclaimed []string
	// gone are the deleted project and stack files, and withoutStacks the changed projects that have none.
	gone          []string
	withoutStacks []*unit

	// file is the change that is being looked at.
	file      string
	isClaimed bool
}

func (t *tree) impactOf(changes []git.Change, in *interests) *impact {
	i := &impact{tree: t, in: in, changed: map[string]bool{}, reasons: map[*stack]string{}}
	for _, change := range changes {
		i.file = change.Path
		i.isClaimed = project.IsSettingsFile(change.Path)
		i.changed[change.Path] = true
		i.add(change)
		if !i.isClaimed && !t.isIgnoredAnywhere(change.Path) && !t.isSkipped(change.Path) {
			i.unclaimed = append(i.unclaimed, change.Path)
		}
	}
	return i
}

func (i *impact) add(change git.Change) {
	file := change.Path
	for _, s := range i.in.stackFiles[file] {
		i.selectStack(s, file+" changed")
	}
	exclusive := i.in.stackFiles[file] != nil
	if !exclusive && change.Deleted && i.wasProjectOrStackFile(file) {
		i.gone = append(i.gone, file)
		i.isClaimed = true
		exclusive = true
	}
	i.selectInterested(file, exclusive)

	switch {
	case change.Deleted && path.Base(file) == "package.json":
		i.selectWorkspaceOf(path.Dir(file))
	case change.Deleted && change.WasLink:
		i.selectWorkspaceOf(file)
	}

	// A submodule is not listed as a file itself. Its files are, if it is checked out.
	isUnlisted := !change.Deleted && !i.Has(file)
	hasFilesBelow := len(fspath.Under(i.All, file)) > 0
	if isUnlisted || hasFilesBelow {
		i.selectBelow(file)
	}
}

// selectInterested selects the projects that own, use or watch a file. An exclusive file, such as a stack file,
// concerns only its own stack, so it selects a project only if that watches it or uses it by name.
// The same goes for a file that is ignored for all projects.
func (i *impact) selectInterested(file string, exclusive bool) {
	exclusive = exclusive || isIgnored(i.ignored, file)
	owned := exclusive
	for at := range fspath.Ancestry(file) {
		owner := i.in.owners[at]
		if owner != nil && !owned {
			i.selectProject(owner, file+" changed")
			owned = len(owner.stacks) > 0 // A project with no stacks may be a part of the project around it.
		}
		if !exclusive || at == file {
			i.selectUsers(at)
		}
		for _, w := range i.in.watchers[at] {
			if covers(w.pattern, file) {
				i.selectProject(w.project, "watches "+file+", which changed")
			}
		}
	}
}

func (i *impact) selectUsers(used string) {
	reason := "uses " + used + ", which changed"
	if used == "." {
		reason = "uses the whole repository, in which " + i.file + " changed"
	}
	for _, u := range i.in.users[used] {
		i.selectProject(u, reason)
	}
	for _, s := range i.in.stackUsers[used] {
		i.selectStack(s, reason)
	}
}

// selectWorkspaceOf handles a deleted member of a Node.js workspace. Its package name is gone with it,
// so any project of the workspace may have depended on it.
func (i *impact) selectWorkspaceOf(member string) {
	for dir := range fspath.Ancestry(member) {
		workspace, _ := nodejs.ReadWorkspace(i.Absolute(dir))
		if workspace == nil || !workspace.Includes(i.Absolute(member)) {
			continue
		}
		for _, u := range i.in.users[path.Join(dir, "package.json")] {
			i.selectProject(u, "may have used "+member+", which is gone")
		}
	}
}

// wasProjectOrStackFile reports whether a project or a stack has gone with a deleted file.
func (t *tree) wasProjectOrStackFile(file string) bool {
	isPulumiFile := project.IsProjectFile(file) || project.StackNameOf(file) != ""
	if !isPulumiFile || t.IsVendored(file) || t.isSkipped(file) {
		return false
	}
	stem := strings.TrimSuffix(file, path.Ext(file))
	hasAnotherExtension := t.Has(stem+".yaml") || t.Has(stem+".yml") || t.Has(stem+".json")
	return !hasAnotherExtension
}

// selectBelow handles a submodule, which changes as one path.
func (i *impact) selectBelow(dir string) {
	for _, u := range i.projects {
		if fspath.Within(u.dir, dir) {
			i.selectProject(u, dir+" changed")
		}
	}
	for used := range i.in.users {
		if fspath.Within(used, dir) {
			i.selectUsers(used)
		}
	}
	for used := range i.in.stackUsers {
		if fspath.Within(used, dir) {
			i.selectUsers(used)
		}
	}
	for start, watches := range i.in.watchers {
		for _, w := range watches {
			if fspath.Within(start, dir) {
				i.selectProject(w.project, "watches "+dir+", which changed")
			}
		}
	}
}

func (i *impact) selectStack(s *stack, reason string) {
	i.isClaimed = true
	if i.reasons[s] == "" && !isIgnored(s.project.ignored, i.file) {
		i.reasons[s] = reason
	}
}

func (i *impact) selectProject(u *unit, reason string) {
	i.isClaimed = true
	for _, s := range u.stacks {
		i.selectStack(s, reason)
	}
	if len(u.stacks) == 0 && u.inScope {
		i.withoutStacks = append(i.withoutStacks, u)
	}
}

// report tells the user of the changes that no stack will deploy.
func (i *impact) report(ctx context.Context, repository *git.Repository) {
	for _, file := range i.gone {
		if fspath.Within(file, i.Scope) && !i.hasMoved(ctx, repository, file) {
			i.warnOfLeftRunning(file, projectNameAt(ctx, repository, i.base, path.Dir(file)))
		}
	}
	for _, u := range i.withoutStacks {
		i.warnf("The project in %s has changed, but has no Pulumi.STACK.yaml, so none of its stacks can be selected.", u.dir)
	}
	i.said.Unclaimed = i.unclaimed
}

// warnOfLeftRunning takes a deleted project or stack file. Of a project, its stack files speak, if it had any.
func (i *impact) warnOfLeftRunning(file, projectName string) {
	stackName := project.StackNameOf(file)
	hadStackFiles := slices.ContainsFunc(i.gone, func(other string) bool { return other != file && path.Dir(other) == path.Dir(file) })
	isRenamed := i.declared.NameNow(projectName) != projectName
	switch {
	case isRenamed || i.declared.Retiring(projectName, stackName) != nil:
	case stackName != "":
		key := projectName + "/" + stackName
		i.warnf("%s was deleted, and the resources of %s are left running. To destroy them, add to a stackhand.yaml: retire: [%s]", file, key, key)
	case !hadStackFiles && len(i.declared.Of(projectName, Retire)) == 0:
		i.warnf("%s was deleted, and the resources of its stacks are left running. To destroy them, add to a stackhand.yaml: retire: [%s/STACK]", file, projectName)
	}
}

// hasMoved reports whether the project or stack of a deleted file is still there, in another folder.
func (i *impact) hasMoved(ctx context.Context, repository *git.Repository, file string) bool {
	projects := i.named[projectNameAt(ctx, repository, i.base, path.Dir(file))]
	if project.IsProjectFile(file) {
		return len(projects) > 0
	}
	return len(stacksNamed(projects, project.StackNameOf(file))) > 0
}

// projectNameAt is that of the nearest project from a folder upwards, in a commit. It is "" if there is none.
func projectNameAt(ctx context.Context, repository *git.Repository, commit, dir string) string {
	for folder := range fspath.Ancestry(dir) {
		for _, name := range project.FileNames {
			text, err := repository.TextAt(ctx, commit, path.Join(folder, name))
			if err == nil {
				return project.NameIn(text)
			}
		}
	}
	return ""
}
