package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var (
	allStacks     = with{"stacks": "all", "stack-name": ""}
	changedStacks = with{"stacks": "changed", "stack-name": ""}
)

type stackResult struct {
	Status        string
	WorkDir       string         `json:"work-dir"`
	HasChanges    *bool          `json:"has-changes"`
	ChangeCounts  map[string]int `json:"change-counts"`
	FailureReason string         `json:"failure-reason"`
	Outputs       map[string]any
}

func stackResults(t testing.TB, step *testlab.Step) map[string]stackResult {
	return decoded[map[string]stackResult](t, step.Outputs["stack-results"])
}

// statuses are by project, for stacks that are named dev.
func statuses(t testing.TB, step *testlab.Step) map[string]string {
	found := map[string]string{}
	for key, one := range stackResults(t, step) {
		found[strings.TrimSuffix(key, "/dev")] = one.Status
	}
	return found
}

// addProject writes a YAML project in a folder of its name, with a stack file for dev.
func addProject(job *testlab.Job, name string, lines ...string) {
	job.Write(name+"/Pulumi.yaml", testlab.Program(name, "version: 1.0.0", lines...))
	if !testlab.Exists(job.Workspace + "/" + name + "/Pulumi.dev.yaml") {
		job.Write(name+"/Pulumi.dev.yaml", "")
	}
}

// reads is a stack reference whose name only a run can tell, as in most real programs.
func reads(project string) string {
	name := base64.StdEncoding.EncodeToString([]byte("organization/" + project + "/dev"))
	return fmt.Sprintf(`%s: {type: pulumi:pulumi:StackReference, properties: {name: {"fn::fromBase64": %q}}}`, project, name)
}

func TestManyStacksLearnTheirOrderAndShareTheirSecrets(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "net", "a: {}", `outputs: {cidr: 10.0.0.0/16, key: "${a.password}"}`)
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["cidr"]}', warn: "it is `+passwordOfA+`"}`, `outputs: {seen: "${web.content}"}`)
	testlab.Commit(t, job.Workspace)
	step := job.Pass("up", changedStacks)

	assert.Equal(t, map[string]stackResult{
		"net/dev": {Status: "succeeded", WorkDir: "net", HasChanges: new(true), ChangeCounts: map[string]int{"create": 2}, Outputs: map[string]any{"cidr": "10.0.0.0/16", "key": "[secret]"}},
		"app/dev": {Status: "succeeded", WorkDir: "app", HasChanges: new(true), ChangeCounts: map[string]int{"create": 2}, Outputs: map[string]any{"seen": "10.0.0.0/16"}},
	}, stackResults(t, step))
	assert.Equal(t, "2", step.Outputs["stack-count"])
	assert.JSONEq(t, `{"create": 4}`, step.Outputs["change-counts"])
	assert.Regexp(t, `^### ✅ up of 2 stacks succeeded · 4 created`, step.Summary)
	assert.NotContains(t, step.File("stdout-file"), "Previewing", "the preview that finds the order is not published")
	assert.NotContains(t, published(job, step)+step.Outputs["stack-results"]+step.Log(), passwordOfA)
	assert.Regexp(t, `(?s)\[group\] net/dev: up\n[^\[]*Box a created.*\[endgroup\] \nnet/dev: up succeeded after .*\[group\] app/dev: up\n`, step.Log())
	file := decoded[struct {
		Version         int
		Command, Status string
		Stacks          []struct {
			Version         int
			Project, Status string
		}
	}](t, step.File("result-file"))
	assert.Equal(t, "{1 up succeeded [{1 app succeeded} {1 net succeeded}]}", fmt.Sprint(file))

	again := job.Pass("up", changedStacks)
	assert.Equal(t, "{}", again.Outputs["stack-results"])
	assert.Equal(t, "false", again.Outputs["has-changes"])
	listed := job.Pass("stacks", with{"stack-name": "", "all-stacks": "true"})
	assert.Regexp(t, `^\[\[\{"work-dir":"net".*\}\],\[\{"work-dir":"app"`, listed.Outputs["stack-waves"])
	assert.Empty(t, listed.Said("warning"))
}
