package uses

import (
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

// index answers what a path stands for. A file that a change has deleted is still in it: whatever names that file is
// affected, and can only be found in this way.
type index struct {
	*Files
	known       []string // sorted
	projectDirs []string // sorted
}

func newIndex(files *Files, projectDirs, deleted []string) *index {
	x := &index{Files: files, known: files.All, projectDirs: slices.Sorted(slices.Values(projectDirs))}
	if len(deleted) > 0 {
		x.known = slices.Concat(files.All, deleted)
		slices.Sort(x.known)
	}
	return x
}

// isFile and isFolder look through symbolic links.
func (x *index) isFile(file string) bool {
	_, found := slices.BinarySearch(x.known, x.target(file))
	return found
}

func (x *index) isFolder(dir string) bool { return len(fspath.Under(x.known, x.target(dir))) > 0 }

func (x *index) target(file string) string {
	if len(x.links) == 0 || leavesRoot(file) {
		return file
	}
	target, _ := x.Follow(file)
	return target
}

func leavesRoot(file string) bool { return fspath.Within(file, "..") || path.IsAbs(file) }

// holdsProject reports whether a folder is a project's, or has one somewhere below it.
func (x *index) holdsProject(dir string) bool {
	_, isProject := slices.BinarySearch(x.projectDirs, dir)
	return isProject || len(fspath.Under(x.projectDirs, dir)) > 0
}

// named lists the files and folders that a path stands for, if it is relative to dir.
func (x *index) named(dir string, p namedPath) []string {
	target := path.Join(dir, p.text)
	endsInName := !strings.HasSuffix(p.text, "/") && !strings.HasSuffix(p.text, "..")
	switch {
	case leavesRoot(target):
		return nil
	case p.isPrefix && endsInName:
		return x.startingWith(target)
	case x.isFile(target) || x.isFolder(target):
		return []string{target}
	case p.hasKnownBase():
		return x.behindBuildOutput(target)
	}
	// From a start that is only a guess, a build's folder counts only below one that the path itself names.
	names := strings.Split(p.text, "/")
	built := slices.IndexFunc(names, func(name string) bool { return slices.Contains(buildFolders, name) })
	if built > 0 && x.isFolder(path.Join(dir, path.Join(names[:built]...))) {
		return x.behindBuildOutput(target)
	}
	return nil
}

// startingWith lists the entries of a folder whose paths start with a prefix.
func (x *index) startingWith(prefix string) (entries []string) {
	first, _ := slices.BinarySearch(x.known, prefix)
	for _, file := range x.known[first:] {
		rest, fits := strings.CutPrefix(file, prefix)
		if !fits {
			break
		}
		rest, _, _ = strings.Cut(rest, "/")
		entries = append(entries, prefix+rest)
	}
	return slices.Compact(entries)
}

// buildFolders are the usual names for what a build makes.
var buildFolders = []string{"dist", "build", "out", "bin", "target", "public", ".next", ".output", ".open-next"}

// behindBuildOutput is for a path that git does not have, such as "apps/web/dist". An earlier step builds it, most likely
// from the folder around it.
func (x *index) behindBuildOutput(target string) []string {
	missing := ""
	for folder := range fspath.Ancestry(target) {
		if slices.Contains(vendored, path.Base(folder)) {
			return nil
		}
		if !x.isFolder(folder) {
			missing = path.Join(path.Base(folder), missing)
			continue
		}
		first, below, _ := strings.Cut(missing, "/")
		isBuilt := slices.Contains(buildFolders, first)
		// Some tools build "apps/api" into "dist/apps/api".
		for mirrored := range fspath.Ancestry(path.Clean(below)) {
			if isBuilt && strings.Contains(mirrored, "/") && x.isFolder(path.Join(folder, mirrored)) {
				return []string{path.Join(folder, mirrored)}
			}
		}
		// Any mistyped path leads to a folder with projects in it, so that one takes a name that is known.
		if isBuilt || !x.holdsProject(folder) {
			return []string{folder}
		}
		break
	}
	return nil
}

// nearest returns the closest folder from dir upwards that has one of the files.
func (x *index) nearest(dir string, names ...string) (folder string, found bool) {
	for folder := range fspath.Ancestry(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return x.Has(path.Join(folder, name)) }) {
			return folder, true
		}
	}
	return "", false
}

// sourcesIn lists the files of a folder that are worth a search. Those of a project further down are that project's.
func (x *index) sourcesIn(dir string) (sources []string) {
	nested := slices.DeleteFunc(slices.Clone(fspath.Under(x.projectDirs, dir)), func(other string) bool { return other == dir })
	for _, file := range fspath.Under(x.All, dir) {
		if !isScannedWithItsFolder(file) || x.IsVendored(file) {
			continue
		}
		if !slices.ContainsFunc(nested, func(other string) bool { return fspath.Within(file, other) }) {
			sources = append(sources, file)
		}
	}
	return sources
}
