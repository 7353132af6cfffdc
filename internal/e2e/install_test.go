package e2e

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestDownloadedCLIServesThisStepAndLaterOnes(t *testing.T) {
	job := newJob(t)
	name := cliArchiveName()
	archive := testlab.Archive(t, map[string]string{"pulumi/pulumi": "#!/bin/sh\nexec " + testlab.Tool(t, "pulumi") + "/pulumi \"$@\"\n"})
	host := testlab.NewHost(t, map[string][]byte{name: archive, "pulumi-3.277.0-checksums.txt": []byte(testlab.SHA256(archive) + "  " + name)}, "503")
	job.Env["PATH"] = job.Root + "/bin:/usr/bin:/bin"
	job.Write(".pulumi.version", "\uFEFF# pinned\r\nv3.277.0\r\n")
	job.Program("a: {}")
	job.Pass("up", with{"pulumi-version-file": ".pulumi.version", "pulumi-mirror": host.URL})
	assert.Equal(t, "v3.277.0", job.Shell("pulumi version"))
	assert.Contains(t, job.Fail("install", "", with{"pulumi-version": "3.1.0", "pulumi-mirror": host.URL}).Said("error"), "pulumi-3.1.0-checksums.txt")
}

func TestPinRescuesADeadServerAndIsCheckedWhenWarm(t *testing.T) {
	job := newJob(t)
	host := providerHost(t, testlab.Cut, testlab.Page)
	dead := testlab.NewHost(t, nil)
	programFrom(job, dead.URL, "a: {}")
	pins := job.Pass("up", with{"plugins": "testbed@1.0.0 server=" + host.URL}).Outputs["plugin-pins"]
	assert.Equal(t, fmt.Sprintf("testbed 1.0.0 server=%s sha256=%s", host.URL, testlab.SHA256(testlab.ProviderArchive(t))), pins)
	assert.Empty(t, dead.Requests())

	job.Write("pins.txt", pins)
	job.Pass("preview", with{"plugins-file": "pins.txt"})
	assert.Len(t, host.Requests(), 3)

	const impostor = "#!/bin/sh\ntouch \"$TESTBED_CLOUD/impostor.box\"\n"
	testlab.Write(t, job.PluginFile("1.0.0"), impostor)
	testlab.Write(t, filepath.Join(job.Root, "bin/pulumi-resource-testbed"), impostor)
	assert.Contains(t, job.Pass("refresh", with{"plugins": pins}).Said("warning"), "would shadow")
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestPinWithAWrongChecksumStopsTheRun(t *testing.T) {
	job := newJob(t)
	host := providerHost(t)
	job.Program("a: {}")
	step := job.Fail("plugin", "up", with{"plugins": "testbed 1.0.0 server=" + host.URL + " sha256=" + strings.Repeat("0", 64)})
	assert.Contains(t, step.Said("error"), "checksum mismatch")
	assert.Len(t, host.Requests(), 1)
	assert.Empty(t, job.Boxes())
}

func TestProgramAndStatePluginsNeedNoPin(t *testing.T) {
	job := newJob(t)
	host := providerHost(t, testlab.RateLimit, testlab.Stall)
	programFrom(job, host.URL, "a: {}")
	step := job.Pass("up", with{"download-stall-timeout": "1s", "plugins": "testbed 2.0.0 server=" + host.URL})
	assert.Contains(t, step.Said("warning"), "the program gets version 1.0.0")

	host.Empty()
	programFrom(job, host.URL)
	failed := job.Fail("plugin", "destroy")
	assert.Contains(t, failed.Said("error"), "cannot download "+archiveName("1.0.0")+" after 1 attempt ("+strings.TrimPrefix(host.URL, "http://"))

	job.Write("mirror/"+archiveName("1.0.0"), string(testlab.ProviderArchive(t)))
	asked := len(host.Requests())
	job.Pass("destroy", with{"plugin-mirror": "mirror"})
	assert.Empty(t, job.Boxes())
	assert.Len(t, host.Requests(), asked)
}

func TestRelayServesAPluginThatOnlyTheRunReveals(t *testing.T) {
	job := newJob(t)
	host := providerHost(t, testlab.RateLimit, testlab.Garbled)
	job.RemovePlugins()
	job.Script(fmt.Sprintf(`{"server": "%s/${NAME}/v${VERSION}", "boxes": [{"name": "a"}]}`, host.URL))
	job.Pass("up")
	assert.Equal(t, "/testbed/v1.0.0/"+archiveName("1.0.0"), host.Requests()[2].URL.Path)
	assert.Contains(t, testlab.Read(t, stateFile(job)), host.URL, "the state keeps the real server")

	job.RemovePlugins()
	job.Script(`{"boxes": [{"name": "b"}]}`)
	job.Pass("preview", with{"stack-name": "other", "plugin-mirror": host.URL})

	job.RemovePlugins()
	overridden := providerHost(t, testlab.RateLimit)
	job.Env["PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"] = "^github://=" + overridden.URL
	first := job.Start("preview", with{"stack-name": "other"})
	second := job.Start("preview", with{"stack-name": "other"})
	first.Passes()
	second.Passes()
	// Only the step that downloads the plugin is sure to know its checksum.
	pins := first.Outputs["plugin-pins"] + second.Outputs["plugin-pins"]
	assert.Contains(t, pins, "testbed 1.0.0 server="+overridden.URL+" sha256=")
	assert.Len(t, overridden.Requests(), 2)
}

func TestPluginsFromGitHub(t *testing.T) {
	job := newJob(t)
	storage := providerHost(t)
	api := http.NewServeMux()
	var failOnce atomic.Bool
	server, caFile := testlab.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("Authorization"), " token-of-the-user") {
			http.NotFound(w, r)
			return
		}
		if failOnce.Swap(false) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		api.ServeHTTP(w, r)
	}))
	assets, _ := testlab.ServeTLS(t, storage)
	api.Handle("/repos/octo/pulumi-testbed/releases/", testlab.Answer(http.StatusOK, map[string]any{
		"tag_name": "v2.0.0", "assets": []any{map[string]string{"name": archiveName("2.0.0"), "url": server + "/asset"}},
	}))
	api.Handle("/asset", http.RedirectHandler(assets+"/"+archiveName("2.0.0"), http.StatusFound))
	job.RemovePlugins()
	job.Env["SSL_CERT_FILE"] = caFile
	job.Env["GITHUB_TOKEN"] = "token-of-the-user"
	job.Write("Pulumi.yaml", testlab.Program("shop", `pluginDownloadURL: "github://`+strings.TrimPrefix(server, "https://")+`/octo"`, "a: {}"))
	job.Pass("up")
	assert.FileExists(t, job.PluginFile("2.0.0"))
	require.Len(t, storage.Requests(), 1)
	assert.Empty(t, storage.Requests()[0].Header.Get("Authorization"))

	// A script names its plugin only when it runs, so nothing can be installed beforehand.
	scriptWanting := func(version string) {
		job.RemovePlugins()
		host := strings.TrimPrefix(server, "https://")
		job.Script(fmt.Sprintf(`{"server": "github://%s/octo", "version": %q, "boxes": [{"name": "b"}]}`, host, version))
	}
	scriptWanting("2.0.0")
	failOnce.Store(true)
	assert.Contains(t, job.Pass("up", with{"stack-name": "versioned"}).Log(), "retrying")
	scriptWanting("")
	assert.Contains(t, job.Pass("up", with{"stack-name": "unversioned"}).Log(), "Starting again")
}

func TestUsersOwnOverridesKeepWorking(t *testing.T) {
	job := newJob(t)
	job.RemovePlugins()
	job.Program("a: {}")
	job.Env["PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"] = "^github://api.github.com/pulumi/(.*)=" + providerHost(t, testlab.RateLimit).URL + "/$1"
	job.Pass("preview")
	job.Env["PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"] = "no-equals-sign"
	assert.Contains(t, job.Fail("input", "preview").Said("error"), "regexp=URL")
}

func TestKilledInstallHeals(t *testing.T) {
	job := newJob(t)
	host := providerHost(t, testlab.Stall)
	job.RemovePlugins()
	inputs := with{"plugins": "testbed 1.0.0 server=" + host.URL}
	step := job.Start("", inputs)
	testlab.Until(t, func() bool { return len(host.Requests()) == 1 })
	killAll(job, "")
	step.Wait()
	assert.NoFileExists(t, job.PluginFile("1.0.0"))
	job.Pass("", inputs)
	assert.FileExists(t, job.PluginFile("1.0.0"))
	assert.Len(t, entries(t, filepath.Join(job.Home, "plugins/.stackhand")), 1, "only the lock file stays")
}

func TestInstallCommand(t *testing.T) {
	job := newJob(t)
	job.Write("app/Pulumi.yaml", testlab.Program("shop", ""))
	job.Pass("", with{"work-dir": "app", "install-dependencies": "true", "install-command": "echo ran >>count\n[[ -z $(env | grep ^INPUT_) ]]"})
	assert.Equal(t, "ran\n", testlab.Read(t, filepath.Join(job.Workspace, "app/count")))
	step := job.Fail("dependencies", "up", with{"work-dir": "app", "install-command": "echo '::error::no luck'; false; echo unreachable"})
	require.Len(t, step.Commands("error"), 1)
	assert.Contains(t, step.Said("error"), "no luck")
	assert.NotContains(t, step.Log(), "unreachable")
}

func TestOtherLanguagesInstallThroughPulumi(t *testing.T) {
	job := newJob(t)
	job.Script("{}")
	assert.Contains(t, job.Pass("", with{"install-dependencies": "true"}).Log(), "script dependencies installed")
}

// nodeWorkspace makes a workspace whose program reaches its provider only through a library.
func nodeWorkspace(t *testing.T, job *testlab.Job, manager, server string) {
	tools := testlab.Tool(t, "package-managers")
	programs := map[string]string{
		"npm":        npmScript(t),
		"pnpm":       tools + "/node_modules/pnpm/bin/pnpm.cjs",
		"yarn":       tools + "/node_modules/yarn/bin/yarn.js",
		"yarn-berry": tools + "/node_modules/yarn-berry/bin/yarn.js",
	}
	name := strings.TrimSuffix(manager, "-berry")
	testlab.Write(t, filepath.Join(job.Root, "bin", name), fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s/calls\nexec node %s \"$@\"\n", job.Root, programs[manager]))

	archives := map[string][]byte{}
	files := testlab.NewHost(t, archives)
	releases := map[string]any{}
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		archives["sdk-"+version+".tgz"] = testlab.Archive(t, map[string]string{
			"package/package.json": fmt.Sprintf(`{"name": "sdk", "version": %q, "pulumi": {"resource": true, "name": "testbed", "server": %q}}`, version, server),
		})
		releases[version] = map[string]any{"name": "sdk", "version": version, "dist": map[string]string{
			"tarball": files.URL + "/sdk-" + version + ".tgz", "shasum": fmt.Sprintf("%x", sha1.Sum(archives["sdk-"+version+".tgz"])),
		}}
	}
	registry := testlab.Serve(t, testlab.Answer(http.StatusOK, map[string]any{"name": "sdk", "versions": releases, "dist-tags": map[string]string{"latest": "2.0.0"}}))
	job.Env = job.Env.With(map[string]string{"npm_config_registry": registry, "npm_config_audit": "false", "npm_config_update_notifier": "false", "NO_PROXY": "127.0.0.1"})
	if manager == "yarn" {
		job.Write(".yarnrc", fmt.Sprintf("registry %q\ncache-folder %q\ndisable-self-update-check true\n", registry, job.Root+"/yarn-cache"))
	}
	if manager == "yarn-berry" {
		job.Write(".yarnrc.yml", "nodeLinker: node-modules\nenableTelemetry: false\nnpmMinimalAgeGate: 0\nunsafeHttpWhitelist: [127.0.0.1]\nnpmRegistryServer: "+registry)
	}
	library := "*"
	if manager == "pnpm" {
		library = "workspace:*"
		job.Write("pnpm-workspace.yaml", "packages: ['packages/*']")
	}
	testlab.WriteAll(t, job.Workspace, map[string]string{
		"package.json":                  `{"name": "root", "private": true, "workspaces": ["packages/*"]}`,
		"packages/infra/Pulumi.yaml":    "name: shop\nruntime: nodejs\n",
		"packages/infra/package.json":   `{"name": "infra", "version": "1.0.0", "dependencies": {"library": "` + library + `"}}`,
		"packages/library/package.json": `{"name": "library", "version": "1.0.0", "dependencies": {"sdk": "1.0.0"}}`,
		"packages/another/package.json": `{"name": "another", "version": "1.0.0", "dependencies": {"sdk": "2.0.0"}}`,
	})
	job.Shell("CI= YARN_ENABLE_IMMUTABLE_INSTALLS=false GITHUB_ACTIONS= " + name + " install >&2; rm -rf node_modules packages/*/node_modules ../calls")
}

func TestNodeWorkspaces(t *testing.T) {
	t.Parallel()
	for manager, frozen := range map[string]string{
		"npm": "ci\n", "pnpm": "install --frozen-lockfile\n", "yarn": "--version\ninstall --frozen-lockfile\n", "yarn-berry": "--version\ninstall --immutable\n",
	} {
		t.Run(manager, func(t *testing.T) {
			job := newJob(t)
			job.RemovePlugins()
			nodeWorkspace(t, job, manager, providerHost(t).URL)
			inputs := with{"work-dir": "packages/infra", "install-dependencies": "true"}
			job.Pass("", inputs)
			assert.Equal(t, frozen, testlab.Read(t, filepath.Join(job.Root, "calls")))
			assert.FileExists(t, job.PluginFile("1.0.0"))
			assert.NoFileExists(t, job.PluginFile("2.0.0"), "that is a sibling's version")

			job.Write("packages/library/package.json", `{"name": "library", "version": "1.0.0", "dependencies": {"sdk": "3.0.0"}}`)
			assert.Regexp(t, `(?i)lock`, job.Fail("dependencies", "", inputs).Said("error"))

			require.NoError(t, os.Remove(filepath.Join(job.Root, "bin", strings.TrimSuffix(manager, "-berry"))))
			job.Env["PATH"] = job.Root + "/bin:" + testlab.Tool(t, "pulumi")
			if manager == "yarn-berry" {
				require.NoError(t, os.Symlink(testlab.Tool(t, "package-managers")+"/node_modules/yarn/bin/yarn.js", filepath.Join(job.Root, "bin/yarn")))
			}
			assert.Regexp(t, `not on PATH|Corepack|is stale`, job.Fail("dependencies", "", inputs).Said("error"))
		})
	}
}

func TestDownloadsGoThroughAProxy(t *testing.T) {
	job := newJob(t)
	proxy := providerHost(t)
	job.RemovePlugins()
	job.Env["HTTP_PROXY"] = proxy.URL
	job.Pass("", with{"plugins": "testbed 1.0.0 server=http://plugins.invalid"})
	assert.Equal(t, "http://plugins.invalid/"+archiveName("1.0.0"), proxy.Requests()[0].RequestURI)
}
