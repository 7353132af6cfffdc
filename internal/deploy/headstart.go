package deploy

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

// A preview leaves the state as it is, so it need not wait until that has been read. Its text still does.
// An operation that writes has to: read beside it, the state could already lack a secret that it replaces and prints. Nor can
// an earlier read stand in, because another run may have added a secret since.
// Without this head start, the preview of BenchmarkStep takes a sixth longer.

// headStartFacts is what decides whether a preview starts beside the read of the state.
type headStartFacts struct {
	verb    string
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
	return isPreview && !f.preparesStack && f.hasSettledFile && !f.isPython
}

// headStartOf is the preview to start beside the read of the state, or nil where that is not safe.
func headStartOf(spec Spec, stack pulumi.Stack, setup *setup) *engine.Command {
	file, provider, err := setup.openFile()
	if err != nil {
		return nil
	}
	isCloud := pulumi.IsCloud(stack.Backend)
	hasKey := provider.ofFile.Salt != "" || provider.ofFile.EncryptedKey != ""
	needsNoKey := isCloud && provider.ofFile.Provider == "" && stack.CLI.Has(pulumi.FallsBackToStateProvider)
	facts := headStartFacts{
		verb:           spec.Operation.Verb,
		isCloud:        isCloud,
		isUnusual:      spec.Operation.IsPartial() || len(spec.Operation.Extra) > 0,
		isPython:       spec.Project.Runtime == "python",
		preparesStack:  len(spec.Config.Entries) > 0 || spec.ConfigFrom != "" || spec.Temporary,
		hasSettledFile: file.Existed() && (hasKey || needsNoKey),
	}
	if !facts.allow() {
		return nil
	}
	return &engine.Command{Operation: spec.Operation, SavePlan: true}
}

// readBesidePreview reads the state, and leaves the preview running if nothing turns out to be missing for it.
func (x *executor) readBesidePreview(ctx context.Context, turn *Turn, preview *engine.Command) (*pulumi.State, error) {
	startedAt := time.Now()
	if preview != nil {
		x.headStart, _ = x.start(ctx, *preview) // The usual start meets and reports the same error.
	}
	state, err := turn.State()
	// If the state is newer than the preview, that may have seen an earlier one, whose secrets would not be learnt.
	if err != nil || state.Written.After(startedAt) || x.request.Tools.LacksPlugins(x.request.Project.NotLocal(state.Providers)) {
		x.dropHeadStart()
	}
	return state, err
}
