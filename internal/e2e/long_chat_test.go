//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// withOrigin deploys the project app from main, after the other projects, and pushes that. It returns the commit.
func withOrigin(job *testlab.Job, others ...string) string {
	addProject(job, "app", "web: {content: main}")
	main := deployMain(job, append(others, "app")...)
	testlab.Git(job.T, job.Workspace, "remote", "add", "origin", job.Root+"/origin.git")
	testlab.Git(job.T, job.Workspace, "fetch", "origin")
	return main
}

// withOriginOfTwo also has the project dns.
func withOriginOfTwo(job *testlab.Job) string {
	addProject(job, "dns", "zone: {content: main}")
	return withOrigin(job, "dns")
}

// pushTo makes a commit on top of base the last one of a pull request.
func pushTo(job *testlab.Job, number int, base string, change func()) string {
	testlab.Git(job.T, job.Workspace, "checkout", "--detach", base)
	change()
	head := testlab.Commit(job.T, job.Workspace)
	job.GitHub.ChangePull(number, func(pull *testlab.Pull) {
		pull.Head = head
		pull.Base = base
	})
	return head
}

func setWeb(job *testlab.Job, content string) func() {
	return func() { addProject(job, "app", "web: {content: "+content+"}") }
}

// startComment is the documented workflow, up to the start of its last step.
func startComment(job *testlab.Job, event map[string]any, inputs ...with) *testlab.Step {
	job.T.Helper()
	job.On("issue_comment", strings.Repeat("d", 40), event)
	noName := with{"stack-name": ""}
	commit := job.Pass("authorize", noName).Outputs["requested-commit"]
	testlab.Git(job.T, job.Workspace, "checkout", "--detach", commit)
	return job.Start("comment", append(inputs, noName)...)
}

// say returns the reason of the failure, or "".
func say(job *testlab.Job, number int, text string) string {
	job.T.Helper()
	step := startComment(job, job.GitHub.Say(number, testlab.Author, text)).Wait()
	if step.Code != 0 {
		job.T.Log(text, step.Outputs["error-message"])
	}
	return step.Outputs["failure-reason"]
}

func lastStatus(job *testlab.Job) string {
	status := job.GitHub.Statuses[len(job.GitHub.Statuses)-1]
	return status.Context + " " + status.State
}

func web(job *testlab.Job) string { return testlab.Read(job.T, job.Cloud+"/web.box") }

func TestStatusIsGreenOnlyOnceAllChangedStacksAreDone(t *testing.T) {
	job := newJob(t)
	main := withOriginOfTwo(job)
	head := pushTo(job, 7, main, func() {
		setWeb(job, "seven")()
		// The pull request's own rule must not hide its change.
		addProject(job, "dns", "zone: {content: seven}")
		job.Write("stackhand.yaml", "ignore: [dns]")
	})
	require.Empty(t, say(job, 7, "/pulumi preview APP/*"))
	assert.Equal(t, "stackhand/preview pending", lastStatus(job))
	early := job.GitHub.Say(7, testlab.Author, "/pulumi up dns/dev")
	require.Empty(t, say(job, 7, "/pulumi preview dns/dev"))
	assert.Equal(t, "stackhand/preview success", lastStatus(job))

	assert.Equal(t, "not-approved", say(job, 7, "/pulumi up"))
	assert.Equal(t, "stackhand/up failure", lastStatus(job))
	job.GitHub.Review(7, "writer", "APPROVED")
	assert.Contains(t, startComment(job, early).Wait().Outputs["error-message"], "was not posted before the comment")
	// The comment has been edited since this one was written, but the records keep their time.
	queued := job.GitHub.Say(7, testlab.Author, "/pulumi up dns/dev")
	require.Empty(t, say(job, 7, "/pulumi up app/dev"))
	assert.Equal(t, "stackhand/up pending", lastStatus(job))
	startComment(job, queued).Passes()
	green := testlab.Status{Commit: head, Context: "stackhand/up", State: "success", Description: "Done for all changed stacks"}
	green.Link = job.GitHub.URL + "/octo/infra/actions/runs/100"
	assert.Equal(t, green, job.GitHub.Statuses[len(job.GitHub.Statuses)-1])
	assert.Contains(t, web(job), "seven")
	ours := slices.DeleteFunc(slices.Clone(job.GitHub.Comments), func(post *testlab.Post) bool { return post.User.Login != testlab.Bot })
	require.Len(t, ours, 1)

	assert.Equal(t, "input", say(job, 7, "/pulumi up prdo"))
	assert.Regexp(t, `(?s)"prdo" fits no stack.*app/dev.*dns/dev`, lastComment(job))
	assert.Contains(t, ours[0].Body, "up of 1 stack succeeded")
	assert.Equal(t, "stackhand/up success", lastStatus(job))
}

func TestUpByCommentRefusesAllButWhatWasReviewed(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	pushTo(job, 7, main, setWeb(job, "reviewed"))
	require.Empty(t, say(job, 7, "/pulumi preview"))
	job.GitHub.Review(7, "writer", "APPROVED")
	head := pushTo(job, 7, main, setWeb(job, "slipped"))
	assert.Equal(t, "not-approved", say(job, 7, "/pulumi up"))
	job.GitHub.Review(7, "writer", "APPROVED")
	assert.Equal(t, "not-previewed", say(job, 7, "/pulumi up"))
	assert.Contains(t, job.GitHub.Comments[1].Body, "Preview the pull request's last commit")
	require.Empty(t, say(job, 7, "/pulumi preview"))

	// Somebody pushes just as the step has read the records: before the stack's turn, and then for its gate.
	for _, readsLeft := range []int{1, 2} {
		job.GitHub.Change(func() {
			job.GitHub.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				serve.ServeHTTP(w, r)
				if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/7/comments") {
					readsLeft--
				}
				if readsLeft == 0 {
					pull := job.GitHub.OtherPulls[7]
					pull.Head = main
					job.GitHub.OtherPulls[7] = pull
				}
			}
		})
		assert.Equal(t, "not-authorized", say(job, 7, "/pulumi up"))
		job.GitHub.Change(func() { job.GitHub.Intercept = nil })
		job.GitHub.ChangePull(7, func(pull *testlab.Pull) { pull.Head = head })
	}

	advanceMain := func(file string) {
		testlab.Git(t, job.Workspace, "checkout", "main")
		job.Write(file, "")
		testlab.Commit(t, job.Workspace)
		testlab.Git(t, job.Workspace, "push", "origin", "main")
	}
	advanceMain("app/new-on-main")
	assert.Equal(t, "behind-base", say(job, 7, "/pulumi up"))
	assert.Contains(t, web(job), "main")

	assert.Contains(t, job.GitHub.Comments[1].Body, "Update the branch, comment /pulumi preview, have it approved, and comment /pulumi up.")
	tip := testlab.Git(t, job.Workspace, "rev-parse", "main")
	pushTo(job, 7, tip, setWeb(job, "slipped"))
	require.Empty(t, say(job, 7, "/pulumi preview"))
	job.GitHub.Review(7, "writer", "APPROVED")

	// That was a direct push to main, which nobody has approved.
	job.GitHub.Authors[tip] = testlab.Author
	assert.Equal(t, "not-approved", say(job, 7, "/pulumi up"))
	line := lineToPaste.FindStringSubmatch(job.GitHub.Comments[1].Body)
	require.NotNil(t, line, job.GitHub.Comments[1].Body)
	assert.Contains(t, line[0], "starts, by hand, a workflow that deploys the branch")
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("workflow_dispatch", tip, nil)
	job.Env["GITHUB_TRIGGERING_ACTOR"] = "writer"
	job.Pass("up", changedStacks, with{"require-approvals": "1", "accept": strings.TrimPrefix(line[1], "accept: ")})
	require.Empty(t, say(job, 7, "/pulumi up"))
	assert.Contains(t, web(job), "slipped")
}

func TestDeployedPullRequestHoldsItsStack(t *testing.T) {
	job := newJob(t)
	main := withOriginOfTwo(job)
	job.Pulumi("stack", "tag", "set", "team", "web", "--stack", "organization/app/dev")
	for _, number := range []int{7, 8} {
		pushTo(job, number, main, setWeb(job, fmt.Sprint("of-", number)))
		job.GitHub.Review(number, "writer", "APPROVED")
	}
	// A change of the base to another stack is no reason to refuse.
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.Write("dns/notes", "")
	testlab.Commit(t, job.Workspace)
	testlab.Git(t, job.Workspace, "push", "origin", "main")
	require.Empty(t, say(job, 7, "/pulumi preview"))
	require.Empty(t, say(job, 7, "/pulumi up"))
	assert.JSONEq(t, `{"team": "web", "stackhand:held-by": "v1 octo/infra#7"}`, job.Pulumi("stack", "tag", "ls", "--json", "--stack", "organization/app/dev"))
	require.Empty(t, say(job, 8, "/pulumi preview"))
	assert.Contains(t, lastComment(job), "will refuse the deploy of this merge while `pull request #7 holds it`")
	require.Empty(t, say(job, 8, "/pulumi release"), "that is not its hold")
	assert.Equal(t, "held", say(job, 8, "/pulumi up"))

	testlab.Git(t, job.Workspace, "checkout", "main")
	job.Write("dns/stackhand.yaml", "after: app")
	job.On("push", main, map[string]any{})
	step := job.Fail("held", "up", changedStacks)
	assert.Contains(t, step.Outputs["error-message"], "pull request #7")
	assert.Equal(t, map[string]string{"app": "failed", "dns": "skipped"}, statuses(t, step))
	require.NoError(t, os.Remove(job.Workspace+"/dns/stackhand.yaml"))

	require.Empty(t, say(job, 7, "/pulumi release app/dev"))
	assert.Contains(t, lastComment(job), "no longer holds the stack")
	require.Empty(t, say(job, 8, "/pulumi up"))
	pushTo(job, 8, main, func() { job.Write("README.md", "the change to app is taken back") })
	assert.Contains(t, startComment(job, job.GitHub.Say(8, testlab.Author, "/pulumi preview")).Passes().Summary, "1 to update")
	closePull(job, 8)
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("push", main, map[string]any{})
	job.Pass("up", changedStacks)
	assert.Contains(t, web(job), "main", "what the closed pull request has deployed is undone")
}

func TestOlderPushDoesNotUndoASquashedPullRequest(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	push := func(file string) string {
		job.Write(file, "")
		commit := testlab.Commit(t, job.Workspace)
		testlab.Git(t, job.Workspace, "push", "origin", "main")
		return commit
	}
	before := push("README.md")
	head := pushTo(job, 7, before, setWeb(job, "seven"))
	testlab.Git(t, job.Workspace, "push", "origin", "HEAD:refs/pull/7/head")
	job.GitHub.Review(7, "writer", "APPROVED")
	require.Empty(t, say(job, 7, "/pulumi preview"))
	require.Empty(t, say(job, 7, "/pulumi up"))

	testlab.Git(t, job.Workspace, "checkout", "main")
	meanwhile := push("app/notes")
	testlab.Git(t, job.Workspace, "merge", "--squash", head)
	merge := push("app/notes")
	job.GitHub.ChangePull(7, func(pull *testlab.Pull) { pull.MergedAs = merge })
	app := with{"work-dir": "app"}
	checkOut(job, before)
	job.On("push", before, map[string]any{"before": main})
	assert.Contains(t, job.Pass("up", app).Summary, "left alone: it already runs "+merge[:7])
	checkOut(job, meanwhile)
	job.Fail("behind-base", "up", app)
	assert.Contains(t, web(job), "seven")
	checkOut(job, merge)
	assert.NotContains(t, job.Pass("up", app).Summary, "left alone")
}

func TestHoldGoesToTheUpThatGotTheLock(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	pushTo(job, 7, main, setWeb(job, "seven"))
	job.GitHub.Review(7, "writer", "APPROVED")
	require.Empty(t, say(job, 7, "/pulumi preview"))
	tag := func(args ...string) {
		job.Pulumi(slices.Concat([]string{"stack", "tag"}, args, []string{"--stack", "organization/app/dev"})...)
	}
	pushOfOneStack := func() string {
		testlab.Git(t, job.Workspace, "checkout", "main")
		job.On("push", main, map[string]any{})
		return job.Start("up", with{"work-dir": "app"}).Wait().Outputs["failure-reason"]
	}

	tag("set", "stackhand:held-by", "nobody")
	lock := job.State + "/.pulumi/locks/organization/app/dev/theirs.json"
	testlab.Write(t, lock, `{"pid":77,"username":"ci","hostname":"runner-two","timestamp":"2020-02-02T00:00:00Z"}`)
	assert.Equal(t, "locked", say(job, 7, "/pulumi up"))
	require.NoError(t, os.Remove(lock))
	assert.Empty(t, pushOfOneStack())

	require.Empty(t, say(job, 7, "/pulumi up"))
	job.Shell("find " + job.State + " -name '*.pulumi-tags*' -delete")
	require.JSONEq(t, "{}", job.Pulumi("stack", "tag", "ls", "--json", "--stack", "organization/app/dev"))
	assert.Equal(t, "held", pushOfOneStack(), "the history has the hold too")

	tag("set", "stackhand:held-by", "v1 octo/other#7")
	refused := job.Fail("held", "up", with{"work-dir": "app"})
	command := regexp.MustCompile("run `(pulumi .*)` in its project's folder, with (PULUMI\\S+) set to its backend").FindStringSubmatch(refused.Summary)
	require.NotNil(t, command, refused.Summary)
	variable := strings.ReplaceAll(command[2], `\_`, "_")
	job.Shell(fmt.Sprintf("cd app; PULUMI_HOME=%s %s=%s %s", t.TempDir(), variable, job.Backend, command[1]))
	assert.Empty(t, pushOfOneStack())
}

func TestOfTwoUpsAtOnceTheOneWithTheLockHolds(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	heads := map[int]string{}
	for _, number := range []int{7, 8} {
		heads[number] = pushTo(job, number, main, func() { addProject(job, "app", "web: {content: main}", fmt.Sprintf("of%d: {seconds: 0.01}", number)) })
		testlab.Git(t, job.Workspace, "push", "origin", fmt.Sprintf("HEAD:refs/pull/%d/head", number))
		job.GitHub.Review(number, "writer", "APPROVED")
		require.Empty(t, say(job, number, "/pulumi preview"))
	}
	// Both have passed their guards before either has the lock, and 8 goes on only once 7 has it.
	job.Wrap(`if [[ $1 = up && $(cat Pulumi.yaml) = *of8* ]]; then touch $TESTBED_CLOUD/ready; until [[ -e $TESTBED_CLOUD/go ]]; do sleep 0.1; done; fi
exec "$REAL" "$@"`)
	release := job.HoldBox("of7")
	loser := startComment(job, job.GitHub.Say(8, testlab.Author, "/pulumi up"))
	testlab.Until(t, func() bool { return testlab.Exists(job.Cloud + "/ready") })
	checkOut(job, heads[7])
	delete(job.Env, "STACKHAND_REQUESTED_COMMIT")
	winner := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi up"))
	testlab.Until(t, func() bool { return isCreating(job, "of7") })
	testlab.Write(t, job.Cloud+"/go", "")
	assert.Equal(t, "locked", loser.Wait().Outputs["failure-reason"])
	release()
	winner.Passes()
	assert.JSONEq(t, `{"stackhand:held-by": "v1 octo/infra#7"}`, job.Pulumi("stack", "tag", "ls", "--json", "--stack", "organization/app/dev"))
	assert.Equal(t, []string{"of7", "web"}, job.Boxes())
}

func TestStatusEndsWhenTheStepIsCancelledOrKilled(t *testing.T) {
	job := newJob(t)
	pushTo(job, 7, withOrigin(job), setWeb(job, "seven"))
	job.Wrap(`if [ "$1" = preview ]; then touch "$TESTBED_CLOUD/began"; fi; exec "$REAL" "$@"`)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		step := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi preview"))
		testlab.Until(t, func() bool { return os.Remove(job.Cloud+"/began") == nil })
		if signal == syscall.SIGKILL {
			for _, pid := range job.Processes() {
				_ = syscall.Kill(pid, signal)
			}
		}
		job.Post(step.Cancel())
		assert.Equal(t, "stackhand/preview error", lastStatus(job), signal)
	}
}

func TestNothingRidesInWithAnApprovedPullRequest(t *testing.T) {
	job := newJob(t)
	withOriginOfTwo(job)
	approved := with{"require-approvals": "1", "work-dir": "app"}
	mergeApproved := func(number int, content string) {
		job.OnOtherPullRequest(number)
		setWeb(job, content)()
		job.Merge(number)
		job.GitHub.Review(number, "writer", "APPROVED")
	}
	job.Write("dns/notes", "pushed straight to main, and no concern of app")
	testlab.Commit(t, job.Workspace)
	mergeApproved(1, "one")
	job.Pass("up", approved)

	setWeb(job, "direct")()
	job.On("push", testlab.Commit(t, job.Workspace), map[string]any{})
	job.Env["GITHUB_RUN_ATTEMPT"] = "2" // The first waits for GitHub to name a pull request.
	job.Fail("not-approved", "destroy", approved)
	delete(job.Env, "GITHUB_RUN_ATTEMPT")
	mergeApproved(2, "two")
	assert.Contains(t, job.Fail("not-approved", "up", approved, changedStacks).Outputs["error-message"], "comes from no pull request")
	assert.Contains(t, web(job), "one")
}

func TestUnapprovedChangeOfAnUpstreamThatOnlyStatesShowIsRefused(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "outputs: {cidr: one}")
	addProject(job, "db", reads("net"), `outputs: {cidr: '${net.outputs["cidr"]}'}`)
	addProject(job, "app", reads("db"), "web: {}")
	deployMain(job, "net", "db", "app")

	addProject(job, "net", "outputs: {cidr: pushed-straight-to-main}")
	job.Shell("rm net/Pulumi.dev.yaml") // An upstream counts without a stack file too.
	testlab.Commit(t, job.Workspace)
	job.OnOtherPullRequest(1)
	addProject(job, "app", reads("db"), "web: {content: 2}")
	job.Merge(1)
	job.GitHub.Review(1, "writer", "APPROVED")
	step := job.Fail("not-approved", "up", with{"require-approvals": "1", "work-dir": "app"})
	assert.Contains(t, step.Outputs["error-message"], "comes from no pull request")
}

func TestCommentThatAPushHasOvertakenIsWrittenAgain(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	first := pushTo(job, 7, main, setWeb(job, "first"))
	job.On("issue_comment", strings.Repeat("d", 40), job.GitHub.Say(7, testlab.Author, "/pulumi up"))
	job.Pass("authorize", with{"stack-name": ""})
	pushTo(job, 7, first, setWeb(job, "second"))
	testlab.Git(t, job.Workspace, "checkout", "--detach", first)
	assert.Contains(t, job.Fail("not-authorized", "comment", with{"stack-name": ""}).Summary, "Write a new comment for its last commit")

	require.Empty(t, say(job, 7, "/pulumi preview"))
	job.GitHub.Review(7, "writer", "APPROVED")
	require.Empty(t, say(job, 7, "/pulumi up"))
	assert.Contains(t, web(job), "second")
}
