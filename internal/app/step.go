package app

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/cleanup"
	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// step is one start of the program with its inputs. Nothing changes it.
type step struct {
	host   toolchain.Host // without a folder yet
	values inputs.Values
	stop   cancellation
	owner  rundir.Owner
	stdout io.Writer
}

func (s step) tempDir() string { return cmp.Or(s.host.Env["RUNNER_TEMP"], os.TempDir()) }

// readInputs masks what the inputs give away, before anything else is said.
func (s step) readInputs() (inputs.Settings, error) {
	workspace := s.host.Env["GITHUB_WORKSPACE"]
	if !s.host.Launched || workspace == "" {
		workspace, _ = os.Getwd()
	}
	settings, err := inputs.Parse(s.values, s.host.Env, workspace)
	inputs.Hide(s.host.Log, s.host.Secrets, settings, s.values, s.host.Env)
	return settings, err
}

// main does the command's work, redacts what it came to, and publishes that.
func (s step) main() result.Status {
	launcher := os.Getppid()
	settings, inputErr := s.readInputs()
	for _, warning := range settings.Warnings {
		s.host.Log.Warnf("%s", warning)
	}
	event, err := runner.ReadEvent(s.host.Env)
	if err != nil {
		s.host.Log.Warnf("%v", err)
	}
	j := job{
		Settings:   settings,
		host:       s.host,
		workflow:   forge.Workflow{Settings: settings.GitHub, Env: s.host.Env, Event: event, HTTP: s.host.HTTP},
		grace:      s.stop.grace,
		inTerminal: !s.host.Launched && !runner.InActions(s.host.Env),
	}
	rundir.Sweep(s.tempDir(), s.owner)
	dir, dirErr := rundir.Create(s.tempDir(), s.owner)
	if dirErr == nil {
		j.host.Scratch = dir.Path
		j.rawDir = filepath.Join(dir.Path, "raw")
		dirErr = prepareFolder(j)
	}
	if dirErr == nil && s.host.Launched {
		task.Go(func() {
			dir.AwaitAdoption()
			s.stop.request()
		})
	}

	var raw redacted.Raw
	switch {
	case inputErr != nil:
		raw = failed(inputErr)
	case dirErr != nil:
		raw = failed(dirErr)
	default:
		j, raw = s.work(j)
	}
	describeStep(&raw, j)
	destinations := s.destinations(j, raw.Many)
	s.host.Log.MaskGuesses()
	status := publish.Run(j.grace.Ending, destinations, redacted.New(raw, s.host.Secrets))

	if dir == nil {
		return status
	}
	if !s.host.Journal.Contents().HasRuns() {
		_ = os.RemoveAll(j.rawDir) // What is left goes with the whole folder.
	}
	// A step that has lost its launcher was killed, and its folder may be swept.
	if !s.host.Launched || os.Getppid() == launcher {
		dir.Keep()
	}
	return status
}

func prepareFolder(j job) error {
	if err := j.host.Journal.SetDir(j.host.Scratch); err != nil {
		return err
	}
	return os.Mkdir(j.rawDir, 0o700)
}

// work returns the job as a comment may have made it. A panic becomes a failure, and is published like any other.
func (s step) work(j job) (job, redacted.Raw) {
	var raw redacted.Raw
	err := task.Catch(func() (err error) {
		if j.Command.Work == command.Obey {
			j, err = becomeRequested(s.stop.work, j, s.values)
		}
		if err == nil {
			raw = doWork(s.stop.work, j)
		}
		return err
	})
	if err != nil {
		raw = failed(err)
		raw.Forge.KeepsComment = j.session != nil // It carries records that were not read.
	}
	return j, raw
}

// describeStep adds what is known however far the work has got.
func describeStep(raw *redacted.Raw, j job) {
	raw.Result.Project = j.Deploy.Stack.Project
	raw.Result.Stack = j.Deploy.Stack.Name
	describeResult(&raw.Result, j)
	if j.Batch.Which == "" && !j.Review.IsSweep {
		return
	}
	raw.Result.Stack = ""
	raw.Many = cmp.Or(raw.Many, &redacted.RawMany{FirstToFail: -1})
	for i := range raw.Many.Stacks {
		stack := &raw.Many.Stacks[i].Result
		stack.PulumiVersion = raw.Result.PulumiVersion
		describeResult(stack, j)
	}
}

func describeResult(r *result.Result, j job) {
	r.Version = result.FormatVersion
	r.Command = j.Command.Name
	r.Commit = j.workflow.Commit()
	r.RunURL = runner.RunURL(j.host.Env)
	r.Preview = r.Preview || j.Command.Verb != "" && !j.Deploy.Operation.Writes()
	if r.Failure == nil {
		r.Status = cmp.Or(r.Status, result.Succeeded)
		return
	}
	if r.Failure.Reason == result.ReasonInput {
		first := &r.Failure.Causes[0]
		first.File, first.Line = result.FindLocation(first.Message, j.Deploy.Locate)
	}
}

// destinations takes nil for a step that is about one stack.
func (s step) destinations(j job, many *redacted.RawMany) publish.Request {
	request := publish.Request{
		Settings: j.Publish,
		Command:  j.Command,
		Env:      s.host.Env,
		Log:      s.host.Log,
		Stdout:   s.stdout,
		Launched: s.host.Launched,
		Dir:      cmp.Or(s.values[inputs.FilesDirFlag], j.host.Scratch),
	}
	if j.Subject != (forge.Subject{}) {
		request.Thread = j.workflow.Thread(j.Subject)
	}
	for i := 0; many != nil && i < len(many.Stacks); i++ {
		stack := many.Stacks[i].Result
		subject := forge.StackSubject(j.Command.Name, stack.Project, stack.Stack)
		if j.Command.KeepsReviewStack {
			subject = forge.ReviewSubject(stack.Project, stack.Stack)
		}
		request.StackThreads = append(request.StackThreads, j.workflow.Thread(subject))
	}
	if j.status != nil {
		request.EndStatus = j.status.End
	}
	return request
}

// post does what a main step's journal leaves to do. It reports whether all of that worked.
func (s step) post(left journal.Contents, patience time.Duration) bool {
	settings, _ := s.readInputs() // The main step has reported their problems.
	pending := left.Latest().Status
	if pending != nil {
		workflow := forge.Workflow{Settings: settings.GitHub, Env: s.host.Env, HTTP: s.host.HTTP}
		chat.EndAbandoned(s.stop.grace.Ending, workflow, *pending, s.host.Log)
	}
	err := cleanup.Run(s.stop.work, cleanup.Request{
		Left:        left,
		Host:        s.host,
		Tools:       settings.Tools,
		Workspace:   settings.Deploy.Workspace,
		LockTimeout: settings.Deploy.LockTimeout,
		Looks:       settings.Deploy.Operation,
		// A main step whose launcher was killed lives on for as long as a cancelled one.
		WaitForMain: waitForPulumi + timeToPublish + 3*time.Second,
		Patience:    patience,
		MaxSilence:  patience / 2,
		Grace:       s.stop.grace,
		TempDir:     s.tempDir(),
		Owner:       s.owner,
		// Where the CLI runs in a job, later steps read its files, and the runner removes them.
		KeepFiles: !s.host.Launched && runner.InActions(s.host.Env),
	})
	if err != nil {
		s.host.Log.Error(runner.Annotation{Title: "Pulumi clean-up failed", Message: err.Error()})
	}
	return err == nil
}
