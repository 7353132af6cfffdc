// Package proc runs children that outlive us if they must: in their own session, writing to files.
package proc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
)

// markerVariable passes a child's marker on to its descendants.
const markerVariable = "STACKHAND_CHILD"

// handleSuffix ends the name of the file, beside a child's stdout, that has its Handle.
const handleSuffix = ".process"

// Spec describes a child.
type Spec struct {
	Path           string
	Args, Env      []string
	Dir            string
	Stdout, Stderr string // files to create; they may be the same
	Marker         string // text in Args that no other process has
}

// Handle finds a child again, also from another process. A process id alone could have been reused.
type Handle struct {
	Marker  string `json:"marker"`
	PID     int    `json:"pid,omitempty"`
	Created int64  `json:"created,omitempty"` // Windows only, where arguments cannot be searched
}

// Process is a started child.
type Process struct {
	Handle
	Done <-chan struct{}

	state *os.ProcessState
}

// Start starts a child that no signal meant for us reaches.
func Start(spec Spec) (*Process, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	stdout, err := os.OpenFile(spec.Stdout, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.OpenFile(spec.Stderr, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Dir = spec.Dir
	cmd.Env = append(spec.Env, markerVariable+"="+spec.Marker)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Path, err)
	}
	done := make(chan struct{})
	process := &Process{Handle: HandleOf(cmd.Process.Pid, spec.Marker), Done: done}
	if spec.Marker != "" {
		handle, _ := json.Marshal(process.Handle)
		_ = os.WriteFile(spec.Stdout+handleSuffix, handle, 0o600) // Only Windows cannot find the child without it.
	}
	task.Go(func() {
		defer close(done)
		_ = cmd.Wait() // The state holds the outcome.
		process.state = cmd.ProcessState
	})
	return process, nil
}

// HasChildIn reports whether a child that any process has started with files below dir is still running.
func HasChildIn(dir string) bool {
	// Where arguments can be searched, they name the folder.
	isRunning := Handle{Marker: dir + string(filepath.Separator)}.Worker() != 0
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if !isRunning && strings.HasSuffix(path, handleSuffix) {
			isRunning = readHandle(path).Worker() != 0
		}
		return nil
	})
	return isRunning
}

func readHandle(path string) (handle Handle) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, &handle) // An empty handle finds no process.
	return handle
}

// ExitCode is valid once Done is closed. Death by a signal reads 128 plus its number, as in a shell.
func (p *Process) ExitCode() int { return ExitCode(p.state) }

// Signalled reports whether a signal ended the child, which then had no chance to clean up.
// It goes by the exit code, because that is all that a wrapper script passes on.
func (p *Process) Signalled() bool {
	const ordinaryFailure = 255 // what exit(-1) gives
	code := p.ExitCode()
	return code > 128 && code != ordinaryFailure
}

var errGone = errors.New("the process has ended")
