// Package cleanup is the post step: it sees Pulumi to its end, frees our own locks, undoes destroy-on-exit, and removes
// our files.
package cleanup

import (
	"time"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Request is a main step's journal, and what it takes to act on it.
//
// Only the journal says which stack is cleaned up, and what is done to it. The step's inputs give the means: mirrors, pins,
// and the logins.
type Request struct {
	Left journal.Contents
	Host toolchain.Host // Scratch, Tokens and Journal are filled in here
	// SettingsOf gives those that the main step has had for a stack. Of its operation, a destroy takes only how it is shown,
	// how fast it goes, and whether it runs the program.
	SettingsOf func(journal.Stack) (toolchain.Settings, deploy.Spec)
	// Publish sends to GitHub what the main step has not. It runs beside the clean-up, so that neither waits for the other.
	Publish func(journal.Contents)

	// WaitForMain is how long a main step that has lost its launcher may live on.
	WaitForMain time.Duration
	// Timeout is how long a Pulumi that is still running may take.
	Timeout time.Duration
	// MaxSilence is how long a destroy may wait for a backend that does not answer. With 0, it may wait forever.
	MaxSilence time.Duration
	Grace      engine.Grace

	TempDir string
	Owner   rundir.Owner
	// KeepFiles leaves the main step's folder, and its login, to later steps.
	KeepFiles bool
}
