package project

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// providersOf writes a project, with a home folder in it, and returns its providers as pins.
func providersOf(t *testing.T, files map[string]string) (pins []string) {
	dir := t.TempDir()
	testlab.WriteAll(t, dir, files)
	p, err := Load(dir)
	require.NoError(t, err)
	for _, spec := range p.Providers(t.Context(), map[string]string{"HOME": filepath.Join(dir, "home")}) {
		pins = append(pins, spec.Pin())
	}
	return pins
}

func TestProvidersOfYAML(t *testing.T) {
	pins := providersOf(t, map[string]string{
		"Pulumi.yaml": "name: p\nruntime: yaml\nmain: app\npackages: {alias: packaged@4.0.0, mine: ./mine}\nplugins: {providers: [{name: local, path: bin}]}",
		"app/Main.yaml": `
resources:
  a: {type: "aws:s3:Bucket", options: {version: 6.0.0}}
  b: {type: "aws:s3:Bucket"}
  c: {type: "pulumi:providers:gcp", options: {version: 7.0.0, pluginDownloadURL: "https://h/$${OS}"}}
  d: {type: "pulumi:pulumi:StackReference"}
  e: {type: "alias:index:Thing"}
  f: {type: "local:index:Thing"}
variables:
  g: {fn::std:index:upper: {input: {fn::join: ["", [a]]}}}
  h: {fn::invoke: {function: "tls:index:get", options: {version: v5.0.0}}}`,
	})
	assert.ElementsMatch(t, []string{"packaged 4.0.0", "aws 6.0.0", "aws 6.0.0", "gcp 7.0.0 server=https://h/${OS}", "std", "tls 5.0.0"}, pins)
}

func TestProvidersOfGo(t *testing.T) {
	pins := providersOf(t, map[string]string{
		"Pulumi.yaml": "name: p\nruntime: go",
		"go.mod": `module p
require (
	github.com/pulumi/pulumi/sdk/v3 v3.100.0
	github.com/pulumi/pulumi-random/sdk/v4 v4.8.2
	github.com/Other/pulumi-time/sdk v0.1.0
	github.com/pulumi/pulumi-aws/sdk/v6 v6.1.0
	github.com/pulumi/pulumi-gcp/sdk/v7 v7.0.1-0.20240101000000-abcdefabcdef
	github.com/pulumi/pulumi-tls/sdk/v5 v5.0.0
)
replace github.com/pulumi/pulumi-tls/sdk/v5 => ../tls`,
		"home/go/pkg/mod/github.com/pulumi/pulumi-random/sdk/v4@v4.8.2/go/random/pulumi-plugin.json": `{"resource": true, "name": "random"}`,
		"home/go/pkg/mod/github.com/!other/pulumi-time/sdk@v0.1.0/go/time/pulumi-plugin.json":        `{"resource": true, "name": "time", "server": "github://h/o"}`,
	})
	assert.ElementsMatch(t, []string{"random 4.8.2", "time 0.1.0 server=github://h/o", "aws 6.1.0"}, pins)
}

func TestProvidersOfPython(t *testing.T) {
	pins := providersOf(t, map[string]string{
		"Pulumi.yaml":    "name: p\nruntime: {name: python, options: {virtualenv: env}}",
		"env/pyvenv.cfg": "",
		"env/lib/python3.12/site-packages/pulumi_aws/pulumi-plugin.json": `{"resource": true, "name": "aws", "version": "6.2.0"}`,
	})
	assert.Equal(t, []string{"aws 6.2.0"}, pins)
}

func TestProvidersOfDotnet(t *testing.T) {
	pins := providersOf(t, map[string]string{
		"Pulumi.yaml":             "name: p\nruntime: dotnet",
		"p.csproj":                `<PackageReference Include="Pulumi" Version="3.*" /><PackageReference Include="Pulumi.AzureNative" Version="2.0.0" />`,
		"obj/project.assets.json": `{"libraries": {"Other.Time/0.1.0": {}}}`,
		"home/.nuget/packages/other.time/0.1.0/content/pulumi-plugin.json": `{"resource": true, "name": "time"}`,
	})
	assert.ElementsMatch(t, []string{"azure-native 2.0.0", "time 0.1.0"}, pins)
}

func TestStackFile(t *testing.T) {
	dir := t.TempDir()
	testlab.Write(t, dir+"/Pulumi.yml", "\uFEFFname: p\r\nruntime: go\r\nstackConfigDir: stacks\r\n")
	p, err := Load(dir)
	require.NoError(t, err)
	assert.Equal(t, dir+"/stacks/Pulumi.dev.yml", p.StackFile("org/p/dev"))
}

func TestChecksumThatIsNotBase64IsStillChecked(t *testing.T) {
	for name, c := range map[string]struct{ written, want string }{
		"hexadecimal": {strings.Repeat("AB", 32), strings.Repeat("ab", 32)},
		"malformed":   {"oops", "oops"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, hexChecksum(c.written)) })
	}
}
