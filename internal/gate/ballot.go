package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/github"
)

func (a *Approvals) ballotOf(ctx context.Context, client *github.Client, pull github.Details) (ballot github.Ballot, err error) {
	ballot = github.Ballot{Number: pull.Number, Author: pull.Author, Head: pull.Head}
	if pull.Author == "" {
		return ballot, fmt.Errorf("GitHub does not say who the author of pull request #%d is", pull.Number)
	}
	ballot.Verdicts, err = client.Verdicts(ctx, pull.Number)
	if err != nil || len(ballot.Verdicts) == 0 {
		return ballot, err
	}
	for i, verdict := range ballot.Verdicts {
		mayWrite, isKnown := a.mayWrite[verdict.Login]
		if !isKnown {
			mayWrite, err = client.MayWrite(ctx, verdict.Login)
		}
		if err != nil {
			return ballot, err
		}
		a.mayWrite[verdict.Login] = mayWrite
		ballot.Verdicts[i].MayWrite = mayWrite
	}
	forcePushed, isKnown := a.forcePushed[pull.Number]
	if !isKnown {
		forcePushed, err = client.LastForcePush(ctx, pull.Number)
	}
	if err == nil && !pull.IsOpen {
		a.forcePushed[pull.Number] = forcePushed
	}
	ballot.ForcePushed = forcePushed
	return ballot, err
}

// whyNotCounted is "" for an approval that counts.
func whyNotCounted(b github.Ballot, v github.Verdict) string {
	switch {
	case v.State == github.Dismissed:
		return "the review was dismissed"
	case strings.EqualFold(v.Login, b.Author):
		return "is the author"
	case v.IsBot:
		return "is no person"
	case !v.MayWrite:
		return "has no write permission"
	case v.Commit != b.Head || b.Head == "":
		return fmt.Sprintf("approved %.7s, and the last commit is %.7s", v.Commit, b.Head)
	case !b.ForcePushed.IsZero() && !v.Submitted.After(b.ForcePushed):
		return "approved before the last force push"
	}
	return ""
}

// whyNotApproved is "" if the pull request has the approvals that it needs, and no open request for changes.
func whyNotApproved(b github.Ballot, needed int) string {
	var counted, objectors, uncounted []string
	for _, v := range b.Verdicts {
		why := whyNotCounted(b, v)
		switch {
		case v.State == github.ChangesRequested && v.MayWrite: // A push does not withdraw it.
			objectors = append(objectors, v.Login)
		case v.State == github.ChangesRequested:
		case why == "":
			counted = append(counted, v.Login)
		default:
			uncounted = append(uncounted, fmt.Sprintf("\n  Not counted, %s: %s", v.Login, why))
		}
	}
	if len(objectors) > 0 {
		return fmt.Sprintf("Pull request #%d has an open request for changes by %s.", b.Number, strings.Join(objectors, ", "))
	}
	if len(counted) >= needed {
		return ""
	}
	return fmt.Sprintf("Pull request #%d has %d of the %d approvals that it needs.%s", b.Number, len(counted), needed, strings.Join(uncounted, ""))
}
