package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

type stackStanding struct {
	State, Reason string
	Commit        string `json:"deployed-commit"`
	DeployedAt    string `json:"deployed-at"`
	RunURL        string `json:"run-url"`
	Resources     int
}

func TestStatus(t *testing.T) {
	job := newPassphraseJob(t)
	names := []string{"same", "edited", "gone", "held"}
	for _, name := range names {
		addProject(job, name, name+": {}")
	}
	first := deployMain(job, names...)
	job.OnOtherPullRequest(7)
	job.Pulumi("stack", "tag", "set", "stackhand:held-by", "v1 octo/infra#7", "--stack", "organization/held/dev")
	addProject(job, "edited", "edited: {content: 2}")
	addProject(job, "held", "held: {content: 2}")
	addProject(job, "fresh")
	testlab.Git(t, job.Workspace, "checkout", "--", "same")
	testlab.Git(t, job.Workspace, "rm", "-rf", "gone")
	checkOut(job, pushMain(job))
	passphrase := job.Env["PULUMI_CONFIG_PASSPHRASE"]
	delete(job.Env, "PULUMI_CONFIG_PASSPHRASE")

	inIssue := with{"stack-name": "", "status-issue": "true"}
	step := job.Fail("unexpected-changes", "status", inIssue, with{"expect-no-changes": "true"})
	found := decoded[map[string]stackStanding](t, step.Outputs["stack-results"])
	states := map[string]string{}
	for key, one := range found {
		states[key] = one.State
	}
	assert.Equal(t, map[string]string{"same/dev": "current", "edited/dev": "pending", "gone/dev": "orphaned", "held/dev": "held", "fresh/dev": "never-deployed"}, states)
	same := found["same/dev"]
	assert.Equal(t, stackStanding{State: "current", Commit: first, DeployedAt: same.DeployedAt, RunURL: same.RunURL, Resources: 1}, same)
	assert.Regexp(t, `^20\d\d-.*Z$`, same.DeployedAt)
	assert.Contains(t, same.RunURL, "/octo/infra/actions/runs/100")
	assert.Regexp(t, `gone/dev +orphaned +`+first[:7], step.Log())

	// The orphan's next step, as it is written.
	_, advice, _ := strings.Cut(step.Summary, "to destroy them add `")
	line, _, _ := strings.Cut(advice, "`")
	job.Write("stackhand.yaml", line)
	job.Env["PULUMI_CONFIG_PASSPHRASE"] = passphrase
	job.Pass("up", allStacks, with{"stack-name": "gone/dev"})
	job.Pass("status", inIssue)
	require.Len(t, job.GitHub.Issues, 1)
	assert.Contains(t, job.GitHub.Issues[0].Body, "status of 5 stacks: 1 held, 1 pending, 1 never-deployed, 1 current, 1 retired")
	job.Pass("status", with{"stack-name": "same/*", "expect-no-changes": "true"})
}
