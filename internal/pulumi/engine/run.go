// Package engine runs one Pulumi operation: it starts the process, follows its output and events, and interrupts it.
//
// It does not use the Automation API, which starts six processes for one up, holds all output in memory, returns nothing
// on failure, and kills the CLI ten seconds after a cancellation.
package engine

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Grace is the time that is left after a cancellation. Without one, neither context ends.
type Grace struct {
	// Waiting ends when a Pulumi that is still running is left to the post step.
	Waiting context.Context
	// Ending ends when the step has to be gone.
	Ending context.Context
}

// Run is an operation's process and files. It is all that another process needs to see the operation to its end.
type Run struct {
	Dir     string      `json:"dir"`
	Process proc.Handle `json:"process"`
	Started time.Time   `json:"started"`
	Writes  bool        `json:"writes,omitempty"`
	// PreviewsFirst marks an up that runs its own preview.
	PreviewsFirst bool `json:"previewsFirst,omitempty"`
	// IsShort marks a command such as "stack init", which takes the lock and runs no engine.
	IsShort bool `json:"short,omitempty"`
	// Creates marks the short command that creates the stack.
	Creates bool `json:"creates,omitempty"`
	// LockPID is the process id in the stack's lock. Behind a wrapper script it is not that of Process.
	LockPID int `json:"lockPid,omitempty"`
}

// newRun makes a folder for a run in scratch. The process can be found by that path even before its id is known.
func newRun(scratch string, operation pulumi.Operation) (Run, error) {
	dir, err := os.MkdirTemp(scratch, "run-")
	if err != nil {
		return Run{}, err
	}
	run := Run{Dir: dir, Started: time.Now(), Writes: operation.Writes(), PreviewsFirst: operation.PreviewsFirst()}
	run.Process.Marker = run.EventLog()
	return run, nil
}

// Stdout is the file of the raw stdout.
func (r Run) Stdout() string { return filepath.Join(r.Dir, "stdout") }

// Stderr is the file of the raw stderr.
func (r Run) Stderr() string { return filepath.Join(r.Dir, "stderr") }

// EventLog is the file of the engine's events.
func (r Run) EventLog() string { return filepath.Join(r.Dir, "events") }

// plan is where a preview saves a plan that only we use. Pulumi's advice on how to apply it would mislead.
func (r Run) plan() string { return filepath.Join(r.Dir, "plan.json") }

// dropPlanAdvice takes the lines about our own plan from the end of a finished run's stream.
func (r Run) dropPlanAdvice(stream string) error {
	const roomForAdvice = 8 << 10
	file, err := os.OpenFile(stream, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	start := max(size-roomForAdvice, 0)
	tail, err := io.ReadAll(io.NewSectionReader(file, start, size))
	if err != nil {
		return err
	}
	var kept []byte
	for line := range bytes.Lines(tail) {
		if !bytes.Contains(line, []byte(r.plan())) {
			kept = append(kept, line...)
		}
	}
	if len(kept) == len(tail) {
		return nil
	}
	if _, err := file.WriteAt(kept, start); err != nil {
		return err
	}
	return file.Truncate(start + int64(len(kept)))
}

func (r Run) endOfStderr() string {
	const enoughForACause = 256 << 10
	stderr, _ := textfile.LastLines(r.Stderr(), enoughForACause)
	return stderr
}

// findLockHolder learns the CLI's own process id, which its lock carries, where it runs behind a wrapper.
func (r *Run) findLockHolder() (isNew bool) {
	worker := r.Process.Worker()
	isNew = worker != 0 && worker != r.Process.PID && worker != r.LockPID
	if isNew {
		r.LockPID = worker
	}
	return isNew
}
