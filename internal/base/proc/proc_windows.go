package proc

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stillActive is the exit code that Windows gives for a process that has not ended.
const stillActive = 259

// Detach gives cmd a process group of its own, which the console's Ctrl+C does not reach.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// DetachAndKillWhole is Detach for a command with a context, whose end then also kills what a wrapper script has started.
func DetachAndKillWhole(cmd *exec.Cmd) {
	Detach(cmd)
	cmd.Cancel = func() error {
		HandleOf(cmd.Process.Pid, "").KillAll()
		return nil
	}
}

// HandleOf identifies a running process.
func HandleOf(pid int, marker string) Handle {
	return Handle{PID: pid, Marker: marker, Created: createdAt(pid)}
}

// ExitCode reads an ended process's status.
func ExitCode(state *os.ProcessState) int {
	if state == nil {
		return 1
	}
	return state.ExitCode()
}

// Exists reports whether any process has this id.
func Exists(pid int) bool { return createdAt(pid) != 0 }

// createdAt is 0 for a process that has ended.
func createdAt(pid int) int64 {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var code uint32
	err = windows.GetExitCodeProcess(process, &code)
	if err != nil || code != stillActive {
		return 0
	}
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(process, &created, &unused, &unused, &unused); err != nil {
		return 0
	}
	return created.Nanoseconds()
}

// Worker returns the child's id, or 0 once it has ended.
func (h Handle) Worker() int {
	if h.Created == 0 || createdAt(h.PID) != h.Created {
		return 0
	}
	return h.PID
}

// Interrupt sends Ctrl+Break, which a Go program takes as it takes SIGINT.
func (h Handle) Interrupt() error {
	if h.Worker() == 0 {
		return errGone
	}
	if !sharesConsole(h.PID) {
		// The event reaches only processes on our own console, and each step may get a new one. Our output goes to pipes.
		_, _, _ = freeConsole.Call()
		attached, _, err := attachConsole.Call(uintptr(h.PID))
		if attached == 0 {
			return err
		}
	}
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(h.PID))
}

var (
	kernel32              = windows.NewLazySystemDLL("kernel32.dll")
	freeConsole           = kernel32.NewProc("FreeConsole")
	attachConsole         = kernel32.NewProc("AttachConsole")
	getConsoleProcessList = kernel32.NewProc("GetConsoleProcessList")
)

func sharesConsole(pid int) bool {
	var ids [4096]uint32
	count, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&ids[0])), uintptr(len(ids)))
	return slices.Contains(ids[:min(int(count), len(ids))], uint32(pid))
}

// Terminate sends another Ctrl+Break, which Pulumi takes as "stop now".
func (h Handle) Terminate() error { return h.Interrupt() }

// KillAll ends the child and its descendants.
func (h Handle) KillAll() {
	if h.Worker() != 0 {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(h.PID)).Run()
	}
}
