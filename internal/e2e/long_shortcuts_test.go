//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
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
	job := newPassphraseJob(t)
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
	// On a busy machine, the early preview could fetch the plugin itself before the state has been read.
	job.Wrap(`for _ in {1..400}; do [[ $1 != preview || -d $PULUMI_HOME/plugins/resource-testbed-v1.0.0 ]] && break; sleep 0.05; done; exec "$REAL" "$@"`)
	step := job.Pass("preview")
	assert.JSONEq(t, `{"delete": 1, "same": 1}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Log(), "Installed the plugin")
	assert.Empty(t, job.Processes())
}

func TestServerOfTheStateStandsInOnlyWhenThatOfTheProgramFails(t *testing.T) {
	job := newJob(t)
	old, moved := providerHost(t), providerHost(t)
	programFrom(job, old.URL, "a: {}")
	job.Pass("up")
	programFrom(job, moved.URL, "a: {}")
	asked := len(old.Requests())
	assert.Contains(t, job.Pass("preview").Outputs["plugin-pins"], moved.URL)
	assert.Len(t, old.Requests(), asked)

	job.RemovePlugins()
	moved.Next = func() testlab.Fault { return "503" }
	step := job.Pass("up", with{"download-attempts": "1"})
	assert.Contains(t, step.Outputs["plugin-pins"], old.URL)
}

// The states of many stacks are first read for their order, which may be long before a stack's turn.
func TestStackThatHasWaitedKnowsWhatAnotherRunMadeMeanwhile(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "early", "first: {}")
	addProject(job, "late", "other: {}")
	job.Write("late/stackhand.yaml", "after: early")
	deployMain(job, "early", "late")

	addProject(job, "early", "first: {content: 2}")
	addProject(job, "late", "other: {}", "a: {}", `outputs: {password: "${a.password}"}`)
	job.Wrap(`if [[ $1 = up && $PWD = */early ]]; then "$REAL" up -fy -s dev -C ../late >/dev/null; fi
		if [[ $1 = up && $PWD = */late ]]; then echo "saw ` + passwordOfA + `"; fi
		exec "$REAL" "$@"`)
	job.Env["PULUMI_BACKEND_URL"] = job.Backend
	step := job.Pass("up", allStacks)
	assert.Contains(t, step.Log(), "saw ***")
	assert.NotContains(t, step.Log()+published(job, step), passwordOfA)
	assert.Regexp(t, `late/dev: up succeeded after \S+: no changes`, step.Log())
}

// upWithMeanwhile runs a gated up of app, and a script while its first preview reads the file node_modules/signal.
// Nothing in a folder of that name counts as a change of the program.
func upWithMeanwhile(job *testlab.Job, script string) *testlab.Step {
	job.Shell("rm app/node_modules/signal; mkfifo app/node_modules/signal")
	// Opening the pipe waits for the program, which then waits until the pipe is closed. Later runs find an empty file.
	job.Write("meanwhile", "exec 3>node_modules/signal; rm node_modules/signal; touch node_modules/signal\n"+script)
	step := job.Start("up", with{"work-dir": "app", "forbid": "delete"})
	job.Shell("cd app; PULUMI_BACKEND_URL=" + job.Backend + " timeout 120 bash -e ../meanwhile")
	return step.Wait()
}

func TestGatedUpRunsTheProgramTwiceUnlessSomethingHasChangedInBetween(t *testing.T) {
	job := newJob(t)
	network := func(zone string) {
		// None of the last four may look like a change when an event is compared with the state.
		addProject(job, "net", "outputs: {zone: "+zone+`, file: node_modules/signal,
  key: {"fn::secret": hidden-key}, ports: [80, 0.5, 12345678901234], tags: {a: "<ü>", b: null, c: []}, empty: ""}`)
	}
	program := func(content int) {
		addProject(job, "app", reads("net"), `variables: {signal: {"fn::readFile": '${net.outputs["file"]}'}}`,
			fmt.Sprintf(`web: {content: "%d${signal}"}`, content), boxWith("db", `{zone: '${net.outputs["zone"]}'}`, `dependsOn: ["${web}"]`))
	}
	job.Write("app/node_modules/signal", "")
	network("one")
	program(1)
	deployMain(job, "net", "app")
	previews := func(step *testlab.Step) int { return strings.Count(step.Passes().Log(), "Previewing update") }
	program(2)
	assert.Equal(t, 1, previews(upWithMeanwhile(job, "true")))
	assert.Equal(t, 2, previews(job.Start("up", with{"work-dir": "app", "forbid": "delete", "refresh": "true"})))
	// An import keeps the state's time, and this one its resources too.
	importEdited := `pulumi stack export -s dev | sed 's/"custom": true/&, "retainOnDelete": true/' | pulumi stack import -s dev`
	for _, meanwhile := range []string{"echo >>Pulumi.yaml", "pulumi refresh -fy -s dev", importEdited} {
		assert.Equal(t, 2, previews(upWithMeanwhile(job, meanwhile)), meanwhile)
	}

	// The network moves. That would replace the database, which comes after web.
	program(3)
	network("two")
	assert.Equal(t, "unexpected-changes", upWithMeanwhile(job, "pulumi up -fy -s dev -C ../net").Outputs["failure-reason"])
	assert.Contains(t, web(job), "2")

	// It moves back, and then again by an import, which keeps the time of its state.
	network("one")
	deployBare(job, "net")
	byImport := `cd ../net; pulumi stack export -s dev | sed 's/"zone": "one"/"zone": "two"/' | pulumi stack import -s dev`
	assert.Equal(t, "unexpected-changes", upWithMeanwhile(job, byImport).Outputs["failure-reason"])
	assert.Contains(t, web(job), "2")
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
			job := newPassphraseJob(t)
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
