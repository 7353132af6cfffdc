package publish

import (
	"context"

	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
)

// destination is one place where the run shows. An error of it fails the step.
type destination struct {
	write func(context.Context, *publication) error
	// canBeCorrected marks one that states how the run ended, and can be written again.
	canBeCorrected bool
}

// destinations are in order. The summary can only be added to, so it comes after all else that can fail the step:
// those after it only warn. The cause of a failure comes last, where people look for it.
var destinations = []destination{
	{write: writeStdout},
	{write: writeStderr},
	{write: writeReport, canBeCorrected: true},
	{write: writeResult, canBeCorrected: true},
	{write: warnOfOutputs},
	{write: writeOutputs, canBeCorrected: true},
	{write: writeSummary},
	{write: postComment},
	{write: postSweepComments},
	{write: endStatus},
	{write: syncDriftIssues},
	{write: syncStatusIssue},
	{write: logEnding},
}

// Run publishes a run, and returns how the step has ended. No destination says "succeeded" of a step that fails.
func Run(ctx context.Context, request Request, run redacted.Run) result.Status {
	p := &publication{Request: request, run: run, files: map[string]string{}}
	var toCorrect []destination
	for _, next := range destinations {
		err := next.write(ctx, p)
		if next.canBeCorrected {
			toCorrect = append(toCorrect, next)
		}
		if err == nil {
			continue
		}
		p.run = p.run.WithFailure(err)
		for _, earlier := range toCorrect { // They have said "succeeded".
			_ = earlier.write(ctx, p) // The step has failed already, and a file that cannot be written is removed.
		}
	}
	return p.run.Result().Status
}
