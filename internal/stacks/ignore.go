package stacks

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// readSharedSettings takes what each stackhand.yaml says for the whole repository: the folders to skip and, if it belongs to
// no project, the files that all projects ignore.
func (t *tree) readSharedSettings() (firstErr error) {
	files := slices.DeleteFunc(slices.Clone(t.All), func(file string) bool { return !project.IsSettingsFile(file) || t.IsVendored(file) })
	// The outer ones come first, so that one in a skipped folder is never read.
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, file := range files {
		dir := path.Dir(file)
		isSecondSpelling := path.Base(file) != project.SettingsNames[0] && t.Has(path.Join(dir, project.SettingsNames[0]))
		if t.isSkipped(file) || isSecondSpelling {
			continue
		}
		found, err := readSettings(t.Absolute(dir))
		t.noteDeclarations(file, found, err)
		concernsWorkDir := fspath.Within(dir, t.Scope) || fspath.Within(t.Scope, dir)
		if err != nil && concernsWorkDir { // Without its skip:, an example could be deployed.
			firstErr = cmp.Or(firstErr, t.shorten(err))
		}
		for _, entry := range found.skip {
			t.skipped = append(t.skipped, watchPattern(dir, entry.text))
		}
		if slices.ContainsFunc(project.FileNames, func(name string) bool { return t.Has(path.Join(dir, name)) }) {
			continue
		}
		if err != nil {
			t.warnf("Nothing is ignored for %v", t.shorten(err))
			continue
		}
		if len(found.watch)+len(found.after) > 0 {
			t.warnf("%s lies beside no Pulumi.yaml, so its watch: and after: do not count.", file)
		}
		t.ignored = append(t.ignored, found.ignoredFrom(dir)...)
	}
	t.noteTakenNames()
	return firstErr
}

// isSkipped reports whether a file lies in a folder in which no project is looked for.
func (t *tree) isSkipped(file string) bool {
	return slices.ContainsFunc(t.skipped, func(pattern string) bool { return covers(pattern, path.Dir(file)) })
}

// takeIgnoresFrom replaces all that the checkout ignores by what a commit does. A file that cannot be read ignores nothing.
func (t *tree) takeIgnoresFrom(ctx context.Context, repository *git.Repository, commit string) error {
	files, err := repository.FilesAt(ctx, commit)
	if err != nil {
		return err
	}
	t.ignored = nil
	isProject := map[string]bool{}
	for _, file := range files {
		isProject[path.Dir(file)] = isProject[path.Dir(file)] || project.IsProjectFile(file)
	}
	byFolder := map[string][]string{}
	for _, file := range files {
		if !project.IsSettingsFile(file) || t.IsVendored(file) {
			continue
		}
		found := settingsAt(ctx, repository, commit, file)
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

// settingsAt is empty for a file that a commit lacks, or that cannot be read.
func settingsAt(ctx context.Context, repository *git.Repository, commit, file string) (found settings) {
	text, readErr := repository.TextAt(ctx, commit, file)
	root, parseErr := yamldoc.ParseFile(textfile.Clean(text))
	if readErr != nil || parseErr != nil || found.read(root) != nil {
		return settings{}
	}
	return found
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
