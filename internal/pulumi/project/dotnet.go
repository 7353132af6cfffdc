package project

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

var (
	// packageReference captures the name and the version of a dependency in a .csproj file or its like.
	packageReference = regexp.MustCompile(`<PackageReference\s+Include="([^"]+)"\s+Version="([^"]+)"`)
	// wordBoundary matches the two characters between which a new word starts in a name such as AzureNative.
	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func (p *Project) dotnetProviders(env map[string]string) []plugin.Spec {
	cache := cmp.Or(env["NUGET_PACKAGES"], filepath.Join(home(env), ".nuget", "packages"))
	var found []plugin.Spec
	for name, version := range dotnetPackages(p.ProgramDir) {
		dir := filepath.Join(cache, strings.ToLower(name), version)
		if fspath.Exists(dir) {
			found = append(found, pluginFiles(version, filepath.Join(dir, "content"))...)
			continue
		}
		// Until it is restored, an official SDK is known by its name: Pulumi.AzureNative is the provider azure-native.
		words, isOfficial := strings.CutPrefix(name, "Pulumi.")
		if isOfficial && !strings.Contains(words, ".") {
			provider := strings.ToLower(wordBoundary.ReplaceAllString(words, "$1-$2"))
			found = append(found, plugin.Provider(provider, version, ""))
		}
	}
	return found
}

// dotnetPackages maps package names to versions, from the last restore or else from the project files.
func dotnetPackages(dir string) map[string]string {
	packages := map[string]string{}
	projects, _ := filepath.Glob(filepath.Join(dir, "*.*proj"))
	for _, path := range projects {
		text, _ := textfile.Read(path, maxManifestSize)
		for _, reference := range packageReference.FindAllStringSubmatch(text, -1) {
			packages[reference[1]] = reference[2]
		}
	}
	var restored struct{ Libraries map[string]json.RawMessage }
	text, _ := textfile.Read(filepath.Join(dir, "obj", "project.assets.json"), maxManifestSize)
	_ = json.Unmarshal([]byte(text), &restored) // There may have been no restore.
	for library := range restored.Libraries {
		name, version, _ := strings.Cut(library, "/")
		packages[name] = version
	}
	return packages
}
