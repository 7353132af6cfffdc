package chat

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

const movedOn = "The pull request has moved on since the command was given. Write a new comment for its last commit."

// Session is a command that has been checked again after the checkout.
type Session struct {
	Command
	// Head is the commit to run, and Base the newest one of the base branch.
	Head, Base string
	// Workflow is the run as if the pull request itself had started it.
	Workflow forge.Workflow
}

// Open trusts nothing that an earlier step has found: a workflow can lack that step. dir is a folder of the checkout.
func Open(ctx context.Context, workflow forge.Workflow, dir string, log *runner.Log) (*Session, error) {
	o, err := orderOf(workflow.Event)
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
		pull.Base, err = o.checkCheckout(ctx, workflow.Env, dir, pull)
	}
	if err != nil {
		return nil, o.refuse(ctx, client, log, err)
	}
	workflow.PullNumber = 0
	workflow.Env = workflow.Env.With(environ.Env{"GITHUB_SHA": pull.Head})
	workflow.Event.PullRequest = &runner.PullRequest{Number: pull.Number}
	workflow.Event.PullRequest.Head.SHA = pull.Head
	workflow.Event.PullRequest.Base.SHA = pull.Base
	workflow.RecordsBefore = o.posted.Unix()
	return &Session{Command: o.Command, Head: pull.Head, Base: pull.Base, Workflow: workflow}, nil
}

// checkCheckout returns the newest commit of the base branch. GitHub's API has the one of the pull request's last push.
func (o order) checkCheckout(ctx context.Context, env environ.Env, dir string, pull forge.Details) (base string, err error) {
	repository, err := git.Open(ctx, dir, pulumi.Environment(env))
	if err != nil {
		return "", err
	}
	authorized := env[commitVariable]
	if authorized != "" && authorized != pull.Head {
		return "", refusal(movedOn)
	}
	if repository.Resolve(ctx, "HEAD") != pull.Head {
		return "", refusal("The checkout is not the pull request's last commit. If that has just been pushed, write a new comment.")
	}
	base = repository.TipOnServer(ctx, git.BranchPrefix+pull.BaseBranch)
	if base == "" && o.Verb != Release {
		return "", fmt.Errorf("git cannot fetch the branch %s from origin; actions/checkout has to keep its credentials", pull.BaseBranch)
	}
	return base, nil
}

// Recheck fails if the pull request has been pushed to or closed meanwhile.
func (s *Session) Recheck(ctx context.Context) error {
	pull, err := s.Workflow.LookUp(ctx, s.Workflow.Pull())
	switch {
	case err != nil:
		return result.Because(result.ReasonNotAuthorized, err)
	case !pull.IsOpen:
		return result.Fail(result.ReasonNotAuthorized, "The pull request has been closed meanwhile.", "Nothing was changed in this stack.")
	case pull.Head != s.Head:
		return result.Fail(result.ReasonNotAuthorized, movedOn, "Nothing was changed in this stack.")
	}
	return nil
}
