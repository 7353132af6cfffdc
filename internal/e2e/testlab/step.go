package testlab

import (
	"bufio"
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

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

var (
	// workflowCommand matches "::name properties::data" at the start of a line.
	workflowCommand = regexp.MustCompile(`^\s*::([\w-]+)(?: (.*?))?::(.*)$`)
	// legacyCommand matches "##[name properties]data", which the runner still obeys anywhere in a line.
	legacyCommand = regexp.MustCompile(`##\[([\w-]+)(?: (.*?))?\](.*)$`)
	unescape      = strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%")
)

// Command is a workflow command that the runner would have obeyed.
type Command struct{ Name, Properties, Data string }

// Step is one process of an action, seen as the runner sees it.
type Step struct {
	Process *os.Process
	Code    int
	Outputs map[string]string
	Summary string

	job      *Job
	cmd      *exec.Cmd
	files    string
	state    map[string]string
	logEnded chan struct{}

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
		byDefault := yamldoc.Text(input.Value, "default")
		env["INPUT_"+strings.ToUpper(input.Key)] = strings.Replace(byDefault, "${{ github.token }}", WorkflowToken, 1)
	}
	for name, value := range inputs {
		env["INPUT_"+strings.ToUpper(name)] = value
	}
	for name, value := range state {
		env["STATE_"+name] = value
	}
	argument := "--version" // An action without this entry, such as one with no post step, runs nothing.
	script := yamldoc.Text(manifest, "runs", entry)
	if script != "" {
		argument = filepath.Join(j.Action, script)
	}
	cmd := exec.Command(filepath.Join(j.Root, "bin", "node"), argument)
	log, writer, err := os.Pipe()
	require.NoError(j.T, err)
	defer writer.Close()
	cmd.Dir = j.Workspace
	cmd.Env = env.With(j.Env).List()
	cmd.Stdout = writer
	cmd.Stderr = writer
	require.NoError(j.T, cmd.Start())
	s := &Step{Process: cmd.Process, job: j, cmd: cmd, files: files, logEnded: make(chan struct{})}
	go s.read(log)
	return s
}

func (s *Step) read(log io.ReadCloser) {
	defer close(s.logEnded)
	defer log.Close()
	resumeToken := "" // set while commands are suspended
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			command, isCommand := parseCommand(line)
			isSuspended := resumeToken != ""
			switch {
			case !isCommand:
				s.show(line, nil)
			case isSuspended && command.Name == resumeToken:
				resumeToken = ""
			case isSuspended:
				s.show(line, nil)
			case command.Name == "stop-commands":
				resumeToken = command.Data
			case command.Name == "add-mask":
				s.job.addMask(command.Data)
			default:
				shown := "[" + command.Name + "] " + command.Data
				command.Data = s.job.Masked(command.Data)
				s.show(shown, &command)
			}
		}
	}
}

func parseCommand(line string) (command Command, isCommand bool) {
	if !strings.Contains(line, "::") && !strings.Contains(line, "##[") {
		return Command{}, false // This spares a very long line the slow patterns.
	}
	found := workflowCommand.FindStringSubmatch(line)
	if found == nil {
		found = legacyCommand.FindStringSubmatch(line)
	}
	if found == nil {
		return Command{}, false
	}
	return Command{Name: found[1], Properties: found[2], Data: unescape.Replace(found[3])}, true
}

func (s *Step) show(line string, command *Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, s.job.Masked(line))
	if command != nil {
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
	watchdog := time.AfterFunc(s.job.Timeout, func() { _ = s.Process.Kill() })
	_ = s.cmd.Wait()
	require.True(t, watchdog.Stop(), "the step hung:\n%s", s.Log())
	select {
	case <-s.logEnded:
	case <-time.After(5 * time.Second): // The runner waits this long for a descendant that still has the log open.
	}
	s.Code = s.cmd.ProcessState.ExitCode()
	s.state = s.pairs("GITHUB_STATE", false)
	s.Outputs = s.pairs("GITHUB_OUTPUT", true)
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

// Abandon takes the step's state as it is now, and leaves the step running.
func (s *Step) Abandon() { s.state = s.pairs("GITHUB_STATE", false) }

// pairs reads one of the runner's files. An entry is "name=value", or a block that starts with "name<<delimiter".
func (s *Step) pairs(file string, foldCase bool) map[string]string {
	pairs := map[string]string{}
	rest := Read(s.job.T, filepath.Join(s.files, file))
	for rest != "" {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, whole := strings.Cut(line, "=")
		blockName, delimiter, hasDelimiter := strings.Cut(line, "<<")
		isBlock := hasDelimiter && len(blockName) < len(name) // The separator that comes first counts.
		if isBlock {
			name = blockName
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
