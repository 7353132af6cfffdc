package chat

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/textfile"
)

// Purpose finds the one comment that previews and deploys share.
const Purpose = "comment"

const maxKeyInContext = 100

// Status is the commit status of a preview or an up. The journal has it for as long as it is pending.
type Status struct {
	workflow forge.Workflow
	journal  *journal.Journal
	log      *runner.Log
	verb     string
	pending  journal.Status
}

// Begin sets the status to pending.
func (s *Session) Begin(ctx context.Context, notes *journal.Journal, log *runner.Log) *Status {
	status := &Status{workflow: s.Workflow, journal: notes, log: log, verb: s.Verb}
	status.pending = journal.Status{Commit: s.Head, Context: "stackhand/" + s.Verb}
	// Several steps would overwrite each other's status, so that the last one decided for all.
	if s.Workflow.CommentKey != "" {
		status.pending.Context += "/" + textfile.Head(s.Workflow.CommentKey, maxKeyInContext)
	}
	_ = notes.SetStatus(&status.pending) // At worst a step that is killed leaves it pending.
	status.set(ctx, forge.StatusPending, "Running")
	return status
}

// End takes the number of changed stacks on which the command has yet to succeed.
func (s *Status) End(ctx context.Context, step result.Status, remaining int) {
	state, description := forge.StatusSuccess, "Done for all changed stacks"
	switch {
	case step == result.Cancelled:
		state, description = forge.StatusError, "Cancelled"
	case step != result.Succeeded:
		state, description = forge.StatusFailure, "Failed"
	case remaining > 0:
		state, description = forge.StatusPending, fmt.Sprintf("Changed stacks that still need /pulumi %s: %d", s.verb, remaining)
	}
	if s.set(ctx, state, description) {
		_ = s.journal.SetStatus(nil) // At worst the post step calls it an error.
	}
}

func (s *Status) set(ctx context.Context, state, description string) (isSet bool) {
	status := forge.Status{Commit: s.pending.Commit, Context: s.pending.Context, State: state, Description: description, Link: runner.RunURL(s.workflow.Env)}
	err := s.workflow.SetStatus(ctx, status)
	if err != nil {
		s.log.Warnf(`Could not set the commit status %s; the job needs "statuses: write". (%v)`, status.Context, err)
	}
	return err == nil
}

// EndAbandoned is for the post step of a step that could not end its status.
func EndAbandoned(ctx context.Context, workflow forge.Workflow, pending journal.Status, log *runner.Log) {
	status := &Status{workflow: workflow, log: log, pending: pending}
	status.set(ctx, forge.StatusError, "The step did not get to report its end")
}

// Enter adds what a run has done to the ledger of the one comment. It returns how many changed stacks are not yet done.
func (s *Session) Enter(ledger *gate.Ledger, outcome *batch.Outcome) (remaining int) {
	var ids []string
	for _, stack := range outcome.Stacks {
		id := gate.StackID(stack.Result.Key())
		ids = append(ids, id)
		// A preview without its changed upstream has not seen what that will do. An up has, if the upstream has had its own.
		missesUpstream := slices.ContainsFunc(stack.Result.Among.ChangedElsewhere, func(upstream string) bool {
			isSeen := s.Verb == Up && ledger.IsDone(s.Head, Up, gate.StackID(upstream))
			return slices.Contains(outcome.LeftOut, upstream) && !isSeen
		})
		isDone := stack.Result.Status == result.Succeeded && !missesUpstream
		ledger.Note(s.Head, s.Verb, id, isDone)
		if !isDone {
			remaining++
		}
		if stack.Recording != nil {
			stack.Recording.Stack = id
		}
	}
	if s.Verb == Preview && len(ids) > 0 {
		ledger.MakeWay(s.Head, ids)
	}
	for _, key := range outcome.LeftOut {
		if !ledger.IsDone(s.Head, s.Verb, gate.StackID(key)) {
			remaining++
		}
	}
	return remaining
}
