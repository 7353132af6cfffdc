package nodejs

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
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
	queue := []*Manifest{root}
	for len(queue) > 0 {
		manifest := queue[0]
		queue = queue[1:]
		if manifest.Pulumi.Resource {
			providers = append(providers, manifest.provider())
		}
		for _, name := range manifest.importable() {
			folder := Resolve(manifest.Dir, name)
			if folder == "" || seen[folder] {
				continue
			}
			seen[folder] = true
			dependency, _ := ReadManifest(folder)
			if dependency != nil {
				queue = append(queue, dependency)
			}
		}
	}
	return providers
}

// provider is the plugin that a provider's SDK asks for. Older SDKs leave its name and version to the package's own.
func (m *Manifest) provider() plugin.Spec {
	name := cmp.Or(m.Pulumi.Name, path.Base(m.Name))
	version := cmp.Or(m.Pulumi.Version, m.Version)
	return plugin.Provider(name, version, m.Pulumi.Server)
}

// importable lists, in order, the names of the packages that this one's code may import.
func (m *Manifest) importable() []string {
	installed := *m
	if strings.Contains(m.Dir, "node_modules") {
		installed.DevDependencies = nil // A published package comes without them.
	}
	wanted := installed.Installed()
	maps.Copy(wanted, m.PeerDependencies)
	return slices.Sorted(maps.Keys(wanted))
}

// Resolve returns the real folder of the installed package that code in dir gets for name, or "".
func Resolve(dir, name string) string {
	for folder := range fspath.Upwards(dir) {
		candidate := filepath.Join(folder, "node_modules", name)
		if fspath.Exists(candidate) {
			resolved, _ := filepath.EvalSymlinks(candidate)
			return resolved
		}
	}
	return ""
}
