package slash

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

const contextPrefix = "stackhand/"

// Status is the commit status of a preview or an up, while its step has yet to end it.
type Status struct {
	verb    string
	pending github.Status
}

// statusOf is the pending status of a command, with a description.
func (r *Request) statusOf(verb, description string) github.Status {
	status := github.Status{
		Commit:      r.Workflow.Commit(),
		Context:     contextPrefix + verb,
		State:       github.StatusPending,
		Description: description,
		Link:        actions.RunURL(r.Workflow.Env),
	}
	// Several steps would overwrite each other's status, so that the last one decided for all.
	if r.Workflow.CommentKey != "" {
		status.Context += "/" + textfile.Head(r.Workflow.CommentKey, maxKeyInContext)
	}
	return status
}

// Begin sets the status to pending. The journal has it until its end has been published, or handed to the post step.
func (r *Request) Begin(ctx context.Context, notes *journal.Journal, log *actions.Log) *Status {
	status := &Status{verb: r.Verb, pending: r.statusOf(r.Verb, "Running")}
	// At worst a step that is killed leaves it pending.
	_ = notes.SetStatus(&journal.Status{Commit: status.pending.Commit, Context: status.pending.Context})
	setStatus(ctx, r.Workflow, status.pending, log)
	return status
}

// Ending takes the number of changed stacks on which the command has yet to succeed.
func (s *Status) Ending(step result.Status, remaining int) github.Status {
	state, description := github.StatusSuccess, "Done for all changed stacks"
	switch {
	case step == result.Cancelled:
		state, description = github.StatusError, "Cancelled"
	case step != result.Succeeded:
		state, description = github.StatusFailure, "Failed"
	case remaining > 0:
		state, description = github.StatusPending, fmt.Sprintf("Changed stacks that still need /pulumi %s: %d", s.verb, remaining)
	}
	ended := s.pending
	ended.State = state
	ended.Description = description
	return ended
}

func setStatus(ctx context.Context, workflow github.Workflow, status github.Status, log *actions.Log) {
	if err := workflow.SetStatus(ctx, status); err != nil {
		log.Warnf("%s", github.Explain(err, "set the commit status "+status.Context, "statuses: write"))
	}
}

// EndAbandoned is for the post step of a step that was killed before it could end its status.
func EndAbandoned(ctx context.Context, workflow github.Workflow, pending journal.Status, log *actions.Log) {
	status := github.Status{Commit: pending.Commit, Context: pending.Context, State: github.StatusError, Link: actions.RunURL(workflow.Env)}
	status.Description = "The step did not get to report its end"
	setStatus(ctx, workflow, status, log)
}

// CopyToQueue gives a merge queue's commit the statuses of its pull request. A queue waits for each required one.
func CopyToQueue(ctx context.Context, workflow github.Workflow, log *actions.Log) error {
	client, err := workflow.Client()
	if err != nil {
		return err
	}
	head, err := client.Head(ctx, workflow.Trigger.QueuedPull)
	if err != nil {
		return fmt.Errorf("cannot look up the queued pull request #%d: %w", workflow.Trigger.QueuedPull, err)
	}
	statuses, err := client.Statuses(ctx, head)
	if err != nil {
		return errors.New(github.Explain(err, "read the pull request's statuses", "statuses: write"))
	}
	for _, status := range statuses {
		if !strings.HasPrefix(status.Context, contextPrefix) {
			continue
		}
		status.Commit = workflow.Trigger.Commit
		if status.State == github.StatusPending { // Nothing would ever end it here.
			status.State = github.StatusFailure
		}
		if err := workflow.SetStatus(ctx, status); err != nil {
			return errors.New(github.Explain(err, "set the commit status "+status.Context, "statuses: write"))
		}
		log.Infof("%s is %s, as on pull request #%d.", status.Context, status.State, workflow.Trigger.QueuedPull)
	}
	return nil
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

// TakeBack has a stack no longer count as deployed, in the status and in the ledger. That has to come before its hold ends: any
// other up may then undo the deploy, and a second release would find no hold to tell it what is left to do.
func (r *Request) TakeBack(ctx context.Context, subject github.Subject, stackKey string) error {
	r.amending.Lock()
	defer r.amending.Unlock()
	refuse := func(err error, action, permission string) error {
		return result.Fail(result.ReasonOther, github.Explain(err, action, permission), "The pull request still holds the stack. Write a new comment.")
	}
	status := r.statusOf(Up, "Released, so it needs /pulumi up again")
	if err := r.Workflow.SetStatus(ctx, status); err != nil {
		return refuse(err, "set the commit status "+status.Context, "statuses: write")
	}
	thread := r.Workflow.Thread(subject)
	ledger, err := thread.Ledger(ctx, Purpose)
	if err == nil {
		ledger.Note(r.Workflow.Commit(), Up, record.StackID(stackKey), false)
		amended := github.Comment{OnlyUpdate: true, KeepsText: func(string, bool) bool { return true }}
		amended.Bundle, _ = record.EncodeBundle(nil, ledger)
		err = thread.Comment(ctx, thread.Pull(), Purpose, amended)
	}
	if err != nil && !errors.Is(err, github.ErrOutdated) { // A newer commit's ledger has nothing of this one.
		return refuse(err, "note the release in the comment of the deploy", "pull-requests: write")
	}
	return nil
}
