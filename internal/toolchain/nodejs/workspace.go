package nodejs

import (
	"encoding/json"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// Workspace is a folder whose manifest, or pnpm-workspace.yaml, names member packages.
type Workspace struct {
	Root     string
	patterns []string
}

// ReadWorkspace returns the workspace whose root is dir, or nil.
func ReadWorkspace(dir string) (*Workspace, error) {
	workspace := &Workspace{Root: dir}
	pnpmFile := filepath.Join(dir, "pnpm-workspace.yaml")
	if fspath.Exists(pnpmFile) {
		root, err := yamldoc.Load(pnpmFile)
		for _, item := range yamldoc.Items(yamldoc.Get(root, "packages")) {
			workspace.patterns = append(workspace.patterns, item.Value)
		}
		return workspace, err
	}
	manifest, err := ReadManifest(dir)
	if manifest == nil || manifest.Workspaces == nil {
		return nil, err
	}
	workspace.patterns = memberPatterns(manifest.Workspaces)
	return workspace, nil
}

// memberPatterns reads "workspaces", which is a list of patterns or an object with such a list under "packages".
func memberPatterns(workspaces json.RawMessage) []string {
	var object struct{ Packages []string }
	err := json.Unmarshal(workspaces, &object)
	if err == nil {
		return object.Packages
	}
	var list []string
	_ = json.Unmarshal(workspaces, &list) // What is not text names no member.
	return list
}

// Includes reports whether the package in dir is the workspace's root or one of its members.
func (w *Workspace) Includes(dir string) bool {
	relative, err := filepath.Rel(w.Root, dir)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	// The last pattern that matches decides.
	included := false
	for _, pattern := range w.patterns {
		glob, negated := strings.CutPrefix(pattern, "!")
		matched, _ := doublestar.Match(path.Clean(glob), filepath.ToSlash(relative))
		if matched {
			included = !negated
		}
	}
	return included || relative == "."
}

// members reads the manifests of the root and of all members.
func (w *Workspace) members() ([]*Manifest, error) {
	var members []*Manifest
	err := filepath.WalkDir(w.Root, func(dir string, entry fs.DirEntry, err error) error {
		// An unreadable folder holds no member that could be installed.
		isReadableFolder := err == nil && entry.IsDir()
		if !isReadableFolder {
			return nil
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
