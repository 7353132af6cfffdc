package batch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// A step that only lists stacks can do without their states, and may well have no credentials. So it waits for little.
const (
	timeToReadForOrder = 15 * time.Second
	attemptsForOrder   = 2

	maxStranded = 20
)

// List selects stacks for other jobs to run. toolsErr is what is wrong with the inputs about the tools, if anything.
func List(ctx context.Context, source Source, toolsErr error) (*stacks.Selection, error) {
	source.Query.IsForOtherJobs = true
	checkout, err := stacks.Read(ctx, source.Query)
	if err != nil {
		return nil, result.Because(result.ReasonInput, err)
	}
	var backend stacks.Backend
	if source.hasBackendFor(checkout) {
		var tools *toolchain.Toolchain
		if toolsErr == nil {
			tools, toolsErr = source.prepareToList(ctx, checkout)
		}
		if tools != nil {
			defer tools.Close()
		}
		switch {
		case toolsErr == nil:
			backend = source.backendToList(tools, checkout)
		case checkout.NeedsBackend() || ctx.Err() != nil:
			return nil, toolsErr
		default:
			source.Host.Log.Warnf("The states cannot be read, so the order may lack their stack references: %v", toolsErr)
		}
	}
	selection, err := selectFrom(ctx, checkout, backend)
	if err == nil {
		say(source.Host.Log, selection)
	}
	return selection, err
}

func (s Source) hasBackendFor(checkout *stacks.Checkout) bool {
	isNamed := func(p *project.Project) bool { return s.Tools.NamesBackend(s.Host, p) }
	return checkout.NeedsBackend() || slices.ContainsFunc(checkout.Projects(), isNamed)
}

func (s Source) prepareToList(ctx context.Context, checkout *stacks.Checkout) (*toolchain.Toolchain, error) {
	s.Tools.Pins = nil
	s.Tools.Cache = false
	if !checkout.NeedsBackend() {
		s.Tools.DownloadAttempts = min(s.Tools.DownloadAttempts, attemptsForOrder)
		s.Tools.DownloadStallTimeout = min(s.Tools.DownloadStallTimeout, timeToReadForOrder)
	}
	return s.prepare(ctx, checkout, toolchain.Purpose{})
}

// prepare provides one CLI and one login for all projects. The toolchain comes back even with an error.
func (s Source) prepare(ctx context.Context, checkout *stacks.Checkout, purpose toolchain.Purpose) (*toolchain.Toolchain, error) {
	projects := checkout.Projects()
	for _, p := range projects {
		s.Tools.Require(p)
	}
	purpose.Dir = s.Query.WorkDir
	hasOtherBackend := func(p *project.Project) bool { return p.BackendURL != projects[0].BackendURL }
	if len(projects) > 0 && !slices.ContainsFunc(projects, hasOtherBackend) {
		// Only the backend that they share is of interest here.
		purpose.Project = &project.Project{BackendURL: projects[0].BackendURL}
	}
	return toolchain.Prepare(ctx, s.Host, s.Tools, purpose)
}

func locate(p *project.Project, name string) toolchain.Location {
	return toolchain.Location{Dir: p.Dir, Name: name, Project: p.Name}
}

func backendOf(tools *toolchain.Toolchain) stacks.Backend {
	return stacks.Backend{Open: func(p *project.Project, name string) (stacks.Reader, bool) {
		return tools.ForProject(p).Stack(locate(p, name)), true
	}}
}

func (s Source) backendToList(tools *toolchain.Toolchain, checkout *stacks.Checkout) stacks.Backend {
	if checkout.NeedsBackend() {
		return backendOf(tools)
	}
	return stacks.Backend{Limit: timeToReadForOrder, Open: func(p *project.Project, name string) (stacks.Reader, bool) {
		stack := tools.ForProject(p).Stack(locate(p, name))
		stack.Patience = nil
		return stack, s.Tools.NamesBackend(s.Host, p)
	}}
}

func selectFrom(ctx context.Context, checkout *stacks.Checkout, backend stacks.Backend) (*stacks.Selection, error) {
	selection, err := checkout.Select(ctx, backend)
	// The backend's failures have reasons of their own.
	if err != nil && result.ReasonOf(err) == result.ReasonOther {
		err = result.Because(result.ReasonInput, err)
	}
	return selection, err
}

// selectToRun reads the states only where they can change the order or what is selected.
func (r Request) selectToRun(ctx context.Context, checkout *stacks.Checkout, tools *toolchain.Toolchain) (*stacks.Selection, error) {
	var backend stacks.Backend
	switch {
	case r.Command.Order == command.AnyOrder && r.Query.All:
	case r.Work != nil:
		backend = backendOf(tools)
		backend.ReadsEveryState = r.Command.Order == command.DownstreamFirst
	case r.hasBackendFor(checkout):
		backend = r.backendToList(tools, checkout)
	}
	if r.Also != nil {
		backend.Also = func(ctx context.Context, p *project.Project, name string) string {
			return r.Also(ctx, tools.ForProject(p).Stack(locate(p, name)))
		}
	}
	selection, err := selectFrom(ctx, checkout, backend)
	if err != nil {
		return nil, err
	}
	if err := checkNames(selection); err != nil {
		return selection, err
	}
	if r.Command.Order == command.DownstreamFirst && len(selection.Stranded) > 0 {
		return selection, refuseToStrand(selection.Stranded)
	}
	return selection, nil
}

// checkNames refuses two projects of one name. They would share their stacks' states, and each delete the other's resources.
func checkNames(selection *stacks.Selection) error {
	folders := map[string]string{}
	for _, s := range selection.Stacks {
		other, isTaken := folders[s.Project]
		if isTaken && other != s.WorkDir {
			message := fmt.Sprintf("stacks: the projects in %s and %s are both named %s.", other, s.WorkDir, s.Project)
			return result.Fail(result.ReasonInput, message, "Nothing was run. Rename one, or leave it out with work-dir.")
		}
		folders[s.Project] = s.WorkDir
	}
	return nil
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

// say logs a selection, with all that it has to remark.
func say(log *runner.Log, selection *stacks.Selection) {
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
