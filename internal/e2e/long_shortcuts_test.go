//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/testlab"
)

// These hold what saves time to the same results, and count processes where a benchmark would take the time.

// noteCalls wraps the CLI with a script, and returns a function that lists the arguments of each call since the last list.
func noteCalls(job *testlab.Job, script string) (calls func() string) {
	path := job.Root + "/calls"
	job.Wrap(`echo "$*" >>` + path + "\n" + script + "\n" + `exec "$REAL" "$@"`)
	return func() string {
		text := testlab.Read(job.T, path)
		require.NoError(job.T, os.Remove(path))
		return "\n" + text
	}
}

func TestPreviewStartsBesideTheReadAndItsTextWaits(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("up")
	job.Program("a: {}", "b: {}")
	// The read ends only after the preview, which has printed a secret of the state by then.
	calls := noteCalls(job, `if [ "$1" = preview ]; then echo "saw `+passwordOfA+`"; "$REAL" "$@"; touch "$TESTBED_CLOUD/previewed"; exit; fi
		while [[ $2 = export && ! -e $TESTBED_CLOUD/previewed ]]; do sleep 0.05; done`)
	step := job.Pass("preview")
	assert.Equal(t, 1, strings.Count(calls(), "\npreview "))
	assert.JSONEq(t, `{"create": 1, "same": 2}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Log(), "saw ***")
	assert.NotContains(t, step.Log()+published(job, step), passwordOfA)
	assert.NotContains(t, step.Log()+published(job, step), "plan.json")
}

func TestEarlyPreviewGivesWayToWhatIsMissing(t *testing.T) {
	job := newJob(t)
	host := providerHost(t)
	programFrom(job, host.URL, "a: {}")
	job.Pulumi("stack", "init", "dev")
	job.Pulumi("stack", "rm", "dev", "--yes", "--preserve-config")
	assert.JSONEq(t, `{"create": 2}`, job.Pass("preview", with{"upsert": "true"}).Outputs["change-counts"])

	job.Pass("up")
	programFrom(job, host.URL) // Now only the state names the plugin.
	step := job.Pass("preview")
	assert.JSONEq(t, `{"delete": 1, "same": 1}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Log(), "Installed the plugin")
	assert.Empty(t, job.Processes())
}

func TestGatedUpRunsTheProgramTwiceUnlessAnotherRunCameBetween(t *testing.T) {
	job := newJob(t)
	job.Program("a: {content: 1}")
	job.Pass("up")
	job.Program("a: {content: 2}")
	review(job, 1)
	calls := noteCalls(job, "")
	job.Pass("up", gated)
	made := calls()
	assert.Equal(t, 1, strings.Count(made, "\npreview "))
	assert.Regexp(t, `\nup .*--skip-preview --plan=`, made)

	// After the gate's preview, another job adds a box, which this up would delete as its last step.
	job.Program("a: {content: 3}")
	job.Write("other/Pulumi.yaml", testlab.Program("shop", "version: 1.0.0", "a: {content: 2}", "theirs: {}"))
	calls = noteCalls(job, `if [ "$1" = preview ]; then "$REAL" "$@"; "$REAL" up -fy -s dev -C other >/dev/null; exit; fi`)
	assert.NotZero(t, job.Start("up", with{"forbid": "delete"}).Wait().Code)
	assert.NotContains(t, calls(), "--skip-preview")
	assert.Equal(t, []string{"a", "theirs"}, job.Boxes())
	assert.Equal(t, "2", testlab.Read(t, job.Cloud+"/a.box"))
}

func TestManySecretsTakeFewProcessesAndNoArguments(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script         string
		count, maxSets int
	}{
		"in a variable":                {count: 100, maxSets: 4},
		"a wrapper drops the variable": {script: "unset PULUMI_OPTION_SECRET", count: 2, maxSets: 11},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {}")
			wanted := map[string]any{
				"awkward": " hidden \"a\", b=c\n\nü\n",
				"db":      map[string]any{"hosts": []any{"hidden-one", "hidden-two"}, "a.b": "hidden-three"},
				"zz":      "hidden\r\nline",
			}
			for i := range c.count {
				wanted[fmt.Sprint("key", i)] = fmt.Sprint("hidden-", i)
			}
			entries := map[string]any{}
			for key, value := range wanted {
				entries[key] = map[string]any{"value": value, "secret": true}
			}
			calls := noteCalls(job, c.script)
			job.Pass("preview", with{"config-map": jsontext.Compact(entries)})
			made := calls()
			assert.NotContains(t, made+testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml"), "hidden")
			assert.LessOrEqual(t, strings.Count(made, "\nconfig set"), c.maxSets, made)

			type setting struct{ Value, ObjectValue any }
			stored := decoded[map[string]setting](t, job.Pulumi("config", "--json", "--show-secrets", "--stack=dev"))
			assert.Equal(t, wanted["db"], stored["shop:db"].ObjectValue)
			delete(wanted, "db")
			for key, value := range wanted {
				assert.Equal(t, value, stored["shop:"+key].Value, key)
			}
		})
	}
}

func TestSlowStartOfAProgramIsNamedWithItsRemedy(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pulumi("stack", "init", "dev")
	uncheckedTypeScript(job, `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20_000); new Box("a");`)
	step := job.Pass("preview")
	for _, text := range []string{step.Summary, step.Log()} {
		assert.Regexp(t, `Starting the program took \w+ of this run's \w+\. TypeScript .*PULUMI_NODEJS_TRANSPILE_ONLY`, text)
	}
}

func TestGatedUpChecksItsPlanFirstIfAnUpstreamOrTheCloudMayHaveChanged(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "outputs: {zone: one}")
	program := func(content string) {
		addProject(job, "app", reads("net"), "web: {content: "+content+"}", `db: {zone: '${net.outputs["zone"]}', content: '${web.id}'}`)
	}
	program("1")
	job.Pass("up", allStacks)
	guarded := with{"work-dir": "app", "forbid": "delete"}
	calls := noteCalls(job, "")
	program("2")
	job.Pass("up", guarded)
	assert.Contains(t, calls(), "--skip-preview")
	job.Pass("up", guarded, with{"refresh": "true"})
	assert.NotContains(t, calls(), "--skip-preview")

	// The network moves after the gate's preview. That would replace the database, which comes after web.
	program("3")
	addProject(job, "net", "outputs: {zone: two}")
	noteCalls(job, `if [ "$1" = preview ]; then "$REAL" "$@"; "$REAL" up -fy -s dev -C ../net >/dev/null; exit; fi`)
	job.Fail("unexpected-changes", "up", guarded)
	assert.Equal(t, "2", testlab.Read(t, job.Cloud+"/web.box"))
}
