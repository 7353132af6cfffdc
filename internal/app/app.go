// Package app is the sequence of the main step, the post step and the CLI.
package app

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// The launcher's calls. Each takes the id of the process that runs the job.
const (
	mainStepCommand = "action-main"
	postStepCommand = "action-post"
)

// Exit codes.
const (
	exitOK        = 0
	exitFailed    = 1
	exitUsage     = 2
	exitCancelled = 130
)

// Process is what the program was started with.
type Process struct {
	Version        string
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Main runs the program and returns its exit code.
func Main(p Process) (code int) {
	env := environ.Parse(p.Env)
	launched := len(p.Args) == 2 && (p.Args[0] == mainStepCommand || p.Args[0] == postStepCommand)
	if !launched && printInfo(p) {
		return exitOK
	}
	log := p.Stdout
	if p.Args[0] == inputs.Output && !runner.InActions(env) {
		log = p.Stderr // Its stdout is JSON, for a pipe.
	}
	s := newStep(env, log, launched)
	s.stdout = p.Stdout
	defer func() {
		if problem := recover(); problem != nil { // A stack trace could show a secret.
			s.log.Error(runner.Annotation{Message: fmt.Sprintf("Stackhand %s has hit a bug, please report it: %v", p.Version, problem)})
			code = exitFailed
		}
	}()
	if !launched {
		return s.commandLine(p.Args)
	}
	s.owner.PID, _ = strconv.Atoi(p.Args[1])
	s.stop = watchLauncher(p.Stdin)
	if p.Args[0] == postStepCommand {
		return s.postStep()
	}
	return s.mainStep(inputs.FromEnv(env))
}

func printInfo(p Process) bool {
	asks := func(words ...string) bool {
		return slices.Contains(words, p.Args[0]) || slices.Contains(p.Args, words[1])
	}
	switch {
	case len(p.Args) == 0 || asks("help", "--help", "-h"):
		_, _ = io.WriteString(p.Stdout, inputs.Usage())
	case asks("version", "--version"):
		_, _ = fmt.Fprintln(p.Stdout, "stackhand", p.Version)
	default:
		return false
	}
	return true
}

// commandLine is the main step and the post step in one.
func (s *step) commandLine(args []string) int {
	values, err := inputs.FromFlags(args)
	if err != nil {
		s.log.Error(runner.Annotation{Message: err.Error()})
		return exitUsage
	}
	values["github-token"] = cmp.Or(values["github-token"], s.env["GITHUB_TOKEN"])
	s.filesDir, s.stop, s.owner.PID = values[inputs.FilesDirFlag], watchTerminal(), os.Getppid()
	code := s.mainStep(values)
	if s.saved.Dir == "" {
		return code
	}
	s.patience, s.stop = 0, watchTerminal()
	s.saved.KeepDir = runner.InActions(s.env) // Later steps of the job read the files, and the runner removes them.
	return cmp.Or(code, s.cleanUp(values))
}

func exitCode(status result.Status) int {
	return map[result.Status]int{result.Succeeded: exitOK, result.Failed: exitFailed, result.Cancelled: exitCancelled}[status]
}
