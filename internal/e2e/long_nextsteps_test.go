//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// Each of these stories does what a refusal says, and ends deployed. Those with a line to paste alone are in long_accept_test.go.

const onlyTheNewest = "Re-run only your branch's newest commit"

var nextStepLine = regexp.MustCompile(`\*\*Next step:\*\* (.*)`)

// nextStepOf checks that a step has failed for a reason.
func nextStepOf(t *testing.T, step *testlab.Step, reason string) string {
	t.Helper()
	require.Equal(t, reason, step.Wait().Outputs["failure-reason"], step.Log())
	found := nextStepLine.FindStringSubmatch(step.Summary)
	require.NotNil(t, found, step.Summary)
	return found[1]
}

func upByComment(job *testlab.Job, number int) *testlab.Step {
	job.T.Helper()
	return startComment(job, job.GitHub.Say(number, testlab.Author, "/pulumi up")).Wait()
}

// readyToDeploy makes a previewed and approved pull request that sets the content of web.
func readyToDeploy(job *testlab.Job, number int, base string) (head string) {
	job.T.Helper()
	head = pushTo(job, number, base, setWeb(job, fmt.Sprint("of-", number)))
	job.GitHub.Review(number, "writer", "APPROVED")
	require.Empty(job.T, say(job, number, "/pulumi preview"))
	return head
}

func TestHeldPullRequestIsDeployedAfterAReleaseAndAfterAMerge(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	readyToDeploy(job, 7, main)
	eight := readyToDeploy(job, 8, main)
	upByComment(job, 7).Passes()

	assert.Contains(t, nextStepOf(t, upByComment(job, 8), "held"), "comment /pulumi release on it. Then preview and deploy again.")
	require.Empty(t, say(job, 7, "/pulumi release"))
	require.Empty(t, say(job, 8, "/pulumi preview"))
	upByComment(job, 8).Passes()
	assert.Contains(t, web(job), "of-8")

	assert.Contains(t, nextStepOf(t, upByComment(job, 7), "held"), "After a merge, first update your branch, and have it approved.")
	testlab.Git(t, job.Workspace, "checkout", "main")
	testlab.Git(t, job.Workspace, "merge", "--no-ff", "--message=Merge", eight)
	testlab.Git(t, job.Workspace, "push", "origin", "main")
	merge := testlab.Git(t, job.Workspace, "rev-parse", "HEAD")
	job.GitHub.ChangePull(8, func(pull *testlab.Pull) { pull.MergedAs = merge })
	readyToDeploy(job, 7, merge)
	upByComment(job, 7).Passes()
	assert.Contains(t, web(job), "of-7")
}

func TestHeldPushWithAGateIsDeployedOnceItsHolderIsClosed(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	readyToDeploy(job, 7, main)
	upByComment(job, 7).Passes()
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("push", main, map[string]any{})
	app := with{"work-dir": "app"}

	lift := limitRate(job, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pulls/7") })
	assert.Contains(t, nextStepOf(t, job.Start("up", app), "held"), "Run again. "+onlyTheNewest)
	lift()
	next := nextStepOf(t, job.Start("up", changedStacks, gated), "held")
	assert.Contains(t, next, "Without a merge, that undoes the pull request's changes, which a gate can ask you to accept.")
	assert.NotContains(t, next, onlyTheNewest, "this step never goes back")
	closePull(job, 7)
	job.Env["GITHUB_RUN_ATTEMPT"] = "2"
	job.Pass("up", changedStacks, gated, paste(job, job.Fail("not-previewed", "up", changedStacks, gated).Summary))
	assert.Contains(t, web(job), "main")
}

func TestCommentIsWrittenAgainAfterWhatHasOvertakenIt(t *testing.T) {
	job := newJob(t)
	readyToDeploy(job, 7, withOrigin(job))
	for advice, change := range map[string]func(*testlab.Pull, bool){
		"reopen it and write a new comment.":                    func(pull *testlab.Pull, is bool) { pull.IsClosed = is },
		"Mark it as ready for review, and write a new comment.": func(pull *testlab.Pull, is bool) { pull.IsDraft = is },
	} {
		// The step reads the comments only once it has checked the command.
		job.GitHub.Change(func() {
			job.GitHub.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/7/comments") {
					pull := job.GitHub.OtherPulls[7]
					change(&pull, true)
					job.GitHub.OtherPulls[7] = pull
				}
				serve.ServeHTTP(w, r)
			}
		})
		assert.Contains(t, nextStepOf(t, upByComment(job, 7), "not-authorized"), advice)
		job.GitHub.Change(func() { job.GitHub.Intercept = nil })
		job.GitHub.ChangePull(7, func(pull *testlab.Pull) { change(pull, false) })
	}
	upByComment(job, 7).Passes()
	assert.Contains(t, web(job), "of-7")
}

func TestCommentIsRerunWithTheCodeInTheVariable(t *testing.T) {
	job := newJob(t)
	readyToDeploy(job, 7, withOrigin(job))
	rule := with{"forbid": "update **::web"}
	event := job.GitHub.Say(7, testlab.Author, "/pulumi up")
	refused := startComment(job, event, rule)
	assert.Contains(t, nextStepOf(t, refused, "forbidden-change"), "accept them")
	job.Env["GITHUB_RUN_ATTEMPT"] = "2"
	startComment(job, event, rule, paste(job, refused.Summary)).Passes()
	assert.Contains(t, web(job), "of-7")
}

func TestUpIsRunAgainOnceGitHubAndGitAnswer(t *testing.T) {
	job := newJob(t)
	main := withOrigin(job)
	readyToDeploy(job, 7, main)

	lift := limitRate(job, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/reviews") })
	assert.Contains(t, nextStepOf(t, upByComment(job, 7), "not-approved"), "Mend that, and run again.")
	lift()

	// The selection asks first, and then the guard.
	job.Write("../bin/git", `#!/bin/bash
if [[ " $* " = *" merge-base "* ]] && ! mkdir "$0.asked"; then echo "fatal: the disk is gone" >&2; exit 128; fi
exec /usr/bin/git "$@"`)
	job.Shell("chmod +x ../bin/git")
	assert.Contains(t, nextStepOf(t, upByComment(job, 7), "behind-base"), "Run again")
	require.NoError(t, os.Remove(job.Root+"/bin/git"))
	upByComment(job, 7).Passes()
	assert.Contains(t, web(job), "of-7")
}

func TestProgramWhoseResourcesVaryIsMendedAndDeployed(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`new Box("web" + Math.random(), {content: 1});`)
	job.OnOtherPullRequest(1)
	assert.Contains(t, nextStepOf(t, job.Start("preview", gated), "not-previewed"), "Make the program declare the same resources in every run.")
	job.Write("index.ts", strings.Replace(testlab.Read(t, job.Workspace+"/index.ts"), " + Math.random()", "", 1))
	review(job, 1)
	job.Pass("up", gated)
	assert.Equal(t, []string{"web"}, job.Boxes())
}

func TestRefusalInATerminalIsAcceptedByItsFlag(t *testing.T) {
	job := newJob(t)
	job.Program("db: {}", "web: {}")
	job.Deploy()
	job.Program("web: {}")
	up := "GITHUB_ACTIONS= " + binary + " up --stack-name dev --forbid delete "
	log := job.Shell(up + "2>&1 || true")
	flag := regexp.MustCompile(`--accept \S+`).FindString(log)
	require.NotEmpty(t, flag, log)
	assert.NotContains(t, log, onlyTheNewest)
	assert.Equal(t, []string{"db", "web"}, job.Boxes())
	job.Shell(up + flag)
	assert.Equal(t, []string{"web"}, job.Boxes())
}

func TestUpWhoseEventsAreGarbledIsRunAgain(t *testing.T) {
	job := newJob(t)
	job.Program("web: {}")
	job.Wrap(`"$REAL" "$@" || exit
while (($#)); do if [[ $1 = --event-log ]]; then echo garbled >> "$2"; fi; shift; done`)
	rule := with{"forbid": "delete"}
	assert.Contains(t, nextStepOf(t, job.Start("up", rule), "forbidden-change"), "Run again.")
	assert.Empty(t, job.Boxes())
	require.NoError(t, os.Remove(job.Root+"/bin/pulumi"))
	job.Pass("up", rule)
	assert.Equal(t, []string{"web"}, job.Boxes())
}

func TestMoveFromAStackThatIsAheadGivesWayToTheLaterCommit(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	addProject(job, "app", "web: {}")
	addProject(job, "db", ordersBox)
	job.Write("db/stackhand.yaml", ordersMoved)
	move := pushMain(job)
	testlab.Git(t, job.Workspace, "revert", "--no-edit", move)
	addProject(job, "app", "web: {content: later}", ordersBox)
	later := pushMain(job)
	job.Pass("up", with{"work-dir": "app"})

	checkOut(job, move)
	assert.Contains(t, nextStepOf(t, job.Start("up", allStacks), "behind-base"), "Deploy that commit or a later one.")
	checkOut(job, later)
	job.Pass("up", allStacks)
	assert.Equal(t, "orders web", namesIn(job, "app"))
	assertKept(job, "orders")
}
