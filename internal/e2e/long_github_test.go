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

// limitRate has GitHub refuse requests for an hour, from the first for which a condition holds.
func limitRate(job *testlab.Job, applies func(*http.Request) bool) (lift func()) {
	job.GitHub.Change(func() {
		job.GitHub.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if applies(r) {
				w.Header().Set("Retry-After", "3600")
				serve = testlab.Answer(http.StatusTooManyRequests, with{"message": "API rate limit exceeded"})
			}
			serve.ServeHTTP(w, r)
		}
	})
	return func() { job.GitHub.Change(func() { job.GitHub.Intercept = nil }) }
}

func statusOf(job *testlab.Job, commit, context string) (state string) {
	for _, status := range job.GitHub.Statuses {
		if status.Commit == commit && status.Context == context {
			state = status.State
		}
	}
	return state
}

func TestPostStepFinishesWhatGitHubHasRefused(t *testing.T) {
	job := newJob(t)
	head := pushTo(job, 7, withOrigin(job), setWeb(job, "seven"))
	job.GitHub.Review(7, "writer", "APPROVED")

	lift := limitRate(job, func(r *http.Request) bool {
		return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/comments")
	})
	step := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi preview")).Passes()
	assert.Equal(t, "failure", statusOf(job, head, "stackhand/preview"), "nobody has seen it")
	lift()
	job.Post(step)
	assert.Contains(t, lastComment(job), "seven")
	assert.Equal(t, "success", statusOf(job, head, "stackhand/preview"))

	lift = limitRate(job, func(*http.Request) bool { return strings.Contains(web(job), "seven") })
	step = startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi up")).Passes()
	assert.Contains(t, step.Summary, "up of 1 stack succeeded")
	assert.Contains(t, step.Said("warning"), "The post step tries again")
	assert.NotContains(t, step.Said("warning"), "permission")
	assert.Equal(t, "pending", statusOf(job, head, "stackhand/up"))
	lift()
	assert.Empty(t, job.Post(step).Said("warning"))
	assert.Equal(t, "success", statusOf(job, head, "stackhand/up"))
	assert.Contains(t, job.GitHub.Comments[1].Body, "up of 1 stack succeeded")
	assert.Contains(t, job.GitHub.Comments[1].Body, "stackhand-records:v1")
}

func TestPostStepLeavesANewerCommentAndNoTokenOnDisk(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.OnOtherPullRequest(1)
	lift := limitRate(job, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/comments") })
	failed := job.Fail("stack-not-found", "preview", gated, with{"upsert": "false"})
	lift()
	job.Pass("preview", gated)
	assert.Empty(t, job.Post(failed).Said("warning"))
	assert.Empty(t, job.Shell("grep -rl "+testlab.WorkflowToken+" "+job.Root+" || true"), "the second step has nothing left to post")

	job.Merge(1)
	job.Pass("up", gated)
}

func TestDeployFindsAPullRequestThatIsLinkedLate(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.OnOtherPullRequest(1)
	job.Merge(1)
	job.GitHub.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/pulls") {
			job.GitHub.Intercept = nil
			serve = testlab.Answer(http.StatusOK, []any{})
		}
		serve.ServeHTTP(w, r)
	}
	job.Fail("stack-not-found", "up", with{"comment-on-pr": "true", "upsert": "false"})
	assert.Len(t, job.GitHub.Comments, 1)
}

func TestReleaseTakesTheDeployBackAndAQueueGetsTheStatuses(t *testing.T) {
	job := newJob(t)
	head := pushTo(job, 7, withOriginOfTwo(job), func() {
		setWeb(job, "seven")()
		addProject(job, "dns", "zone: {content: seven}")
	})
	job.GitHub.Review(7, "writer", "APPROVED")
	require.Empty(t, say(job, 7, "/pulumi preview"))
	lift := limitRate(job, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/statuses/") })
	up := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi up")).Passes()
	job.Env["GITHUB_RUN_ID"] = "101"
	assert.Equal(t, "other", say(job, 7, "/pulumi release app/dev"))
	assert.Contains(t, lastComment(job), "still holds the stack")
	lift()
	require.Empty(t, say(job, 7, "/pulumi release app/dev"))
	job.Post(up) // Its green status comes too late.
	assert.Equal(t, "pending", statusOf(job, head, "stackhand/up"))
	assert.Contains(t, lastComment(job), "no longer holds")
	assert.NotContains(t, lastComment(job), "Too long")
	assert.Contains(t, job.GitHub.Comments[1].Body, "up of 2 stacks succeeded")
	require.Empty(t, say(job, 7, "/pulumi up dns/dev"))
	assert.Equal(t, "pending", statusOf(job, head, "stackhand/up"), "app no longer counts as done")

	queued := strings.Repeat("9", 40)
	job.On("merge_group", queued, map[string]any{"merge_group": with{"head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0a1b2c"}})
	assert.Empty(t, job.Pass("authorize", with{"stack-name": ""}).Outputs["requested-commit"])
	assert.Equal(t, "success", statusOf(job, queued, "stackhand/preview"))
	assert.Equal(t, "failure", statusOf(job, queued, "stackhand/up"))
}

func TestPreviewSaysThatItsBranchIsBehind(t *testing.T) {
	job := newJob(t)
	old := withOrigin(job)
	addProject(job, "app", "web: {content: main}", "database: {}")
	job.On("push", testlab.Commit(t, job.Workspace), map[string]any{})
	testlab.Git(t, job.Workspace, "push", "origin", "main")
	job.Pass("up", with{"work-dir": "app"})
	pushTo(job, 7, old, setWeb(job, "seven"))
	require.Empty(t, say(job, 7, "/pulumi preview"))
	assert.Regexp(t, "(?s)to delete: `database`.*lacks changes that its base has made to `app/dev`.*Update the branch", lastComment(job))
}

func TestEmptyPassphraseIsCalledEmpty(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}")
	job.Pulumi("stack", "init", "dev")
	job.Env["PULUMI_CONFIG_PASSPHRASE"] = ""
	said := job.Fail("auth", "preview").Said("error")
	assert.Regexp(t, "The passphrase is empty.*Dependabot", said)
	assert.NotContains(t, said, "is wrong")
}

const migratingProgram = `package main

import (
	"context"
	"strings"

	"example.com/infra/testbed"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

const name = "NAME"

func rename(_ context.Context, args *pulumi.StateMigrationArgs) (*pulumi.StateMigrationResult, error) {
	box := args.OldState[1]
	old := box["urn"].(string)
	if strings.HasSuffix(old, name) {
		return nil, nil
	}
	box["urn"] = strings.TrimSuffix(old, "old") + name
	return &pulumi.StateMigrationResult{NewState: args.OldState, Successors: map[string]string{old: box["urn"].(string)}}, nil
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		shelf := &pulumi.ResourceState{}
		if err := ctx.RegisterComponentResource("shop:index:Shelf", "shelf", shelf, pulumi.StateMigrations([]pulumi.StateMigration{rename})); err != nil {
			return err
		}
		_, err := testbed.NewBox(ctx, name, pulumi.Map{"content": pulumi.String(name)}, pulumi.Parent(shelf))
		return err
	})
}
`

func TestStateMigrationPassesTheGates(t *testing.T) {
	job := newJob(t)
	program := func(name string) {
		job.GoProgram(map[string]string{"main.go": strings.Replace(migratingProgram, "NAME", name, 1)})
	}
	program("old")
	job.Deploy()
	program("new")
	review(job, 1)
	job.Fail("forbidden-change", "up", gated, with{"forbid": "update"})
	job.Pass("up", allGates)
	assert.Equal(t, `"new"`, testlab.Read(t, job.Cloud+"/old.box"))
}
