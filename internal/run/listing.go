package run

import (
	"context"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// listForOtherJobs is "command: stacks", which selects and runs nothing.
func listForOtherJobs(ctx context.Context, step Step) redacted.Raw {
	selection, err := selectForOtherJobs(ctx, step)
	raw := rawOf(deploy.OutcomeOf(err))
	if err == nil {
		logSelection(step.Host.Log, selection)
		raw.Selection = selection
	}
	return raw
}

func selectForOtherJobs(ctx context.Context, step Step) (*stacks.Selection, error) {
	r, err := openRepository(ctx, step)
	if err != nil {
		return nil, err
	}
	if !r.hasBackend() {
		return selectFrom(ctx, r.checkout, stacks.Backend{})
	}
	var tools *toolchain.Toolchain
	err = step.Settings.ToolsErr
	if err == nil {
		tools, err = r.prepareToList(ctx)
		defer tools.Close() //nolint:staticcheck // The toolchain comes back even with an error.
	}
	if err == nil {
		return selectFrom(ctx, r.checkout, r.backendToList(ctx, tools))
	}
	if r.checkout.NeedsBackend() || ctx.Err() != nil {
		return nil, err
	}
	step.Host.Log.Warnf("The states cannot be read, so the order may lack their stack references: %v", err)
	return selectFrom(ctx, r.checkout, stacks.Backend{})
}

// prepareToList provides only the CLI and the login. The toolchain comes back even with an error.
func (r repository) prepareToList(ctx context.Context) (*toolchain.Toolchain, error) {
	settings, purpose := r.needs()
	purpose.ForLaterSteps = false
	settings.Pins = nil
	settings.Cache = false
	if !r.checkout.NeedsBackend() {
		settings.DownloadAttempts = min(settings.DownloadAttempts, attemptsForOrder)
		settings.DownloadStallTimeout = min(settings.DownloadStallTimeout, timeToReadForOrder)
	}
	return toolchain.Prepare(ctx, r.step.Host, settings, purpose)
}
