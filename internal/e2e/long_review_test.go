//go:build long

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var asReview = with{"stack-name": "", "upsert": "", "config-from": "staging"}

// withStaging commits a program that cannot even be destroyed without the config of the stack staging.
func withStaging(job *testlab.Job) {
	job.Program("config: {size: {type: string}, key: {type: string, secret: true}}", `site: {zone: "${pulumi.stack}", content: "${size}"}`,
		`outputs: {url: "https://${pulumi.stack}.example.com", key: "${key}"}`)
	job.Pulumi("stack", "init", "staging")
	job.Pulumi("config", "set-all", "--plaintext", "size=small", "--secret", "key=the-key-of-staging")
	testlab.Commit(job.T, job.Workspace)
}

// startReview has a fresh checkout, as each run does.
func startReview(job *testlab.Job, more ...with) *testlab.Step {
	testlab.Git(job.T, job.Workspace, "clean", "-fd")
	return job.Start("review", append([]with{asReview}, more...)...).Wait()
}

func passReview(job *testlab.Job, more ...with) *testlab.Step {
	job.T.Helper()
	step := startReview(job, more...)
	require.Zero(job.T, step.Code, step.Log())
	return step
}

func closePull(job *testlab.Job, number int) {
	job.GitHub.ChangePull(number, func(pull *testlab.Pull) { pull.IsClosed = true })
}

func hasStack(job *testlab.Job, name string) bool {
	return testlab.Exists(job.State + "/.pulumi/stacks/shop/" + name + ".json")
}

func TestLifeOfAReviewStack(t *testing.T) {
	job := newJob(t)
	withStaging(job)
	job.OnOtherPullRequest(7)
	assert.Contains(t, startReview(job, with{"stack-name": "pr-77"}).Outputs["error-message"], "lacks the pull request's number")
	job.GitHub.Change(func() { job.GitHub.Comments = nil })
	passReview(job)
	step := passReview(job, with{"config-map": "size: large"})
	assert.Equal(t, "the-key-of-staging", step.Outputs["key"])
	assert.NotContains(t, published(job, step), "the-key-of-staging")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/site@pr-7.box"), "large")
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, "https://pr-7.example.com")

	job.GitHub.Change(func() {
		job.GitHub.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusNotFound) }
	})
	assert.Contains(t, passReview(job).Said("warning"), "cannot be looked up")
	assert.True(t, hasStack(job, "pr-7"))
	job.GitHub.Change(func() { job.GitHub.Intercept = nil })

	// The event is still that of a push, which is handled late. No input may narrow the destroy.
	closePull(job, 7)
	passReview(job, with{"forbid": "delete", "target": "urn:pulumi:pr-7::shop::a::b"})
	assert.Empty(t, job.Boxes())
	assert.False(t, hasStack(job, "pr-7"))
	assert.Contains(t, job.GitHub.Comments[0].Body, "The pull request is closed, so its review stack was destroyed and removed.")
	passReview(job)
	assert.False(t, hasStack(job, "pr-7"))

	job.OnOtherPullRequest(8)
	job.GitHub.ChangePull(8, func(pull *testlab.Pull) { pull.IsFork = true })
	assert.Contains(t, startReview(job, with{"install-command": "touch ran"}).Outputs["error-message"], "fork")
	assert.NoFileExists(t, job.Workspace+"/ran")
	assert.Len(t, job.GitHub.Comments, 1)
}

func TestSweepDestroysOnlyWhatIsProvablyOurs(t *testing.T) {
	job := newJob(t)
	withStaging(job)
	for number := 1; number <= 4; number++ {
		job.OnOtherPullRequest(number)
		passReview(job)
	}
	job.Pulumi("stack", "init", "pr-5")
	job.OnOtherPullRequest(5)
	assert.Contains(t, passReview(job).Said("warning"), "command review did not create it")
	for _, number := range []int{1, 2, 3, 5} {
		closePull(job, number)
	}
	testlab.Write(t, job.State+"/.pulumi/locks/organization/shop/pr-1/other.json", `{"pid":7,"username":"a","hostname":"b","timestamp":"2026-01-01T00:00:00Z"}`)
	state := job.State + "/.pulumi/stacks/shop/pr-2.json"
	pending := `"pending_operations": [{"type": "creating", "resource": {"urn": "urn:pulumi:pr-2::shop::testbed:index:Box::x", "type": "testbed:index:Box"}}], "manifest"`
	testlab.Write(t, state, strings.Replace(testlab.Read(t, state), `"manifest"`, pending, 1))

	job.On("schedule", "", map[string]any{})
	step := startReview(job, with{"review-ttl": "7d"})
	assert.Equal(t, "locked", step.Outputs["failure-reason"], step.Log())
	assert.Equal(t, []string{"site@pr-1", "site@pr-2", "site@pr-4"}, job.Boxes())
	assert.Regexp(t, `(?s)pr-5 is left as it is.*pr-2 is left as it is: it has pending operations`, step.Said("warning"))
	assert.NotContains(t, step.Said("warning"), "staging")
	assert.Contains(t, job.GitHub.Comments[2].Body, "was destroyed and removed")

	// The CLI succeeds where it cannot read the tags.
	testlab.Write(t, job.State+"/.pulumi/stacks/shop/pr-1.pulumi-tags", "damaged")
	assert.Contains(t, passReview(job, with{"review-ttl": "1s"}).Said("warning"), "pr-1 is left as it is, because its tags cannot be read")
	assert.Equal(t, []string{"site@pr-1", "site@pr-2"}, job.Boxes())
	assert.True(t, hasStack(job, "pr-5") && hasStack(job, "staging"))
}
