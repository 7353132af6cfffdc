package work

import (
	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Job is all that a command's function gets.
type Job struct {
	inputs.Settings
	Host     toolchain.Host
	Workflow forge.Workflow
	Grace    engine.Grace
	// RawDir is for Pulumi's text before it is redacted.
	RawDir     string
	InTerminal bool
	// CommitStatus and session are set for a command that a comment has asked for.
	CommitStatus *chat.Status
	session      *chat.Session
}

// prepared is a job whose tools are in place.
type prepared struct {
	Job
	tools           *toolchain.Toolchain
	relayEverything bool
}
