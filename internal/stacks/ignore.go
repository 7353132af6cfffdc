package stacks

import (
	"context"
	"path"
	"slices"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// findSharedIgnores reads each stackhand.yaml that belongs to no project. What it ignores holds for all projects.
func (t *tree) findSharedIgnores() {
	isProject := map[string]bool{}
	for _, u := range t.projects {
		isProject[u.dir] = true
	}
	for _, file := range t.All {
		dir := path.Dir(file)
		if !project.IsSettingsFile(file) || isProject[dir] || t.IsVendored(file) {
			continue
		}
		shared, err := readSettings(t.Absolute(dir))
		if err != nil {
			t.warnf("Nothing is ignored for %v", t.shorten(err))
			continue
		}
		if len(shared.watch)+len(shared.after) > 0 {
			t.warnf("%s lies beside no Pulumi.yaml, so only its ignore: counts.", file)
		}
		t.ignored = append(t.ignored, shared.ignoredFrom(dir)...)
	}
}

// takeIgnoresFrom replaces all that the checkout ignores by what a commit does. A file that cannot be read ignores nothing.
func (t *tree) takeIgnoresFrom(ctx context.Context, repository *git.Repository, commit string) error {
	files, err := repository.FilesAt(ctx, commit)
	if err != nil {
		return err
	}
	isProject := map[string]bool{}
	for _, file := range files {
		isProject[path.Dir(file)] = isProject[path.Dir(file)] || project.IsProjectFile(file)
	}
	byFolder := map[string][]string{}
	for _, file := range files {
		if !project.IsSettingsFile(file) || t.IsVendored(file) {
			continue
		}
		text, readErr := repository.TextAt(ctx, commit, file)
		root, parseErr := yamldoc.ParseFile(textfile.Clean(text))
		var found settings
		if readErr != nil || parseErr != nil || found.read(root) != nil {
			continue
		}
		dir := path.Dir(file)
		if isProject[dir] {
			byFolder[dir] = found.ignoredFrom(dir)
		} else {
			t.ignored = append(t.ignored, found.ignoredFrom(dir)...)
		}
	}
	for _, u := range t.projects {
		u.ignored = byFolder[u.dir]
	}
	return ctx.Err()
}

func (s settings) ignoredFrom(dir string) (patterns []string) {
	for _, entry := range s.ignore {
		patterns = append(patterns, watchPattern(dir, entry.text))
	}
	return patterns
}

// isIgnored is never true for the files that say what a stack is, or what is ignored.
func isIgnored(patterns []string, file string) bool {
	if len(patterns) == 0 || project.IsSettingsFile(file) || project.IsProjectFile(file) || project.StackNameOf(file) != "" {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, file) })
}

func (t *tree) isIgnoredAnywhere(file string) bool {
	return isIgnored(t.ignored, file) || slices.ContainsFunc(t.projects, func(u *unit) bool { return isIgnored(u.ignored, file) })
}
