package app

import (
	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// job is all that a command's function gets.
type job struct {
	inputs.Settings
	host     toolchain.Host
	workflow forge.Workflow
	grace    engine.Grace
	// rawDir is for Pulumi's text before it is redacted.
	rawDir     string
	inTerminal bool
	// session and status are set for a command that a comment has asked for.
	session *chat.Session
	status  *chat.Status
}

// prepared is a job whose tools are in place.
type prepared struct {
	job
	tools           *toolchain.Toolchain
	relayEverything bool
}
