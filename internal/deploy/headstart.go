package deploy

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// A preview leaves the state as it is, so it need not wait until that has been read. Its text still does.

// headStartFacts is what decides whether an attempt's first preview starts beside the read of the state.
type headStartFacts struct {
	verb    string
	isGated bool
	isCloud bool
	// isUnusual marks a preview with targets or extra arguments. An early preview saves a plan, which may not go with those.
	isUnusual bool
	// isPython marks a program whose start may create its virtual environment. Pulumi would not mend half of one.
	isPython bool
	// preparesStack means that something is checked or written between the read and the preview.
	preparesStack bool
	// hasSettledFile means that the stack file exists, and has all that Pulumi would otherwise add while we read it.
	hasSettledFile bool
}

func (f headStartFacts) allow() bool {
	// Only the state tells whether a preview needs a plan, so an early one always saves one. On Pulumi Cloud that costs
	// requests for the secrets in it.
	isPreview := f.verb == pulumi.Preview && !f.isCloud && !f.isUnusual
	isGatedUp := f.verb == pulumi.Up && f.isGated
	return (isPreview || isGatedUp) && !f.preparesStack && f.hasSettledFile && !f.isPython
}

func (a *attempt) mayStartAhead() bool {
	file, facts, err := a.openFile()
	if err != nil {
		return false
	}
	isCloud := pulumi.IsCloud(a.stack.Backend)
	hasKey := facts.ofFile.Salt != "" || facts.ofFile.EncryptedKey != ""
	needsNoKey := isCloud && facts.ofFile.Provider == "" && a.stack.CLI.Has(pulumi.FallsBackToStateProvider)
	return headStartFacts{
		verb:           a.Operation.Verb,
		isGated:        a.Gates.areSet(),
		isCloud:        isCloud,
		isUnusual:      a.Operation.IsPartial() || len(a.Operation.Extra) > 0,
		isPython:       a.Project.Runtime == "python",
		preparesStack:  len(a.Config.Entries) > 0 || a.ConfigFrom != "" || a.Temporary,
		hasSettledFile: file.Existed() && (hasKey || needsNoKey),
	}.allow()
}

// startAhead does nothing where a head start is not safe. Whatever goes wrong here, the usual start meets and reports too.
func (a *attempt) startAhead(ctx context.Context) {
	if !a.mayStartAhead() {
		return
	}
	job := engine.Job{Operation: a.Operation, SavePlan: true}
	if job.Operation.Writes() {
		job.Operation = job.Operation.Previewed()
	}
	a.headStart, _ = a.start(ctx, job)
}

func (a *attempt) dropHeadStart() {
	if a.headStart != nil {
		a.keeper.Discard(a.headStart)
		a.headStart = nil
	}
}

// readBesidePreview reads the state, and leaves a preview running if nothing turns out to be missing for it.
func (a *attempt) readBesidePreview(ctx context.Context) (*pulumi.State, error) {
	startedAt := time.Now()
	a.startAhead(ctx)
	state, err := a.stack.State(ctx)
	// If the state is newer than the preview, that may have seen an earlier one, whose secrets would not be learnt.
	if err != nil || state.Written.After(startedAt) || a.Tools.LacksPlugins(a.Project.NotLocal(state.Providers)) {
		a.dropHeadStart()
	}
	return state, err
}
