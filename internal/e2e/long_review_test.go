//go:build long

package e2e

import (
	"encoding/base64"
	"fmt"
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
	job := newPassphraseJob(t)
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
	assert.Contains(t, startReview(job).Outputs["error-message"], "cannot be looked up, so nothing was deployed")
	job.On("pull_request", "", map[string]any{"action": "closed", "pull_request": map[string]any{"number": 7}})
	assert.Contains(t, passReview(job).Said("warning"), "cannot be looked up")
	job.OnOtherPullRequest(7)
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
	job.Pass("up", with{"stack-name": "pr-5", "config-from": "staging"})
	job.OnOtherPullRequest(5)
	assert.Contains(t, startReview(job).Outputs["error-message"], "command review did not create it")
	job.OnOtherPullRequest(6)
	job.Pulumi("stack", "init", "pr-6") // So a run leaves it that dies while it makes or removes a stack.
	for _, number := range []int{1, 2, 3, 5, 6} {
		closePull(job, number)
	}
	testlab.Write(t, job.State+"/.pulumi/locks/organization/shop/pr-1/other.json", `{"pid":7,"username":"a","hostname":"b","timestamp":"2026-01-01T00:00:00Z"}`)
	state := job.State + "/.pulumi/stacks/shop/pr-2.json"
	pending := `"pending_operations": [{"type": "creating", "resource": {"urn": "urn:pulumi:pr-2::shop::testbed:index:Box::x", "type": "testbed:index:Box"}}], "manifest"`
	testlab.Write(t, state, strings.Replace(testlab.Read(t, state), `"manifest"`, pending, 1))

	job.On("schedule", "", map[string]any{})
	step := startReview(job, with{"review-ttl": "7d"})
	assert.Equal(t, "locked", step.Outputs["failure-reason"], step.Log())
	assert.Equal(t, []string{"site@pr-1", "site@pr-2", "site@pr-4", "site@pr-5"}, job.Boxes())
	assert.False(t, hasStack(job, "pr-6"))
	assert.Regexp(t, `(?s)pr-5 is left as it is.*pr-2 is left as it is: it has pending operations`, step.Said("warning"))
	assert.NotContains(t, step.Said("warning"), "staging")
	assert.Contains(t, job.GitHub.Comments[2].Body, "was destroyed and removed")

	// The CLI succeeds where it cannot read the tags.
	testlab.Write(t, job.State+"/.pulumi/stacks/shop/pr-1.pulumi-tags", "damaged")
	assert.Contains(t, passReview(job, with{"review-ttl": "1s"}).Said("warning"), "pr-1 is left as it is, because its tags cannot be read")
	assert.Equal(t, []string{"site@pr-1", "site@pr-2", "site@pr-5"}, job.Boxes())
	assert.True(t, hasStack(job, "pr-5") && hasStack(job, "staging"))
}

func TestReviewTakesOverWhatItsOwnDeadRunHasLeft(t *testing.T) {
	job := newJob(t)
	withStaging(job)
	job.OnOtherPullRequest(7)
	job.Pulumi("stack", "init", "pr-7")
	assert.Equal(t, "the-key-of-staging", passReview(job).Outputs["key"])
	assert.Contains(t, job.Pulumi("stack", "tag", "get", "stackhand:review", "--stack=pr-7"), "#7")

	job.Pulumi("destroy", "--yes", "--skip-preview", "--stack=pr-7")
	job.Pulumi("stack", "tag", "rm", "stackhand:review", "--stack=pr-7")
	closePull(job, 7)
	passReview(job)
	assert.False(t, hasStack(job, "pr-7"))
}

// addReviewed writes a project with the stack staging, whose box holds the ids that it reads of the others' boxes.
func addReviewed(job *testlab.Job, name string, upstreams ...string) {
	lines := []string{"config: {size: {type: string}}", fmt.Sprintf(`outputs: {id: "${%s-box.id}"}`, name)}
	content := "${size}"
	for _, upstream := range upstreams {
		// Only a run can tell this name, so that the order has to come from the states.
		prefix := base64.StdEncoding.EncodeToString([]byte("organization/" + upstream + "/"))
		lines = append(lines, fmt.Sprintf(`%s: {type: pulumi:pulumi:StackReference, properties: {name: {"fn::join": ["", [{"fn::fromBase64": %q}, "${pulumi.stack}"]]}}}`, upstream, prefix))
		content += fmt.Sprintf(` ${%s.outputs["id"]}`, upstream)
	}
	lines = append(lines, fmt.Sprintf(`%s-box: {zone: "${pulumi.stack}", content: '%s'}`, name, content))
	job.Write(name+"/Pulumi.yaml", testlab.Program(name, "version: 1.0.0", lines...))
	job.Write(name+"/Pulumi.staging.yaml", "config: {size: small}")
}

// reviewAcrossProjects deploys staging for net, db and app, of which each reads the one before, and for mail.
func reviewAcrossProjects(job *testlab.Job) (main string) {
	addReviewed(job, "net")
	addReviewed(job, "db", "net")
	addReviewed(job, "app", "db")
	addReviewed(job, "mail")
	addProject(job, "dns", "zone: {}")
	for _, dir := range []string{"net", "db", "app", "mail"} {
		job.Pulumi("stack", "init", "staging", "--cwd="+dir)
		job.Pulumi("up", "--yes", "--skip-preview", "--cwd="+dir)
	}
	return testlab.Commit(job.T, job.Workspace)
}

func pushForReview(job *testlab.Job, number int, base string, change func()) {
	testlab.Git(job.T, job.Workspace, "clean", "-fd")
	head := pushTo(job, number, base, change)
	job.On("pull_request", head, map[string]any{"pull_request": map[string]any{"number": number, "head": map[string]any{"sha": head}, "base": map[string]any{"sha": base}}})
}

func boxesOf(job *testlab.Job, stack string) (names []string) {
	for _, box := range job.Boxes() {
		name, isIts := strings.CutSuffix(box, "-box@"+stack)
		if isIts {
			names = append(names, name)
		}
	}
	return names
}

func TestReviewStacksAcrossProjects(t *testing.T) {
	job := newJob(t)
	main := reviewAcrossProjects(job)
	pushForReview(job, 7, main, func() { job.Write("db/notes", "") })
	assert.Empty(t, passReview(job, changedStacks).Said("warning"))
	assert.Equal(t, []string{"app", "db", "net"}, boxesOf(job, "pr-7"))
	assert.Contains(t, testlab.Read(t, job.Cloud+"/app-box@pr-7.box"), "small db-box@pr-7")

	pushForReview(job, 7, main, func() { job.Write("mail/Pulumi.staging.yaml", "config: {size: large}") })
	assert.Len(t, stackResults(t, passReview(job, changedStacks)), 4, "the earlier push's stacks follow the pull request")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/mail-box@pr-7.box"), "large")
	assert.Contains(t, startReview(job, changedStacks, with{"stack-name": "octo/pr-7"}).Outputs["error-message"], "no project")

	closePull(job, 7)
	job.GitHub.Change(func() { job.GitHub.Comments = job.GitHub.Comments[:1] })
	log := passReview(job, changedStacks).Log()
	assert.Regexp(t, `(?s)app/pr-7: review succeeded.*db/pr-7: review started.*db/pr-7: review succeeded.*net/pr-7: review started`, log)
	assert.Empty(t, job.Shell("find "+job.State+"/.pulumi/stacks -name pr-7.json"))
	passReview(job, changedStacks)
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, "review of 4 stacks succeeded · 8 deleted")
	assert.Len(t, boxesOf(job, "staging"), 4)
}

func TestSweepAcrossProjectsFindsOneThatOnlyThePullRequestHad(t *testing.T) {
	job := newJob(t)
	main := reviewAcrossProjects(job)
	pushForReview(job, 7, main, func() {
		addReviewed(job, "new", "net")
		job.Write("new/stackhand.yaml", "after: net")
	})
	passReview(job, changedStacks)
	assert.Len(t, stackResults(t, passReview(job, changedStacks)), 2, "the other readers of net stay out")
	assert.Equal(t, []string{"net", "new"}, boxesOf(job, "pr-7"))
	pushForReview(job, 8, main, func() { job.Write("mail/notes", "") })
	passReview(job, changedStacks)

	closePull(job, 7)
	testlab.Git(t, job.Workspace, "checkout", "--detach", main)
	job.On("schedule", "", map[string]any{})
	step := passReview(job, changedStacks, with{"config-map": "key: {value: of-no-use-here, secret: true}", "run-program": "true"})
	assert.Regexp(t, `(?s)new/pr-7: review succeeded.*net/pr-7: review started`, step.Log())
	assert.Empty(t, step.Said("warning"))
	assert.Empty(t, boxesOf(job, "pr-7"))
	assert.Equal(t, []string{"mail"}, boxesOf(job, "pr-8"))
	require.Len(t, job.GitHub.Comments, 2)
	assert.Contains(t, job.GitHub.Comments[0].Body, "destroyed and removed")
}
