package nodejs

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/plugin"
)

// Providers lists the plugins that the installed dependencies of the program in dir ask for.
// It walks the graph as Node resolves it: a folder scan would miss hoisted packages and find a sibling's.
func Providers(dir string) []plugin.Spec {
	root, _ := NearestManifest(dir)
	if root == nil {
		return nil
	}
	var providers []plugin.Spec
	seen := map[string]bool{}
	for queue := []*Manifest{root}; len(queue) > 0; queue = queue[1:] {
		manifest := queue[0]
		if about := manifest.Pulumi; about.Resource {
			name := cmp.Or(about.Name, path.Base(manifest.Name))
			providers = append(providers, plugin.Provider(name, cmp.Or(about.Version, manifest.Version), about.Server))
		}
		if strings.Contains(manifest.Dir, "node_modules") {
			manifest.DevDependencies = nil
		}
		wanted := manifest.Installed()
		maps.Copy(wanted, manifest.PeerDependencies)
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			if found := Resolve(manifest.Dir, name); found != "" && !seen[found] {
				seen[found] = true
				if dependency, _ := ReadManifest(found); dependency != nil {
					queue = append(queue, dependency)
				}
			}
		}
	}
	return providers
}

// Resolve returns the real folder of the installed package that code in dir gets for name, or "".
func Resolve(dir, name string) string {
	for folder := range fspath.Upwards(dir) {
		if candidate := filepath.Join(folder, "node_modules", name); fspath.Exists(candidate) {
			resolved, _ := filepath.EvalSymlinks(candidate)
			return resolved
		}
	}
	return ""
}
