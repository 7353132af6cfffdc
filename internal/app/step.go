package app

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// The runner sends SIGTERM 7.5 s after its SIGINT. These leave time to publish before that.
const (
	waitForPulumi = 4500 * time.Millisecond
	timeToPublish = 2 * time.Second
)

// cancellation is the stages of a request to stop.
type cancellation struct {
	// Work ends with the request. Nothing new starts after that.
	Work  context.Context
	Grace engine.Grace
	// Request begins the stages as a signal would.
	Request func()
}

// invocation is one start of the program with its inputs. Nothing changes it.
type invocation struct {
	// Host has no folder yet: the main step creates one.
	Host   toolchain.Host
	Values inputs.Values
	Stop   cancellation
	Owner  rundir.Owner
	Stdout io.Writer
}

func (s invocation) tempDir() string { return cmp.Or(s.Host.Env["RUNNER_TEMP"], os.TempDir()) }

// parseInputs masks what the inputs give away, before anything else is said.
func (s invocation) parseInputs() inputs.Inputs {
	workspace := s.Host.Env["GITHUB_WORKSPACE"]
	if !s.Host.Launched || workspace == "" {
		workspace, _ = os.Getwd()
	}
	given := inputs.Parse(s.Values, workspace, s.Host.Env)
	given.Hide(s.Host.Log)
	return given
}
