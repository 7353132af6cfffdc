package nodejs

import (
	"encoding/json"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

// Workspace is a folder whose manifest, or pnpm-workspace.yaml, names member packages.
type Workspace struct {
	Root     string
	patterns []string
}

// ReadWorkspace returns the workspace whose root is dir, or nil.
func ReadWorkspace(dir string) (*Workspace, error) {
	workspace := &Workspace{Root: dir}
	if file := filepath.Join(dir, "pnpm-workspace.yaml"); fspath.Exists(file) {
		root, err := yamldoc.Load(file)
		for _, item := range yamldoc.Items(yamldoc.Get(root, "packages")) {
			workspace.patterns = append(workspace.patterns, item.Value)
		}
		return workspace, err
	}
	manifest, err := ReadManifest(dir)
	if manifest == nil || manifest.Workspaces == nil {
		return nil, err
	}
	var nested struct{ Packages []string }
	if json.Unmarshal(manifest.Workspaces, &workspace.patterns) != nil && json.Unmarshal(manifest.Workspaces, &nested) == nil {
		workspace.patterns = nested.Packages
	}
	return workspace, nil
}

// Includes reports whether the package in dir is the workspace's root or one of its members.
func (w *Workspace) Includes(dir string) bool {
	relative, err := filepath.Rel(w.Root, dir)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	included := false
	for _, pattern := range w.patterns {
		glob, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := doublestar.Match(path.Clean(glob), filepath.ToSlash(relative)); matched {
			included = !negated
		}
	}
	return included || relative == "."
}

// members reads the manifests of the root and of all members.
func (w *Workspace) members() ([]*Manifest, error) {
	var members []*Manifest
	err := filepath.WalkDir(w.Root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // An unreadable folder holds no member that could be installed.
		}
		if entry.Name() == "node_modules" || entry.Name() == ".git" {
			return fs.SkipDir
		}
		if !w.Includes(dir) {
			return nil
		}
		manifest, err := ReadManifest(dir)
		if manifest != nil {
			members = append(members, manifest)
		}
		return err
	})
	return members, err
}
