package install

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

func newDownloads(out io.Writer) (*fetch.Client, *actions.Log) {
	log := actions.NewLog(out, &redact.Set{}, false)
	client := sync.OnceValue(func() *http.Client { return fetch.NewHTTPClient() })
	return &fetch.Client{HTTP: client, Attempts: 8, Stall: time.Minute, FirstDelay: time.Millisecond, Logf: log.Infof}, log
}

func newPlugins(t testing.TB, home string, pins ...plugin.Spec) *Plugins {
	downloads, log := newDownloads(io.Discard)
	return &Plugins{Downloads: downloads, Log: log, Env: environ.Env{"PULUMI_HOME": home}, Pins: pins, Scratch: t.TempDir()}
}

// pinOn serves a plugin. Its pin also has the checksum of another platform's archive.
func pinOn(t testing.TB) (plugin.Spec, *testlab.Host) {
	archive := testlab.Archive(t, map[string]string{"pulumi-tool-x": "program"})
	pin := plugin.Spec{Kind: "tool", Name: "x", Version: "1.0.0", SHA256: []string{strings.Repeat("0", 64), testlab.SHA256(archive)}}
	host := testlab.NewHost(t, map[string][]byte{pin.Archive(): archive})
	pin.Server = host.URL
	return pin, host
}

func TestJobsSharingAFolderDownloadOnce(t *testing.T) {
	pin, host := pinOn(t)
	home := t.TempDir()
	testlab.WriteAll(t, home+"/plugins", map[string]string{"tool-x-v1.0.0/half": "", "tool-x-v1.0.0.partial": "", ".stackhand/other.work/archive": ""})
	err := task.Each(6, 6, func(int) error { return newPlugins(t, home, pin).InstallPins(t.Context()) })
	require.NoError(t, err)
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
	// This script notes its arguments, and fails only the first time, which the real CLI cannot be made to do.
	script := filepath.Join(plugins.Scratch, "pulumi")
	testlab.Write(t, script, "#!/bin/sh\n[ -e calls ]; first=$?; echo \"$*\" >>calls; exit $first\n")
	plugins.CLI = func() (*pulumi.CLI, error) { return &pulumi.CLI{Path: script}, nil }
	require.NoError(t, plugins.InstallPins(t.Context()))
	assert.Equal(t, strings.Repeat("plugin install resource x 1.0.0 --non-interactive --server git://127.0.0.1/org/x\n", 2), testlab.Read(t, plugins.Scratch+"/calls"))
}

func TestGitPinIsFoundInTheFolderThatTheCLIMakes(t *testing.T) {
	home := t.TempDir()
	testlab.Write(t, home+"/plugins/resource-127.0.0.1_org_x.git-v1.0.0/PulumiPlugin.yaml", "")
	pin := plugin.Provider("x", "1.0.0", "git://127.0.0.1/org/x")
	assert.True(t, newPlugins(t, home, pin).isInstalled(pin, true))
}

func TestServersForAPlugin(t *testing.T) {
	pins := []plugin.Spec{
		plugin.Provider("x", "1.0.0", "https://one"),
		plugin.Provider("x", "2.0.0", "https://two"),
		plugin.Provider("x", "3.0.0", "git://h/o/r"),
		plugin.Provider("x", "4.0.0", ""),
	}
	for _, c := range []struct {
		name   string
		spec   plugin.Spec
		mirror string
		want   []string
	}{
		{name: "another version", spec: plugin.Provider("x", "9.0.0", "https://own"), want: []string{"https://two", "https://one", "https://own"}},
		{name: "a pin's server is not repeated", spec: plugin.Provider("x", "9.0.0", "https://one"), want: []string{"https://two", "https://one"}},
		{name: "a pinned version", spec: pins[0], want: []string{"https://one"}},
		{name: "another plugin", spec: plugin.Provider("y", "1.0.0", ""), want: []string{""}},
		{name: "a mirror", spec: plugin.Provider("x", "9.0.0", ""), mirror: "https://mirror", want: []string{""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			plugins := &Plugins{Pins: pins, Hosts: plugin.Hosts{Mirror: c.mirror}}
			assert.Equal(t, c.want, plugins.serversFor(c.spec))
		})
	}
}

func TestNewestInstalled(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"none":                {nil, ""},
		"by number":           {[]string{"resource-x-v9.0.0/f", "resource-x-v10.0.0/f"}, "10.0.0"},
		"stable before newer": {[]string{"resource-x-v1.0.0/f", "resource-x-v2.0.0-rc.1/f"}, "1.0.0"},
		"only a prerelease":   {[]string{"resource-x-v2.0.0-rc.1/f"}, "2.0.0-rc.1"},
		"an unfinished one":   {[]string{"resource-x-v1.0.0/f", "resource-x-v1.0.0.partial"}, ""},
		"a longer name":       {[]string{"resource-x-v2-v1.0.0/f"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for _, file := range c.files {
				testlab.Write(t, filepath.Join(home, "plugins", file), "")
			}
			assert.Equal(t, c.want, newPlugins(t, home).newestInstalled(plugin.Provider("x", "", "")))
		})
	}
}

// panicOnDownload makes every download of plugins hit a bug.
func panicOnDownload(plugins *Plugins) {
	plugins.Downloads.HTTP = func() *http.Client { panic("boom") }
}

func TestPanicDuringAnInstallBecomesAnError(t *testing.T) {
	pin, _ := pinOn(t)
	var bug *task.Bug

	pinned := newPlugins(t, t.TempDir(), pin)
	panicOnDownload(pinned)
	require.ErrorAs(t, pinned.InstallPins(t.Context()), &bug)

	var out strings.Builder
	unpinned := newPlugins(t, t.TempDir())
	_, unpinned.Log = newDownloads(&out)
	panicOnDownload(unpinned)
	unpinned.InstallWanted(t.Context(), []plugin.Spec{pin})
	require.ErrorAs(t, unpinned.Explain("no plugin x"), &bug)
	assert.Contains(t, out.String(), "please report it: boom")
}
