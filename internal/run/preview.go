package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/refactor"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// A preview on the real backend reads its upstreams' outputs as they are now, and so says "unchanged" of a database that
// is about to be replaced. Where it can, a preview therefore runs on a private copy of the states, in which each upstream
// has the outputs of its own preview.

// maxPreviews bounds a program that names other stacks in every run.
const maxPreviews = 25

// previewer previews one job, as often as it takes to find all that it reads.
type previewer struct {
	scheduler *scheduler
	own       *jobRun
	request   deploy.Request
	// reads are the names of the stacks that it is known to read.
	reads []string
	// mustUseBackend is set once a copy has turned out to be of no use.
	mustUseBackend bool
	// worstCase is the trial with unknown outputs, once the next is to have the deployed ones in their place.
	worstCase *trial
	// exports are the states that have been read for the copy, by their key. One that does not exist is nil.
	exports map[string]*pulumi.Export
}

// trial is one preview, and what it has run on.
type trial struct {
	deploy.Outcome
	tools  *toolchain.Toolchain
	onCopy bool
	// unknown are the upstreams' outputs that the copy has no value for.
	unknown []result.PendingOutputs
	// hasStandIns means that it has made-up values for some of those.
	hasStandIns bool
}

func (s *scheduler) preview(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	p := &previewer{scheduler: s, own: r, request: request, reads: slices.Clone(r.job.Selected.Outline.References), exports: map[string]*pulumi.Export{}}
	p.mustUseBackend = pulumi.IsCloud(request.Tools.Backend())
	if r.job.isEdited() && r.job.Refactoring.Rehearsed() != nil {
		p.exports[r.job.Key()] = r.job.Refactoring.Rehearsed()
	}
	findingLag := task.Start(func() (lag, error) { return s.lagOf(ctx, r.job), nil })
	defer findingLag.Wait() //nolint:errcheck // This only keeps its processes from outliving the job.
	last := p.try(ctx)
	for count := 1; count < maxPreviews && ctx.Err() == nil; count++ {
		why, err := p.whyAgain(ctx, last)
		if err != nil {
			return deploy.OutcomeOf(err)
		}
		if why == "" {
			break
		}
		request.Log.Infof("%s Previewing again.", why)
		last = p.try(ctx)
	}
	if p.mayMisleadARule(last) {
		request.Log.Infof("Previewing again, to tell which outputs differ in every run.")
		last.Plans = append(last.Plans, p.try(ctx).Plans...)
	}
	last = p.setPossibleApart(ctx, last)
	p.describe(last)
	found, bug := findingLag.Wait()
	last.AddFailure(bug)
	s.noteLag(r, found, &last.Outcome)
	return last.Outcome
}

func (r *jobRun) isMissing() bool { return r.job.Selected.IsMissing }

// hasPendingOutputs is for a job whose preview has succeeded.
func (r *jobRun) hasPendingOutputs() bool {
	return r.isMissing() || r.job.isRenamed() || len(r.outcome.Result.OutputChanges) > 0 || r.report.View == result.ProvisionalView
}

func (p *previewer) pendingUpstreams() []*jobRun {
	if p.own.job.isRetired() { // It follows its readers.
		return nil
	}
	return slices.DeleteFunc(p.scheduler.at(p.scheduler.queue.upstreamsOf(p.own.index)), func(other *jobRun) bool {
		return other.stack.Place() != p.own.stack.Place() || !other.hasPendingOutputs()
	})
}

func (p *previewer) try(ctx context.Context) trial {
	request := p.request
	request.SavesPlans = len(p.scheduler.runs) > 1 && !pulumi.IsCloud(request.Tools.Backend()) && !p.own.job.isRetired()
	isRehearsed := p.own.job.isEdited() && p.own.job.Refactoring.Rehearsed() != nil
	needsCopy := p.own.isMissing() || isRehearsed || len(p.pendingUpstreams()) > 0
	if p.mustUseBackend || !needsCopy || (p.own.job.isEdited() && !isRehearsed) {
		return trial{Outcome: p.scheduler.previewAt(ctx, p.own, request, refactor.Unedited), tools: request.Tools}
	}
	tried, err := p.makeCopy(ctx)
	if errors.Is(err, pulumi.ErrOtherBackend) || errors.Is(err, pulumi.ErrNoPlannedOutputs) {
		request.Log.Warnf("The preview has to run on the real backend: %v.", err)
		p.mustUseBackend = true
		return p.try(ctx)
	}
	if err != nil {
		return trial{Outcome: deploy.OutcomeOf(err), tools: request.Tools}
	}
	request.Log.Infof("Previewing on a private copy of the states.")
	request.Tools = tried.tools
	request.Create = p.own.isMissing()
	request.ReadsUnknowns = len(tried.unknown) > 0
	if tried.hasStandIns {
		request.WorstCase = &p.worstCase.Result
	}
	tried.Outcome = p.scheduler.previewAt(ctx, p.own, request, refactor.Rehearsed)
	return tried
}

// makeCopy returns a trial that has yet to run.
func (p *previewer) makeCopy(ctx context.Context) (trial, error) {
	copied, err := pulumi.NewCopy(p.request.Scratch)
	if err != nil {
		return trial{}, err
	}
	tried := trial{tools: p.request.Tools.OnCopy(copied), onCopy: true}
	if err := tried.tools.Stack(p.request.Stack).CheckBackend(ctx); err != nil {
		return trial{}, err
	}
	isCopied := map[string]bool{}
	for _, upstream := range p.pendingUpstreams() {
		states, err := upstream.plannedStates()
		planned := states.WorstCase
		switch {
		case err != nil || p.worstCase == nil:
		case p.own.job.Selected.IsCurrent != nil && len(states.ForUnchangedReader.Unknown) == 0: // It is selected only for its upstreams.
			planned = states.ForUnchangedReader
		default:
			planned = states.IfUnchanged
			tried.hasStandIns = tried.hasStandIns || len(planned.Unknown) > 0
		}
		if err == nil {
			err = copied.Put(upstream.stack.Project, upstream.stack.Name, planned)
		}
		if err != nil {
			return trial{}, err
		}
		isCopied[upstream.job.Key()] = true
		if len(planned.Unknown) > 0 {
			tried.unknown = append(tried.unknown, result.PendingOutputs{Stack: upstream.job.Key(), Outputs: slices.Clone(planned.Unknown)})
		}
	}
	for _, name := range slices.Concat([]string{p.own.stack.Name}, p.reads) {
		if isCopied[p.keyOf(name)] {
			continue
		}
		state, err := p.export(ctx, name)
		if state != nil && err == nil {
			err = copied.Put(p.own.stack.Project, name, state)
		}
		if err != nil {
			return trial{}, err
		}
	}
	return tried, nil
}

func (p *previewer) keyOf(name string) string { return stacks.KeyOf(p.own.stack.Project, name) }

// export is nil for a stack that does not exist. If the program reads that one, Pulumi says so itself.
func (p *previewer) export(ctx context.Context, name string) (*pulumi.Export, error) {
	key := p.keyOf(name)
	state, isKnown := p.exports[key]
	if isKnown {
		return state, nil
	}
	at := p.request.Stack
	at.Name = name
	state, err := p.request.Tools.Stack(at).Export(ctx)
	if pulumi.IsNotFound(err) {
		p.exports[key] = nil
		return nil, nil
	}
	if err == nil && key != p.own.job.Key() {
		state, err = state.OnlyOutputs()
	}
	p.exports[key] = state
	return state, err
}

// whyAgain waits for the jobs that a trial has read too early. It is "" if the trial stands.
func (p *previewer) whyAgain(ctx context.Context, last trial) (string, error) {
	pendingBefore := p.pendingUpstreams()
	var lacking []string
	for _, name := range last.Reads {
		_, wasExported := p.exports[p.keyOf(name)]
		wasPlanned := slices.Contains(keysOf(pendingBefore), p.keyOf(name))
		if last.onCopy && !wasExported && !wasPlanned {
			lacking = addName(lacking, name)
		}
		p.reads = addName(p.reads, name)
	}
	if _, err := p.scheduler.awaitRead(ctx, p.own, last.Reads); err != nil {
		return "", err
	}
	newlyPending := slices.DeleteFunc(p.pendingUpstreams(), func(other *jobRun) bool { return slices.Contains(pendingBefore, other) })
	switch {
	case len(newlyPending) > 0 && !p.mustUseBackend:
		return "The program reads " + result.Few(keysOf(newlyPending)) + ", whose outputs are about to change.", nil
	case len(lacking) > 0:
		return "The program also reads " + result.Few(lacking) + ".", nil
	case p.mayHaveTrippedOverUnknowns(last):
		p.mustUseBackend = true
		return "The program has failed with outputs that are not known yet, so it gets the present ones.", nil
	}
	return "", nil
}

// mayMisleadARule reports whether an output may be a new auto-name, and a stack with forbid reads it. The code of a refusal
// would stand for that name, which the deploy does not repeat. Only two plans show that.
func (p *previewer) mayMisleadARule(last trial) bool {
	makesResource := func(change result.Change) bool { return change.Op == result.Create || change.Op == result.Replace }
	isGuardedReader := func(other *jobRun) bool {
		return len(other.job.Spec.Gates.Forbid) > 0 && slices.Contains(p.scheduler.queue.upstreamsOf(other.index), p.own.index)
	}
	return len(last.Plans) == 1 && len(last.Result.OutputChanges) > 0 && slices.ContainsFunc(last.Result.Changes, makesResource) &&
		slices.ContainsFunc(p.scheduler.runs, isGuardedReader)
}

// mayHaveTrippedOverUnknowns is for a program that needs an output's value at once, and not only as a resource's input.
func (p *previewer) mayHaveTrippedOverUnknowns(last trial) bool {
	canUseBackend := !p.own.isMissing() && !slices.ContainsFunc(p.pendingUpstreams(), (*jobRun).isMissing)
	failure := last.Result.Failure
	return len(last.unknown) > 0 && failure != nil && failure.Reason == result.ReasonProgram && canUseBackend
}

// describe notes how the preview has seen the upstreams that it has really read, and what its own readers are to see.
func (p *previewer) describe(last trial) {
	seen := &p.own.report
	isEdited := p.own.job.isEdited()
	seen.IsNew = p.own.isMissing() && last.onCopy && !p.own.job.isRenamed()
	read := p.scheduler.jobsRead(p.own, last.Reads)
	isProvisional := isEdited && !last.onCopy
	if isProvisional {
		p.own.job.Refactoring.NoteProvisional()
	}
	isWorstCase := false
	for _, upstream := range p.pendingUpstreams() {
		if !slices.Contains(read, upstream) {
			continue
		}
		names := []string{}
		for _, output := range upstream.outcome.Result.OutputChanges {
			names = addName(names, output.Top())
		}
		seen.Pending = append(seen.Pending, result.PendingOutputs{Stack: upstream.job.Key(), Outputs: names})
		isProvisional = isProvisional || !last.onCopy || upstream.report.View == result.ProvisionalView
		hasUnknown := slices.ContainsFunc(last.unknown, func(one result.PendingOutputs) bool { return one.Stack == upstream.job.Key() })
		isWorstCase = isWorstCase || hasUnknown || upstream.report.View == result.WorstCaseView
	}
	switch {
	case isProvisional:
		seen.View = result.ProvisionalView
	case isWorstCase:
		seen.View = result.WorstCaseView
	case len(seen.Pending) > 0:
		seen.View = result.PendingView
	}
	if last.Recording != nil {
		last.Recording.IsProvisional = isProvisional
	}
	stack := last.tools.WithLog(p.scheduler.step.Host.Log).Stack(p.request.Stack)
	planned := pulumi.Planned{Plans: last.Plans, UnknownSecrets: last.UnknownSecrets}
	waiting := p.request.Grace.Waiting
	p.own.plannedStates = sync.OnceValues(func() (states pulumi.PlannedStates, err error) {
		state, err := stack.Export(waiting)
		if err == nil {
			states, err = state.WithPlannedOutputs(planned)
		}
		return states, err
	})
}
