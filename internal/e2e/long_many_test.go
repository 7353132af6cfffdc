//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestFailureSkipsOnlyItsDependentsAndIsMadeUpFor(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "vpc: {}", "outputs: {cidr: one}")
	addProject(job, "db", reads("net"), `store: {content: '${net.outputs["cidr"]}'}`)
	addProject(job, "app", "web: {}")
	job.Write("app/stackhand.yaml", "after: db")
	addProject(job, "dns", "zone: {}")
	first := deployMain(job, "net", "db", "app", "dns")

	addProject(job, "net", "vpc: {fail: quota exceeded}", "outputs: {cidr: two}")
	addProject(job, "dns", "zone: {content: 2}")
	testlab.Commit(t, job.Workspace)
	step := job.Fail("resource", "up", changedStacks)
	assert.Equal(t, map[string]string{"net": "failed", "db": "skipped", "app": "skipped", "dns": "succeeded"}, statuses(t, step))
	assert.Equal(t, "net/dev: vpc (testbed:index:Box): quota exceeded", step.Outputs["error-message"])
	assert.Len(t, step.Commands("error"), 1)
	assert.Contains(t, step.Summary, "| `app/dev` | ⏭️ skipped for `net/dev` |")

	// The upstream is mended by hand, so that only the others' own histories show that they are behind.
	addProject(job, "net", "vpc: {}", "outputs: {cidr: two}")
	testlab.Commit(t, job.Workspace)
	job.Pass("up", with{"work-dir": "net"})
	assert.Equal(t, map[string]string{"db": "succeeded", "app": "succeeded"}, statuses(t, job.Pass("up", changedStacks)))

	// Two jobs deploy one commit in the wrong order.
	addProject(job, "net", "vpc: {}", "outputs: {cidr: three}")
	testlab.Commit(t, job.Workspace)
	tooSoon := job.Pass("up", changedStacks, with{"work-dir": "db", "changed-since": "HEAD~1"})
	assert.Contains(t, tooSoon.Summary, "`net/dev` has changed too, and is not part of this step")
	job.Pass("up", changedStacks, with{"work-dir": "net"})
	assert.Contains(t, job.Pass("up", changedStacks).Log(), "the outputs of net/dev have changed since it read them")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/store.box"), "three")

	testlab.Git(t, job.Workspace, "checkout", "--force", first)
	rerun := job.Pass("up", changedStacks)
	assert.Empty(t, statuses(t, rerun))
	assert.Len(t, rerun.Commands("notice"), 4, rerun.Log())

	refused := job.Fail("input", "destroy", allStacks, with{"stack-name": "net/dev"})
	assert.Contains(t, refused.Outputs["error-message"], "db/dev depends on net/dev")
	destroyed := job.Pass("destroy", allStacks, with{"stack-name": "dev"})
	assert.Regexp(t, `(?s)app/dev: destroy succeeded.*db/dev: destroy started.*db/dev: destroy succeeded.*net/dev: destroy started`, destroyed.Log())
	assert.Empty(t, job.Boxes())
}

func TestStackThatReadTooEarlyRunsAgain(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "web: {}")
	addProject(job, "net", "vpc: {}", "outputs: {cidr: old}")
	deployMain(job, "app", "net")

	addProject(job, "app", reads("net"), "extra: {}", `web: {content: '${net.outputs["cidr"]}'}`)
	addProject(job, "net", "vpc: {}", "outputs: {cidr: new}")
	step := job.Pass("up", allStacks, with{"stack-parallel": "1"})
	assert.Contains(t, testlab.Read(t, job.Cloud+"/web.box"), "new")
	assert.Contains(t, step.Summary, "Ran again after `net/dev`")
	assert.Equal(t, 1, stackResults(t, step)["app/dev"].ChangeCounts["create"], "the first run's changes count too")
}

func TestManyTemporaryStacksGoInReverse(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", reads("net"), "web: {}")
	addProject(job, "net", "vpc: {}")
	post := job.Post(job.Pass("up", allStacks, with{"destroy-on-exit": "true"})).Log()
	assert.Regexp(t, `(?s)Box web deleted.*Box vpc deleted`, post)
	assert.Empty(t, job.Boxes())
	assert.Equal(t, 2, strings.Count(post, "Removed the stack"))
}

func TestCancelledAndKilledStepsWithManyStacksLeaveNoLock(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			job := newJob(t)
			addProject(job, "one", "a: {seconds: 0.01}", "afterA: {content: '${a.id}'}")
			addProject(job, "two", "b: {seconds: 0.01}")
			addProject(job, "later", "never: {}")
			job.Write("later/stackhand.yaml", "after: one")
			releaseA := job.HoldBox("a")
			releaseB := job.HoldBox("b")
			step := job.Start("up", allStacks)
			testlab.Until(t, func() bool { return isCreating(job, "a") && isCreating(job, "b") })
			require.NoError(t, step.Process.Signal(signal))
			step.Wait()
			releaseA()
			releaseB()
			post := job.Finish()[0]
			assert.Zero(t, post.Code, post.Log())
			assert.Empty(t, job.Locks())
			assert.Equal(t, []string{"a", "b"}, job.Boxes())
			if signal == syscall.SIGINT {
				assert.Equal(t, map[string]string{"one": "cancelled", "two": "cancelled", "later": "cancelled"}, statuses(t, step))
				assert.Equal(t, "cancelled", step.Outputs["failure-reason"])
			}
		})
	}
}

func TestManyStacksInstallOnceAndTakeTurnsInAProject(t *testing.T) {
	job := newJob(t)
	host := providerHost(t)
	job.RemovePlugins()
	for _, name := range []string{"a", "b"} {
		job.Write(name+"/Pulumi.yaml", testlab.Program(name, fmt.Sprintf("version: 1.0.0, pluginDownloadURL: %q", host.URL),
			"config: {"+"token: {type: string, secret: true}}", name+": {}"))
	}
	testlab.WriteAll(t, job.Workspace, map[string]string{"a/Pulumi.dev.yaml": "", "a/Pulumi.eu.yaml": "", "b/Pulumi.dev.yaml": "", "c/Pulumi.yaml": "name: [", "c/Pulumi.dev.yaml": ""})
	job.Wrap(`if [ "$1" = preview ]; then mkdir busy || exit 9; "$REAL" "$@"; code=$?; rmdir busy; exit $code; fi; exec "$REAL" "$@"`)
	step := job.Fail("input", "preview", allStacks, with{"install-command": "echo once >>installs", "config-map": "token: {value: a-long-secret-token, secret: true}"})
	assert.Equal(t, map[string]string{"a": "succeeded", "a/eu": "succeeded", "b": "succeeded", "c": "failed"}, statuses(t, step), step.Log())
	assert.Equal(t, "once\n", testlab.Read(t, job.Workspace+"/installs"))
	assert.Len(t, host.Requests(), 1)

	job.Write("c/Pulumi.yaml", "name: a\nruntime: yaml\n")
	assert.Contains(t, job.Fail("input", "preview", allStacks).Outputs["error-message"], "the projects in a and c are both named a")
}

func TestManyStacksDriftWaitAndAreForbiddenOneByOne(t *testing.T) {
	job := newJob(t)
	addProject(job, "one", "a: {content: 1}")
	addProject(job, "two", "b: {content: 1}", "outputs: {name: two}")
	deployMain(job, "one", "two")
	assert.Equal(t, map[string]any{"name": "two"}, stackResults(t, job.Pass("output", allStacks))["two/dev"].Outputs)

	require.NoError(t, os.Remove(job.Cloud+"/b.box"))
	drift := with{"drift-issue": "true"}
	assert.Equal(t, "true", job.Pass("drift", allStacks, drift).Outputs["has-changes"])
	job.Pass("drift", drift, with{"work-dir": "two"})
	require.Len(t, job.GitHub.Issues, 1, "a step for the one stack has the same issue")
	assert.Equal(t, "Drift in two/dev", job.GitHub.Issues[0].Title)

	lock := job.State + "/.pulumi/locks/organization/two/dev/other.json"
	testlab.Write(t, lock, `{"pid":4242,"username":"other","hostname":"elsewhere","timestamp":"2026-01-01T00:00:00Z"}`)
	addProject(job, "one")
	step := job.Start("up", allStacks, with{"forbid": "delete", "lock-timeout": "2m"})
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "one/dev: up failed") })
	require.NoError(t, os.Remove(lock))
	assert.Equal(t, map[string]string{"one": "failed", "two": "succeeded"}, statuses(t, step.Wait()))
	assert.Equal(t, "forbidden-change", step.Outputs["failure-reason"])
	assert.JSONEq(t, `{"same": 2}`, step.Outputs["change-counts"], "what was refused is not counted as done")
}

func TestListingWithABackendThatIsAwayOnlyWarns(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", reads("net"))
	addProject(job, "net")
	testlab.Commit(t, job.Workspace)
	listing := with{"stack-name": "", "cloud-url": job.GitHub.URL}
	step := job.Pass("stacks", listing, with{"all-stacks": "true"})
	assert.Equal(t, "2", step.Outputs["stack-count"])
	assert.Contains(t, step.Said("warning"), "The state of app/dev, net/dev could not be read")
	assert.Contains(t, step.Said("warning"), "app/dev: only a run can tell")
	job.Fail("auth", "stacks", listing, with{"changed-since": "last-deploy"})

	withoutCLI := with{"all-stacks": "true", "pulumi-version": "3.200.0", "pulumi-mirror": t.TempDir()}
	assert.Contains(t, job.Pass("stacks", listing, withoutCLI).Said("warning"), "The states cannot be read")
}
