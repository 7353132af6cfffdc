package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestLocks(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("preview")
	lock := holdLock(job)
	step := job.Fail("locked", "up", with{"lock-timeout": "1s"})
	assert.Regexp(t, `locked by ci@runner-two \(pid 77\) since 2020-02-02T00:00:00Z, \d+ days ago`, step.Said("error"))
	job.Finish()
	assert.FileExists(t, lock)
	job.Pass("cancel")
	assert.Empty(t, job.Locks())
}

func TestDrift(t *testing.T) {
	job := newJob(t)
	job.Program("a: {content: {size: 1}}", "b: {}")
	job.Deploy()
	state := testlab.Read(t, stateFile(job))
	issue := with{"drift-issue": "true"}
	assert.Equal(t, "false", job.Pass("drift", issue).Outputs["has-changes"])
	assert.Empty(t, job.GitHub.Issues)

	testlab.Write(t, job.Cloud+"/a.box", `{"size": 9}`)
	require.NoError(t, os.Remove(job.Cloud+"/b.box"))
	step := job.Pass("drift", issue)
	assert.Equal(t, "true", step.Outputs["has-changes"])
	assert.Regexp(t, "(?s)deleted outside Pulumi: `b`.*- content.size: 1\n\\+ content.size: 9", step.Summary)
	job.Pass("drift", issue, with{"target": "**::shop-dev"})
	assert.Equal(t, "open", job.GitHub.Issues[0].State)

	testlab.WriteAll(t, job.Cloud, map[string]string{"a.box": `{"size": 1}`, "b.box": "null"})
	job.Pass("drift", issue)
	assert.Equal(t, "closed", job.GitHub.Issues[0].State)

	testlab.Write(t, job.Cloud+"/a.box", `{"size": 7}`)
	job.Fail("unexpected-changes", "drift", issue, with{"expect-no-changes": "true"})
	require.Len(t, job.GitHub.Issues, 1)
	assert.Equal(t, "open", job.GitHub.Issues[0].State)
	assert.Contains(t, job.GitHub.Issues[0].Body, "content.size: 7")
	assert.Equal(t, state, testlab.Read(t, stateFile(job)))
}

var temporary = with{"destroy-on-exit": "true"}

func TestDestroyOnExitUsesOnlyWhatWasSaved(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", "b: {}", `c: {content: "${a.id}${b.id}", fail: "no"}`, "d: {}", "e: {}")
	job.Fail("resource", "up", temporary, with{"exclude": urn("d"), "args": "--exclude " + urn("e"), "forbid": "delete"})
	assert.Equal(t, []string{"a", "b"}, job.Boxes())
	job.Env["PULUMI_BACKEND_URL"] = "file://" + job.Cloud
	post := job.Finish()[0]
	assert.Zero(t, post.Code, post.Log())
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, stateFile(job))
	assert.Empty(t, entries(t, job.Temp))
}

func TestDestroyOnExitKeepsAStackThatWasThere(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pulumi("stack", "init", "dev")
	job.Pass("up", temporary)
	job.Finish()
	assert.Empty(t, job.Boxes())
	assert.FileExists(t, stateFile(job))

	lock := holdLock(job)
	job.Fail("locked", "up", temporary)
	require.NoError(t, os.Remove(lock))
	job.Pulumi("up", "--yes", "--skip-preview", "--stack=dev")
	assert.Contains(t, job.Fail("input", "up", temporary).Said("error"), "already has resources")
	job.Finish()
	assert.Equal(t, []string{"a"}, job.Boxes(), "they are another run's")
}

func TestDestroyOnExitFailsLoudly(t *testing.T) {
	job := newJob(t)
	job.Program("a: {failDelete: still in use}")
	job.Pass("up", temporary)
	post := job.Finish()[0]
	assert.Equal(t, 1, post.Code)
	assert.Regexp(t, `(?s)the stack dev is left.*still in use`, post.Said("error"))
	assert.FileExists(t, stateFile(job))
}
