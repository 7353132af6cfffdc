package deploy

import (
	"context"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/task"
)

// awaitUpstreams learns from previews which stacks the program reads, and waits for them. An up against an upstream that
// is still empty would succeed, with null for each of its outputs.
//
// A preview can stop at its first reference, so there is another after each wait.
func awaitUpstreams(ctx context.Context, s *setup) error {
	for s.AwaitUpstreams != nil {
		reads := findReads(ctx, s)
		if len(reads) == 0 {
			break
		}
		s.clock.Start("waiting for upstreams", "Wait for the stacks that it reads")
		waited, err := s.AwaitUpstreams(ctx, reads)
		s.clock.Start("prepare", "Prepare the stack")
		if err != nil || !waited {
			return err
		}
	}
	return nil
}

// findReads shows and publishes nothing of its preview. Whatever goes wrong here, the operation meets and reports too.
func findReads(ctx context.Context, s *setup) []string {
	before, err := s.readState(ctx, s.stack.State)
	if err != nil {
		return nil
	}
	a := &attempt{setup: s, outcome: &Outcome{}, before: before}
	a.env, err = s.Tools.RelayedEnv(false)
	if err != nil {
		return nil
	}
	a.revealed = task.Start(func() (*pulumi.Revealed, error) { return a.revealSecrets(s.Grace.Ending) })
	s.clock.Start("finding upstreams", "Find the stacks that it reads")
	s.Log.Infof("The stack has no resources yet, so a preview has to show which other stacks it reads.")
	a.execute(ctx, engine.Job{Operation: s.Operation.Previewed(), Quiet: true})
	<-a.revealed.Done()
	return a.outcome.Reads
}
