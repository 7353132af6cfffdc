//go:build long

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

func TestConfigMapIsComparedWithTheLastDeploy(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "config: {tag: {type: string}, key: {type: string, secret: true}}", `web: {content: "${tag}"}`)
	job.Shell("rm app/Pulumi.dev.yaml")
	commit := pushMain(job)
	job.Pulumi("stack", "init", "dev", "--cwd", "app")
	reasonFor := func(command, config string) string {
		checkOut(job, commit)
		step := job.Pass(command, changedStacks, with{"stack-name": "dev", "config-map": config})
		if command == "status" {
			return decoded[map[string]stackStanding](t, step.Outputs["stack-results"])["app/dev"].Reason
		}
		selected := decoded[struct{ Stacks []result.Result }](t, step.File("result-file")).Stacks
		if len(selected) == 0 {
			return ""
		}
		return selected[0].Job.SelectedBecause
	}
	const tag, secret, rotated = "tag: v1\n", "key: {value: first-hunter2, secret: true}\n", "key: {value: second-hunter2, secret: true}\n"
	assert.Equal(t, "it has not been deployed", reasonFor("up", tag+secret+"more: [1, x]"))
	assert.Empty(t, reasonFor("up", tag+secret+"more: [1, x]"))
	assert.Empty(t, reasonFor("status", tag), "it compares only what it is given")
	assert.Equal(t, "tag in config-map has changed", reasonFor("status", "tag: v2"))
	assert.Equal(t, "config-map has other keys than at its last deploy", reasonFor("up", tag+secret))
	assert.Equal(t, "key in config-map has changed", reasonFor("up", tag+rotated))
	assert.Empty(t, statuses(t, job.Pass("up", changedStacks, with{"stack-name": "dev", "config-map": tag + rotated})), "the last step's edits are our own")
	assert.Empty(t, job.Shell("grep -rl hunter2 "+job.State+" || true"))
}

func TestDependentsRunOnlyIfAnUpstreamHasChangedSomething(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "net", "config: {key: {type: string, secret: true}}", `outputs: {key: "${key}"}`)
	addProject(job, "db", reads("net"), `store: {content: '${net.outputs["key"]}'}`, `outputs: {host: "${store.id}"}`)
	addProject(job, "app", "web: {}")
	job.Write("app/stackhand.yaml", "after: db")
	initStacks(job, "net", "db", "app")
	job.Pulumi("config", "set", "--secret", "key", "first-hunter2", "--stack", "dev", "--cwd", "net")
	first := pushMain(job)
	deployBare(job, "net", "db", "app")

	calls := spyOnPulumi(job)
	job.Write("net/README.md", "How the network is laid out")
	pushMain(job)
	job.Pass("preview", changedStacks, with{"changed-since": first})
	assert.Equal(t, 1, countWith(calls(), "--event-log"))
	step := job.Pass("up", changedStacks)
	ran := calls()
	assert.Equal(t, 1, countWith(ran, "--event-log"))
	assert.Equal(t, 2, countWith(ran, "/db "), "a dependent that is passed over costs two processes: %v", ran)
	want := stackResult{Status: "succeeded", WorkDir: "db", HasChanges: new(false), ChangeCounts: map[string]int{}, Outputs: map[string]any{"host": "store"}}
	assert.Equal(t, want, stackResults(t, step)["db/dev"])
	assert.Empty(t, statuses(t, job.Pass("up", changedStacks)))
	assert.Equal(t, 2*3, countWith(calls(), "--stack"), "an unchanged stack costs two processes")

	// Another job rotates the secret. That changes no file of db, and no resource of net.
	job.Pulumi("config", "set", "--secret", "key", "second-hunter2", "--stack", "dev", "--cwd", "net")
	pushMain(job)
	calls()
	job.Pass("up", with{"work-dir": "net"})
	own := calls()
	assert.Equal(t, []int{1, 1}, []int{countWith(own, "stack history"), countWith(own, "stack tag")}, "the guards of one stack cost two processes")
	assert.Equal(t, map[string]string{"db": "succeeded", "app": "succeeded"}, statuses(t, job.Pass("up", changedStacks)))
	assert.Contains(t, testlab.Read(t, job.Cloud+"/store.box"), "second-hunter2")
}

func TestUpWhoseHistoryEntryIsLostIsMadeGood(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "web: {content: good}", "db: {}")
	initStacks(job, "app")
	good := pushMain(job)
	job.Pass("up", changedStacks)
	job.Shell("cp -r " + job.State + "/.pulumi/history " + job.Root)
	addProject(job, "app", "web: {content: good}")
	pushMain(job)
	job.Pass("up", changedStacks)
	job.Shell("rm -r " + job.State + "/.pulumi/history; cp -r " + job.Root + "/history " + job.State + "/.pulumi")
	testlab.Git(t, job.Workspace, "checkout", good, "--", ".")
	pushMain(job)
	job.Pass("refresh", changedStacks)
	assert.Contains(t, job.Pass("up", changedStacks).Log(), "an update that did not finish")
	assert.Equal(t, []string{"db", "web"}, job.Boxes())
	job.Pass("refresh", allStacks)
	assert.Empty(t, statuses(t, job.Pass("up", changedStacks)), "a refresh that finds nothing selects nothing")
}

func TestOlderPushOfOneStackThatWaitsForTheNewerOne(t *testing.T) {
	job := newJob(t)
	job.Program("web: {content: older}", "outputs: {from: older}")
	older := pushMain(job)
	job.Program("web: {content: newer, seconds: 0.01}", "outputs: {from: newer}")
	checkOut(job, pushMain(job))
	release := job.HoldBox("web")
	newer := job.Start("up")
	testlab.Until(t, func() bool { return isCreating(job, "web") })
	checkOut(job, older)
	late := job.Start("up", with{"lock-timeout": "2m"})
	testlab.Until(t, func() bool { return strings.Contains(late.Log(), "Waiting for up to") })
	release()
	newer.Passes()
	assert.Equal(t, "newer", late.Passes().Outputs["from"])
	assert.Equal(t, "false", late.Outputs["has-changes"])
	assert.Contains(t, late.Summary, "left alone: it already runs")

	testlab.Git(t, job.Workspace, "remote", "set-url", "origin", job.Root+"/away")
	assert.Contains(t, job.Fail("unknown-history", "up").Summary, "deploy the branch's newest commit. "+onlyTheNewest)
	checkOut(job, older)
	job.Env["GITHUB_RUN_ATTEMPT"] = "2"
	assert.Contains(t, job.Pass("up").Said("warning"), "rolls the stack back")
	assert.Contains(t, web(job), "older")
}

func TestUpWithoutHistoryIsDeployedByItsNextStep(t *testing.T) {
	job := newJob(t)
	job.Program("web: {content: older}")
	pushMain(job)
	job.Pass("up")
	job.Program("web: {content: newer}")
	newer := pushMain(job)
	job.Shell("rm -r .git")
	assert.Contains(t, job.Fail("unknown-history", "up").Summary, "Check out the repository with git")
	checkOut(job, newer)
	job.Pass("up")
	assert.Contains(t, web(job), "newer")
}

func TestCopyOfAProjectInAStepOfItsOwn(t *testing.T) {
	job := newJob(t)
	addProject(job, "orders", "db: {}")
	pushMain(job)
	job.Pass("up", with{"work-dir": "orders"})
	job.Shell("cp -r orders billing; sed -i s/db:/other:/ billing/Pulumi.yaml")
	pushMain(job)
	assert.Contains(t, job.Fail("input", "up", with{"work-dir": "billing"}).Outputs["error-message"], "belongs to the project in orders")
	assert.Equal(t, []string{"db"}, job.Boxes())
	job.Shell("sed -i s/orders/billing/ billing/Pulumi.yaml")
	job.Pass("up", with{"work-dir": "billing"})
	assert.Equal(t, []string{"db", "other"}, job.Boxes())
}

func TestOwnFailureIsNotReportedAsSkipped(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "vpc: {fail: quota exceeded}")
	addProject(job, "app")
	job.Write("app/Pulumi.yaml", "name: app\nruntime: a: b")
	job.Write("app/stackhand.yaml", "after: net")
	assert.Equal(t, map[string]string{"net": "failed", "app": "failed"}, statuses(t, job.Start("up", allStacks).Wait()))
}

func TestOwnFailureAfterReadingAnUpstreamTooEarly(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "web: {}")
	addProject(job, "net", "vpc: {}", "outputs: {cidr: old}")
	deployMain(job, "app", "net")
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["cidr"]}', fail: no such image}`)
	addProject(job, "net", "vpc: {fail: quota exceeded}", "outputs: {cidr: new}")
	step := job.Fail("resource", "up", allStacks, with{"stack-parallel": "1"})
	assert.Equal(t, map[string]string{"net": "failed", "app": "failed"}, statuses(t, step))
	assert.Contains(t, step.Summary, "no such image")
}

func TestProjectInASubmodule(t *testing.T) {
	job := newJob(t)
	library := job.Root + "/library"
	release := func(content string) {
		testlab.Write(t, library+"/app/Pulumi.yaml", testlab.Program("app", "version: 1.0.0", "web: {content: "+content+"}"))
		testlab.Commit(t, library)
	}
	testlab.Write(t, library+"/app/Pulumi.dev.yaml", "")
	release("older")
	testlab.Git(t, job.Workspace, "init", "--initial-branch=main")
	testlab.Git(t, job.Workspace, "submodule", "add", library, "sub")
	older := pushMain(job)
	job.Pass("up", changedStacks)

	release("newer")
	job.Shell("git -C sub checkout .")
	testlab.Git(t, job.Workspace, "submodule", "update", "--remote")
	job.OnOtherPullRequest(1)
	job.Merge(1)
	job.GitHub.Review(1, "writer", "APPROVED")
	job.Pass("up", changedStacks, with{"require-approvals": "1"})
	assert.Contains(t, web(job), "newer")

	pushMain(job)
	checkOut(job, older)
	testlab.Git(t, job.Workspace, "submodule", "update", "--init")
	assert.Contains(t, job.Pass("up", changedStacks).Said("notice"), "a later commit of this branch")
	assert.Contains(t, web(job), "newer")
}

func TestDriftIssueOutlastsARefresh(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("up")
	job.Shell("rm " + job.Cloud + "/a.box")
	issueAfterDrift := func() string {
		job.Pass("drift", with{"drift-issue": "true"})
		return job.GitHub.Issues[0].State
	}
	assert.Equal(t, "open", issueAfterDrift())
	assert.Regexp(t, "(?s)To undo the drift.*`command: up` with `refresh: true`.*To adopt it", job.GitHub.Issues[0].Body)
	job.Pass("refresh")
	assert.Equal(t, "open", issueAfterDrift(), "the box is still missing")
	job.Pass("up")
	job.Shell("rm " + job.Cloud + "/a.box")
	job.Program("a: {fail: over quota}")
	job.Fail("resource", "up", with{"refresh": "true"})
	assert.Equal(t, "open", issueAfterDrift(), "the repair has failed")
	job.Program("a: {}")
	job.Pass("up", with{"refresh": "true"})
	assert.Equal(t, "closed", issueAfterDrift())
}

func TestPreviewShowsAnotherConfigMap(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "config: {size: {type: string}}", `web: {content: "${size}"}`)
	initStacks(job, "app")
	pushMain(job)
	job.Pass("up", changedStacks, with{"config-map": "size: small"})
	job.Write(".github/workflows/deploy.yml", "# size: large")
	testlab.Git(t, job.Workspace, "checkout", "app")
	step := proposeWith(job, 1, with{"config-map": "size: large"}).Passes()
	assert.Contains(t, step.Summary, "size in config-map has changed")
	assert.Equal(t, 1, stackResults(t, step)["app/dev"].ChangeCounts["update"])
}
