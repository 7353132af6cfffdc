package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// A step that only lists stacks can do without their states, and may well have no credentials. So it waits for little.
const (
	timeToReadForOrder = 15 * time.Second
	attemptsForOrder   = 2

	maxStranded = 20
)

// repository is the source of the stacks that a query selects from the checkout.
type repository struct {
	step     Step
	query    stacks.Query
	checkout *stacks.Checkout
}

func queryOf(step Step) stacks.Query {
	settings := step.Settings
	query := settings.Select
	query.Uncommitted = step.InTerminal
	query.Deploys = settings.Command.RunsProgram
	query.ForeseesConfig = settings.Deploy.Operation.Verb == pulumi.Preview && step.deploysOrPreviews() && query.Since == "" && step.SlashCommand == nil
	query.IsStatus = settings.Command.Work == command.Status
	query.IsForOtherJobs = !settings.Command.NeedsStack() && !query.IsStatus
	query.ObeysDeclarations = step.deploysOrPreviews() || query.IsStatus || settings.Command.Work == command.ListStacks
	query.WithGone = settings.Command.Work == command.Release
	query.Config = func(stack stacks.Named) stackconfig.Map { return step.settingsOf(stack).Deploy.Config }
	query.RulesOut = func(stack stacks.Named) bool { return step.settingsOf(stack).Tools.Contradicts(stack.Project) }
	query.Plan = settings.Deploy.Operation.Plan
	query.Trigger = step.Workflow.Trigger
	query.Git = step.Workflow.Git()
	return query
}

func readRepository(ctx context.Context, step Step, query stacks.Query) (repository, error) {
	checkout, err := stacks.Read(ctx, query)
	return repository{step: step, query: query, checkout: checkout}, result.Because(result.ReasonInput, err)
}

func openRepository(ctx context.Context, step Step) (repository, error) {
	r, err := readRepository(ctx, step, queryOf(step))
	if err != nil {
		return r, err
	}
	all, own := r.checkout.Stacks()
	if r.query.IsForOtherJobs && !r.checkout.NeedsBackend() { // It can do without their states.
		own = nil
	}
	return r, cmp.Or(step.checkPatterns(ctx, all), step.admitStacks(own))
}

// needs is one CLI and one login for all projects.
func (r repository) needs() (toolchain.Settings, toolchain.Purpose) {
	settings := r.step.Settings.Tools
	purpose := toolchain.Purpose{Dir: r.query.WorkDir, ForLaterSteps: r.query.IsForOtherJobs, ReadsStates: r.hasBackend()}
	projects := r.checkout.Projects()
	for _, p := range projects {
		settings.Require(p)
	}
	hasOtherBackend := func(p *project.Project) bool { return p.BackendURL != projects[0].BackendURL }
	if len(projects) > 0 && !slices.ContainsFunc(projects, hasOtherBackend) {
		purpose.BackendURL = projects[0].BackendURL
	}
	return settings, purpose
}

func (r repository) namesBackend(stack stacks.Named) bool {
	return r.step.settingsOf(stack).Tools.NamesBackend(r.step.Host, stack.Project)
}

func (r repository) hasBackend() bool {
	_, own := r.checkout.Stacks()
	return r.checkout.NeedsBackend() || slices.ContainsFunc(own, r.namesBackend)
}

func (r repository) list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error) {
	clock.Start("select", "")
	selection, err := selectFrom(ctx, r.checkout, r.backendToRun(ctx, tools))
	if err != nil {
		return jobList{}, err
	}
	logSelection(r.step.Host.Log, selection)
	list := jobList{remarks: selection.Remarks, leftOut: selection.LeftOut, covered: selection.Covered, isMistyped: selection.NarrowFitsNone}
	builder := newJobBuilder(r.step, tools, r.checkout)
	for _, selected := range selection.Stacks {
		job := builder.build(ctx, builder.settingsOf(selected.Named()))
		job.Selected = selected
		job.Problem = cmp.Or(job.Problem, selected.Problem)
		list.jobs = append(list.jobs, job)
	}
	return list, r.check(ctx, selection, list.jobs)
}

// backendToRun reads the states only where they can change the order or what is selected.
func (r repository) backendToRun(ctx context.Context, tools *toolchain.Toolchain) (backend stacks.Backend) {
	order := r.step.Settings.Command.Order
	switch {
	case order == command.AnyOrder && r.query.All:
		backend.Scratch = r.step.RawDir
	case !r.query.IsForOtherJobs:
		backend = r.backendOf(ctx, tools)
		backend.ReadsEveryState = order == command.DownstreamFirst
	case r.hasBackend():
		backend = r.backendToList(ctx, tools)
	}
	if r.step.SlashCommand != nil && r.step.SlashCommand.Verb != slash.Release {
		backend.WhyHeld = func(ctx context.Context, p *project.Project, name string) string {
			return gate.WhyHeld(ctx, r.step.open(ctx, tools, stacks.Named{Project: p, Name: name}), r.step.Workflow)
		}
	}
	return backend
}

func (r repository) backendToList(ctx context.Context, tools *toolchain.Toolchain) stacks.Backend {
	if r.checkout.NeedsBackend() {
		return r.backendOf(ctx, tools)
	}
	return stacks.Backend{Limit: timeToReadForOrder, OpenBeside: openBeside, Open: func(p *project.Project, name string) (stacks.Reader, bool) {
		named := stacks.Named{Project: p, Name: name}
		stack := r.step.open(ctx, tools, named)
		stack.Retry = nil
		return stack, r.namesBackend(named)
	}}
}

// check can refuse the selection as a whole. It tells the jobs of a preview if their branch is behind.
func (r repository) check(ctx context.Context, selection *stacks.Selection, jobs []Job) error {
	if r.step.Settings.Command.Order == command.DownstreamFirst && len(selection.Stranded) > 0 {
		return refuseToStrand(selection.Stranded)
	}
	if r.step.SlashCommand == nil || r.step.SlashCommand.Verb == slash.Release {
		return nil
	}
	behind, err := gate.BehindBase(ctx, r.query, selection, r.query.Trigger.Base)
	if r.step.SlashCommand.Verb == slash.Up {
		return cmp.Or(err, gate.RefuseBehindBase(behind))
	}
	for i := range jobs {
		jobs[i].LacksBase = slices.Contains(behind, jobs[i].Key())
	}
	return nil // The up says so if git cannot tell.
}

func (r repository) backendOf(ctx context.Context, tools *toolchain.Toolchain) stacks.Backend {
	return stacks.Backend{
		Scratch: r.step.RawDir,
		IsNamed: r.step.Settings.Tools.NamesBackend(r.step.Host, &project.Project{}),
		See: func(resources result.Tree, err error) {
			r.step.IdleRules.See(resources)
			if err != nil {
				r.step.IdleRules.MissStack()
			}
		},
		Open: func(p *project.Project, name string) (stacks.Reader, bool) {
			return r.step.open(ctx, tools, stacks.Named{Project: p, Name: name}), true
		},
		OpenBeside: openBeside,
	}
}

func openBeside(other stacks.Reader, fullName string) stacks.Reader {
	return other.(pulumi.Stack).Beside(fullName)
}

func selectFrom(ctx context.Context, checkout *stacks.Checkout, backend stacks.Backend) (*stacks.Selection, error) {
	selection, err := checkout.Select(ctx, backend)
	return selection, asInputError(err)
}

// asInputError leaves the backend's failures alone, which have reasons of their own.
func asInputError(err error) error {
	if result.ReasonOf(err) == result.ReasonOther {
		return result.Because(result.ReasonInput, err)
	}
	return err
}

func refuseToStrand(stranded []string) error {
	message := "stacks: this destroy would take an upstream away from a stack that stays:"
	for _, line := range stranded[:min(len(stranded), maxStranded)] {
		message += "\n  " + line
	}
	if len(stranded) > maxStranded {
		message += fmt.Sprintf("\n  … and %d more", len(stranded)-maxStranded)
	}
	return result.Fail(result.ReasonInput, message, "Nothing was destroyed. Destroy those stacks first, or narrow stack-name or work-dir.")
}

// logSelection also logs all that it has to remark.
func logSelection(log *actions.Log, selection *stacks.Selection) {
	for _, warning := range selection.Warnings {
		log.Warnf("%s", warning)
	}
	for _, notice := range selection.LeftAlone {
		log.Noticef("%s", notice)
	}
	for _, note := range selection.Notes {
		log.Infof("%s", note)
	}
	if len(selection.Unclaimed) > 0 {
		log.Infof("%s", report.UnclaimedText(selection.Unclaimed))
	}
	log.Infof("%s", report.StacksTable(selection))
}
