package app

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run"
)

// mainStep goes through the stages of a run: parse, resolve, do, redact and publish.
func (s invocation) mainStep() result.Status {
	launcher := os.Getppid()
	given := s.parseInputs()
	s.hideWorkflowSecrets(given)

	host := s.Host
	host.Env = given.WithoutTaken()
	dir, dirErr := s.createFolder(given)
	if dir != nil {
		host.Scratch = dir.Path
	}
	host = host.WithTokens()
	step, err := run.Resolve(s.Stop.Work, host, given)
	step.Grace = s.Stop.Grace
	step.RawDir = filepath.Join(host.Scratch, rawFolder)

	var raw redacted.Raw
	if err != nil || dirErr != nil {
		raw = run.Failed(step, cmp.Or(err, dirErr))
	} else {
		raw = run.Do(s.Stop.Work, step)
	}

	request := s.publishRequest(step, raw.Many)
	host.Log.MaskGuesses()
	status := publish.Run(step.Grace.Ending, request, redacted.New(raw, host.Log.Secrets()))
	if step.Status != nil {
		_ = host.Journal.SetStatus(nil) // At worst the post step calls it an error.
	}

	if dir == nil {
		return status
	}
	if host.Journal.Contents().HasRuns() {
		handOverTokens(host)
	} else {
		host.Tokens.Remove()
		_ = os.RemoveAll(step.RawDir) // What is left goes with the whole folder.
	}
	// A step that has lost its launcher was killed, and its folder may be swept.
	if !host.Launched || os.Getppid() == launcher {
		dir.Keep()
	}
	return status
}

// rawFolder, within the step's own, is for Pulumi's text before it is redacted.
const rawFolder = "raw"

// createFolder makes the step's private folder. That may come back beside an error.
func (s invocation) createFolder(given inputs.Inputs) (*rundir.Dir, error) {
	rundir.Sweep(s.tempDir(), s.Owner)
	dir, err := rundir.Create(s.tempDir(), s.Owner)
	if err != nil {
		return nil, err
	}
	if s.Host.Launched { // A post step that has taken the folder over also ends this step.
		task.Go(func() {
			dir.AwaitAdoption()
			s.Stop.Request()
		})
	}
	if err := s.Host.Journal.SetDir(dir.Path); err != nil {
		return dir, err
	}
	if s.Host.Launched {
		if err := given.Save(dir.Path); err != nil {
			return dir, err
		}
	}
	return dir, os.Mkdir(filepath.Join(dir.Path, rawFolder), 0o700)
}

// publishRequest says where the run is published. many is nil for a step that is about one stack.
func (s invocation) publishRequest(step run.Step, many *redacted.RawMany) publish.Request {
	settings := step.Settings
	request := publish.Request{
		Settings: settings.Publish,
		Command:  settings.Command,
		Workflow: step.Workflow,
		Env:      s.Host.Env,
		Log:      s.Host.Log,
		Stdout:   s.Stdout,
		Launched: s.Host.Launched,
		Dir:      cmp.Or(s.Values[inputs.FilesDirFlag], step.Host.Scratch),
	}
	if settings.Subject != (github.Subject{}) {
		request.Thread = step.Workflow.Thread(settings.Subject)
	}
	if step.Status != nil {
		request.StatusEnding = step.Status.Ending
	}
	if s.Host.Launched { // In a terminal, the clean-up follows at once.
		request.OutboxDir = step.Host.Scratch
	}
	if many == nil {
		return request
	}
	for _, stack := range many.Stacks {
		subject := github.StackSubject(settings.Command.Name, stack.Result.Project, stack.Result.Stack)
		if settings.Command.KeepsReviewStack {
			subject = github.ReviewSubject(stack.Result.Project, stack.Result.Stack)
		}
		request.StackThreads = append(request.StackThreads, step.Workflow.Thread(subject))
	}
	return request
}
