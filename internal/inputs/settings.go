// Package inputs turns the action's inputs, or the CLI's flags, into validated settings.
package inputs

import (
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// The values of the stacks input.
const (
	changedStacks = "changed"
	allStacks     = "all"
)

// Settings has one value for each part of the program. Paths are absolute, and what has no effect on the command is off.
type Settings struct {
	Command command.Command
	Tools   toolchain.Settings
	// Deploy is what every job starts from.
	Deploy  deploy.Spec
	Publish publish.Settings
	GitHub  github.Settings
	Subject github.Subject

	// Stacks is "" unless the stacks of the repository are selected, by Select. Parallel is how many then run at once.
	Stacks   string
	Select   stacks.Query
	Parallel int
	// IsSweep marks a review that is about no one pull request. ReviewTTL is how long it lets a stack live without a deploy.
	IsSweep   bool
	ReviewTTL time.Duration
	// ReviewStack is the last part of the name of the review stacks. In a sweep, it only stands for them in per-stack's patterns.
	ReviewStack string
	// SweptName is the last part of a sweep's stack-name, or "" without one.
	SweptName string
	// StepAccount is that of the step itself. It is set in the settings of a stack that per-stack has been applied to.
	StepAccount toolchain.Account
	DriftIssue  bool
	// Approvals is how many are needed. With 0, none are looked for.
	Approvals int

	// ToolsErr is what is wrong with Tools, for a command that can do without them.
	ToolsErr error
	// Warnings are about inputs that are valid, and do not do what they seem to.
	Warnings []string

	perStack perStack
	// settleFor is nil without per-stack. It starts from the inputs, also if the settings are already those of a stack.
	settleFor func(stacks.Named) (Settings, error)
}

// IsAboutMany reports whether the step reports a list of stacks, however short that is.
func (s Settings) IsAboutMany() bool { return s.Stacks != "" || s.IsSweep }

// draft is where the inputs are read to. Most go straight to their place. The others are settled afterwards.
type draft struct {
	Settings
	// env is the step's. stack is set while the settings of one stack are settled.
	env   environ.Env
	stack *stacks.Named

	command          string // as it was spelt
	versionFile      string
	pluginsFile      string
	commentWhen      string
	requirePreviewed bool
	// hasApprovals tells "require-approvals: 0" from no such input.
	hasApprovals bool

	// hasCommand is also true for a command that is not known, whose other inputs are still checked.
	hasCommand bool
	// givenDir is work-dir as the user wrote it.
	givenDir  string
	dirExists bool

	problems []string
}

// require notes a problem unless a condition holds.
func (d *draft) require(holds bool, format string, args ...any) {
	if !holds {
		d.problems = append(d.problems, fmt.Sprintf(format, args...))
	}
}
