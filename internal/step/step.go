// Package step is the action's main step and its post step, each from reading the inputs to its end.
package step

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// The runner sends SIGTERM 7.5 s after its SIGINT. These leave time to publish before that.
const (
	WaitForPulumi = 4500 * time.Millisecond
	TimeToPublish = 2 * time.Second
)

// Cancellation is the stages of a request to stop.
type Cancellation struct {
	// Work ends with the request. Nothing new starts after that.
	Work  context.Context
	Grace engine.Grace
	// Request begins the stages as a signal would.
	Request func()
}

// Step is one start of the program with its inputs. Nothing changes it.
type Step struct {
	// Host has no folder yet: the main step creates one.
	Host   toolchain.Host
	Values inputs.Values
	Stop   Cancellation
	Owner  rundir.Owner
	Stdout io.Writer
}

func (s Step) tempDir() string { return cmp.Or(s.Host.Env["RUNNER_TEMP"], os.TempDir()) }

// readInputs masks what the inputs give away, before anything else is said.
func (s Step) readInputs() (inputs.Settings, error) {
	workspace := s.Host.Env["GITHUB_WORKSPACE"]
	if !s.Host.Launched || workspace == "" {
		workspace, _ = os.Getwd()
	}
	settings, err := inputs.Parse(s.Values, s.Host.Env, workspace)
	inputs.Hide(s.Host.Log, s.Host.Secrets, settings, s.Values, s.Host.Env)
	return settings, err
}
