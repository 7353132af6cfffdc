//go:build long

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// These stories have another job, or a failing read of ours, beside the run.

func TestAnotherJobsWorkIsCalledRunning(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 0.01}")
	release := job.HoldBox("a")
	other := job.Start("up")
	testlab.Until(t, func() bool {
		// The box is in the state only as a pending operation. Its provider is one too, for a moment before.
		return testlab.Exists(stateFile(job)) && strings.Contains(testlab.Read(t, stateFile(job)), urn("a"))
	})
	for _, step := range []*testlab.Step{job.Fail("locked", "up"), job.Pass("preview")} {
		assert.Equal(t, []string{"creating " + urn("a")}, resultOf(t, step).Running)
		assert.Empty(t, resultOf(t, step).Pending)
		assert.Empty(t, resultOf(t, step).Warnings)
		assert.NotContains(t, step.Summary+step.Said("warning"), "clear-pending")
	}
	release()
	other.Passes()
}

func TestInterruptedWorkIsReportedUntilItIsCleared(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 600}")
	step := job.Start("up")
	awaitStart(job, "a")
	killAll(job, "--event-log")
	step.Wait()
	state := testlab.Read(t, stateFile(job))
	assert.Contains(t, job.Pass("preview").Said("warning"), "interrupted: creating "+urn("a"))
	assert.Equal(t, state, testlab.Read(t, stateFile(job)), "asking for the locks has written to the state")
	assert.Empty(t, job.Locks())

	job.Env["PULUMI_OPTION_CLEAR_PENDING_CREATES"] = "true"
	job.Pass("drift", with{"args": "--clear-pending-creates"})
	assert.Equal(t, state, testlab.Read(t, stateFile(job)), "a drift check has written to the state")

	step = job.Pass("refresh", with{"args": "--clear-pending-creates"})
	assert.Empty(t, resultOf(t, step).Pending)
	assert.Empty(t, resultOf(t, step).Warnings)
	assert.Empty(t, step.Said("warning"))
}

func TestNextJobDeploysBeforeTheStateIsRead(t *testing.T) {
	t.Parallel()
	for name, theirURL := range map[string]string{"other outputs": "theirs", "the same outputs": "ours"} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {leakPassword: true}", `outputs: {url: ours, password: "${a.password}"}`)
			job.Write("next/Pulumi.yaml", testlab.Program("shop", "version: 1.0.0", "b: {}", `outputs: {url: `+theirURL+`, password: "${b.password}"}`))
			job.Wrap(`if [[ $2 = export && -e $TESTBED_CLOUD/a.box ]]; then "$REAL" up -fy -s dev -C next >/dev/null; fi; exec "$REAL" "$@"`)
			step := job.Pass("up")
			assert.Equal(t, []string{"b"}, job.Boxes())
			assert.Equal(t, "ours", step.Outputs["url"])
			assert.NotContains(t, step.Outputs, "password")
			assert.Contains(t, step.Said("warning"), "only the state had their values: password")
			assert.Contains(t, step.Summary, "Another run has changed the stack")
			assert.NotContains(t, published(job, step), passwordOfA)
			assert.JSONEq(t, `{"create": 2}`, step.Outputs["change-counts"])
		})
	}
}

func TestFailedSideReadNeverStopsAnUp(t *testing.T) {
	const secret = "hunter2-5e0c71d9"
	t.Parallel()
	for name, c := range map[string]struct {
		failsWhile string
		isShown    bool
	}{
		"until the up has ended": {failsWhile: "! -e $TESTBED_CLOUD/ended", isShown: true},
		"for good":               {failsWhile: "1"},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("config: {pw: {type: string, secret: true}}", `a: {seconds: 1, warn: "`+secret+`"}`, `b: {content: "${a.id}"}`)
			job.Pulumi("stack", "init", "dev")
			job.Pulumi("config", "set", "--stack=dev", "--secret", "pw", secret)
			job.Wrap(`if [[ $1 = config && ` + c.failsWhile + ` ]]; then echo "error: [403] not now" >&2; exit 1; fi
"$REAL" "$@"; code=$?; if [[ $1 = up ]]; then touch $TESTBED_CLOUD/ended; fi; exit $code`)
			step := job.Pass("up")
			assert.FileExists(t, filepath.Join(job.Cloud, "b.box"))
			assert.JSONEq(t, `{"create": 3}`, step.Outputs["change-counts"])
			assert.Equal(t, c.isShown, strings.Contains(step.Log(), "Updating (dev)"), step.Log())
			assert.Equal(t, c.isShown, step.Said("warning") == "", step.Log())
			assert.NotContains(t, published(job, step)+step.Log(), secret)
		})
	}
}
