package slash

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	movedOn       = "The pull request has moved on since the command was given."
	movedOnAdvice = "Write a new comment for its last commit."
	isDraft       = "The pull request is a draft, which can only be previewed."
	draftAdvice   = "Mark it as ready for review, and write a new comment."
)

// Request is a command that has been checked again after the checkout.
type Request struct {
	Command
	// Workflow is the run, whose trigger is the pull request's last commit on the newest one of its base branch.
	Workflow github.Workflow
	// Ledger is what the shared comment has carried before the run.
	Ledger record.Ledger

	// amending is held while a stack's job edits the shared comment.
	amending sync.Mutex
}

// Open trusts nothing that an earlier step has found: a workflow can lack that step. dir is a folder of the checkout.
func Open(ctx context.Context, workflow github.Workflow, event actions.Event, dir string, log *actions.Log) (*Request, error) {
	o, err := orderOf(event)
	if errors.Is(err, errNoCommand) || o.Verb == Help {
		return nil, result.Fail(result.ReasonNotAuthorized, "There is nothing to run: "+errNoCommand.Error()+".",
			"Run this step only if command: authorize has set requested-commit.")
	}
	client, clientErr := workflow.Client()
	if err != nil || clientErr != nil {
		return nil, result.Because(result.ReasonNotAuthorized, errors.Join(err, clientErr))
	}
	pull, err := o.check(ctx, client)
	if err == nil {
		pull.Base, err = o.checkCheckout(ctx, workflow, dir, pull)
	}
	if err != nil {
		return nil, o.refuse(ctx, client, workflow.Env, log, err)
	}
	workflow.PullNumber = 0
	workflow.Trigger = actions.Trigger{Event: event.Name, Commit: pull.Head, Pull: &actions.Pull{Number: pull.Number, Head: pull.Head}, Base: pull.Base}
	workflow.RecordsBefore = o.posted.Unix()
	return &Request{Command: o.Command, Workflow: workflow}, nil
}

// checkCheckout returns the newest commit of the base branch. GitHub's API has the one of the pull request's last push.
func (o order) checkCheckout(ctx context.Context, workflow github.Workflow, dir string, pull github.Details) (base string, err error) {
	repository, err := git.Open(ctx, dir, workflow.Git())
	if err != nil {
		return "", err
	}
	authorized := workflow.Env[commitVariable]
	if authorized != "" && authorized != pull.Head {
		return "", refusal(movedOn + " " + movedOnAdvice)
	}
	if repository.Resolve(ctx, "HEAD") != pull.Head {
		return "", refusal("The checkout is not the pull request's last commit. If that has just been pushed, write a new comment.")
	}
	base, err = repository.Tip(ctx, git.BranchPrefix+pull.BaseBranch)
	if err != nil && o.Verb != Release {
		return "", fmt.Errorf("git cannot fetch the branch %s from origin: %w", pull.BaseBranch, err)
	}
	return base, nil
}

// Admit makes the request a deploy.Guard. After a push, the approvals cannot be checked either, and this says better why.
func (r *Request) Admit(ctx context.Context, turn *deploy.Turn) error {
	return r.BeforeChanges(ctx, turn)
}

// BeforeChanges fails if the pull request has been pushed to, closed or made a draft meanwhile.
func (r *Request) BeforeChanges(ctx context.Context, _ *deploy.Turn) error {
	pull, err := r.Workflow.LookUp(ctx, r.Workflow.Pull())
	switch {
	case err != nil:
		return overtaken(fmt.Sprintf("The pull request cannot be looked up: %v", err), "Write a new comment.")
	case !pull.IsOpen:
		return overtaken("The pull request has been closed meanwhile.", "Unless it is merged, reopen it and write a new comment.")
	case pull.IsDraft:
		return overtaken(isDraft, draftAdvice)
	case pull.Head != r.Workflow.Commit():
		return overtaken(movedOn, movedOnAdvice)
	}
	return nil
}

// overtaken is for a command that was allowed when it began.
func overtaken(message, nextStep string) error {
	return result.Fail(result.ReasonNotAuthorized, message, "Nothing was changed in this stack. "+nextStep)
}
