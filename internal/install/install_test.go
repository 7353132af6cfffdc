package install

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/testlab"
)

func newDownloads(out io.Writer) (*fetch.Client, *runner.Log) {
	log := runner.NewLog(out, &redact.Set{}, false)
	client := sync.OnceValue(func() *http.Client { return fetch.NewHTTPClient() })
	return &fetch.Client{HTTP: client, Attempts: 8, Stall: time.Minute, FirstDelay: time.Millisecond, Logf: log.Infof}, log
}

func newCLI(t *testing.T, mirror string, platform Platform) *CLI {
	downloads, log := newDownloads(io.Discard)
	return &CLI{Downloads: downloads, Log: log, Env: environ.Env{"PULUMI_HOME": t.TempDir()}, Platform: platform, Mirror: mirror, ToolCache: t.TempDir(), Scratch: t.TempDir()}
}

func newPlugins(t testing.TB, home string, pins ...plugin.Spec) *Plugins {
	downloads, log := newDownloads(io.Discard)
	return &Plugins{Downloads: downloads, Log: log, Env: environ.Env{"PULUMI_HOME": home}, Pins: pins, Scratch: t.TempDir()}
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

func releases(t *testing.T) *testlab.Host {
	files := map[string][]byte{
		"versions.json":      []byte(`[{"version": "v4.0.0-alpha.1"}, {"version": "v3.200.0"}, {"version": "v3.150.0", "latest": true}, {"version": "v3.120.0"}, {"version": "v3.119.0"}, {"version": "v0.1"}]`),
		"latest-dev-version": []byte("3.201.0-alpha.x1\n"),
	}
	for _, version := range []string{"3.200.0", "3.150.0", "3.119.0", "3.201.0-alpha.x1"} {
		for _, platform := range []string{"linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "windows-x64", "windows-arm64"} {
			name, content := "pulumi-v"+version+"-"+platform+".tar.gz", testlab.Archive(t, map[string]string{"pulumi/pulumi": fakeCLI(version)})
			if strings.HasPrefix(platform, "windows") {
				name, content = strings.Replace(name, ".tar.gz", ".zip", 1), zipOf(t, "pulumi/bin/pulumi.exe", "MZ")
			}
			if files[name] = content; !strings.Contains(version, "alpha") {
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
	installer.GitHubAPI, installer.GitHubToken = testlab.Serve(t, api), "token"
	for path, answer := range map[string]string{
		"pulls/5": `{"head": {"sha": "abc"}}`, "actions/runs": `{"workflow_runs": [{"id": 2}, {"id": 1}]}`, "actions/runs/2/artifacts": `{}`,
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

func pinOn(t testing.TB, faults ...testlab.Fault) (plugin.Spec, *testlab.Host) {
	archive := testlab.Archive(t, map[string]string{"pulumi-tool-x": "program"})
	pin := plugin.Spec{Kind: "tool", Name: "x", Version: "1.0.0", SHA256: []string{strings.Repeat("0", 64), testlab.SHA256(archive)}}
	host := testlab.NewHost(t, map[string][]byte{pin.Archive(): archive}, faults...)
	pin.Server = host.URL
	return pin, host
}

func TestJobsSharingAFolderDownloadOnce(t *testing.T) {
	pin, host := pinOn(t)
	home := t.TempDir()
	testlab.WriteAll(t, home+"/plugins", map[string]string{"tool-x-v1.0.0/half": "", "tool-x-v1.0.0.partial": "", ".stackhand/other.work/archive": ""})
	var jobs sync.WaitGroup
	for range 6 {
		jobs.Go(func() { assert.NoError(t, newPlugins(t, home, pin).InstallPins(t.Context())) })
	}
	jobs.Wait()
	assert.Len(t, host.Requests(), 1)
	assert.FileExists(t, home+"/plugins/tool-x-v1.0.0/pulumi-tool-x")
	for _, leftover := range []string{"tool-x-v1.0.0/half", "tool-x-v1.0.0.partial", ".stackhand/other.work/archive"} {
		assert.NoFileExists(t, home+"/plugins/"+leftover)
	}
}

func TestReleasedReceiptIsStillTrusted(t *testing.T) {
	dir := t.TempDir()
	testlab.WriteAll(t, dir, map[string]string{"tool": "program", receiptName: `{"version":1,"archive":"abc","files":{"tool":"` + testlab.SHA256([]byte("program")) + `"}}`})
	assert.True(t, matchesReceipt(dir, []string{"abc"}))
	assert.False(t, matchesReceipt(dir, []string{"other"}))
}

func TestGitPinGoesThroughTheCLIUnderOurRetries(t *testing.T) {
	plugins := newPlugins(t, t.TempDir(), plugin.Provider("x", "1.0.0", "git://127.0.0.1/org/x"))
	// The real CLI cannot be made to fail just once.
	script := filepath.Join(plugins.Scratch, "pulumi")
	testlab.Write(t, script, "#!/bin/sh\n[ -e calls ]; first=$?; echo \"$*\" >>calls; exit $first\n")
	plugins.CLI = func() (*pulumi.CLI, error) { return &pulumi.CLI{Path: script}, nil }
	require.NoError(t, plugins.InstallPins(t.Context()))
	assert.Equal(t, strings.Repeat("plugin install resource x 1.0.0 --non-interactive --server git://127.0.0.1/org/x\n", 2), testlab.Read(t, plugins.Scratch+"/calls"))
}

// cacheService speaks version 2 of the cache protocol, with a blob store beside it.
func cacheService(t *testing.T, blobs *sync.Map) environ.Env {
	var address string
	address = testlab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Key string }
		_ = json.Unmarshal(body, &asked)
		_, exists := blobs.Load(asked.Key)
		switch key, isBlob := strings.CutPrefix(r.URL.Path, "/account/blobs/"); {
		case isBlob && r.Method == http.MethodPut:
			blobs.Store(key, body)
			w.Header().Set("X-Ms-Request-Id", "1")
			w.WriteHeader(http.StatusCreated)
		case isBlob:
			blob, _ := blobs.Load(key)
			_, _ = w.Write(blob.([]byte))
		default:
			link := address + "/account/blobs/" + asked.Key
			testlab.Reply(w, http.StatusOK, map[string]any{
				"ok": exists != strings.HasSuffix(r.URL.Path, "/CreateCacheEntry"), "matched_key": asked.Key, "signed_download_url": link, "signed_upload_url": link,
			})
		}
	}))
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	token := encode(`{"alg":"none"}`) + "." + encode(`{"ac":"[]","nbf":1,"exp":99999999999}`) + "."
	return environ.Env{"ACTIONS_CACHE_SERVICE_V2": "true", "ACTIONS_RESULTS_URL": address, "ACTIONS_RUNTIME_TOKEN": token}
}

func TestCacheVersion2(t *testing.T) {
	pin, host := pinOn(t)
	blobs := &sync.Map{}
	service := cacheService(t, blobs)
	install := func(env environ.Env) string {
		var out strings.Builder
		plugins := newPlugins(t, t.TempDir(), pin)
		downloads, log := newDownloads(&out)
		plugins.Cache = OpenCache(env, downloads, log)
		require.NoError(t, plugins.InstallPins(t.Context()))
		assert.Equal(t, "program", testlab.Read(t, filepath.Join(plugins.folder(pin), "pulumi-tool-x")))
		return out.String()
	}
	assert.Empty(t, install(service))
	assert.Contains(t, install(service), "Restored tool x 1.0.0")
	assert.Len(t, host.Requests(), 1)

	blobs.Store(cacheKey(pin), testlab.Archive(t, map[string]string{"pulumi-tool-x": "poisoned"}))
	assert.Contains(t, install(service), "checksum mismatch")
	assert.Contains(t, install(environ.Env{}), "no cache service")
	assert.Contains(t, install(service.With(environ.Env{"ACTIONS_RESULTS_URL": testlab.Serve(t, http.NotFoundHandler())})), "not cached")
}

func TestCacheKeysStayAsReleased(t *testing.T) {
	key := cacheKey(plugin.Provider("aws", "6.0.0", ""))
	assert.Equal(t, "stackhand-plugin-v1-"+ThisPlatform.OS+"-"+ThisPlatform.Arch+"-resource-aws-v6.0.0-"+testlab.SHA256([]byte("aws 6.0.0"))[:24]+".tar.gz", key)
}
