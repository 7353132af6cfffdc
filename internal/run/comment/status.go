package comment

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/result"
)

// Purpose finds the one comment that previews and deploys share.
const Purpose = "comment"

const maxKeyInContext = 100

// Status is the commit status of a preview or an up. The journal has it for as long as it is pending.
type Status struct {
	workflow github.Workflow
	journal  *journal.Journal
	log      *actions.Log
	verb     string
	pending  journal.Status
}

// Begin sets the status to pending.
func (r *Request) Begin(ctx context.Context, notes *journal.Journal, log *actions.Log) *Status {
	status := &Status{workflow: r.Workflow, journal: notes, log: log, verb: r.Verb}
	status.pending = journal.Status{Commit: r.Workflow.Commit(), Context: "stackhand/" + r.Verb}
	// Several steps would overwrite each other's status, so that the last one decided for all.
	if r.Workflow.CommentKey != "" {
		status.pending.Context += "/" + textfile.Head(r.Workflow.CommentKey, maxKeyInContext)
	}
	_ = notes.SetStatus(&status.pending) // At worst a step that is killed leaves it pending.
	status.set(ctx, github.StatusPending, "Running")
	return status
}

// End takes the number of changed stacks on which the command has yet to succeed.
func (s *Status) End(ctx context.Context, step result.Status, remaining int) {
	state, description := github.StatusSuccess, "Done for all changed stacks"
	switch {
	case step == result.Cancelled:
		state, description = github.StatusError, "Cancelled"
	case step != result.Succeeded:
		state, description = github.StatusFailure, "Failed"
	case remaining > 0:
		state, description = github.StatusPending, fmt.Sprintf("Changed stacks that still need /pulumi %s: %d", s.verb, remaining)
	}
	if s.set(ctx, state, description) {
		_ = s.journal.SetStatus(nil) // At worst the post step calls it an error.
	}
}

func (s *Status) set(ctx context.Context, state, description string) (isSet bool) {
	status := github.Status{Commit: s.pending.Commit, Context: s.pending.Context, State: state, Description: description, Link: actions.RunURL(s.workflow.Env)}
	err := s.workflow.SetStatus(ctx, status)
	if err != nil {
		s.log.Warnf(`Could not set the commit status %s; the job needs "statuses: write". (%v)`, status.Context, err)
	}
	return err == nil
}

// EndAbandoned is for the post step of a step that could not end its status.
func EndAbandoned(ctx context.Context, workflow github.Workflow, pending journal.Status, log *actions.Log) {
	status := &Status{workflow: workflow, log: log, pending: pending}
	status.set(ctx, github.StatusError, "The step did not get to report its end")
}

// Enter adds what a run has done to the ledger of the one comment. leftOut has the keys of the changed stacks that the
// comment's pattern has left out. It returns how many changed stacks are not yet done.
func (r *Request) Enter(ledger *record.Ledger, outcomes []deploy.Outcome, leftOut []string) (remaining int) {
	var ids []string
	for _, stack := range outcomes {
		id := record.StackID(stack.Result.Key())
		ids = append(ids, id)
		// A preview without its changed upstream has not seen what that will do. An up has, if the upstream has had its own.
		missesUpstream := slices.ContainsFunc(stack.Result.Job.ChangedElsewhere, func(upstream string) bool {
			isSeen := r.Verb == Up && ledger.IsDone(r.Workflow.Commit(), Up, record.StackID(upstream))
			return slices.Contains(leftOut, upstream) && !isSeen
		})
		isDone := stack.Result.Status == result.Succeeded && !missesUpstream
		ledger.Note(r.Workflow.Commit(), r.Verb, id, isDone)
		if !isDone {
			remaining++
		}
		if stack.Recording != nil {
			stack.Recording.Stack = id
		}
	}
	if r.Verb == Preview && len(ids) > 0 {
		ledger.DropSuperseded(r.Workflow.Commit(), ids)
	}
	for _, key := range leftOut {
		if !ledger.IsDone(r.Workflow.Commit(), r.Verb, record.StackID(key)) {
			remaining++
		}
	}
	return remaining
}
