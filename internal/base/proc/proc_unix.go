//go:build unix

package proc

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detach keeps the terminal's Ctrl-C, and the runner's signals, away from cmd.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// DetachAndKillWhole is Detach for a command with a context, whose end then also kills what a wrapper script has started.
func DetachAndKillWhole(cmd *exec.Cmd) {
	Detach(cmd)
	cmd.Cancel = func() error {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group may be empty by now.
		return nil
	}
}

// HandleOf identifies a running process.
func HandleOf(pid int, marker string) Handle { return Handle{PID: pid, Marker: marker} }

// ExitCode reads an ended process's status as a shell does.
func ExitCode(state *os.ProcessState) int {
	if state == nil {
		return 1
	}
	status, ok := state.Sys().(syscall.WaitStatus)
	if ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Exists reports whether any process has this id.
func Exists(pid int) bool {
	if pid <= 0 {
		return false
	}
	err := syscall.Kill(pid, 0) // Signal 0 only checks that the process is there.
	return !errors.Is(err, syscall.ESRCH)
}

// Worker returns the id of the process that does the work, or 0 once it has ended.
// Behind a wrapper script, that is the innermost process with the marker.
func (h Handle) Worker() int {
	if h.Marker == "" {
		return 0
	}
	return workerAmong(list(), h.Marker)
}

func workerAmong(processes []entry, marker string) int {
	var marked []entry
	for _, p := range processes {
		if strings.Contains(p.args, marker) {
			marked = append(marked, p)
		}
	}
	for _, p := range marked {
		isWrapper := slices.ContainsFunc(marked, func(child entry) bool { return child.parent == p.pid && child.args != p.args })
		// Between fork and exec, a plugin still shows its parent's arguments.
		isFork := slices.ContainsFunc(marked, func(parent entry) bool { return parent.pid == p.parent && parent.args == p.args })
		if !isWrapper && !isFork {
			return p.pid
		}
	}
	return 0
}

// Interrupt asks the worker to stop when it safely can.
func (h Handle) Interrupt() error { return h.signal(syscall.SIGINT) }

// Terminate asks the worker to stop now.
func (h Handle) Terminate() error { return h.signal(syscall.SIGTERM) }

func (h Handle) signal(signal syscall.Signal) error {
	worker := h.Worker()
	if worker == 0 {
		return errGone
	}
	return syscall.Kill(worker, signal)
}

// KillAll ends the child's whole session: plugins have process groups of their own.
func (h Handle) KillAll() {
	session := h.PID
	worker := h.Worker()
	if worker != 0 {
		session, _ = unix.Getsid(worker)
	}
	ownSession, _ := unix.Getsid(0)
	if session <= 0 || session == ownSession {
		return
	}
	for _, p := range list() {
		id, err := unix.Getsid(p.pid)
		isInSession := err == nil && id == session
		if isInSession && inherits(p.pid, h.Marker) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
	}
}

// entry is a running process.
type entry struct {
	pid, parent int
	args        string
}
