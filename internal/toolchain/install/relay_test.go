package install

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

func startRelay(t *testing.T, plugins *Plugins) *Relay {
	relay, err := plugins.StartRelay(t.Context(), &redact.Set{})
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	return relay
}

// relayedURL is where the relay's rules send Pulumi for a plugin on an http server.
func relayedURL(relay *Relay, spec plugin.Spec) string {
	return relay.base + strings.Replace(spec.Server, "://", "/", 1) + "/" + spec.Archive()
}

// askRelay returns the status and the body of the relay's answer.
func askRelay(t *testing.T, relay *Relay, spec plugin.Spec) (int, []byte) {
	reply, err := http.Get(relayedURL(relay, spec))
	if !assert.NoError(t, err) {
		return 0, nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	assert.NoError(t, err)
	return reply.StatusCode, body
}

func cliOfVersion(t *testing.T, name string) *pulumi.CLI {
	version, err := plugin.ParseVersion(name)
	require.NoError(t, err)
	return &pulumi.CLI{Version: version}
}

func TestPanicInTheRelayBecomesThePluginsFailure(t *testing.T) {
	spec, _ := pinOn(t)
	plugins := newPlugins(t, t.TempDir())
	panicOnDownload(plugins)
	status, _ := askRelay(t, startRelay(t, plugins), spec)
	assert.Equal(t, http.StatusNotFound, status)
	var bug *task.Bug
	require.ErrorAs(t, plugins.Explain("no plugin x"), &bug)
}

func TestPulumiThatHangsUpDoesNotFailThePluginForOthers(t *testing.T) {
	spec, _ := pinOn(t)
	plugins := newPlugins(t, t.TempDir())
	relay := startRelay(t, plugins)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	request := httptest.NewRequestWithContext(cancelled, http.MethodGet, relayedURL(relay, spec), nil)
	request.RequestURI = request.URL.Path
	relay.ServeHTTP(httptest.NewRecorder(), request)

	require.NoError(t, plugins.Explain(""))
	status, _ := askRelay(t, relay, spec)
	assert.Equal(t, http.StatusOK, status)
}

// This test says most under the race detector.
func TestDeploymentsSharePluginsAndTheRelay(t *testing.T) {
	pin, pinHost := pinOn(t)
	wanted := plugin.Provider("wanted", "1.0.0", "")
	relayed := plugin.Provider("relayed", "1.0.0", "")
	archive := testlab.Archive(t, map[string]string{"program": "content"})
	host := testlab.NewHost(t, map[string][]byte{wanted.Archive(): archive, relayed.Archive(): archive})
	wanted.Server = host.URL
	relayed.Server = host.URL
	absent := plugin.Provider("absent", "1.0.0", testlab.Serve(t, http.NotFoundHandler()))

	plugins := newPlugins(t, t.TempDir(), pin)
	plugins.Env["PATH"] = t.TempDir()
	testlab.Write(t, filepath.Join(plugins.Env["PATH"], pin.Executable()), "#!/bin/sh\n")
	relay := startRelay(t, plugins)
	cli := cliOfVersion(t, "3.277.0")
	err := task.Each(4, 4, func(int) error {
		assert.Equal(t, environ.Env{ignoreAmbientVariable: "true"}, plugins.GuardPins())
		plugins.CompareWithPins([]plugin.Spec{{Kind: pin.Kind, Name: pin.Name, Version: "2.0.0"}})
		plugins.InstallWanted(t.Context(), []plugin.Spec{wanted, absent})
		assert.Contains(t, relay.Environment(cli, false), plugin.OverridesVariable)
		status, body := askRelay(t, relay, relayed)
		assert.Equal(t, http.StatusOK, status)
		assert.Equal(t, archive, body)
		assert.NotEmpty(t, plugins.PinLines())
		return plugins.InstallPins(t.Context())
	})
	require.NoError(t, err)
	assert.Len(t, pinHost.Requests(), 1)
	assert.Len(t, host.Requests(), 2)
	assert.Len(t, plugins.failed(), 1)
	assert.Len(t, plugins.PinLines(), 3)
	assert.Contains(t, plugins.PinLines(), relayed.Pin()+" sha256="+testlab.SHA256(archive))
}

func TestRelayRules(t *testing.T) {
	const target = "=BASE/${scheme}/${rest}"
	const forHTTP = azureStaysWithGit + ",^(?P<scheme>https?)://(?P<rest>" + notARepository + ")$" + target
	const forAll = azureStaysWithGit + ",^(?P<scheme>https?|github|gitlab)://(?P<rest>" + notARepository + ")$" + target
	const forMirror = "^(?P<scheme>https?|github|gitlab)://(?P<rest>.*)$" + target
	const forFailure = "^(?P<scheme>github)://(?P<rest>h/o/r)$" + target
	for _, c := range []struct {
		name       string
		mirror     string
		usersRules string
		everything bool
		failed     []plugin.Spec
		want       []string
	}{
		{name: "by default only http", want: []string{forHTTP}},
		{name: "everything", everything: true, want: []string{forAll}},
		{name: "a mirror beats the user's rules", mirror: "https://m", usersRules: "a=https://b", want: []string{forMirror}},
		{name: "the user's rules go first", usersRules: "a=https://b,c=github://d/e", want: []string{"a=BASE/overridden/https/b", "c=github://d/e", forHTTP}},
		{name: "a failed plugin", failed: []plugin.Spec{plugin.Provider("x", "1.0.0", "github://h/o/r")}, want: []string{forFailure, forHTTP}},
		{name: "a failed plugin without a version", failed: []plugin.Spec{plugin.Provider("x", "", "github://h/o/r")}, want: []string{forHTTP}},
		{name: "a source with a separator", failed: []plugin.Spec{plugin.Provider("x", "1.0.0", "https://h?a=b")}, want: []string{forHTTP}},
	} {
		t.Run(c.name, func(t *testing.T) {
			overrides, err := plugin.ParseOverrides(c.usersRules)
			require.NoError(t, err)
			plugins := &Plugins{Hosts: plugin.Hosts{Mirror: c.mirror, Overrides: overrides}}
			for _, spec := range c.failed {
				plugins.fail(spec, fetch.ErrNotFound)
			}
			relay := &Relay{plugins: plugins, base: "BASE/"}
			assert.Equal(t, strings.Join(c.want, ","), strings.Join(relay.rules(c.everything), ","))
		})
	}
}

func TestWhichSourcesAreRepositories(t *testing.T) {
	isRelayed := regexp.MustCompile("^" + notARepository + "$").MatchString
	for source, want := range map[string]bool{"h/o/r.git": false, "h/o/r": true, "h/kit": true, "h/git": true, "h/r.git/x": true, "h/t": true} {
		assert.Equal(t, want, isRelayed(source), source)
	}
	pattern, target, _ := strings.Cut(azureStaysWithGit, "=")
	assert.Equal(t, "git://dev.azure.com/o/p/_git/r", regexp.MustCompile(pattern).ReplaceAllString("https://dev.azure.com/o/p/_git/r", target))
}

func TestWhenTheCLIIsForbiddenToDownload(t *testing.T) {
	oldest := pulumi.Oldest.String()
	for _, c := range []struct {
		name, cli, mirror string
		failed, forbidden bool
	}{
		{name: "a newer CLI obeys the rules", cli: "3.214.0", mirror: "https://m", failed: true},
		{name: "an older CLI and a mirror", cli: "3.200.0", mirror: "https://m", forbidden: true},
		{name: "an older CLI and a failure", cli: "3.200.0", failed: true},
		{name: "the oldest CLI and a failure", cli: oldest, failed: true, forbidden: true},
		{name: "the oldest CLI alone", cli: oldest},
	} {
		t.Run(c.name, func(t *testing.T) {
			plugins := &Plugins{Hosts: plugin.Hosts{Mirror: c.mirror}}
			if c.failed {
				plugins.fail(plugin.Provider("x", "1.0.0", ""), fetch.ErrNotFound)
			}
			relay := &Relay{plugins: plugins}
			assert.Equal(t, c.forbidden, relay.mustForbidDownloads(cliOfVersion(t, c.cli)))
		})
	}
}
