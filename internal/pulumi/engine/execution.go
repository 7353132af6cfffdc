package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	namesInHeartbeat = 5
	stdoutForLink    = 8 << 10
)

// Execution is how one run of the engine went.
type Execution struct {
	Operation pulumi.Operation
	Run       Run
	Events    *result.Collector
	// Ended is false if Pulumi was still running when a cancellation could wait no longer.
	Ended    bool
	EndedAt  time.Time
	ExitCode int
	// TextIsHeld means that the log has none of the run's text, because the stack's secrets were not known.
	TextIsHeld bool

	// stuckFor is how long the run had been silent when it was killed for that.
	stuckFor time.Duration
	live     *liveLog
}

// Succeeded reports whether Pulumi has ended, was content, and has saved the state. Its exit code alone does not say so.
func (e *Execution) Succeeded() bool { return e.Ended && e.ExitCode == 0 && !e.Events.FailedToSave() }

// ShowHeldText begins to log the text of a run that has ended, once the log knows the stack's earlier secrets.
func (e *Execution) ShowHeldText(ctx context.Context) {
	e.live.stopAwaitingEnd()
	e.live.open()
	e.live.measure()
	e.live.drain(ctx)
	e.TextIsHeld = false
}

// EndText logs all text that is still waiting. It has to be called once for every run. If the log knows the secrets that
// the run has made, the text is exact, and so is a repetition of what was shown too early for that. Otherwise its
// random-looking words are hidden.
func (e *Execution) EndText(knowsNewSecrets bool) {
	e.live.end(knowsNewSecrets)
	if !e.Ended {
		return
	}
	// Which stream has it depends on the CLI's version. It is only noise, so a failure here does not matter.
	_ = e.Run.dropPlanAdvice(e.Run.Stdout())
	_ = e.Run.dropPlanAdvice(e.Run.Stderr())
}

// UpdateURL is the link to the update in Pulumi Cloud, or "".
func (e *Execution) UpdateURL() string {
	start, _ := textfile.FirstLines(e.Run.Stdout(), stdoutForLink)
	return result.UpdateURL(start)
}

// Diagnose explains a run that has failed.
func (e *Execution) Diagnose(locate result.Locator) *result.Failure {
	if e.stuckFor > 0 {
		return result.Silence(fmt.Sprintf("Pulumi was stopped after it had waited %s for the backend.", e.stuckFor.Round(time.Second)))
	}
	return e.Events.Diagnose(e.ExitCode, e.Run.endOfStderr(), locate)
}

// StillRunning says what a run that has not ended is waiting for.
func (e *Execution) StillRunning() string {
	running := e.Events.Running(time.Now())
	if len(running) == 0 {
		elapsed := time.Since(e.Run.Started).Round(time.Second)
		return fmt.Sprintf("Still running after %s: %s", elapsed, e.awaited())
	}
	more := len(running) - namesInHeartbeat
	if more > 0 {
		running = append(running[:namesInHeartbeat], fmt.Sprintf("and %d more", more))
	}
	return "Still running: " + strings.Join(running, "; ")
}

// awaited is what a run that is working on no resource can be waiting for.
func (e *Execution) awaited() string {
	switch {
	case e.Events.Complete():
		return "waiting for the backend to save the result"
	case len(e.Events.Tree()) == 0:
		return "waiting for the backend, a plugin or the program to start"
	case e.Events.Applied():
		return "the program, or a write to the backend, with no resource in progress"
	}
	return "the program, with no resource in progress"
}
