// Package app is the program's entry: it tells the main step, the post step and the CLI apart, and turns signals into a cancellation.
package app

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

// The launcher's calls. Each takes the id of the process that runs the job.
const (
	mainStepCall = "action-main"
	postStepCall = "action-post"
)

// Exit codes.
const (
	exitOK        = 0
	exitFailed    = 1
	exitUsage     = 2
	exitCancelled = 130
)

// GitHub ends a cancelled job after five minutes. The rest is for forcing Pulumi and freeing the lock.
const defaultPostTimeout = 4 * time.Minute

// Process is what the program was started with.
type Process struct {
	Version        string
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Main runs the program and returns its exit code.
func Main(p Process) (code int) {
	launched := isLaunchersCall(p.Args)
	if !launched && printInfo(p) {
		return exitOK
	}
	s := invocation{Host: newHost(p, launched), Stdout: p.Stdout}
	reportBug := func(bug error) {
		s.Host.Log.Error(actions.Annotation{Message: fmt.Sprintf("%v (version %s)", bug, p.Version)})
	}
	task.OnStrayBug(func(bug error) {
		reportBug(bug)
		os.Exit(exitFailed) // The post step sees to whatever is running.
	})
	bug := task.Catch(func() error {
		switch {
		case launched:
			code = runLaunched(s, p)
		case p.Args[0] == renewerCall && s.Host.Env[renewerVariable] != "":
			runRenewer(s.Host)
		default:
			code = runFromFlags(s, p.Args)
		}
		return nil
	})
	if bug != nil {
		reportBug(bug)
		return exitFailed
	}
	return code
}

func isLaunchersCall(args []string) bool {
	if len(args) != 2 {
		return false
	}
	return args[0] == mainStepCall || args[0] == postStepCall
}

// printInfo answers a request for help or for the version, and reports whether there was one.
func printInfo(p Process) bool {
	wantsHelp := len(p.Args) == 0 || p.Args[0] == "help" || inputs.HasFlag(p.Args, "-h") || inputs.HasFlag(p.Args, "--help")
	if wantsHelp {
		_, _ = io.WriteString(p.Stdout, inputs.Usage(p.Args))
		return true
	}
	wantsVersion := p.Args[0] == "version" || inputs.HasFlag(p.Args, "--version")
	if wantsVersion {
		_, _ = fmt.Fprintln(p.Stdout, "stackhand", p.Version)
	}
	return wantsVersion
}

func newHost(p Process, launched bool) toolchain.Host {
	env := environ.Parse(p.Env)
	secrets := &redact.Set{}
	secrets.AddEnvironment(env)
	out := p.Stdout
	if command.Named(p.Args[0]).PrintsOutputs && !actions.InActions(env) {
		out = p.Stderr // Stdout is for a pipe.
	}
	return toolchain.Host{
		Env:      env,
		Log:      actions.NewLog(out, secrets, launched || actions.InActions(env)),
		HTTP:     sync.OnceValue(func() *http.Client { return fetch.NewHTTPClient(env["SSL_CERT_FILE"], env["NODE_EXTRA_CA_CERTS"]) }),
		Launched: launched,
	}
}

func runLaunched(s invocation, p Process) int {
	env := s.Host.Env
	// If the launcher could not tell which process runs the job, the job's name alone says whose a run's folder is.
	jobPID, _ := strconv.Atoi(p.Args[1])
	s.Owner = rundir.Owner{Job: actions.JobID(env), PID: jobPID}
	s.Stop = watchLauncher(p.Stdin)
	s.Values = inputs.FromEnv(env)
	if p.Args[0] == mainStepCall {
		s.Host.Journal = journal.New(func(text string) error { return actions.SaveState(env, text) })
		return exitCode(s.mainStep())
	}

	if actions.SavedState(env) == "" {
		return exitOK // The main step never began.
	}
	left, err := journal.Parse(actions.SavedState(env))
	if err != nil {
		s.Host.Log.Error(actions.Annotation{Title: "Pulumi clean-up failed", Message: err.Error()})
		return exitFailed
	}
	s.Values = s.Values.WithSaved(left.Dir)
	if !s.postStep(left, postTimeout(s.Host)) {
		return exitFailed
	}
	return exitOK
}

// postTimeout is how long the post step waits for Pulumi.
func postTimeout(host toolchain.Host) time.Duration {
	const variable = "STACKHAND_POST_TIMEOUT"
	given := host.Env[variable]
	if given == "" {
		return defaultPostTimeout
	}
	timeout, err := time.ParseDuration(given)
	if err != nil || timeout < 0 {
		host.Log.Warnf("%s: %q is not a duration such as 90s or 5m, so the limit stays at %s.", variable, given, defaultPostTimeout)
		return defaultPostTimeout
	}
	return timeout
}

// runFromFlags is the main step and the post step in one.
func runFromFlags(s invocation, args []string) int {
	values, err := inputs.FromFlags(args)
	if err != nil {
		s.Host.Log.Error(actions.Annotation{Message: err.Error()})
		return exitUsage
	}
	values["github-token"] = cmp.Or(values["github-token"], s.Host.Env["GITHUB_TOKEN"])
	s.Values = values
	s.Owner = rundir.Owner{Job: actions.JobID(s.Host.Env), PID: os.Getppid()}
	s.Host.Journal = journal.New(nil)
	s.Stop = watchTerminal()
	code := exitCode(s.mainStep())

	// The clean-up has a Ctrl-C of its own. A Pulumi that is still running has used up the user's patience.
	s.Stop = watchTerminal()
	cleanedUp := s.postStep(s.Host.Journal.Contents(), 0)
	if code == exitOK && !cleanedUp {
		return exitFailed
	}
	return code
}

func exitCode(status result.Status) int {
	switch status {
	case result.Succeeded:
		return exitOK
	case result.Cancelled:
		return exitCancelled
	}
	return exitFailed
}
