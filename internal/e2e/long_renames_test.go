//go:build long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func historyOf(job *testlab.Job, project string) int {
	return len(decoded[[]any](job.T, job.Pulumi("stack", "history", "--json", "--stack=organization/"+project+"/dev")))
}

func TestRenameKeepsHistoryHoldAndStackFile(t *testing.T) {
	job := newJob(t)
	addProject(job, "mail", reads("app"), "smtp: {}")
	initStacks(job, "mail")
	deployApp(job)
	addProject(job, "app", "web: {}", ordersBox, "config: {token: {type: string, secret: true}}", `outputs: {token: "${token}"}`)
	job.Pulumi("config", "set", "--secret", "token", "tk-1f6e0c7a", "--stack=dev", "--cwd=app")
	old := pushMain(job)
	deployBare(job, "app", "mail")
	job.Pulumi("stack", "tag", "set", "team", "payments", "--stack=organization/app/dev")
	job.Pulumi("stack", "tag", "set", "stackhand:held-by", "v1 octo/infra#9", "--stack=organization/app/dev")
	job.OnOtherPullRequest(9)

	renameApp(job, "app", "shop")
	assert.Contains(t, proposeWith(job, 1).Outputs["error-message"], "renamed-from: app")
	checkOut(job, pushMain(job))
	message := refusedWithoutWrite(job, "input", with{"work-dir": "app"})
	_, line, _ := strings.Cut(message, "add to app/stackhand.yaml:\n")
	line, _, _ = strings.Cut(line, "\n")

	job.Write("app/stackhand.yaml", line)
	assert.Contains(t, job.Fail("program", "preview", with{"work-dir": "app"}).Summary, "The stack file still has app:token")
	job.Write("app/Pulumi.dev.yaml", strings.Replace(testlab.Read(t, job.Workspace+"/app/Pulumi.dev.yaml"), "app:token", "shop:token", 1))
	job.Pulumi("stack", "init", "dev", "--cwd=app") // It has to make way.
	step := proposeWith(job, 1, allGates).Passes()
	assert.Contains(t, step.Summary, "mail/dev still refers to app/dev")
	assert.Contains(t, step.Summary, "pull request #9 holds it")
	assert.Contains(t, job.Pass("status", with{"stack-name": ""}).Log(), "it still has the name app")
	job.Merge(1)
	assert.Contains(t, job.Fail("held", "up", changedStacks, allGates).Outputs["error-message"], "#9")
	closePull(job, 9)
	stackFile := testlab.Read(t, job.Workspace+"/app/Pulumi.dev.yaml")
	step = job.Pass("up", changedStacks, allGates)
	assert.Equal(t, 1, stackResults(t, step)["shop/dev"].ChangeCounts["rename"])
	assert.Contains(t, step.Summary, "mail/dev still refers to app/dev")
	assert.Equal(t, "orders web", namesIn(job, "shop"))
	assert.NoFileExists(t, job.State+"/.pulumi/stacks/app/dev.json")
	assert.Equal(t, 3, historyOf(job, "shop"))
	assert.Equal(t, "payments", job.Pulumi("stack", "tag", "get", "team", "--stack=organization/shop/dev"))
	assert.Equal(t, stackFile, testlab.Read(t, job.Workspace+"/app/Pulumi.dev.yaml"))
	assertKept(job, "orders")

	testlab.Git(t, job.Workspace, "push", "origin", "HEAD:main")
	renamed := testlab.Git(t, job.Workspace, "rev-parse", "HEAD")
	checkOut(job, old)
	assert.Contains(t, refusedWithoutWrite(job, "behind-base", with{"work-dir": "app"}), "A later commit has renamed this stack to shop/dev")
	checkOut(job, old)
	testlab.Git(t, job.Workspace, "fetch", "--unshallow", "origin", old)
	assert.Contains(t, refusedWithoutWrite(job, "behind-base", with{"work-dir": "app"}), "A later commit has renamed this stack to shop/dev")
	checkOut(job, renamed)
	job.Pass("up", with{"work-dir": "app"})
	assert.Equal(t, "orders web", namesIn(job, "shop"))
}

func TestInterruptedRenameIsFinished(t *testing.T) {
	t.Parallel()
	const rename = "pulumi stack rename organization/shop/dev --stack organization/app/dev --cwd app"
	for name, interrupt := range map[string]string{
		"before the old state is deleted": "cp -r $S $S.0; " + rename + "; rm -r $S/history; cp -r $S.0/. $S",
		"without that deletion":           "cp $S/stacks/app/dev.json old; " + rename + "; mv old $S/stacks/app/dev.json",
		"before the history is moved": "cp -r $S $S.0; " + rename + "; rm -r $S/history; cp -r $S.0/history $S; mkdir -p $S/locks/organization/app/dev; " +
			`echo '{"pid": 1, "username": "u", "hostname": "h", "timestamp": "2026-01-01T00:00:00Z"}' >$S/locks/organization/app/dev/1.json`,
		"before the tags are copied": rename,
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			deployApp(job)
			job.Pulumi("stack", "tag", "set", "team", "payments", "--stack=organization/app/dev")
			renameApp(job, "app", "shop")
			job.Write("app/stackhand.yaml", "renamed-from: app")
			pushMain(job)
			job.Shell(fmt.Sprintf("export PULUMI_BACKEND_URL=%s S=%s/.pulumi; %s", job.Backend, job.State, interrupt))
			job.Pass("up", changedStacks)
			assert.Equal(t, "orders web", namesIn(job, "shop"))
			assert.NoFileExists(t, job.State+"/.pulumi/stacks/app/dev.json")
			assert.Equal(t, 2, historyOf(job, "shop"))
			assert.Equal(t, "payments", job.Pulumi("stack", "tag", "get", "team", "--stack=organization/shop/dev"))
			assert.Empty(t, job.Locks())
			assertKept(job, "orders")
		})
	}
}

func TestStacksOfAnotherRepositoryAreNotTouched(t *testing.T) {
	job := newJob(t)
	testlab.Write(t, job.Root+"/theirs/Pulumi.yaml", testlab.Program("billing", "version: 1.0.0", "ledger: {}"))
	testlab.Commit(t, job.Root+"/theirs")
	job.Pulumi("stack", "init", "dev", "--cwd=../theirs")
	job.Pulumi("up", "--yes", "--skip-preview", "--cwd=../theirs")
	addProject(job, "app", "ledger: {}")
	for _, line := range []string{"renamed-from: billing", `moved-from: {billing: "**"}`, "retire: billing/dev"} {
		job.Write("app/stackhand.yaml", line)
		pushMain(job)
		step := job.Fail("input", "up", allStacks)
		assert.Contains(t, step.Outputs["error-message"], "billing/dev was not last deployed from this repository", line)
		assert.Equal(t, "ledger", namesIn(job, "billing"))
	}
}

func TestRenameIsNoticedInAnotherFolderAndANewProjectIsNot(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	testlab.Git(t, job.Workspace, "mv", "app", "store")
	renameApp(job, "store", "store")
	job.Write("store/Pulumi.dev.yaml", "")
	pushMain(job)
	assert.Contains(t, refusedWithoutWrite(job, "input", changedStacks), "renamed-from: app")

	addProject(job, "store", "wet: {}", "others: {content: large}")
	pushMain(job)
	job.Pass("up", changedStacks)
}

func TestProductionCatchesUpWithTwoRenamesAndItsFirstNameIsUsedAgain(t *testing.T) {
	job := newJob(t)
	deployApp(job)
	renameApp(job, "app", "shop")
	pushMain(job)
	job.Shell("git mv app store; sed -i 's/name: shop/name: store/' store/Pulumi.yaml")
	job.Write("store/stackhand.yaml", "renamed-from: [app, shop]")
	pushMain(job)
	addProject(job, "app", "cache: {}")
	assert.Contains(t, refusedWithoutWrite(job, "input", with{"work-dir": "app"}), "app/dev has not been renamed yet")
	job.Shell("rm -r app")
	job.Pass("up", changedStacks)
	assert.Equal(t, "orders web", namesIn(job, "store"))
	assertKept(job, "orders")

	addProject(job, "app", "cache: {}", "ledger: {}")
	pushMain(job)
	job.Pass("up", changedStacks)
	addProject(job, "app", "cache: {}")
	addProject(job, "db", "ledger: {}")
	job.Write("db/stackhand.yaml", `moved-from: {app: "**::ledger"}`)
	pushMain(job)
	assert.Contains(t, refusedWithoutWrite(job, "input", with{"work-dir": "app"}), "this step lacks db/dev")
	moved := stackResults(t, job.Pass("preview", allStacks, with{"stack-name": "{app,db}/dev"}))
	assert.Equal(t, []int{1, 1}, []int{moved["app/dev"].ChangeCounts["move-out"], moved["db/dev"].ChangeCounts["move-in"]})
}

func TestStackThatIsRenamedAndRetiredAtOnceIsDestroyed(t *testing.T) {
	job := newPassphraseJob(t)
	deployApp(job)
	renameApp(job, "app", "shop")
	job.Write("app/stackhand.yaml", "renamed-from: app\nretire: dev")
	pushMain(job)
	job.Pass("up", changedStacks)
	assert.Empty(t, job.Boxes())
}
