//go:build long

package e2e

import (
	"net/http"
	"net/http/cgi"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// These stories are about how a run finds its backend, its project and its plugins, as the CLI would.

func TestNestedPulumiObeysItsOwnProject(t *testing.T) {
	t.Parallel()
	for name, wrapper := range map[string]string{
		"a known CLI": "",
		"a newer CLI": `if [ "$1" = version ]; then echo v3.999.0; else exec "$REAL" "$@"; fi`,
	} {
		t.Run(name, func(t *testing.T) {
			job := newPassphraseJob(t)
			if wrapper != "" {
				job.Wrap(wrapper)
			}
			other := t.TempDir()
			job.Write("own/Pulumi.yaml", testlab.Program("own", "", `backend: {url: "file://`+other+`"}`))
			job.Write("plain/Pulumi.yaml", testlab.Program("plain", ""))
			job.Write("build.sh", `set -e
for project in own plain; do pulumi -C $project stack select --create dev --non-interactive; done >/dev/null 2>&1
pulumi login file://$TESTBED_CLOUD >/dev/null 2>&1
cat Pulumi.yaml`)
			program := testlab.Program("shop", "version: 1.0.0", "a: {}", `outputs: {password: "${a.password}"}`)
			job.Write("Pulumi.yaml", strings.Replace(program, "runtime: yaml", "runtime: {name: yaml, options: {compiler: sh build.sh}}", 1))

			// The program's own login must not redirect the update that follows the gate's preview.
			assert.Equal(t, passwordOfA, job.Pass("up", with{"forbid": "delete"}).Outputs["password"])
			assert.Contains(t, testlab.Read(t, stateFile(job)), urn("a"))
			assert.DirExists(t, other+"/.pulumi/stacks/own")
			assert.NoDirExists(t, job.State+"/.pulumi/stacks/own")
			assert.DirExists(t, job.State+"/.pulumi/stacks/plain")
			assert.Contains(t, job.Shell("pulumi whoami --verbose"), job.Backend)
			assert.Equal(t, passwordOfA, job.Pass("output").Outputs["password"])
		})
	}
}

func TestProjectIsFoundUpwardsOrNotNeeded(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Write("src/notes.txt", "")
	job.Pass("up", with{"work-dir": "src", "config-map": "{tags: [a], pw: {value: hunter2-77c1, secret: true}}"})
	assert.Equal(t, []any{"a"}, config(job)["shop:tags"].ObjectValue)

	job.Shell("rm Pulumi.*")
	assert.Contains(t, job.Fail("input", "destroy").Said("error"), "is not a Pulumi project")
	full := with{"stack-name": "organization/shop/dev", "remove": "true"}
	job.Fail("forbidden-change", "destroy", full, with{"forbid": "delete"})
	step := job.Pass("destroy", full)
	assert.Empty(t, step.Said("warning"))
	assert.Contains(t, step.Summary, "deleted: `a`")
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, stateFile(job))
}

func TestRunProgram(t *testing.T) {
	job := newJob(t)
	runs := filepath.Join(job.Root, "runs")
	job.Write("build.sh", "echo >>"+runs+"; cat Pulumi.yaml")
	program := testlab.Program("shop", "version: 1.0.0", "a: {content: 1}")
	job.Write("Pulumi.yaml", strings.Replace(program, "runtime: yaml", "runtime: {name: yaml, options: {compiler: sh build.sh}}", 1))
	hasRun := func() bool { return os.Remove(runs) == nil }
	running := with{"run-program": "true"}
	job.Pass("up", temporary, running, with{"refresh": "true"})
	require.True(t, hasRun())

	assert.Equal(t, "false", job.Pass("drift", running).Outputs["has-changes"])
	assert.True(t, hasRun())
	testlab.Write(t, job.Cloud+"/a.box", "2")
	assert.Contains(t, job.Pass("drift", running).Summary, "+ content: 2")
	require.True(t, hasRun())
	assert.Equal(t, "true", job.Pass("refresh", running).Outputs["has-changes"])
	require.True(t, hasRun())
	job.Finish()
	assert.True(t, hasRun())
	assert.Empty(t, job.Boxes())
}

func TestStackWithItsConfigInPulumiCloud(t *testing.T) {
	job := newJob(t)
	cloud := testlab.NewCloud(t)
	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	inputs := with{"cloud-url": cloud.URL, "stack-name": "octo/dev"}
	job.Program("a: {}")
	job.Pass("cancel", inputs) // Nothing is running.
	job.Pass("preview", inputs, with{"config-map": "zones: [a]"})
	require.NoError(t, os.Remove(job.Workspace+"/Pulumi.dev.yaml"))

	cloud.RemoteConfig = true
	assert.Contains(t, job.Fail("input", "up", inputs, with{"config-map": "zones: [a]"}).Said("error"), "keeps its config in Pulumi Cloud")
	assert.NoFileExists(t, job.Workspace+"/Pulumi.dev.yaml")
	job.Pass("preview", inputs)
	assert.Equal(t, "***", job.Masked(testlab.EnvironmentSecret))

	// Such a stack has no file, so it is found only by its name.
	assert.Equal(t, "1", job.Pass("preview", inputs, with{"stacks": "all", "stack-name": "octo/*/dev"}).Outputs["stack-count"])
}

func TestPluginFromGitGetsPastTheRelay(t *testing.T) {
	job := newJob(t)
	job.Program()
	repositories := t.TempDir()
	source := filepath.Join(repositories, "org", "thing.git")
	testlab.Write(t, source+"/README", "cloned")
	testlab.Commit(t, source)
	testlab.Git(t, source, "tag", "v1.0.0")
	git := &cgi.Handler{
		Path: filepath.Join(testlab.Git(t, source, "--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1"},
	}
	address, authority := testlab.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.TransferEncoding = nil // Go's CGI host refuses a chunked request, which git's own program can read.
		git.ServeHTTP(w, r)
	}))
	job.Env["SSL_CERT_FILE"] = authority
	server := strings.Replace(address, "https://", "git://", 1) + "/org/thing"
	job.Pass("", with{"install-command": "pulumi plugin install resource thing 1.0.0 --server " + server})
	assert.Equal(t, "cloned", job.Shell("cat $PULUMI_HOME/plugins/*thing*/README"))
}

func TestPluginWithAStartScriptGetsItsDependencies(t *testing.T) {
	job := newJob(t)
	job.Script("{}")
	archive := testlab.Archive(t, map[string]string{"pulumi-resource-testbed": "#!/bin/sh\n", "PulumiPlugin.yaml": "runtime: script\n"})
	host := testlab.NewHost(t, map[string][]byte{archiveName("2.0.0"): archive})
	job.Wrap(`echo "$*" >>` + job.Root + `/calls; exec "$REAL" "$@"`)
	job.Pass("", with{"plugins": "testbed 2.0.0 server=" + host.URL})
	assert.Contains(t, testlab.Read(t, job.Root+"/calls"), "plugin install resource testbed 2.0.0")
	assert.FileExists(t, job.PluginFile("2.0.0"))
}
