package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/github"
)

func TestWhoseApprovalCounts(t *testing.T) {
	const head, merged = "1a2b3c4d5e", "9f8e7d6c5b"
	good := github.Verdict{Login: "ann", State: github.Approved, Commit: head, MayWrite: true}
	for want, other := range map[string]github.Verdict{
		"":                                    {Login: "bob", State: github.Approved, Commit: head, MayWrite: true},
		"Author: is the author":               {Login: "Author", State: github.Approved, Commit: head, MayWrite: true},
		"bob: has no write permission":        {Login: "bob", State: github.Approved, Commit: head},
		"bob[bot]: is no person":              {Login: "bob[bot]", State: github.Approved, Commit: head, MayWrite: true, IsBot: true},
		"bob: the review was dismissed":       {Login: "bob", State: github.Dismissed, Commit: head, MayWrite: true},
		"bob: approved 9f8e7d6, and the last": {Login: "bob", State: github.Approved, Commit: merged, MayWrite: true},
		"open request for changes by bob":     {Login: "bob", State: github.ChangesRequested, Commit: merged, MayWrite: true},
		"has 1 of the 2 approvals":            {Login: "bob", State: github.ChangesRequested, Commit: head},
	} {
		ballot := github.Ballot{Number: 7, Author: "author", Head: head, Verdicts: []github.Verdict{good, other}}
		assert.Contains(t, whyNotApproved(ballot, 2), want)
		assert.Equal(t, want == "", whyNotApproved(ballot, 2) == "", want)
		assert.Equal(t, other.State == github.ChangesRequested && other.MayWrite, whyNotApproved(ballot, 1) != "", want)
	}
}
