package testlab

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

var (
	workflowCommand = regexp.MustCompile(`^\s*::([\w-]+)(?: (.*?))?::(.*)$`)
	legacyCommand   = regexp.MustCompile(`##\[([\w-]+)(?: (.*?))?\](.*)$`)
	unescape        = strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%")
)

// Command is a workflow command that the runner would have obeyed.
type Command struct{ Name, Properties, Data string }

// Step is one process of an action, seen as the runner sees it.
type Step struct {
	Process *os.Process
	Code    int
	Outputs map[string]string
	Summary string

	job           *Job
	cmd           *exec.Cmd
	files         string
	inputs, state map[string]string
	logEnded      chan struct{}

	mu       sync.Mutex
	lines    []string
	commands []Command
}

func (j *Job) start(entry string, inputs, state map[string]string) *Step {
	manifest, err := yamldoc.Load(filepath.Join(j.Action, "action.yml"))
	require.NoError(j.T, err)
	files, err := os.MkdirTemp(j.Root, "step-")
	require.NoError(j.T, err)
	env := environ.Env{}
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STATE", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
		env[name] = filepath.Join(files, name)
		Write(j.T, env[name], "")
	}
	for _, input := range yamldoc.Pairs(yamldoc.Get(manifest, "inputs")) {
		env["INPUT_"+strings.ToUpper(input.Key)] = strings.Replace(yamldoc.Text(input.Value, "default"), "${{ github.token }}", WorkflowToken, 1)
	}
	for name, value := range inputs {
		env["INPUT_"+strings.ToUpper(name)] = value
	}
	for name, value := range state {
		env["STATE_"+name] = value
	}
	script := cmp.Or(yamldoc.Text(manifest, "runs", entry), "--version") // Another action may have no post step.
	if script[0] != '-' {
		script = filepath.Join(j.Action, script)
	}
	cmd := exec.Command(filepath.Join(j.Root, "bin", "node"), script)
	log, writer, err := os.Pipe()
	require.NoError(j.T, err)
	defer writer.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.Workspace, env.With(j.Env).List(), writer, writer
	require.NoError(j.T, cmd.Start())
	s := &Step{Process: cmd.Process, job: j, cmd: cmd, files: files, inputs: inputs, logEnded: make(chan struct{})}
	go s.read(log)
	return s
}

func (s *Step) read(log io.ReadCloser) {
	defer close(s.logEnded)
	defer log.Close()
	resume := ""
	lines := bufio.NewScanner(log)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			var found []string
			if strings.Contains(line, "::") || strings.Contains(line, "##[") {
				if found = workflowCommand.FindStringSubmatch(line); found == nil {
					found = legacyCommand.FindStringSubmatch(line)
				}
			}
			switch {
			case found == nil || resume != "" && found[1] != resume:
				s.show(line, nil)
			case resume != "":
				resume = ""
			case found[1] == "stop-commands":
				resume = found[3]
			case found[1] == "add-mask":
				s.job.addMask(unescape.Replace(found[3]))
			default:
				data := unescape.Replace(found[3])
				s.show("["+found[1]+"] "+data, &Command{found[1], found[2], s.job.Masked(data)})
			}
		}
	}
}

func (s *Step) show(line string, command *Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines = append(s.lines, s.job.Masked(line)); command != nil {
		s.commands = append(s.commands, *command)
	}
}

// Log is what a person would have seen so far, with each command as "[name] data".
func (s *Step) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.lines, "\n")
}

// Commands lists the commands of one name.
func (s *Step) Commands(name string) []Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.commands), func(c Command) bool { return c.Name != name })
}

// Said joins the messages of the annotations of one level.
func (s *Step) Said(level string) (text string) {
	for _, command := range s.Commands(level) {
		text += command.Data + "\n"
	}
	return text
}

// File is the content of the file that an output names.
func (s *Step) File(output string) string { return Read(s.job.T, s.Outputs[output]) }

// Wait waits for the step, and applies its files to the job.
func (s *Step) Wait() *Step {
	t := s.job.T
	watchdog := time.AfterFunc(3*time.Minute, func() { _ = s.Process.Kill() })
	_ = s.cmd.Wait()
	require.True(t, watchdog.Stop(), "the step hung:\n%s", s.Log())
	select {
	case <-s.logEnded:
	case <-time.After(5 * time.Second): // As long as the runner waits for a descendant's end of the pipe.
	}
	s.Code, s.state, s.Outputs = s.cmd.ProcessState.ExitCode(), s.pairs("GITHUB_STATE", false), s.pairs("GITHUB_OUTPUT", true)
	s.Summary = s.job.Masked(Read(t, filepath.Join(s.files, "GITHUB_STEP_SUMMARY")))
	s.job.Env = s.job.Env.With(s.pairs("GITHUB_ENV", false))
	for dir := range strings.Lines(Read(t, filepath.Join(s.files, "GITHUB_PATH"))) {
		s.job.Env["PATH"] = strings.TrimSpace(dir) + ":" + s.job.Env["PATH"]
	}
	return s
}

// Passes waits for the step, which must succeed.
func (s *Step) Passes() *Step {
	s.job.T.Helper()
	if s.Wait().Code != 0 {
		require.FailNow(s.job.T, "the step failed", "exit code %d:\n%s", s.Code, s.Log())
	}
	return s
}

// Cancel sends the runner's first signal, and waits.
func (s *Step) Cancel() *Step {
	_ = s.Process.Signal(os.Interrupt) // It may have ended.
	return s.Wait()
}

func (s *Step) pairs(file string, foldCase bool) map[string]string {
	pairs := map[string]string{}
	for rest := Read(s.job.T, filepath.Join(s.files, file)); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, whole := strings.Cut(line, "=")
		if before, delimiter, isBlock := strings.Cut(line, "<<"); isBlock && len(before) < len(name) {
			name = before
			value, rest, whole = strings.Cut(rest, "\n"+delimiter+"\n")
		}
		require.True(s.job.T, whole, "%s has the malformed entry %q", file, line)
		if foldCase {
			name = strings.ToLower(name)
		}
		pairs[name] = value
	}
	return pairs
}
