// Package uses finds out which files of a checkout a program depends on. It has a scanner for each language.
package uses

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// Files lists a checkout. Paths in it are relative to Root, with forward slashes.
type Files struct {
	Root string
	// Scope is the folder that work-dir names.
	Scope    string
	IsSparse bool
	// All and links are sorted.
	All, links []string
}

// List takes nil for a folder that is not in a git checkout.
func List(ctx context.Context, repository *git.Repository, workDir string) (*Files, error) {
	f := &Files{Root: workDir}
	var err error
	if repository == nil {
		f.All, err = walk(workDir)
	} else {
		f.Root = repository.Root
		f.IsSparse = repository.IsSparse(ctx)
		f.All, f.links, err = repository.Files(ctx)
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(f.All)
	slices.Sort(f.links)
	f.Scope, _ = f.Relative(workDir)
	return f, nil
}

var vendored = []string{"node_modules", "vendor", ".venv", "venv", "site-packages", ".pulumi", ".git"}

// walk lists a folder that is not in a git checkout.
func walk(dir string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(vendored, entry.Name()) {
			return fs.SkipDir
		}
		files = append(files, file)
		return nil
	})
	return files, err
}

// Absolute is the path on this machine.
func (f *Files) Absolute(relative string) string {
	return filepath.Join(f.Root, filepath.FromSlash(relative))
}

// Relative is the inverse of Absolute.
func (f *Files) Relative(absolute string) (relative string, inside bool) {
	relative, err := filepath.Rel(f.Root, absolute)
	inside = err == nil && filepath.IsLocal(relative)
	return filepath.ToSlash(relative), inside
}

// resolve turns a path that is absolute, or relative to dir, into a path of the checkout.
func (f *Files) resolve(dir, target string) (relative string, inside bool) {
	return f.Relative(project.Join(f.Absolute(dir), target))
}

// Has reports whether a file is listed.
func (f *Files) Has(file string) bool {
	_, found := slices.BinarySearch(f.All, file)
	return found
}

// IsVendored reports whether a file lies in a folder of dependencies. The folders that lead to work-dir do not count,
// because the user has asked for them by name.
func (f *Files) IsVendored(file string) bool {
	for folder := range strings.SplitSeq(strings.TrimPrefix(file, f.Scope+"/"), "/") {
		if slices.Contains(vendored, folder) {
			return true
		}
	}
	return false
}
