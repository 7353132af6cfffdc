package step

import (
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/work"
)

// Main does the command's work, redacts what it came to, and publishes that.
func (s Step) Main() result.Status {
	launcher := os.Getppid()
	j, inputErr := s.newJob()

	rundir.Sweep(s.tempDir(), s.Owner)
	dir, dirErr := rundir.Create(s.tempDir(), s.Owner)
	if dirErr == nil {
		j.Host.Scratch = dir.Path
		j.RawDir = filepath.Join(dir.Path, "raw")
		dirErr = prepareFolder(j)
	}
	if dirErr == nil && s.Host.Launched {
		task.Go(func() {
			dir.AwaitAdoption()
			s.Stop.Request()
		})
	}

	var raw redacted.Raw
	switch {
	case inputErr != nil:
		raw = work.Failed(inputErr)
	case dirErr != nil:
		raw = work.Failed(dirErr)
	default:
		j, raw = work.Do(s.Stop.Work, j, s.Values)
	}
	describeStep(&raw, j)
	destinations := s.destinations(j, raw.Many)
	s.Host.Log.MaskGuesses()
	run := redacted.New(raw, s.Host.Secrets)
	status := publish.Run(j.Grace.Ending, destinations, run)

	if dir == nil {
		return status
	}
	if !s.Host.Journal.Contents().HasRuns() {
		_ = os.RemoveAll(j.RawDir) // What is left goes with the whole folder.
	}
	// A step that has lost its launcher was killed, and its folder may be swept.
	if !s.Host.Launched || os.Getppid() == launcher {
		dir.Keep()
	}
	return status
}

// newJob returns a job even with an error in the inputs, because that error has to be published too.
func (s Step) newJob() (work.Job, error) {
	settings, inputErr := s.readInputs()
	s.hideWorkflowSecrets(settings)
	for _, warning := range settings.Warnings {
		s.Host.Log.Warnf("%s", warning)
	}
	event, err := runner.ReadEvent(s.Host.Env)
	if err != nil {
		s.Host.Log.Warnf("%v", err)
	}
	j := work.Job{
		Settings:   settings,
		Host:       s.Host,
		Workflow:   forge.Workflow{Settings: settings.GitHub, Env: s.Host.Env, Event: event, HTTP: s.Host.HTTP},
		Grace:      s.Stop.Grace,
		InTerminal: !s.Host.Launched && !runner.InActions(s.Host.Env),
	}
	return j, inputErr
}

func prepareFolder(j work.Job) error {
	if err := j.Host.Journal.SetDir(j.Host.Scratch); err != nil {
		return err
	}
	return os.Mkdir(j.RawDir, 0o700)
}
