package slash

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

// commitVariable tells the job's later steps which commit has been authorized.
const commitVariable = "STACKHAND_REQUESTED_COMMIT"

// timeToStore is by how much the two times of a comment that nobody has edited may differ.
const timeToStore = 5 * time.Second

// refusal is a reason not to obey a comment. It has only our own words, so that it can be posted as it is.
type refusal string

func (r refusal) Error() string { return string(r) }

// errNoCommand is for a comment that gets no answer, and costs no call to GitHub.
var errNoCommand = errors.New("the event is no new comment with a command on a pull request")

// order is a command, as the event has it.
type order struct {
	Command
	comment actions.Comment
	pull    int
	// posted is by GitHub's clock.
	posted time.Time
	// isEdited means that the event itself may not have the text that was posted.
	isEdited bool
}

func orderOf(event actions.Event) (order, error) {
	isOnPull := event.Name == "issue_comment" && event.Comment != nil && event.Issue != nil && event.Issue.PullRequest != nil
	if !isOnPull {
		return order{}, errNoCommand
	}
	// Anyone with write permission can edit another person's comment, which keeps that person's name.
	command, isCommand := Parse(event.Comment.Body)
	if event.Action != "created" || !isCommand {
		return order{}, errNoCommand
	}
	posted, postedErr := time.Parse(time.RFC3339, event.Comment.CreatedAt)
	updated, updatedErr := time.Parse(time.RFC3339, event.Comment.UpdatedAt)
	if postedErr != nil || updatedErr != nil {
		return order{}, errors.New("the event does not say when the comment was written")
	}
	isEdited := updated.Sub(posted) > timeToStore
	return order{Command: command, comment: *event.Comment, pull: event.Issue.Number, posted: posted, isEdited: isEdited}, nil
}

// check returns the pull request if the order is to be run. An error that is no refusal means that GitHub has not answered.
func (o order) check(ctx context.Context, client *github.Client) (github.Details, error) {
	if o.Mistake != "" {
		return github.Details{}, refusal(o.Mistake)
	}
	mayWrite, err := client.MayWrite(ctx, o.comment.User.Login)
	if err != nil {
		return github.Details{}, err
	}
	if !mayWrite {
		return github.Details{}, refusal("Only someone with write permission can ask for that.")
	}
	text, err := client.CommentText(ctx, o.comment.ID)
	if err != nil {
		return github.Details{}, err
	}
	if text != o.comment.Body || o.isEdited {
		return github.Details{}, refusal("The comment has been edited or deleted. Write a new one.")
	}
	defaultBranch, err := client.DefaultBranch(ctx)
	if err != nil {
		return github.Details{}, err
	}
	pull, err := client.Details(ctx, o.pull)
	switch {
	case err != nil:
		return pull, err
	case !pull.IsOpen:
		return pull, refusal("The pull request is not open.")
	case !pull.IsOfThisRepository:
		return pull, refusal("The pull request comes from a fork, whose code must not run with this repository's credentials.")
	case pull.BaseBranch != defaultBranch:
		return pull, refusal("The pull request is not for the default branch.")
	case pull.IsDraft && o.Verb == Up:
		return pull, refusal(isDraft + " " + draftAdvice)
	}
	return pull, nil
}

// refuse answers on the pull request, and returns the failure for the step.
func (o order) refuse(ctx context.Context, client *github.Client, env environ.Env, log *actions.Log, why error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	known, isRefusal := errors.AsType[refusal](why)
	answer := string(known)
	if !isRefusal {
		answer = "It could not be checked whether that is allowed. The run's log says why."
		why = fmt.Errorf("it could not be checked whether the command is allowed: %w", why)
	}
	answer = "❌ **Nothing was run.** " + answer
	if o.Mistake != "" {
		answer += "\n\n" + help
	}
	manual := report.Options{SourceURL: actions.ActionSourceURL(env)}
	answer += "\n\n" + manual.Troubleshooting(result.ReasonNotAuthorized)
	o.answer(ctx, client, log, answer)
	return result.Fail(result.ReasonNotAuthorized, why.Error(), "")
}

func (o order) answer(ctx context.Context, client *github.Client, log *actions.Log, text string) {
	if err := client.Answer(ctx, o.pull, text); err != nil {
		log.Warnf("%s", github.Explain(err, "answer the comment", "pull-requests: write"))
	}
}

func (o order) react(ctx context.Context, client *github.Client, log *actions.Log, reaction string) {
	if err := client.React(ctx, o.comment.ID, reaction); err != nil {
		log.Infof("Could not react to the comment: %v", err)
	}
}

// Authorize is the step before the checkout. It returns the commit to check out, or "" if there is nothing to run.
// A refusal is no failure of the workflow, so only a question that GitHub leaves open is an error.
func Authorize(ctx context.Context, workflow github.Workflow, event actions.Event, log *actions.Log) (commit string, err error) {
	o, err := orderOf(event)
	if errors.Is(err, errNoCommand) {
		log.Infof("There is nothing to do: %v.", err)
		return "", nil
	}
	client, clientErr := workflow.Client()
	if err != nil || clientErr != nil {
		return "", result.Because(result.ReasonNotAuthorized, errors.Join(err, clientErr))
	}
	if o.Verb == Help {
		o.react(ctx, client, log, "eyes")
		o.answer(ctx, client, log, help)
		return "", nil
	}
	pull, err := o.check(ctx, client)
	if err == nil {
		o.react(ctx, client, log, "eyes")
		log.Infof("%s has asked for %s of pull request #%d at %s.", o.comment.User.Login, o.Verb, o.pull, pull.Head)
		return pull.Head, actions.IgnoreUnset(actions.Export(workflow.Env, actions.Pair{Name: commitVariable, Value: pull.Head}))
	}
	o.react(ctx, client, log, "confused")
	failure := o.refuse(ctx, client, workflow.Env, log, err)
	_, isRefusal := errors.AsType[refusal](err)
	if !isRefusal {
		return "", failure
	}
	log.Warnf("The command is refused: %v", err)
	return "", nil
}
