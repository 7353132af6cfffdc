package pulumi

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/proc"
)

// handlerDelay is how long after creating its event log the CLI surely handles signals.
const handlerDelay = 100 * time.Millisecond

// Run is an operation's process and files. It is all that another process needs to see the operation to its end.
type Run struct {
	Dir     string      `json:"dir"`
	Process proc.Handle `json:"process"`
	Started time.Time   `json:"started"`
	// PreviewsFirst marks an up that runs its own preview.
	PreviewsFirst bool `json:"previewsFirst,omitempty"`
}

// NewRun prepares a run whose files go into dir. It can be found by its event log's path even before its id is known.
func NewRun(dir string, o Operation) Run {
	run := Run{Dir: dir, Started: time.Now(), PreviewsFirst: o.previewsFirst()}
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
	env := s.RunEnv.With(environ.Env{BackendVariable: s.Backend, "PULUMI_DEBUG_COMMANDS": "true"})
	return proc.Start(proc.Spec{
		Path: s.CLI.Path, Args: slices.Insert(o.Args(), 1, ours...), Dir: s.Dir,
		Env:    env.List(),
		Stdout: run.Stdout(), Stderr: run.Stderr(), Marker: run.Process.Marker,
	})
}

// Interrupt asks Pulumi to stop, if it can take that now and nobody has asked yet. It reports whether that is settled.
//
// A second signal would end Pulumi at once and orphan resources. Before the event log exists, and after its summary,
// even the first kills it with the lock held.
//
// An up with a plan runs the engine twice. A signal late in its preview is forgotten, so its update gets one too.
func (r Run) Interrupt() (settled bool) {
	first, previewed, second := filepath.Join(r.Dir, "interrupted"), filepath.Join(r.Dir, "preview-interrupted"), filepath.Join(r.Dir, "update-interrupted")
	switch {
	case fspath.Exists(second) || fspath.Exists(first) && !fspath.Exists(previewed):
		return true
	case !r.engineIsRunning():
		return false
	case fspath.Exists(previewed):
		if r.isPreviewing() {
			return false
		}
		r.interruptOnce(second)
		return true
	}
	// Only a preview that is still in the log after the signal can have been the one to get it.
	if r.interruptOnce(first) && r.PreviewsFirst && r.isPreviewing() {
		return os.WriteFile(previewed, nil, 0o600) != nil
	}
	return true
}

// interruptOnce creates a mark first, which is how main and post, which may overlap, agree on who sends the signal.
func (r Run) interruptOnce(mark string) (sent bool) {
	file, err := os.OpenFile(mark, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = file.Close()
	}
	return !os.IsExist(err) && r.Process.Interrupt() == nil
}

func (r Run) isPreviewing() bool {
	events, _ := os.ReadFile(r.EventLog())
	return bytes.Contains(events, []byte(`},"planning":true}}`+"\n"))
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
