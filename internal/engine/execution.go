package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	namesInHeartbeat = 5
	stdoutForLink    = 8 << 10
	stderrForCause   = 256 << 10
)

// Execution is how one run of the engine went.
type Execution struct {
	Operation pulumi.Operation
	Run       Run
	Events    *result.Collector
	// Ended is false if Pulumi was still running when a cancellation could wait no longer.
	Ended    bool
	ExitCode int
}

// Succeeded reports whether Pulumi has ended, and was content.
func (e *Execution) Succeeded() bool { return e.Ended && e.ExitCode == 0 }

// UpdateURL is the link to the update in Pulumi Cloud, or "".
func (e *Execution) UpdateURL() string {
	start, _ := textfile.FirstLines(e.Run.Stdout(), stdoutForLink)
	return result.UpdateURL(start)
}

// Diagnose explains a run that has failed.
func (e *Execution) Diagnose(locate result.Locator) *result.Failure {
	stderr, _ := textfile.LastLines(e.Run.Stderr(), stderrForCause)
	return e.Events.Diagnose(e.ExitCode, stderr, locate)
}

// StillRunning says what a run that has not ended is waiting for.
func (e *Execution) StillRunning() string {
	running := e.Events.Running(time.Now())
	if len(running) == 0 {
		elapsed := time.Since(e.Run.Started).Round(time.Second)
		return fmt.Sprintf("Still running after %s: the program, with no resource in progress", elapsed)
	}
	more := len(running) - namesInHeartbeat
	if more > 0 {
		running = append(running[:namesInHeartbeat], fmt.Sprintf("and %d more", more))
	}
	return "Still running: " + strings.Join(running, "; ")
}
