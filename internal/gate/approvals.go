package gate

import (
	"fmt"
	"strings"
)

// The states of a review that are a verdict. A plain comment is none, and leaves the one before it standing.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Dismissed        = "DISMISSED"
)

// Verdict is a reviewer's last word on a pull request.
type Verdict struct {
	Login, State, Commit string
	IsBot, MayWrite      bool
}

// Ballot is a pull request with its reviewers' last verdicts.
type Ballot struct {
	Number       int
	Author, Head string
	Verdicts     []Verdict
}

// whyNotCounted is "" for an approval that counts.
func (b Ballot) whyNotCounted(v Verdict) string {
	switch {
	case v.State == Dismissed:
		return "the review was dismissed"
	case strings.EqualFold(v.Login, b.Author):
		return "is the author"
	case v.IsBot:
		return "is no person"
	case !v.MayWrite:
		return "has no write permission"
	case v.Commit != b.Head || b.Head == "":
		return fmt.Sprintf("approved %.7s, and the last commit is %.7s", v.Commit, b.Head)
	}
	return ""
}

// WhyNotApproved is "" if the pull request has the approvals that it needs, and no open request for changes.
func (b Ballot) WhyNotApproved(needed int) string {
	var counted, objectors, uncounted []string
	for _, v := range b.Verdicts {
		why := b.whyNotCounted(v)
		switch {
		case v.State == ChangesRequested && v.MayWrite: // A push does not withdraw it.
			objectors = append(objectors, v.Login)
		case v.State == ChangesRequested:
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
