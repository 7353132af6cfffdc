//go:build long

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// TestCancelAtRandomMoments cancels after each milestone once. "make stress" asks for 100 rounds.
func TestCancelAtRandomMoments(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("STRESS_ROUNDS"))
	for round := range max(rounds, len(milestones)) {
		after := milestones[round%len(milestones)]
		random := rand.New(rand.NewPCG(7, uint64(round)))
		delay := time.Duration(random.Int64N(int64(after.spread)))
		t.Run(fmt.Sprintf("%d %s", round, after.name), func(t *testing.T) {
			cancelAfter(t, after, delay)
		})
	}
}

func TestKilledRunsLeaveNothingBehind(t *testing.T) {
	job := newJob(t)
	live := job.Pass("")
	for round := range 6 {
		isKilled := round%2 == 0
		if !isKilled {
			job.Post(job.Pass("", with{"install-command": "true"}))
			continue
		}
		mark := fmt.Sprintf("started-%d", round)
		step := job.Start("", with{"install-command": "touch " + mark + "; sleep 600"})
		testlab.Until(t, func() bool { return testlab.Exists(filepath.Join(job.Workspace, mark)) })
		killAll(job, "")
		step.Wait()
	}
	assert.FileExists(t, live.Outputs["result-file"])
	assert.Len(t, entries(t, job.Temp), 1)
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
			job.Program("a: {seconds: 0.01}", `b: {content: "${a.id}"}`)
			release := job.HoldBox("a")
			step := job.Start("up", temporary)
			releaseOnceInterrupted(job, "a", release)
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
