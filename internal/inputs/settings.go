// Package inputs turns the action's inputs, or the CLI's flags, into validated settings.
package inputs

import (
	"fmt"

	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/guard"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/reviewstack"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Settings has one value for each part of the program. Paths are absolute, and what has no effect on the command is off.
type Settings struct {
	Command command.Command
	Tools   toolchain.Settings
	Deploy  deploy.Spec
	Publish publish.Settings
	GitHub  forge.Settings
	Subject forge.Subject
	Select  stacks.Query
	Batch   batch.Settings
	Review  reviewstack.Settings
	Guard   guard.Settings
	// ToolsErr is what is wrong with Tools, for a command that can do without them.
	ToolsErr error
	// Warnings are about inputs that are valid, and do not do what they seem to.
	Warnings []string
}

// draft is where the inputs are read to. Most go straight to their place. The others are settled afterwards.
type draft struct {
	Settings

	command          string // as it was spelt
	versionFile      string
	pluginsFile      string
	commentWhen      string
	requirePreviewed bool

	problems []string
}

// require notes a problem unless a condition holds.
func (d *draft) require(holds bool, format string, args ...any) {
	if !holds {
		d.problems = append(d.problems, fmt.Sprintf(format, args...))
	}
}
