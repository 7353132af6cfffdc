// Package command says what each command means. Other packages ask for these properties, and not for its name.
package command

import "slices"

// Work is the kind of thing that a command does.
type Work int

// The kinds of work.
const (
	Install     Work = iota // provide the CLI, and plugins and dependencies where asked
	Operate                 // run Pulumi's engine on a stack
	ReadOutputs             // read a stack's outputs
	Unlock                  // end another run's lock on a stack
	Release                 // end a pull request's hold on a stack
	ListStacks              // select stacks of the repository
	Status                  // say what the stacks of the repository run
	Authorize               // check a comment, before any checkout
	Obey                    // become the command that a comment asks for
)

// Summary says when a command writes the job summary.
type Summary int

// The choices.
const (
	Always Summary = iota
	OnFailure
	Never
)

// Order is that in which a command runs on many stacks.
type Order int

// The orders.
const (
	OnlyOneStack Order = iota
	// AnyOrder is for a command whose stacks do not depend on each other's outcome.
	AnyOrder
	UpstreamFirst
	DownstreamFirst
)

// Command is one row of the table.
type Command struct {
	Name  string
	Alias string // another spelling that pulumi/actions accepts
	Work  Work

	// Verb is the Pulumi command that Operate runs, and PreviewOnly says that it only looks.
	Verb        string
	PreviewOnly bool
	// PreviewedAs is the command that stands in for this one under preview-only, if Pulumi has no flag for that.
	PreviewedAs string
	// PlanFlag is the flag in args that means the same as the plan input.
	PlanFlag    string
	RunsProgram bool
	// RunsWithoutProject means that a stack's full name is enough for the operation.
	RunsWithoutProject bool
	Order              Order
	// Deploys means that the command brings a lasting stack to the checkout. It is guarded against holds and rollbacks, and
	// its changed stacks are those that are not current, unless changed-since says otherwise.
	Deploys bool

	// These say which inputs have an effect.
	ObeysUpsert        bool
	ObeysIgnoreMissing bool
	ObeysRemove        bool
	ObeysDestroyOnExit bool
	ObeysForbid        bool
	ObeysDriftIssue    bool
	ObeysApprovals     bool
	// Under require-previewed, one command records its changes, and the other needs that record.
	WritesRecord bool
	NeedsRecord  bool

	// KeepsReviewStack means that the pull request decides whether the stack is deployed or destroyed.
	KeepsReviewStack bool
	// IsOnlyForComments keeps it from the command input.
	IsOnlyForComments bool

	Summary Summary
	// ReportsAfterMerge means that a run without a pull request comments on the one that has brought its commit in.
	ReportsAfterMerge bool
	// FindsDrift means that the changes were made outside Pulumi, and not by the run.
	FindsDrift bool
	// PrintsOutputs means that in a terminal, stdout is the stack's outputs as JSON and nothing else.
	PrintsOutputs bool
	// AlwaysShowsOutputs keeps the stack's outputs in a report that has no changes.
	AlwaysShowsOutputs bool
}

var table = []Command{
	{Name: "", Work: Install, Order: AnyOrder, Summary: OnFailure},
	{
		Name: "up", Alias: "update", Work: Operate, Verb: "up", PreviewedAs: "preview", PlanFlag: "--plan", RunsProgram: true,
		Order: UpstreamFirst, Deploys: true, ObeysApprovals: true,
		ObeysUpsert: true, ObeysDestroyOnExit: true, ObeysForbid: true, NeedsRecord: true, AlwaysShowsOutputs: true, ReportsAfterMerge: true,
	},
	{
		Name: "preview", Work: Operate, Verb: "preview", PlanFlag: "--save-plan", RunsProgram: true, Order: UpstreamFirst,
		ObeysUpsert: true, ObeysForbid: true, WritesRecord: true,
	},
	{Name: "refresh", Work: Operate, Verb: "refresh", PlanFlag: "--plan", Order: UpstreamFirst, ObeysUpsert: true, FindsDrift: true},
	{
		Name: "destroy", Work: Operate, Verb: "destroy", PlanFlag: "--plan", RunsWithoutProject: true, Order: DownstreamFirst,
		ObeysUpsert: true, ObeysIgnoreMissing: true, ObeysRemove: true, ObeysForbid: true, ObeysApprovals: true,
	},
	{Name: "output", Work: ReadOutputs, Order: AnyOrder, ObeysIgnoreMissing: true, Summary: Never, PrintsOutputs: true},
	{Name: "cancel", Work: Unlock},
	{
		Name: "drift", Work: Operate, Verb: "refresh", PreviewOnly: true, PlanFlag: "--plan", Order: AnyOrder, ObeysDriftIssue: true, FindsDrift: true,
		ObeysIgnoreMissing: true,
	},
	{Name: "stacks", Work: ListStacks},
	{Name: "status", Work: Status},
	{
		Name: "review", Work: Operate, Verb: "up", PlanFlag: "--plan", RunsProgram: true, Order: UpstreamFirst,
		KeepsReviewStack: true, ObeysForbid: true, AlwaysShowsOutputs: true,
	},
	{Name: "authorize", Work: Authorize, Summary: OnFailure},
	{Name: "comment", Work: Obey},
	{Name: "release", Work: Release, Order: AnyOrder, IsOnlyForComments: true},
}

// Named finds a command by its name or alias. Any other name gives the command that only installs.
func Named(name string) Command {
	index := slices.IndexFunc(table, func(c Command) bool { return c.Name == name || c.Alias == name })
	return table[max(index, 0)]
}

// Spellings lists what the command input accepts.
func Spellings() []string {
	var all []string
	for _, c := range table {
		if !c.IsOnlyForComments {
			all = append(all, c.Name, c.Alias)
		}
	}
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// Title names the command in a sentence.
func (c Command) Title() string {
	if c.Name == "" {
		return "install"
	}
	return c.Name
}

// NeedsStack reports whether the command runs on stacks, and does not only install or list.
func (c Command) NeedsStack() bool {
	return c.Work == Operate || c.Work == ReadOutputs || c.Work == Unlock || c.Work == Release
}

// UsesSecrets is false for a command that never has to decrypt a stack's.
func (c Command) UsesSecrets() bool {
	return c.Work == Operate || c.Work == ReadOutputs || c.Work == Obey
}

// NeedsProject reports whether the command cannot do without a Pulumi.yaml, unless RunsWithoutProject says so.
func (c Command) NeedsProject() bool { return c.Work == Operate }

// Comments reports whether the command has a comment on the pull request.
func (c Command) Comments() bool { return c.Work == Operate || c.Work == Release }

// HasPreviewFlag reports whether preview-only leaves the command its name, so that a report has to mention it.
func (c Command) HasPreviewFlag() bool { return c.Work == Operate && !c.RunsProgram && !c.PreviewOnly }
