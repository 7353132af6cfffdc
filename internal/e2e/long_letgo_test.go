//go:build long

package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestForgottenResourceOutlivesItsDependentAndItsProtection(t *testing.T) {
	job := newJob(t)
	deployApp(job, boxWith("vault", "{}", "protect: true"), boxWith("safe", "{}", "protect: true"), `cache: {content: "${orders.id}"}`)
	markBoxes(job, "vault")
	base := testlab.Git(t, job.Workspace, "rev-parse", "HEAD")
	job.Write("app/stackhand.yaml", `forget: ["**::orders", "**::vault", "**::web"]`)
	addProject(job, "app", "web: {}", "cache: {content: alone}")
	assert.Contains(t, proposeWith(job, 1).Outputs["error-message"], "safe (testbed:index:Box) cannot be deleted, because it is protected")

	testlab.Git(t, job.Workspace, "reset", "--soft", base)
	addProject(job, "app", "web: {}", "cache: {content: alone}", boxWith("safe", "{}", "protect: true"))
	step := proposeWith(job, 1, allGates).Passes()
	assert.Equal(t, map[string]int{"forget": 2, "update": 1, "same": 3}, stackResults(t, step)["app/dev"].ChangeCounts)
	job.Merge(1)
	step = job.Pass("up", changedStacks, allGates)
	assert.Equal(t, map[string]int{"forget": 2, "update": 1, "same": 3}, stackResults(t, step)["app/dev"].ChangeCounts)
	assert.Equal(t, "cache safe web", namesIn(job, "app"))
	assertKept(job, "orders", "vault")
	assert.Empty(t, statuses(t, job.Pass("up", changedStacks)))
}

func TestMistypedOrRemovedForgetDeletesNothing(t *testing.T) {
	job := newJob(t)
	job.Write("app/stackhand.yaml", `forget: "**::orders"`)
	deployApp(job, "cache: {}")
	job.Shell("rm " + job.Cloud + "/cache.box")
	job.Pulumi("refresh", "--yes", "--skip-preview", "--stack=dev", "--cwd=app") // That is no sign of an entry's work.
	one := with{"work-dir": "app"}
	addProject(job, "app", "web: {}")
	job.Write("app/stackhand.yaml", `forget: "**::odrers"`)
	pushMain(job)
	assert.Regexp(t, `(?s)odrers.* matches nothing in app/dev.*::orders`, refusedWithoutWrite(job, "forbidden-change", one))

	job.Write("app/stackhand.yaml", `forget: "**::orders"`)
	pushMain(job)
	require.NoError(t, os.Remove(job.Workspace+"/app/stackhand.yaml"))
	checkOut(job, pushMain(job))
	step := job.Fail("forbidden-change", "up", one)
	assert.Contains(t, step.Outputs["error-message"], "was taken out before this stack had obeyed it")
	assertKept(job, "orders")
	job.Pass("up", one, paste(job, step.Summary))
	assert.Equal(t, []string{"web"}, job.Boxes())
}

func TestRetiredStackIsDestroyedAfterItsReadersAndStaysEmpty(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "vpc: {}", "outputs: {cidr: known}")
	addProject(job, "db", reads("net"), "store: {}", "outputs: {host: known}")
	addProject(job, "app", reads("db"), "web: {}")
	old := deployMain(job, "net", "db", "app")

	testlab.Git(t, job.Workspace, "rm", "-r", "db")
	step := proposeWith(job, 1).Passes()
	assert.Contains(t, step.Summary, "retire: [db/dev]")
	job.Merge(1)
	job.Write("stackhand.yaml", "retire: [db/dev]")
	job.Write("net/stackhand.yaml", "retire: [dev]")
	assert.Contains(t, proposeWith(job, 2).Outputs["error-message"], "still read by app/dev")
	job.Merge(2)
	job.Fail("input", "up", changedStacks)
	assert.Len(t, job.Boxes(), 3)

	addProject(job, "app", "web: {}")
	proposeWith(job, 3, gated).Passes()
	job.Merge(3)
	ownRule := with{"per-stack": "db/*: {forbid: 'delete **::store'}"}
	step = job.Fail("forbidden-change", "up", changedStacks, gated, ownRule)
	assert.Equal(t, map[string]string{"app": "succeeded", "db": "failed", "net": "skipped"}, statuses(t, step))
	job.Pass("up", changedStacks, gated, ownRule, paste(job, step.Summary))
	assert.Equal(t, []string{"web"}, job.Boxes())
	assert.Equal(t, 2, historyOf(job, "db"))

	assert.Empty(t, statuses(t, job.Pass("up", allStacks, with{"stack-name": "{db,net}/dev"})))
	assert.Contains(t, job.Pass("up", with{"work-dir": "net"}).Summary, "The stack is retired")
	found := decoded[map[string]stackStanding](t, job.Pass("status", with{"stack-name": "", "expect-no-changes": "true"}).Outputs["stack-results"])
	assert.Equal(t, "retired retired", found["db/dev"].State+" "+found["net/dev"].State)

	pushMain(job)
	checkOut(job, old)
	job.Pass("up", changedStacks)
	assert.Equal(t, []string{"web"}, job.Boxes(), "an overtaken run has brought it back")
}

func TestProjectIsEmptiedAndRetiredAtOnce(t *testing.T) {
	job := newJob(t)
	deployApp(job, boxWith("safe", "{}", "protect: true"))
	testlab.Git(t, job.Workspace, "rm", "-r", "app")
	addProject(job, "db", ordersBox)
	job.Write("db/stackhand.yaml", ordersMoved+"\nretire: app/dev")
	pushMain(job)
	assert.Contains(t, refusedWithoutWrite(job, "resource", changedStacks), "protected")

	addProject(job, "db", ordersBox, "safe: {}")
	job.Write("db/stackhand.yaml", `moved-from: {app: ["**::orders", "**::safe"]}`+"\nretire: app/dev")
	pushMain(job)
	job.Pass("up", changedStacks)
	assert.Equal(t, []string{"orders", "safe"}, job.Boxes())
	assert.Empty(t, namesIn(job, "app"))
	assertKept(job, "orders")
}

func TestForgetThatGoesWithItsFolderStopsTheRetirement(t *testing.T) {
	job := newJob(t)
	job.Write("app/stackhand.yaml", `forget: "**::orders"`)
	deployApp(job)
	testlab.Git(t, job.Workspace, "rm", "-r", "app")
	job.Write("stackhand.yaml", "retire: app/dev")
	pushMain(job)
	assert.Contains(t, refusedWithoutWrite(job, "forbidden-change", changedStacks), "Put it back, with its project")
	testlab.Git(t, job.Workspace, "checkout", "HEAD^", "--", "app")
	pushMain(job)
	job.Pass("up", changedStacks)
	assert.Equal(t, []string{"orders"}, job.Boxes())
	assert.Empty(t, namesIn(job, "app"))
}

func TestReleaseFreesAStackWhoseFilesThePullRequestDeletes(t *testing.T) {
	job := newJob(t)
	main := withOriginOfTwo(job)
	for _, project := range []string{"app", "dns"} {
		job.Pulumi("stack", "tag", "set", "stackhand:held-by", "v1 octo/infra#7", "--stack=organization/"+project+"/dev")
	}
	pushTo(job, 7, main, func() {
		testlab.Git(t, job.Workspace, "rm", "-r", "app", "dns")
		addProject(job, "site", "web: {content: main}")
		job.Write("site/stackhand.yaml", "moved-from: {app: '**::web'}\nretire: [dns/dev, removed/dev]")
	})
	step := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi release")).Passes()
	assert.Equal(t, map[string]string{"app": "succeeded", "dns": "succeeded"}, statuses(t, step))
	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("push", main, map[string]any{})
	job.Pass("up", allStacks)
}

func TestCommentRenamesForgetsAndRetires(t *testing.T) {
	job := newJob(t)
	main := withOriginOfTwo(job)
	markBoxes(job, "web")
	pushTo(job, 7, main, func() {
		addProject(job, "app", "cache: {}")
		renameApp(job, "app", "shop")
		job.Write("app/stackhand.yaml", "renamed-from: app\nforget: '**::web'\nretire: dns/dev")
	})
	job.GitHub.Review(7, "writer", "APPROVED")
	rule := with{"forbid": forbidDelete}
	refused := startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi preview"), rule).Wait()
	assert.Equal(t, map[string]string{"shop": "succeeded", "dns": "failed"}, statuses(t, refused))
	startComment(job, job.GitHub.Say(7, testlab.Author, "/pulumi up"), rule, paste(job, refused.Summary)).Passes()
	assert.Equal(t, "stackhand/up success", lastStatus(job))
	assert.Equal(t, "cache", namesIn(job, "shop"))
	assert.Equal(t, []string{"cache", "web"}, job.Boxes())
	assertKept(job, "web")

	testlab.Git(t, job.Workspace, "checkout", "main")
	job.On("push", main, map[string]any{})
	push := job.Start("up", allStacks).Wait()
	assert.Equal(t, map[string]string{"app": "failed", "dns": "failed"}, statuses(t, push))
	assert.Equal(t, []string{"cache", "web"}, job.Boxes())
}
