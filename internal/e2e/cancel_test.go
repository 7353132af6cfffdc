package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

// killAll kills the job's processes whose command line has the given text.
func killAll(job *testlab.Job, text string) {
	for _, pid := range job.Processes() {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if process, err := os.FindProcess(pid); err == nil && strings.Contains(string(command), text) {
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

func TestCancelSendsOneInterrupt(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 9, leakPassword: true}", `b: {content: "${a.id}"}`)
	job.Wrap(`"$REAL" "$@"`) // The signal has to reach the CLI behind it.
	step := job.Start("up")
	awaitStart(job, "a")
	require.NoError(t, step.Process.Signal(syscall.SIGINT))
	require.NoError(t, step.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, "cancelled", step.Wait().Outputs["failure-reason"])
	assert.Contains(t, step.Summary, "was cancelled")
	assert.NotContains(t, published(job, step), passwordOfA)
	assert.Zero(t, job.Finish()[0].Code)
	requireSound(t, job)
	assert.Equal(t, []string{"a"}, job.Boxes())
	assert.Empty(t, entries(t, job.Temp))
}

func TestCancelLateInAnUpsOwnPreviewStillStopsIt(t *testing.T) {
	job := newJob(t)
	job.Program("a: {seconds: 1}", `b: {content: "${a.id}", seconds: 1}`, `c: {content: "${b.id}"}`)
	job.Pass("preview", with{"plan": "plan.json"})
	step := job.Start("up", with{"plan": "plan.json"})
	for logs := []string(nil); len(logs) == 0 || !strings.Contains(testlab.Read(t, logs[0]), "Box::c"); time.Sleep(time.Millisecond) {
		logs, _ = filepath.Glob(job.Temp + "/*/raw/*/events")
	}
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	job.Finish()
	requireSound(t, job)
	assert.NotContains(t, job.Boxes(), "c")
}

func TestCancelWhileLockedDestroysNothing(t *testing.T) {
	job := newJob(t)
	job.Program("theirs: {}")
	job.Pulumi("stack", "init", "dev")
	lock := holdLock(job)
	job.Wrap(`if [[ $1 = up && "$*" = *--event-log* ]]; then touch "$TESTBED_CLOUD/up.box.started"; sleep 1; fi; exec "$REAL" "$@"`)
	step := job.Start("up", temporary, with{"lock-timeout": "1m"})
	awaitStart(job, "up")
	step.Cancel()
	require.NoError(t, os.Remove(lock))
	job.Pulumi("up", "--yes", "--skip-preview", "--stack=dev")
	job.Finish()
	assert.Equal(t, []string{"theirs"}, job.Boxes())
}

func TestPostStepFinishesForAKilledStep(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*testlab.Job, *testlab.Step){
		"binary": killStep,
		"launcher": func(_ *testlab.Job, step *testlab.Step) {
			_ = step.Process.Kill()
			step.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {seconds: 8}", `b: {content: "${a.id}"}`)
			step := job.Start("up", temporary)
			awaitStart(job, "a")
			kill(job, step)
			job.Pass("") // Its sweep must spare the running Pulumi's files.
			post := job.Finish()[1]
			assert.Zero(t, post.Code, post.Log())
			assert.Contains(t, post.Log(), "a deleted")
			assert.NotContains(t, post.Log(), "b deleted")
			assert.Empty(t, job.Boxes())
			assert.NoFileExists(t, stateFile(job))
			assert.Empty(t, entries(t, job.Temp))
		})
	}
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

func TestOnlyOurOwnLockIsRemoved(t *testing.T) {
	t.Parallel()
	for _, othersToo := range []bool{false, true} {
		t.Run(strconv.FormatBool(othersToo), func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {seconds: 600}")
			step := job.Start("up")
			awaitStart(job, "a")
			killStep(job, step)
			killAll(job, "")
			if othersToo {
				holdLock(job)
			}
			post := job.Finish()[0]
			assert.Len(t, job.Locks(), map[bool]int{true: 2}[othersToo], post.Log())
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

// TestCancelAtRandomMoments does a few rounds. "make stress" asks for 100.
func TestCancelAtRandomMoments(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("STRESS_ROUNDS"))
	for round := range max(rounds, 3) {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			job := testlab.NewJob(t, binary)
			job.Program("a: {seconds: 0.2}", "b: {}", `c: {content: "${a.id}", seconds: 0.1}`)
			job.Pulumi("stack", "init", "dev")
			step := job.Start("up")
			time.Sleep(time.Duration(rand.New(rand.NewPCG(7, uint64(round))).Int64N(int64(1500 * time.Millisecond))))
			step.Cancel()
			assert.Zero(t, job.Finish()[0].Code)
			requireSound(t, job)
			t.Logf("ended as %q with %d boxes", step.Outputs["failure-reason"], len(job.Boxes()))
		})
	}
}

func TestKilledRunsLeaveNothingBehind(t *testing.T) {
	job := newJob(t)
	live := job.Pass("")
	for round := range 50 {
		step := job.Start("", with{"install-command": fmt.Sprintf("touch started-%d; [ %d != 0 ] || sleep 600", round, round%5)})
		if round%5 == 0 {
			testlab.Until(t, func() bool { return testlab.Exists(fmt.Sprintf("%s/started-%d", job.Workspace, round)) })
			killAll(job, "")
			step.Wait()
		} else {
			job.Post(step.Passes())
		}
	}
	assert.FileExists(t, live.Outputs["result-file"])
	assert.Len(t, entries(t, job.Temp), 1)
}
