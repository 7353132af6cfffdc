package project

import (
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// FindSource finds the file that a program's error names, and returns its path within the workspace.
// A relative path is tried from each of dirs.
func FindSource(workspace, path string, dirs ...string) (relative string, ok bool) {
	workspace, err := filepath.EvalSymlinks(workspace)
	if err != nil {
		return "", false
	}
	for _, dir := range dirs {
		candidates := goSources(dir, path)
		candidates = append(candidates, Join(dir, path))
		for _, candidate := range candidates {
			file, err := filepath.EvalSymlinks(candidate)
			if err != nil {
				continue
			}
			relative, err := filepath.Rel(workspace, file)
			if err == nil && filepath.IsLocal(relative) {
				return filepath.ToSlash(relative), true
			}
		}
	}
	return "", false
}

// goSources undoes -trimpath, with which Pulumi builds Go programs: it puts a module's path in the place of its folder.
func goSources(dir, path string) []string {
	if !strings.HasSuffix(path, ".go") {
		return nil
	}
	file, err := GoModule(dir)
	if err != nil || file == nil || file.Module == nil {
		return nil
	}
	root := filepath.Dir(file.Syntax.Name)
	var sources []string
	inside, isOwn := strings.CutPrefix(path, file.Module.Mod.Path+"/")
	if isOwn {
		sources = append(sources, filepath.Join(root, inside))
	}
	// A module that is replaced by a folder is still named with its version.
	module, versioned, _ := strings.Cut(path, "@")
	_, inside, _ = strings.Cut(versioned, "/")
	for _, replace := range file.Replace {
		if replace.Old.Path == module && modfile.IsDirectoryPath(replace.New.Path) {
			sources = append(sources, filepath.Join(Join(root, replace.New.Path), inside))
		}
	}
	return sources
}
