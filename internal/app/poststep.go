package app

import (
	"time"

	"github.com/stackhand/stackhand/internal/app/cleanup"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// postStep does what a main step's journal leaves to do, and reports whether all of that worked.
// timeout is how long it waits for a Pulumi that is still running.
func (s invocation) postStep(left journal.Contents, timeout time.Duration) bool {
	given := s.parseInputs()
	// The main step has reported their problems. What the run was about is in the journal, so it needs no trigger.
	settings, _ := given.Settle(actions.Trigger{}, nil)
	settings.Hide(s.Host.Log)
	if len(left.Latest().Entries) > 0 {
		s.hideWorkflowSecrets(given)
	}
	s.Host.Env = given.WithoutTaken()
	workflow := github.Workflow{Settings: settings.GitHub, Env: s.Host.Env, HTTP: s.Host.HTTP, Connection: github.NewConnection()}
	err := cleanup.Run(s.Stop.Work, cleanup.Request{
		Left: left,
		Host: s.Host,
		Publish: func(latest journal.Contents) {
			if latest.Status != nil {
				slash.EndAbandoned(s.Stop.Grace.Ending, workflow, *latest.Status, s.Host.Log)
			}
			publish.Finish(s.Stop.Grace.Ending, workflow, latest.Dir, s.Host.Log)
		},
		SettingsOf: func(stack journal.Stack) (toolchain.Settings, deploy.Spec) {
			own, _ := settings.ForStack(stacks.Named{Project: project.Named(stack.Project, stack.Dir), Name: stack.Name})
			return own.Tools, own.Deploy
		},
		// A main step whose launcher was killed lives on for as long as a cancelled one.
		WaitForMain: waitForPulumi + timeToPublish + 3*time.Second,
		Timeout:     timeout,
		MaxSilence:  timeout / 2,
		Grace:       s.Stop.Grace,
		TempDir:     s.tempDir(),
		Owner:       s.Owner,
		// Where the CLI runs in a job, later steps read its files, and the runner removes them.
		KeepFiles: !s.Host.Launched && actions.InActions(s.Host.Env),
	})
	if err != nil {
		s.Host.Log.Error(actions.Annotation{Title: "Pulumi clean-up failed", Message: err.Error()})
	}
	return err == nil
}
