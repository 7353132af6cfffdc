package step

import (
	"time"

	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/cleanup"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/runner"
)

// Post does what a main step's journal leaves to do, and reports whether all of that worked.
// patience is how long it waits for a Pulumi that is still running.
func (s Step) Post(left journal.Contents, patience time.Duration) bool {
	settings, _ := s.readInputs() // The main step has reported their problems.
	if len(left.Latest().Entries) > 0 {
		s.hideWorkflowSecrets(settings)
	}
	pending := left.Latest().Status
	if pending != nil {
		workflow := forge.Workflow{Settings: settings.GitHub, Env: s.Host.Env, HTTP: s.Host.HTTP}
		chat.EndAbandoned(s.Stop.Grace.Ending, workflow, *pending, s.Host.Log)
	}
	err := cleanup.Run(s.Stop.Work, cleanup.Request{
		Left:          left,
		Host:          s.Host,
		Tools:         settings.Tools,
		Workspace:     settings.Deploy.Workspace,
		LockTimeout:   settings.Deploy.LockTimeout,
		MainOperation: settings.Deploy.Operation,
		// A main step whose launcher was killed lives on for as long as a cancelled one.
		WaitForMain: WaitForPulumi + TimeToPublish + 3*time.Second,
		Patience:    patience,
		MaxSilence:  patience / 2,
		Grace:       s.Stop.Grace,
		TempDir:     s.tempDir(),
		Owner:       s.Owner,
		// Where the CLI runs in a job, later steps read its files, and the runner removes them.
		KeepFiles: !s.Host.Launched && runner.InActions(s.Host.Env),
	})
	if err != nil {
		s.Host.Log.Error(runner.Annotation{Title: "Pulumi clean-up failed", Message: err.Error()})
	}
	return err == nil
}
