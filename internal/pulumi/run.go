package pulumi

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/runner"
)

// handlerDelay is how long after creating its event log the CLI surely handles signals.
const handlerDelay = 100 * time.Millisecond

// Run is an operation's process and files. It is all that another process needs to see the operation to its end.
type Run struct {
	Dir     string      `json:"dir"`
	Process proc.Handle `json:"process"`
	Started time.Time   `json:"started"`
}

// NewRun prepares a run whose files go into dir. It can be found by its event log's path even before its id is known.
func NewRun(dir string) Run {
	run := Run{Dir: dir, Started: time.Now()}
	run.Process.Marker = run.EventLog()
	return run
}

// Stdout is the file of the raw stdout.
func (r Run) Stdout() string { return filepath.Join(r.Dir, "stdout") }

// Stderr is the file of the raw stderr.
func (r Run) Stderr() string { return filepath.Join(r.Dir, "stderr") }

// EventLog is the file of the engine's events.
func (r Run) EventLog() string { return filepath.Join(r.Dir, "events") }

// Start starts an operation.
func (s *Stack) Start(o Operation, run Run) (*proc.Process, error) {
	ours := []string{"--stack", s.Name, "--event-log", run.EventLog()}
	if s.ConfigFile != "" {
		ours = append(ours, "--config-file", s.ConfigFile)
	}
	// --event-log exists only with PULUMI_DEBUG_COMMANDS.
	env := s.RunEnv.With(runner.Env{BackendVariable: s.Backend, "PULUMI_DEBUG_COMMANDS": "true"})
	return proc.Start(proc.Spec{
		Path: s.CLI.Path, Args: slices.Insert(o.Args(), 1, ours...), Dir: s.Dir,
		Env:    env.List(),
		Stdout: run.Stdout(), Stderr: run.Stderr(), Marker: run.Process.Marker,
	})
}

// Interrupt asks Pulumi to stop, if it can take that now and nobody has asked yet. It reports whether anybody has.
//
// A second signal would end Pulumi at once and orphan resources. Before the event log exists, and after its summary,
// even the first kills it with the lock held.
func (r Run) Interrupt() (asked bool) {
	mark := filepath.Join(r.Dir, "interrupted")
	if exists(mark) {
		return true
	}
	if !r.engineIsRunning() {
		return false
	}
	// Creating the mark is how main and post, which may overlap, agree on who sends it.
	file, err := os.OpenFile(mark, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = file.Close()
	}
	if !os.IsExist(err) {
		_ = r.Process.Interrupt() // It may just have ended.
	}
	return true
}

func (r Run) engineIsRunning() bool {
	const tailSize = 16 << 10
	file, err := os.Open(r.EventLog())
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 && time.Since(info.ModTime()) < handlerDelay {
		return false
	}
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-tailSize, 0), 2*tailSize))
	return !bytes.Contains(tail, []byte(`,"summaryEvent":{"maybeCorrupt"`)) && !bytes.HasSuffix(tail, []byte(`,"cancelEvent":{}}`+"\n"))
}
