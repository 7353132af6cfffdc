// Package batch runs one command on many stacks of a repository, each as soon as the stacks that it reads allow.
package batch

import (
	"context"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// The values of the stacks input.
const (
	Changed = "changed"
	All     = "all"
)

// Settings is what the inputs say about many stacks.
type Settings struct {
	// Which is "" for a step that is about one stack.
	Which    string
	Parallel int
}

// Source is a repository, and the tools with which its stacks are read.
type Source struct {
	Query stacks.Query
	Tools toolchain.Settings
	Host  toolchain.Host
}

// Request is a command for all the stacks that a query selects.
type Request struct {
	Source
	Parallel int
	Command  command.Command
	// Work is package deploy's function for the command. It is nil for a step that only installs.
	Work func(context.Context, deploy.Request) deploy.Outcome
	// Spec holds for every stack. Its Stack and Project are filled in for each.
	Spec    deploy.Spec
	Reviews func(toolchain.Location) deploy.Reviews
	Guard   deploy.Guard // may be nil
	// LookAhead, if it is set, is told of each stack, once or twice, shortly before its turn. It does not wait.
	LookAhead func(context.Context, pulumi.Stack)
	// Also, if it is set, can give a reason to select a stack that has not changed.
	Also func(context.Context, pulumi.Stack) (reason string)
	// Check, if it is set, can refuse the selection as a whole.
	Check func(context.Context, *stacks.Selection) error
	Later *toolchain.LaterSteps // may be nil
	// Scratch is as in a deploy.Request.
	Scratch string
	Grace   engine.Grace
}

// Outcome is what a request came to. Nothing in it is redacted yet.
type Outcome struct {
	// Err is why no stack could be run.
	Err     error
	Remarks stacks.Remarks
	// Stacks are in deploy order.
	Stacks []deploy.Outcome
	// FirstToFail is the index of the stack that has failed or was cancelled first, or -1.
	FirstToFail int
	// LeftOut is the selection's.
	LeftOut []string

	Phases        []result.Phase
	PulumiVersion string
	Pins          []string
}

// Bundle has the records of the previews that have succeeded, and all that earlier has, for the comment to carry.
func (o Outcome) Bundle(earlier gate.Ledger, log *runner.Log) string {
	var recordings []gate.Recording
	for _, stack := range o.Stacks {
		if stack.Recording != nil && stack.Result.Failure == nil {
			recordings = append(recordings, *stack.Recording)
		}
	}
	text, leftOut := gate.EncodeBundle(recordings, earlier)
	if leftOut > 0 {
		log.Warnf("require-previewed: the comment has no room for the records of the last %d stacks, so that their up will be refused. "+
			"Split the stacks over several steps with stack-name or work-dir.", leftOut)
	}
	return text
}
