package project

// These tests hold our code to the SDK's workspace package, which is too large to be linked into the program.

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const platform = runtime.GOOS + "-" + runtime.GOARCH

func TestProjectFilesAgreeWithTheSDK(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	type files = map[string]string
	const least = "name: p\nruntime: go\n"
	for name, project := range map[string]files{
		"the least":                  {"Pulumi.yaml": least},
		"the short extension":        {"Pulumi.yml": least},
		"JSON":                       {"Pulumi.json": `{"name": "p", "runtime": {"name": "go"}, "backend": {"url": "s3://b"}}`},
		"JSON before YAML":           {"Pulumi.json": `{"name": "json", "runtime": "go"}`, "Pulumi.yaml": least},
		"yaml before yml":            {"Pulumi.yaml": least, "Pulumi.yml": "name: other\nruntime: go"},
		"a BOM and CRLF":             {"Pulumi.yaml": "\uFEFFname: 'p.q'\r\nruntime: go\r\n"},
		"runtime options":            {"Pulumi.yaml": "name: p\nruntime: {name: python, options: {virtualenv: env}}"},
		"a backend":                  {"Pulumi.yaml": least + "backend: {url: 'file://~/state?x=1'}"},
		"aliases and merges":         {"Pulumi.yaml": "name: &name p\nruntime: {<<: {name: go}}\nmain: *name"},
		"main is a folder":           {"Pulumi.yaml": least + "main: ../app/"},
		"stackConfigDir":             {"Pulumi.yaml": least + "stackConfigDir: ../stacks"},
		"an absolute stackConfigDir": {"Pulumi.yaml": least + "stackConfigDir: /stacks"},
		"config as the folder":       {"Pulumi.yaml": least + "config: stacks"},
		"config as settings":         {"Pulumi.yaml": least + "config: {size: 1}"},
		"packages as text":           {"Pulumi.yaml": least + "packages: {a: aws@6.0.0, b: gcp, c: tls@v5.0.0}"},
		"packages as objects":        {"Pulumi.yaml": least + "packages: {a: {source: aws, version: 6.0.0, pluginDownloadURL: 'https://h/${OS}'}}"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testlab.WriteAll(t, dir, project)
			compareProjects(t, dir)
		})
	}
}

func TestChecksumsAgreeWithTheSDK(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	ofThisMachine := sha256.Sum256([]byte("ours"))
	ofAnother := sha256.Sum256([]byte("another"))
	written := workspace.Project{Name: "p", Runtime: workspace.NewProjectRuntimeInfo("go", nil)}
	written.AddPackage("a", workspace.PackageSpec{
		Source:    "aws",
		Version:   "6.0.0",
		Checksums: map[string][]byte{platform: ofThisMachine[:], "plan9-mips": ofAnother[:]},
	})
	// The SDK can read checksums only from JSON.
	dir := t.TempDir()
	require.NoError(t, written.Save(filepath.Join(dir, "Pulumi.json")))
	ours := compareProjects(t, dir)
	assert.Equal(t, []string{hex.EncodeToString(ofThisMachine[:])}, ours.packageProviders()[0].SHA256)
}

func TestProjectWithoutANameIsRefusedAsByTheSDK(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	for name, text := range map[string]string{
		"empty":     "",
		"no name":   "runtime: go",
		"a list":    "- name: p",
		"malformed": "name: [",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "Pulumi.yaml")
			testlab.Write(t, path, text)
			_, err := workspace.LoadProject(path)
			require.Error(t, err)
			_, err = LoadFile(path)
			require.Error(t, err)
		})
	}
}

func compareProjects(t *testing.T, dir string) *Project {
	path, err := workspace.DetectProjectPathFrom(dir)
	require.NoError(t, err)
	theirs, err := workspace.LoadProject(path)
	require.NoError(t, err)
	ours, err := Load(dir)
	require.NoError(t, err)

	assert.Equal(t, path, ours.File)
	assert.Equal(t, string(theirs.Name), ours.Name)
	assert.Equal(t, theirs.Runtime.Name(), ours.Runtime)
	for option, value := range theirs.Runtime.Options() {
		assert.Equal(t, value, ours.Option(option))
	}
	assert.Equal(t, filepath.Join(dir, theirs.Main), ours.ProgramDir)
	backendURL := ""
	if theirs.Backend != nil {
		backendURL = theirs.Backend.URL
	}
	assert.Equal(t, backendURL, ours.BackendURL)
	stackFile := workspace.ProjectStackPath(path, theirs, "dev.eu")
	assert.Equal(t, stackFile, ours.StackFile("dev.eu"))
	assert.Equal(t, stackFile, ours.StackFile("org/p/dev.eu"))
	assert.ElementsMatch(t, packagesOf(theirs), ours.packageProviders())
	return ours
}

func packagesOf(project *workspace.Project) []plugin.Spec {
	var specs []plugin.Spec
	for _, declared := range project.GetPackageSpecs() {
		spec := plugin.Provider(declared.Source, declared.Version, declared.PluginDownloadURL)
		sum, hasSum := declared.Checksums[platform]
		if hasSum {
			spec.SHA256 = []string{hex.EncodeToString(sum)}
		}
		specs = append(specs, spec)
	}
	return specs
}
