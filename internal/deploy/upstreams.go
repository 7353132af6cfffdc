package deploy

import (
	"context"

	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

// FindReads learns from a preview which stacks the program reads, so that the caller can wait for them. An up against an
// upstream that is still empty would succeed, with null for each of its outputs. A preview can stop at its first reference,
// so it is worth another call after each wait.
//
// Nothing of the preview is shown or published. Whatever goes wrong here, Run meets and reports too.
func (s *Session) FindReads(ctx context.Context) []string {
	if s.stack.CLI.CheckSupported(s.request.Operation) != nil {
		return nil
	}
	s.clock.Start("prepare", "Prepare the stack")
	var outcome Outcome
	x, _, err := s.prepare(ctx, false, &outcome)
	if err != nil {
		return nil
	}
	s.clock.Start("finding upstreams", "Find the stacks that it reads")
	s.request.Log.Infof("The stack has no resources yet, so a preview has to show which other stacks it reads.")
	x.execute(ctx, engine.Command{Operation: s.request.Operation.Previewed(), Quiet: true})
	<-x.secrets.earlier.Done()
	if len(outcome.Reads) > 0 {
		s.clock.Start("waiting for upstreams", "Wait for the stacks that it reads")
	}
	return outcome.Reads
}

// Abandon ends a session whose wait has been in vain.
func (s *Session) Abandon(why error) Outcome { return s.finish(func(*Outcome) error { return why }) }
