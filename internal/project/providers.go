package project

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/nodejs"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/textfile"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

const maxManifestSize = 64 << 20

var (
	officialGoSDK    = regexp.MustCompile(`^github\.com/pulumi/pulumi-([\w-]+)/sdk(?:/v\d+)?$`)
	packageReference = regexp.MustCompile(`<PackageReference\s+Include="([^"]+)"\s+Version="([^"]+)"`)
	wordBoundary     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// Providers lists the plugins that the program is seen to ask for, without running it. The list may lack some.
func (p *Project) Providers(ctx context.Context, env map[string]string) []plugin.Spec {
	found := p.packageProviders()
	switch p.Runtime {
	case "yaml":
		found = append(found, p.yamlProviders()...)
	case "nodejs", "bun":
		found = append(found, nodejs.Providers(p.ProgramDir)...)
	case "go":
		found = append(found, p.goProviders(env)...)
	case "python":
		found = append(found, p.pythonProviders(ctx, env)...)
	case "dotnet":
		found = append(found, p.dotnetProviders(env)...)
	}
	return p.NotLocal(found)
}

// NotLocal drops the providers that need no download: local builds, and the dynamic ones that come with the CLI.
func (p *Project) NotLocal(providers []plugin.Spec) []plugin.Spec {
	return slices.DeleteFunc(slices.Clone(providers), func(spec plugin.Spec) bool {
		return !spec.Valid() || spec.Name == "pulumi-nodejs" || spec.Name == "pulumi-python" || p.HasLocalProvider(spec.Name)
	})
}

// HasLocalProvider reports whether Pulumi.yaml points at a build of the provider, which beats any installed one.
func (p *Project) HasLocalProvider(name string) bool {
	return slices.ContainsFunc(yamldoc.Items(yamldoc.Get(p.root, "plugins", "providers")), func(entry *yamldoc.Node) bool {
		return yamldoc.Text(entry, "name") == name
	})
}

func (p *Project) packageProviders() []plugin.Spec {
	var found []plugin.Spec
	for _, entry := range yamldoc.Pairs(yamldoc.Get(p.root, "packages")) {
		name, version, _ := strings.Cut(cmp.Or(entry.Value.Value, yamldoc.Text(entry.Value, "source")), "@")
		spec := plugin.Provider(name, cmp.Or(yamldoc.Text(entry.Value, "version"), version), yamldoc.Text(entry.Value, "pluginDownloadURL"))
		if sum := yamldoc.Text(entry.Value, "checksums", runtime.GOOS+"-"+runtime.GOARCH); sum != "" {
			spec.SHA256 = []string{strings.ToLower(sum)}
		}
		found = append(found, spec)
	}
	return found
}

// pluginFiles reads the pulumi-plugin.json files of generated SDKs. version stands in where a file names none.
func pluginFiles(version string, patterns ...string) []plugin.Spec {
	var found []plugin.Spec
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(pattern, "pulumi-plugin.json"))
		for _, path := range paths {
			var about struct {
				Resource              bool
				Name, Version, Server string
			}
			text, _ := textfile.Read(path, maxManifestSize)
			if json.Unmarshal([]byte(text), &about) == nil && about.Resource && cmp.Or(about.Version, version) != "" {
				found = append(found, plugin.Provider(about.Name, cmp.Or(about.Version, version), about.Server))
			}
		}
	}
	return found
}

// GoModule parses the go.mod in dir or the closest folder above it, or returns nil.
func GoModule(dir string) (*modfile.File, error) {
	for folder := range fspath.Upwards(dir) {
		if path := filepath.Join(folder, "go.mod"); isFile(path) {
			text, err := textfile.Read(path, maxManifestSize)
			if err != nil {
				return nil, err
			}
			return modfile.Parse(path, []byte(text), nil)
		}
	}
	return nil, nil
}

func (p *Project) goProviders(env map[string]string) []plugin.Spec {
	file, _ := GoModule(p.ProgramDir)
	if file == nil {
		return nil
	}
	goPath, _, _ := strings.Cut(cmp.Or(env["GOPATH"], filepath.Join(home(env), "go")), string(filepath.ListSeparator))
	cache := cmp.Or(env["GOMODCACHE"], filepath.Join(goPath, "pkg", "mod"))
	var found []plugin.Spec
	for _, required := range file.Require {
		path, version := required.Mod.Path, required.Mod.Version
		replaced := slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == path })
		if replaced || module.IsPseudoVersion(version) || !strings.Contains(path, "pulumi") || strings.HasPrefix(path, "github.com/pulumi/pulumi/") {
			continue // None of these names a provider's release.
		}
		escaped, _ := module.EscapePath(path)
		dir := filepath.Join(cache, escaped+"@"+version)
		if _, err := os.Stat(dir); err == nil {
			found = append(found, pluginFiles(version, dir, filepath.Join(dir, "*"), filepath.Join(dir, "go", "*"))...)
		} else if official := officialGoSDK.FindStringSubmatch(path); official != nil && !required.Indirect {
			found = append(found, plugin.Provider(official[1], version, "")) // Go downloads it only as the program starts.
		}
	}
	return found
}

func (p *Project) pythonProviders(ctx context.Context, env map[string]string) []plugin.Spec {
	for _, venv := range []string{p.Option("virtualenv"), ".venv", env["VIRTUAL_ENV"]} {
		if dir := Join(p.Dir, venv); venv != "" && isFile(filepath.Join(dir, "pyvenv.cfg")) {
			return pluginFiles("", filepath.Join(dir, "lib", "python*", "site-packages", "*"), filepath.Join(dir, "Lib", "site-packages", "*"))
		}
	}
	python := exec.CommandContext(ctx, cmp.Or(env["PULUMI_PYTHON_CMD"], "python3"), "-c", "import sys; print(*sys.path[1:], sep='\\n')")
	python.Env = []string{"PATH=" + env["PATH"], "HOME=" + home(env), "PYTHONPATH=" + env["PYTHONPATH"]}
	searchPath, _ := python.Output()
	var found []plugin.Spec
	for dir := range strings.Lines(string(searchPath)) {
		found = append(found, pluginFiles("", filepath.Join(strings.TrimSpace(dir), "*"))...)
	}
	return found
}

func (p *Project) dotnetProviders(env map[string]string) []plugin.Spec {
	cache := cmp.Or(env["NUGET_PACKAGES"], filepath.Join(home(env), ".nuget", "packages"))
	var found []plugin.Spec
	for name, version := range dotnetPackages(p.ProgramDir) {
		dir := filepath.Join(cache, strings.ToLower(name), version)
		if _, err := os.Stat(dir); err == nil {
			found = append(found, pluginFiles(version, filepath.Join(dir, "content"))...)
		} else if official, ok := strings.CutPrefix(name, "Pulumi."); ok && !strings.Contains(official, ".") {
			// Not restored yet: Pulumi.AzureNative is the provider azure-native.
			found = append(found, plugin.Provider(strings.ToLower(wordBoundary.ReplaceAllString(official, "$1-$2")), version, ""))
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

func home(env map[string]string) string { return cmp.Or(env["HOME"], env["USERPROFILE"]) }
