package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/toolchain/nodejs"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const maxManifestSize = 64 << 20

// Providers lists the plugins that the program is seen to ask for, without running it. The list may lack some.
func (p *Project) Providers(ctx context.Context, env map[string]string) []plugin.Spec {
	found := p.packageProviders()
	switch p.Runtime {
	case "yaml":
		found = append(found, p.program.providers...)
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
// It also drops those whose name or version is not valid.
func (p *Project) NotLocal(providers []plugin.Spec) []plugin.Spec {
	var kept []plugin.Spec
	for _, spec := range providers {
		isDynamic := spec.Name == "pulumi-nodejs" || spec.Name == "pulumi-python"
		if spec.Valid() && !isDynamic && !p.HasLocalProvider(spec.Name) {
			kept = append(kept, spec)
		}
	}
	return kept
}

// HasLocalProvider reports whether Pulumi.yaml points at a build of the provider, which beats any installed one.
func (p *Project) HasLocalProvider(name string) bool {
	entries := yamldoc.Items(yamldoc.Get(p.root, "plugins", "providers"))
	return slices.ContainsFunc(entries, func(entry *yamldoc.Node) bool { return yamldoc.Text(entry, "name") == name })
}

// packageProviders reads the project file's "packages".
func (p *Project) packageProviders() []plugin.Spec {
	var found []plugin.Spec
	for _, entry := range yamldoc.Pairs(yamldoc.Get(p.root, "packages")) {
		name, versionInSource, _ := strings.Cut(packageSource(entry.Value), "@")
		version := cmp.Or(yamldoc.Text(entry.Value, "version"), versionInSource)
		spec := plugin.Provider(name, version, yamldoc.Text(entry.Value, "pluginDownloadURL"))
		checksum := yamldoc.Text(entry.Value, "checksums", runtime.GOOS+"-"+runtime.GOARCH)
		if checksum != "" {
			spec.SHA256 = []string{hexChecksum(checksum)}
		}
		found = append(found, spec)
	}
	return found
}

// packageSource reads an entry of "packages", which is the source itself or an object that has one.
func packageSource(entry *yamldoc.Node) string {
	return cmp.Or(entry.Value, yamldoc.Text(entry, "source"))
}

// hexChecksum respells a package's checksum, which Pulumi writes in base64. Any other text is taken for hexadecimal,
// so that a malformed checksum fails the download and does not switch the check off.
func hexChecksum(checksum string) string {
	sum, err := base64.StdEncoding.DecodeString(checksum)
	if err == nil && len(sum) == sha256.Size {
		return hex.EncodeToString(sum)
	}
	return strings.ToLower(checksum)
}

// pluginFiles reads the pulumi-plugin.json files of generated SDKs, in the folders that match patterns.
// sdkVersion stands in where a file names no version.
func pluginFiles(sdkVersion string, patterns ...string) []plugin.Spec {
	var found []plugin.Spec
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(pattern, "pulumi-plugin.json"))
		for _, path := range paths {
			spec, isProvider := readPluginFile(path, sdkVersion)
			if isProvider {
				found = append(found, spec)
			}
		}
	}
	return found
}

func readPluginFile(path, sdkVersion string) (spec plugin.Spec, isProvider bool) {
	var about struct {
		Resource              bool
		Name, Version, Server string
	}
	text, _ := textfile.Read(path, maxManifestSize)
	if err := json.Unmarshal([]byte(text), &about); err != nil {
		return plugin.Spec{}, false
	}
	version := cmp.Or(about.Version, sdkVersion)
	if !about.Resource || version == "" {
		return plugin.Spec{}, false
	}
	return plugin.Provider(about.Name, version, about.Server), true
}

func home(env map[string]string) string { return cmp.Or(env["HOME"], env["USERPROFILE"]) }
