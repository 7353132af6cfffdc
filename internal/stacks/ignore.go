package stacks

import (
	"path"
	"slices"
)

// findSharedIgnores reads each stackhand.yaml that belongs to no project. What it ignores holds for all projects.
func (t *tree) findSharedIgnores() {
	isProject := map[string]bool{}
	for _, u := range t.projects {
		isProject[u.dir] = true
	}
	for _, file := range t.files {
		dir := path.Dir(file)
		if !isSettingsFile(file) || isProject[dir] || t.isVendored(file) {
			continue
		}
		shared, err := readSettings(t.absolute(dir))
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

func (s settings) ignoredFrom(dir string) (patterns []string) {
	for _, entry := range s.ignore {
		patterns = append(patterns, watchPattern(dir, entry.text))
	}
	return patterns
}

// isIgnored is never true for the files that say what a stack is, or what is ignored.
func isIgnored(patterns []string, file string) bool {
	if len(patterns) == 0 || isSettingsFile(file) || isProjectFile(file) || stackNameOf(file) != "" {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, file) })
}

func (t *tree) isIgnoredAnywhere(file string) bool {
	return isIgnored(t.ignored, file) || slices.ContainsFunc(t.projects, func(u *unit) bool { return isIgnored(u.ignored, file) })
}
