package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// maxRefusals is how many commits one refusal names.
const maxRefusals = 10

// unapproved is a commit that nobody has approved. It is empty for any other.
type unapproved struct {
	commit, why string
	// authors are those of its pull requests.
	authors []string
}

// refusedCommits are on the branch already, so that no approval can be had for them any more.
type refusedCommits struct {
	// own is the run's commit, and earlier are those since the last deploy.
	own     unapproved
	earlier []unapproved
	// whyUnknown is set if those cannot be listed.
	whyUnknown error
}

func (r refusedCommits) isEmpty() bool { return len(r.all()) == 0 && r.whyUnknown == nil }

func (r refusedCommits) all() []unapproved {
	others := slices.DeleteFunc(slices.Clone(r.earlier), func(one unapproved) bool { return one.commit == r.own.commit })
	if r.own.why == "" {
		return others
	}
	return append([]unapproved{r.own}, others...)
}

func (r refusedCommits) ids() (ids []string) {
	for _, one := range r.all() {
		ids = append(ids, one.commit)
	}
	return slices.Sorted(slices.Values(ids))
}

func (r refusedCommits) String() string {
	var lines []string
	for _, one := range r.earlier {
		if one.why != r.own.why && !slices.Contains(lines, one.why) {
			lines = append(lines, one.why)
		}
	}
	more := len(lines) - maxRefusals
	if more > 0 {
		lines = append(lines[:maxRefusals], fmt.Sprintf("… and %d more", more))
	}
	if len(lines) > 0 {
		lines = slices.Insert(lines, 0, "This run would also deploy changes since the last deploy that are not approved:")
	}
	if r.whyUnknown != nil {
		lines = append(lines, fmt.Sprintf("The approvals cannot be checked, because %v.", r.whyUnknown))
	}
	return strings.TrimSpace(r.own.why + "\n" + strings.Join(lines, "\n"))
}

// lift returns nil if the run has the code for the commits, and may use it.
func (a *Approvals) lift(ctx context.Context, turn *deploy.Turn, refused refusedCommits) error {
	acceptance := result.Acceptance{Gate: string(accept.Approvals), By: a.gates.Actor}
	for _, id := range refused.ids() {
		acceptance.Refused = append(acceptance.Refused, fmt.Sprintf("commit %.7s", id))
	}
	unknownUpTo := ""
	if refused.whyUnknown != nil {
		unknownUpTo = a.workflow.Trigger.Commit
		acceptance.Refused = append(acceptance.Refused, fmt.Sprintf("unknown commits up to %.7s", unknownUpTo))
	}
	stack := turn.Stack
	acceptance.Code = accept.Approvals.Code(pulumi.BackendIdentity(stack.Backend), pulumi.FullName(stack.Project, stack.Name), refused.ids(), unknownUpTo)
	message := refused.String()
	if a.gates.Accept.Has(acceptance.Code) {
		why, err := a.whyCodeDoesNotCount(ctx, refused)
		if why == "" && err == nil {
			turn.Accepted = &acceptance
		}
		if why == "" || err != nil {
			return err
		}
		message += "\nThe code does not count, because " + why + "."
	}
	failure := result.Fail(result.ReasonNotApproved, message, "Nothing was changed. Have someone else review those commits, and accept them.")
	failure.AcceptCode = acceptance.Code
	return failure
}

// whyCodeDoesNotCount is "" if the run stands for a second person's approval.
func (a *Approvals) whyCodeDoesNotCount(ctx context.Context, refused refusedCommits) (string, error) {
	if !a.workflow.Trigger.IsManual() {
		return "this run was not started by hand", nil
	}
	client, err := a.workflow.Client()
	if err != nil {
		return "", err
	}
	actor := a.gates.Actor
	mayWrite, err := client.MayWrite(ctx, actor)
	if !mayWrite || err != nil {
		return actor + " has no write permission", err
	}
	for _, one := range refused.all() {
		authors, err := client.AuthorsOf(ctx, one.commit)
		if err != nil {
			return "", err
		}
		isActor := func(author string) bool { return strings.EqualFold(author, actor) }
		if slices.ContainsFunc(slices.Concat(one.authors, authors), isActor) {
			return fmt.Sprintf("%s is an author of commit %.7s", actor, one.commit), nil
		}
	}
	return "", nil
}
