package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// killAll kills the job's processes whose command line has the given text.
func killAll(job *testlab.Job, text string) {
	for _, pid := range job.Processes() {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if !strings.Contains(string(command), text) {
			continue
		}
		process, err := os.FindProcess(pid)
		if err == nil {
			_ = process.Kill()
		}
	}
}

// killStep ends the binary before its launcher, so that it gets no notice at all.
func killStep(job *testlab.Job, step *testlab.Step) {
	killAll(job, "action-main")
	step.Wait()
}

// requireSound checks that the stack is unlocked and knows every box, and that nothing is running.
func requireSound(t testing.TB, job *testlab.Job) {
	t.Helper()
	require.Empty(t, job.Locks())
	testlab.Until(t, func() bool { return len(job.Processes()) == 0 })
	state := testlab.Read(t, stateFile(job))
	require.NotContains(t, state, "pending_operations")
	for _, box := range job.Boxes() {
		require.Contains(t, state, urn(box)+`"`)
	}
}

// isCreating is for a box that is held, whose mark exists from the start.
func isCreating(job *testlab.Job, box string) bool { return hasBegun(job, "create", box) }

// hasBegun reports whether a running update has got to an operation on a box.
func hasBegun(job *testlab.Job, op, box string) bool {
	logs, _ := filepath.Glob(job.Temp + "/*/raw/run-*/events")
	for _, path := range logs {
		events, _ := os.ReadFile(path)
		for line := range strings.Lines(string(events)) {
			_, step, _ := strings.Cut(line, `"resourcePreEvent":{"metadata":{"op":"`+op+`","urn":"`)
			urn, _, _ := strings.Cut(step, `"`)
			if strings.HasSuffix(urn, "Box::"+box) && !strings.Contains(line, `"planning":true`) {
				return true
			}
		}
	}
	return false
}

// releaseOnceInterrupted waits until a held box has begun, and lets it go on as soon as Pulumi has been asked to stop.
func releaseOnceInterrupted(job *testlab.Job, box string, release func()) {
	testlab.Until(job.T, func() bool { return isCreating(job, box) })
	go func() {
		for !strings.Contains(eventLog(job), "^C received") {
			if job.T.Context().Err() != nil {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		release()
	}()
}

func TestCancelSendsOneInterrupt(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 0.01, leakPassword: true}", `b: {content: "${a.id}"}`)
	job.Wrap(`"$REAL" "$@"`) // The signal has to reach the CLI behind it.
	release := job.HoldBox("a")
	step := job.Start("up")
	testlab.Until(t, func() bool { return isCreating(job, "a") })
	require.NoError(t, step.Process.Signal(syscall.SIGINT))
	require.NoError(t, step.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, "cancelled", step.Wait().Outputs["failure-reason"])
	assert.Contains(t, step.Summary, "was cancelled")
	assert.NotContains(t, published(job, step), passwordOfA)
	release()
	assert.Zero(t, job.Finish()[0].Code)
	requireSound(t, job)
	assert.Equal(t, []string{"a"}, job.Boxes())
	assert.Empty(t, entries(t, job.Temp))
}

// Pulumi forgets a signal that comes at the very end of the preview that an up runs first.
// That moment is short, and a busy machine can miss it, so the test tries again until it has hit it.
func TestCancelLateInAnUpsOwnPreviewStillStopsIt(t *testing.T) {
	t.Parallel()
	for range 10 {
		job := newSerialJob(t)
		job.Program("a: {seconds: 1}", `b: {content: "${a.id}", seconds: 0.01}`, `c: {content: "${b.id}"}`)
		job.Pass("preview", with{"plan": "plan.json"})
		release := job.HoldBox("b") // However slow the test is, the update cannot end before the cancel.
		step := job.Start("up", with{"plan": "plan.json"})
		hit := awaitEndOfPreview(t, job)
		assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
		release()
		job.Finish()
		requireSound(t, job)
		require.NotContains(t, job.Boxes(), "c")
		if hit {
			return
		}
	}
	t.Error("no cancel came at the end of the preview")
}

// awaitEndOfPreview waits until the preview names the box c. The update overwrites the preview's event log,
// so it gives up once the update has reached the box a.
func awaitEndOfPreview(t *testing.T, job *testlab.Job) (seen bool) {
	require.Eventually(t, func() bool {
		seen = strings.Contains(eventLog(job), "Box::c")
		return seen || hasStarted(job, "a")
	}, 2*time.Minute, time.Millisecond)
	return seen
}

// eventLog is what the job's one running Pulumi has logged so far.
func eventLog(job *testlab.Job) string {
	logs, _ := filepath.Glob(job.Temp + "/*/raw/*/events")
	if len(logs) == 0 {
		return ""
	}
	events, _ := os.ReadFile(logs[0])
	return string(events)
}

func TestCancelWhileLockedDestroysNothing(t *testing.T) {
	job := newJob(t)
	job.Program("theirs: {}")
	job.Pulumi("stack", "init", "dev")
	lock := holdLock(job)
	job.Wrap(`if [[ $1 = up && "$*" = *--event-log* ]]; then touch "$TESTBED_CLOUD/up.box.started"; sleep 1; fi; exec "$REAL" "$@"`)
	step := job.Start("up", temporary, with{"lock-timeout": "1m"})
	awaitStart(job, "up")
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	require.NoError(t, os.Remove(lock))
	job.Pulumi("up", "--yes", "--skip-preview", "--stack=dev")
	job.Finish()
	assert.Equal(t, []string{"theirs"}, job.Boxes())
}

// In a container job no signal arrives, and the runner takes the step's state while the step lives on.
func TestPostStepStopsAStepThatNoSignalHasReached(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 0.01}", `b: {content: "${a.id}"}`)
	release := job.HoldBox("a")
	step := job.Start("up", temporary, with{"install-command": "touch waiting; until [ -e go-on ]; do sleep 0.05; done"})
	testlab.Until(t, func() bool { return testlab.Exists(job.Workspace + "/waiting") })
	step.Abandon()
	job.Write("go-on", "")
	releaseOnceInterrupted(job, "a", release)
	post := job.Finish()[0]
	assert.Contains(t, post.Log(), "a deleted")
	assert.NotContains(t, post.Log(), "b deleted")
	assert.NoFileExists(t, stateFile(job))
	assert.Empty(t, job.Locks())
	testlab.Until(t, func() bool { return len(job.Processes()) == 0 })
}

func TestPostStepForcesWhenTimeRunsOut(t *testing.T) {
	job := newJob(t)
	job.Env["STACKHAND_POST_TIMEOUT"] = "1s"
	job.Program("a: {seconds: 600}")
	step := job.Start("up")
	awaitStart(job, "a")
	killStep(job, step)
	post := job.Finish()[0]
	assert.Regexp(t, `(?s)being forced.*creating `+urn("a")+`.*--clear-pending-creates`, post.Said("warning"))
	assert.Empty(t, job.Locks())
	testlab.Until(t, func() bool { return len(job.Processes()) == 0 })
}

func TestPostTimeoutWithoutAUnitIsNamed(t *testing.T) {
	job := newJob(t)
	job.Env["STACKHAND_POST_TIMEOUT"] = "60"
	job.Program("a: {}")
	job.Pass("preview")
	assert.Contains(t, job.Finish()[0].Said("warning"), `STACKHAND_POST_TIMEOUT: "60" is not a duration`)
}

func TestOnlyOurOwnLockIsRemoved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lockedByOthers bool
		locksLeft      int
	}{
		"ours alone":          {locksLeft: 0},
		"ours beside another": {lockedByOthers: true, locksLeft: 2},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {seconds: 600}")
			step := job.Start("up")
			awaitStart(job, "a")
			killStep(job, step)
			killAll(job, "")
			if c.lockedByOthers {
				holdLock(job)
			}
			post := job.Finish()[0]
			assert.Len(t, job.Locks(), c.locksLeft, post.Log())
			assert.Contains(t, post.Said("warning"), "pending operations")
		})
	}
}

func TestCrashedPulumiLeavesNoLock(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 600}")
	step := job.Start("up")
	awaitStart(job, "a")
	killAll(job, "--event-log")
	assert.Equal(t, "137", step.Wait().Outputs["exit-code"])
	assert.Empty(t, job.Locks(), step.Log())
	assert.Contains(t, step.Summary, "--clear-pending-creates")
}

// milestone is a point in an up's progress that can be seen from outside.
type milestone struct {
	name      string
	isReached func(job *testlab.Job) bool
	spread    time.Duration // the longest delay between the milestone and the cancel
	// tooEarlyToReport means that the signal may end the step before that has begun to handle signals.
	tooEarlyToReport bool
	// inProgress is a box that is being created, and that a graceful stop must therefore finish.
	inProgress string
}

var milestones = []milestone{
	{
		name:             "the binary has started",
		isReached:        func(job *testlab.Job) bool { return len(job.Processes()) > 1 },
		spread:           100 * time.Millisecond,
		tooEarlyToReport: true,
	},
	{
		name:      "the step has made its folder",
		isReached: func(job *testlab.Job) bool { return len(entries(job.T, job.Temp)) > 0 },
		spread:    500 * time.Millisecond,
	},
	{
		name:      "the engine has started",
		isReached: func(job *testlab.Job) bool { return eventLog(job) != "" },
		spread:    300 * time.Millisecond,
	},
	{
		name:       "the first box is being created",
		isReached:  func(job *testlab.Job) bool { return hasStarted(job, "a") },
		spread:     250 * time.Millisecond,
		inProgress: "a",
	},
	{
		name:       "a later box is being created",
		isReached:  func(job *testlab.Job) bool { return hasStarted(job, "c") },
		spread:     250 * time.Millisecond,
		inProgress: "c",
	},
}

func cancelAfter(t *testing.T, after milestone, delay time.Duration) {
	job := newSerialJob(t)
	job.Program(
		"a: {seconds: 0.2}",
		"b: {}",
		`c: {content: "${a.id}", seconds: 0.2}`,
		`held: {content: "${c.id}", seconds: 0.01}`,
		`last: {content: "${held.id}"}`,
	)
	job.Pulumi("stack", "init", "dev")
	release := job.HoldBox("held") // However slow the test is, the update cannot end before the cancel.
	step := job.Start("up")
	testlab.Until(t, func() bool { return after.isReached(job) })
	time.Sleep(delay)
	step.Cancel()
	release()

	assert.NotZero(t, step.Code, step.Log())
	if !after.tooEarlyToReport {
		assert.Equal(t, "cancelled", step.Outputs["failure-reason"], step.Log())
	}
	assert.Zero(t, job.Finish()[0].Code)
	requireSound(t, job)
	if after.inProgress != "" {
		assert.Contains(t, job.Boxes(), after.inProgress)
		assert.NotContains(t, job.Boxes(), "last")
	}
	t.Logf("ended as %q with %d boxes", step.Outputs["failure-reason"], len(job.Boxes()))
}
