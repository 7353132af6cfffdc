package project

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// officialGoSDK matches a module such as github.com/pulumi/pulumi-aws/sdk/v6, and captures the provider's name.
var officialGoSDK = regexp.MustCompile(`^github\.com/pulumi/pulumi-([\w-]+)/sdk(?:/v\d+)?$`)

// GoModule parses the go.mod in dir or the closest folder above it, or returns nil.
func GoModule(dir string) (*modfile.File, error) {
	for folder := range fspath.Upwards(dir) {
		path := filepath.Join(folder, "go.mod")
		if !isFile(path) {
			continue
		}
		text, err := textfile.Read(path, maxManifestSize)
		if err != nil {
			return nil, err
		}
		return modfile.Parse(path, []byte(text), nil)
	}
	return nil, nil
}

func (p *Project) goProviders(env map[string]string) []plugin.Spec {
	file, _ := GoModule(p.ProgramDir)
	if file == nil {
		return nil
	}
	cache := goModuleCache(env)
	var found []plugin.Spec
	for _, required := range file.Require {
		if mayBeReleasedSDK(file, required.Mod) {
			found = append(found, providersOfModule(cache, required)...)
		}
	}
	return found
}

func goModuleCache(env map[string]string) string {
	goPath := cmp.Or(env["GOPATH"], filepath.Join(home(env), "go"))
	firstEntry, _, _ := strings.Cut(goPath, string(filepath.ListSeparator))
	return cmp.Or(env["GOMODCACHE"], filepath.Join(firstEntry, "pkg", "mod"))
}

// mayBeReleasedSDK rules out the modules whose version cannot be that of a provider's release.
func mayBeReleasedSDK(file *modfile.File, required module.Version) bool {
	isReplaced := slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == required.Path })
	if isReplaced || module.IsPseudoVersion(required.Version) {
		return false
	}
	isPulumiItself := strings.HasPrefix(required.Path, "github.com/pulumi/pulumi/")
	return strings.Contains(required.Path, "pulumi") && !isPulumiItself
}

func providersOfModule(cache string, required *modfile.Require) []plugin.Spec {
	version := required.Mod.Version
	escaped, _ := module.EscapePath(required.Mod.Path)
	dir := filepath.Join(cache, escaped+"@"+version)
	if fspath.Exists(dir) {
		return pluginFiles(version, dir, filepath.Join(dir, "*"), filepath.Join(dir, "go", "*"))
	}
	// Go downloads the module only when the program is built. Until then, an official SDK is known by its path.
	official := officialGoSDK.FindStringSubmatch(required.Mod.Path)
	if official == nil || required.Indirect {
		return nil
	}
	return []plugin.Spec{plugin.Provider(official[1], version, "")}
}
