package install

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

func newCLI(t *testing.T, mirror string, platform Platform) *CLI {
	downloads, log := newDownloads(io.Discard)
	return &CLI{
		Downloads: downloads,
		Log:       log,
		Env:       environ.Env{"PULUMI_HOME": t.TempDir()},
		Platform:  platform,
		Mirror:    mirror,
		ToolCache: t.TempDir(),
		Scratch:   t.TempDir(),
	}
}

func zipOf(t *testing.T, name, content string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(file, content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

func fakeCLI(version string) string { return "#!/bin/sh\necho v" + version + "\n" }

// releases is a mirror with four versions of the CLI for six platforms. The development build has no checksums.
func releases(t *testing.T) *testlab.Host {
	files := map[string][]byte{
		"versions.json":      []byte(`[{"version": "v4.0.0-alpha.1"}, {"version": "v3.200.0"}, {"version": "v3.150.0", "latest": true}, {"version": "v3.120.0"}, {"version": "v3.119.0"}, {"version": "v0.1"}]`),
		"latest-dev-version": []byte("3.201.0-alpha.x1\n"),
	}
	for _, version := range []string{"3.200.0", "3.150.0", "3.119.0", "3.201.0-alpha.x1"} {
		for _, platform := range []string{"linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "windows-x64", "windows-arm64"} {
			name := "pulumi-v" + version + "-" + platform + ".tar.gz"
			content := testlab.Archive(t, map[string]string{"pulumi/pulumi": fakeCLI(version)})
			if strings.HasPrefix(platform, "windows") {
				name = strings.Replace(name, ".tar.gz", ".zip", 1)
				content = zipOf(t, "pulumi/bin/pulumi.exe", "MZ")
			}
			files[name] = content
			if !strings.Contains(version, "alpha") {
				sums := "pulumi-" + version + "-checksums.txt"
				files[sums] = fmt.Appendf(files[sums], "%s  %s\r\n", testlab.SHA256(content), name)
			}
		}
	}
	return testlab.NewHost(t, files)
}

func TestWhichCLIIsInstalled(t *testing.T) {
	host := releases(t)
	for wanted, version := range map[string]string{"^3": "3.200.0", "latest": "3.150.0", "dev": "3.201.0-alpha.x1", "<3.125": "3.119.0"} {
		cli, _, err := newCLI(t, host.URL, Platform{"linux", "amd64"}).Get(t.Context(), wanted)
		require.NoError(t, err, wanted)
		assert.Equal(t, fakeCLI(version), testlab.Read(t, cli.Path))
	}
	_, _, err := newCLI(t, host.URL, ThisPlatform).Get(t.Context(), "^5")
	require.ErrorContains(t, err, `fits pulumi-version "^5"`)
}

func TestProjectNarrowsTheDefaultCLI(t *testing.T) {
	host := releases(t)
	for required, want := range map[string]string{
		"<3.200.0": "3.150.0", ">=3.125.0": "3.130.0", ">3.130.0 !3.200.0": "3.150.0", ">=3.201.0": "requiredPulumiVersion", "^3": "is not a range",
	} {
		installer := newCLI(t, host.URL, ThisPlatform)
		installer.Required = []string{">=3.0.0", required}
		if required != "<3.200.0" {
			installer.Env["PATH"] = t.TempDir()
			testlab.Write(t, installer.Env["PATH"]+"/pulumi", fakeCLI("3.130.0"))
		}
		cli, _, err := installer.Get(t.Context(), "^3")
		if err != nil {
			require.ErrorContains(t, err, want, required)
			continue
		}
		assert.Equal(t, want, cli.Version.String(), required)
	}
}

func TestDevBuildIsCheckedUnderItsPlainVersion(t *testing.T) {
	archive := testlab.Archive(t, map[string]string{"pulumi/pulumi": fakeCLI("3.201.0-alpha.x1")})
	get := func(sum string) error {
		host := testlab.NewHost(t, map[string][]byte{
			"pulumi-v3.201.0-alpha.x1-linux-x64.tar.gz": archive,
			"pulumi-3.201.0-alpha.x1-checksums.txt":     []byte(sum + "  pulumi-v3.201.0-linux-x64.tar.gz\n"),
		})
		_, _, err := newCLI(t, host.URL, Platform{"linux", "amd64"}).Get(t.Context(), "3.201.0-alpha.x1")
		return err
	}
	require.NoError(t, get(testlab.SHA256(archive)))
	require.ErrorContains(t, get(testlab.SHA256(nil)), "checksum mismatch")
}

func TestMirrorsFailureDoesNotAdviseAMirror(t *testing.T) {
	_, _, err := newCLI(t, testlab.NewHost(t, nil).URL, ThisPlatform).Get(t.Context(), "3.150.0")
	require.ErrorContains(t, err, "that pulumi-mirror has this file")
}

func TestSixPlatformsWithoutAnIndex(t *testing.T) {
	host := releases(t)
	for _, system := range []string{"linux", "darwin", "windows"} {
		for arch, folder := range map[string]string{"amd64": "x64", "arm64": "arm64"} {
			installer := newCLI(t, host.URL, Platform{system, arch})
			cli, _, err := installer.Get(t.Context(), "v3.150.0")
			require.NoError(t, err)
			assert.Equal(t, filepath.Join(installer.ToolCache, "pulumi/3.150.0", folder), filepath.Dir(cli.Path))
			assert.FileExists(t, filepath.Dir(cli.Path)+".complete")
		}
	}
	assert.Len(t, host.Requests(), 12)
}

func TestFittingCLINeedsNoNetwork(t *testing.T) {
	host := releases(t)
	installer := newCLI(t, host.URL, ThisPlatform)
	installer.Env["PATH"] = t.TempDir()
	testlab.Write(t, installer.Env["PATH"]+"/pulumi", fakeCLI("3.130.0"))
	_, _, err := installer.Get(t.Context(), "3.150.0")
	require.NoError(t, err)
	host.Empty()
	for wanted, onPath := range map[string]bool{"^3": true, ">3.140": false} {
		_, found, err := installer.Get(t.Context(), wanted)
		require.NoError(t, err)
		assert.Equal(t, onPath, found)
	}
}

func TestPullRequestBuild(t *testing.T) {
	inner := testlab.Archive(t, map[string]string{"pulumi/pulumi": fakeCLI("3.300.0-alpha.1")})
	storage := testlab.NewHost(t, map[string][]byte{"artifact": zipOf(t, "pulumi-v3.300.0-linux-x64.tar.gz", string(inner))})
	api := http.NewServeMux()
	installer := newCLI(t, "", Platform{"linux", "amd64"})
	installer.GitHubAPI = testlab.Serve(t, api)
	installer.GitHubToken = "token"
	for path, answer := range map[string]string{
		"pulls/5":                  `{"head": {"sha": "abc"}}`,
		"actions/runs":             `{"workflow_runs": [{"id": 2}, {"id": 1}]}`,
		"actions/runs/2/artifacts": `{}`,
		"actions/runs/1/artifacts": `{"artifacts": [{"archive_download_url": "` + installer.GitHubAPI + `/zip"}]}`,
	} {
		api.Handle("/repos/pulumi/pulumi/"+path, testlab.Answer(http.StatusOK, json.RawMessage(answer)))
	}
	api.Handle("/zip", http.RedirectHandler(storage.URL+"/artifact", http.StatusFound))
	cli, _, err := installer.Get(t.Context(), "pr#5")
	require.NoError(t, err)
	assert.Equal(t, "3.300.0-alpha.1", cli.Version.String())
	assert.Empty(t, storage.Requests()[0].Header.Get("Authorization"))
}

func TestWhichReleaseFits(t *testing.T) {
	for _, c := range []struct {
		name, wanted, release string
		fits                  bool
	}{
		{name: "in the range", wanted: "^3", release: "3.150.0", fits: true},
		{name: "outside the range", wanted: "^3", release: "4.0.0"},
		{name: "corrupting and in the range", wanted: "^3", release: "3.120.0"},
		{name: "corrupting and asked for by name", wanted: "3.120.0", release: "3.120.0", fits: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			accepted, err := ParseRange(c.wanted)
			require.NoError(t, err)
			release, err := plugin.ParseVersion(c.release)
			require.NoError(t, err)
			assert.Equal(t, c.fits, accepted.fits(release))
		})
	}
}
