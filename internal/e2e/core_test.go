package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestLifeOfAStack(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {content: 1}", `outputs: {id: "${a.id}", n: 1.5, ok: true, list: [1, b], map: {k: "<&>"}, text: "x\ny\n"}`)

	preview := job.Pass("preview", with{"plan": "plan.json"})
	assert.Empty(t, job.Boxes())
	assert.Equal(t, `{"create":2}`, preview.Outputs["change-counts"])

	up := job.Pass("update", with{"plan": "plan.json", "message": "two\nlines"})
	for name, value := range map[string]string{
		"id": "a", "n": "1.5", "ok": "true", "list": `[1,"b"]`, "map": `{"k":"<&>"}`, "text": "x\ny\n",
		"exit-code": "0", "has-changes": "true", "failure-reason": "", "update-url": "", "pulumi-version": strings.TrimPrefix(job.Pulumi("version"), "v"), "plugin-pins": "testbed 1.0.0",
	} {
		assert.Equal(t, value, up.Outputs[name], name)
	}
	assert.Contains(t, up.Outputs["output"], "\nOutputs:\n")
	assert.Equal(t, up.Outputs["output"], up.File("stdout-file"))
	assert.Equal(t, up.Summary, up.File("report-file"))
	assert.InDelta(t, 1, decoded[map[string]any](t, up.File("result-file"))["version"], 0)
	assert.Empty(t, up.Said("warning"))
	assert.Equal(t, "a", job.Shell("pulumi stack output id"), "a later step is logged in, with the stack selected")

	again := job.Pass("preview")
	assert.Equal(t, "false", again.Outputs["has-changes"])
	assert.Equal(t, "a", again.Outputs["id"])
	assert.Equal(t, 1, strings.Count(again.Summary, "\n"), again.Summary)
	assert.Equal(t, "a", job.Pass("refresh", with{"replace": urn("a"), "exclude-protected": "true"}).Outputs["id"])

	output := job.Pass("output", with{"work-dir": job.Temp, "stack-name": "organization/shop/dev"})
	assert.Equal(t, "a", output.Outputs["id"])
	assert.Empty(t, output.Summary)

	job.Pass("destroy", with{"remove": "true", "args": "--preview-only"})
	assert.Equal(t, []string{"a"}, job.Boxes())
	assert.Equal(t, "{}", job.Pass("destroy", with{"remove": "true"}).Outputs["stack-outputs"])
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, stateFile(job))

	job.Finish()
	assert.Empty(t, entries(t, job.Temp))
}

func TestOutputSelectsOnlyWhereNothingIsSelected(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program()
	job.Pulumi("stack", "init", "prod", "--no-select")
	job.Pass("output", with{"stack-name": "prod"})
	assert.Equal(t, "prod", job.Shell("pulumi stack --show-name"))
	job.Pass("preview")
	job.Pass("output", with{"stack-name": "prod"})
	assert.Equal(t, "dev", job.Shell("pulumi stack --show-name"))
	job.Pass("preview", with{"stack-name": "prod"})
	assert.Equal(t, "prod", job.Shell("pulumi stack --show-name"))
}

func TestMissingStack(t *testing.T) {
	job := newJob(t)
	job.Program()
	step := job.Fail("stack-not-found", "up", with{"upsert": "false"})
	assert.Contains(t, step.Said("error"), "upsert: true")
	assert.Equal(t, "6", step.Outputs["exit-code"])
	job.Fail("stack-not-found", "output")
	job.Fail("stack-not-found", "drift")
	job.Pass("destroy", with{"ignore-missing-stack": "true", "remove": "true"})
	job.Pass("output", with{"ignore-missing-stack": "true"})
	assert.NoFileExists(t, stateFile(job))
}

func TestUpWithPreviewOnlyDeploysNothing(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	assert.Equal(t, "true", job.Pass("up", with{"preview-only": "true"}).Outputs["has-changes"])
	assert.Empty(t, job.Boxes())
}

func TestOutgrownPlanChangesNothing(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", `b: {content: "${a.id}", zone: one}`)
	job.Pass("preview", with{"plan": "plan.json"})
	job.Program("a: {}", `b: {content: "${a.id}", zone: two}`)
	step := job.Fail("unexpected-changes", "up", with{"plan": "plan.json"})
	assert.Empty(t, job.Boxes())
	assert.NotContains(t, step.Log(), "Already changed")
}

func TestTargetsAndExpectNoChanges(t *testing.T) {
	job := newJob(t)
	job.Program(`"a,b": {}`, "c: {}", "d: {}")
	job.Pass("up", with{"target": urn("a,b") + "," + urn("c") + "\r\n"})
	assert.Equal(t, []string{"a%2Cb", "c"}, job.Boxes())
	step := job.Fail("unexpected-changes", "preview", with{"expect-no-changes": " TRUE "})
	assert.Equal(t, "7", step.Outputs["exit-code"])
	assert.Equal(t, "true", step.Outputs["has-changes"])
	job.Pass("preview", with{"expect-no-changes": "true", "exclude": urn("d")})
}

func TestChangedOutputsAreChanges(t *testing.T) {
	job := newJob(t)
	program := func(plain, secret string) {
		job.Program(fmt.Sprintf("outputs: {plain: %s, hidden: {fn::secret: %s}}", plain, secret))
	}
	program("one", "first-secret")
	job.Pass("up")
	assert.Equal(t, "false", job.Pass("preview").Outputs["has-changes"])
	assert.Equal(t, "false", job.Pass("up").Outputs["has-changes"])
	program("two", "first-secret")
	assert.Equal(t, "true", job.Pass("preview").Outputs["has-changes"])
	program("one", "second-secret")
	assert.Equal(t, "true", job.Pass("preview").Outputs["has-changes"])
	up := job.Pass("up")
	assert.Equal(t, "true", up.Outputs["has-changes"])
	assert.Equal(t, "second-secret", up.Outputs["hidden"])
}

func TestBackendsOfConcurrentJobsNeverCross(t *testing.T) {
	job := newJob(t)
	var steps []*testlab.Step
	for _, name := range []string{"p", "q", "r"} {
		job.Write(name+"/Pulumi.yaml", testlab.Program(name, ""))
		require.NoError(t, os.Mkdir(filepath.Join(job.State, name), 0o755))
		steps = append(steps, job.Start("up", with{"work-dir": name, "cloud-url": "file://" + job.State + "/" + name}))
	}
	for i, name := range []string{"p", "q", "r"} {
		steps[i].Passes()
		found, _ := filepath.Glob(filepath.Join(job.State, name, ".pulumi/stacks/*/dev.json"))
		assert.Equal(t, []string{filepath.Join(job.State, name, ".pulumi/stacks", name, "dev.json")}, found)
	}
}

func TestProjectBackendBeatsCloudURL(t *testing.T) {
	job := newJob(t)
	job.Program(`backend: {url: "file://../state"}`)
	step := job.Pass("up", with{"cloud-url": "file://" + job.Cloud})
	assert.FileExists(t, stateFile(job))
	assert.Contains(t, step.Said("warning"), "cloud-url is not the backend")
}

func TestForeignTextStaysText(t *testing.T) {
	job := newJob(t)
	job.Program(
		`a: {warn: "x\n  ::set-output name=planted::1\r::error::no\nmid ##[error]no"}`,
		`outputs: {text: "x\nEOF\nforged=1", "a=b": 1, "c<<d": 2, output: mine, result-file: theirs}`)
	step := job.Pass("up")
	assert.Empty(t, step.Commands("set-output"))
	assert.Empty(t, step.Commands("error"))
	assert.Contains(t, step.Log(), "mid ##[error]no")
	assert.Equal(t, "x\nEOF\nforged=1", step.Outputs["text"])
	assert.NotContains(t, step.Outputs, "forged")
	assert.NotContains(t, step.Outputs, "a")
	assert.Contains(t, step.Outputs["stack-outputs"], `"a=b":1`)
	assert.Equal(t, "mine", step.Outputs["output"])
	assert.FileExists(t, step.Outputs["result-file"])
	assert.Len(t, step.Commands("warning"), 4)
}

func TestLogIsLiveAndSurvivesADescendant(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Wrap(`sleep 600 & "$REAL" "$@"; code=$?; if [ "$1" = preview ]; then until [ -e go-on ]; do sleep 0.05; done; fi; exit $code`)
	step := job.Start("preview")
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "2 to create") })
	job.Write("go-on", "")
	step.Passes()
}

func TestLargeStreamsAndEvents(t *testing.T) {
	job := newJob(t)
	job.Program("variables: {big: {fn::readFile: big.txt}}", `a: {content: "${big}"}`)
	job.Write("big.txt", strings.Repeat("a", 1<<20))
	job.Pass("up")
	job.Write("big.txt", strings.Repeat("a", 1<<20)+"the end")
	job.Wrap(`if [ "$1" = up ]; then echo first; yes "$(printf 'é%.0s' {1..400})" | head -n 5000; echo complaint >&2; fi; exec "$REAL" "$@"`)
	step := job.Pass("up")
	assert.Equal(t, `{"same":1,"update":1}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Summary, "the end")
	assert.Greater(t, len(step.File("stdout-file")), 4_000_000)
	assert.Equal(t, "complaint\n", step.File("stderr-file"))
	assert.Less(t, len(step.Outputs["output"]), 127<<10)
	assert.Regexp(t, `(?s)^first\n.* cut here.*Duration`, step.Outputs["output"])
}

func TestBadInputsComeTogetherBeforeAnyChange(t *testing.T) {
	job := newJob(t)
	step := job.Fail("input", "up", with{"parallel": "lots", "color": "pink", "args": "-s prod"})
	require.Len(t, step.Commands("error"), 1)
	for _, word := range []string{"parallel", "lots", "color", "pink", "always, never", "--stack", "Pulumi.yaml"} {
		assert.Contains(t, step.Said("error"), word)
	}
	assert.Contains(t, step.Summary, "lots")
	assert.Empty(t, entries(t, job.State))
}

func TestInstallOnlyIgnoresTheOtherInputs(t *testing.T) {
	job := newPassphraseJob(t)
	step := job.Pass("", with{"work-dir": "not-checked-out", "config-map": "{{", "cloud-url": "s3://nowhere"})
	assert.Equal(t, strings.TrimPrefix(job.Pulumi("version"), "v"), step.Outputs["pulumi-version"])
	assert.Empty(t, step.Summary)
	assert.NoFileExists(t, filepath.Join(job.Home, "credentials.json"))
}

func TestUnwritableRunnerFiles(t *testing.T) {
	job := newJob(t)
	job.Program("outputs: {k: v}")
	job.Env["GITHUB_OUTPUT"] = ""
	assert.Contains(t, job.Pass("up").Said("warning"), "GITHUB_OUTPUT is not set")
	job.Env["GITHUB_OUTPUT"] = job.Cloud // A folder stands in for a full disk.
	step := job.Start("up").Wait()
	assert.Equal(t, 1, step.Code)
	assert.Contains(t, step.Said("error"), "cannot write GITHUB_OUTPUT")
	assert.NotContains(t, step.Log(), "goroutine")
	delete(job.Env, "GITHUB_OUTPUT")
	job.Env["RUNNER_TEMP"] = "/nonexistent"
	assert.Contains(t, job.Fail("other", "up").Said("error"), "cannot make a temporary folder")
}

func TestOutputsAreFreshWithoutAnyEvents(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", `outputs: {id: "${a.id}"}`)
	job.Wrap(`exec "$REAL" "${@/%\/events/\/missing\/events}"`) // As on a full disk, Pulumi says nothing of it.
	step := job.Pass("up", temporary)
	assert.Equal(t, "a", step.Outputs["id"])
	assert.Equal(t, "", step.Outputs["change-counts"])
	job.Fail("forbidden-change", "destroy", with{"forbid": "create"})
	job.Finish()
	assert.Empty(t, job.Boxes())
}

func TestPulumiCloud(t *testing.T) {
	job := newJob(t)
	cloud := testlab.NewCloud(t)
	job.Program("a: {leakPassword: true}", `outputs: {password: "${a.password}"}`)
	inputs := with{"cloud-url": cloud.URL, "stack-name": "octo/dev"}
	assert.Contains(t, job.Fail("auth", "up", inputs).Said("error"), "PULUMI_ACCESS_TOKEN")

	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	job.Env["PULUMI_CONSOLE_DOMAIN"] = "console.example"
	cloud.Conflicts = 2
	job.Fail("locked", "up", inputs)
	step := job.Pass("up", inputs, with{"lock-timeout": "2m"})
	assert.Contains(t, step.Log(), "Another update is currently in progress")
	assert.Equal(t, passwordOfA, step.Outputs["password"])
	assert.Equal(t, "http://console.example/octo/shop/dev/updates/1", step.Outputs["update-url"])
	assert.Contains(t, step.Summary, "[Pulumi Cloud](http://console.example/")
	assert.NotContains(t, published(job, step), passwordOfA)

	// Here the CLI decrypts the state, which must read the same twice if a gate is to trust its plan.
	job.Program("a: {leakPassword: true}", "b: {}", `outputs: {password: "${a.password}"}`)
	gated := job.Pass("up", inputs, with{"forbid": "delete"})
	assert.Equal(t, 1, strings.Count(gated.Log(), "Previewing update"))
}

func TestCommandLine(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program(`a: {warn: "::error::x"}`, `outputs: {id: "${a.id}", password: "${a.password}"}`)
	for name := range job.Env {
		if strings.HasPrefix(name, "GITHUB_") {
			delete(job.Env, name)
		}
	}
	stackhand := func(args string) string {
		return job.Shell(binary + " " + args + " --stack-name dev --cloud-url=file://" + job.State)
	}
	log := stackhand("up --upsert --diff true --files-dir kept --config-map '{k: {value: swordfish, secret: true}}'")
	assert.Contains(t, log, "up of shop/dev succeeded: 2 created.")
	assert.NotRegexp(t, `(?m)^::(group|add-mask|stop)|swordfish|`+passwordOfA, log)
	assert.FileExists(t, filepath.Join(job.Workspace, "kept/report.md"))
	assert.JSONEq(t, `{"id": "a", "password": "[secret]"}`, stackhand("output"))
	assert.Empty(t, entries(t, job.Temp))
	assert.NoFileExists(t, filepath.Join(job.Home, "credentials.json"), "the user's login is left alone")

	assert.Contains(t, job.Shell(binary+" --help"), "--lock-timeout")
	assert.Contains(t, job.Shell(binary+" destroy --help"), "--exclude-protected")
	assert.NotContains(t, job.Shell(binary+" output -h"), "--lock-timeout")
	assert.Equal(t, "stackhand dev", job.Shell(binary+" --version"))
	unknown := exec.Command(binary, "up", "--colour")
	unknown.Env = job.Env.List()
	printed, _ := unknown.Output()
	assert.Equal(t, 2, unknown.ProcessState.ExitCode())
	assert.Contains(t, string(printed), "there is no flag --colour")
}

func TestStacksCommand(t *testing.T) {
	job := newPassphraseJob(t)
	// With no backend to ask, the command needs no CLI.
	job.Env["PATH"] = job.Root + "/bin:/usr/bin:/bin"
	job.Write("net/Pulumi.yaml", testlab.Program("net", ""))
	job.Write("net/Pulumi.prod.yaml", "")
	base := testlab.Commit(t, job.Workspace)
	job.On("push", base, map[string]any{"before": base})
	none := job.Pass("stacks", with{"cloud-url": "", "stack-name": ""})
	assert.Equal(t, "[]", none.Outputs["stack-matrix"])
	assert.Equal(t, "[]", none.Outputs["stack-waves"])
	assert.Equal(t, "0", none.Outputs["stack-count"])

	job.Write("net/Pulumi.prod.yaml", "config: {size: 2}")
	assert.Regexp(t, `1 +net +prod +net +net/Pulumi.prod.yaml changed`, job.Shell("env -u GITHUB_ACTIONS "+binary+" stacks --changed-since HEAD"))
	testlab.Commit(t, job.Workspace)
	one := job.Pass("stacks", with{"cloud-url": "", "stack-name": ""})
	assert.JSONEq(t, `[{"work-dir":"net","stack-name":"prod","project":"net","reason":"net/Pulumi.prod.yaml changed"}]`, one.Outputs["stack-matrix"])
	assert.Contains(t, one.Summary, "```mermaid")

	for i := range 256 {
		job.Write(fmt.Sprintf("net/Pulumi.s%d.yaml", i), "")
	}
	assert.Contains(t, job.Pass("stacks", with{"cloud-url": "", "stack-name": "", "all-stacks": "true"}).Said("warning"), "at most 256")
}
