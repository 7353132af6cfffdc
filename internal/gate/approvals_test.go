package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoseApprovalCounts(t *testing.T) {
	good := Verdict{Login: "ann", State: Approved, Commit: head, MayWrite: true}
	for want, other := range map[string]Verdict{
		"":                                    {Login: "bob", State: Approved, Commit: head, MayWrite: true},
		"Author: is the author":               {Login: "Author", State: Approved, Commit: head, MayWrite: true},
		"bob: has no write permission":        {Login: "bob", State: Approved, Commit: head},
		"bob[bot]: is no person":              {Login: "bob[bot]", State: Approved, Commit: head, MayWrite: true, IsBot: true},
		"bob: the review was dismissed":       {Login: "bob", State: Dismissed, Commit: head, MayWrite: true},
		"bob: approved 9f8e7d6, and the last": {Login: "bob", State: Approved, Commit: merged, MayWrite: true},
		"open request for changes by bob":     {Login: "bob", State: ChangesRequested, Commit: merged, MayWrite: true},
		"has 1 of the 2 approvals":            {Login: "bob", State: ChangesRequested, Commit: head},
	} {
		ballot := Ballot{Number: 7, Author: "author", Head: head, Verdicts: []Verdict{good, other}}
		assert.Contains(t, ballot.WhyNotApproved(2), want)
		assert.Equal(t, want == "", ballot.WhyNotApproved(2) == "", want)
		assert.Equal(t, other.State == ChangesRequested && other.MayWrite, ballot.WhyNotApproved(1) != "", want)
	}
}
