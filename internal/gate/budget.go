package gate

import (
	"fmt"
	"sync"
)

// A workflow's token has a thousand calls an hour.
const (
	// maxJudged bounds the commits that affect a step's stacks. Each costs three calls.
	maxJudged = 250
	// maxJudgedBesideRecords leaves room for require-previewed, which takes a fourth.
	maxJudgedBesideRecords = 200
	// maxAskedAgain bounds those that are judged once more after a wait, for two calls each.
	maxAskedAgain = 30
)

// Budget keeps a step's questions about approvals within the rate limit. Its zero value is ready.
type Budget struct {
	mu         sync.Mutex
	judged     map[question]bool
	askedAgain int
}

// question is whether a commit has a number of approvals.
type question struct {
	commit string
	needed int
}

// reserve takes nothing from the budget if it fails.
func (b *Budget) reserve(commits []string, needed int, readsRecords bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := maxJudged
	if readsRecords {
		limit = maxJudgedBesideRecords
	}
	var unasked []question
	for _, commit := range commits {
		if !b.judged[question{commit, needed}] {
			unasked = append(unasked, question{commit, needed})
		}
	}
	if len(unasked) > 0 && len(b.judged)+len(unasked) > limit {
		return fmt.Errorf("%w: more than %d affect this step's stacks, and GitHub's rate limit does not allow asking about them all", errEarlierUnknown, limit)
	}
	if b.judged == nil {
		b.judged = map[question]bool{}
	}
	for _, one := range unasked {
		b.judged[one] = true
	}
	return nil
}

// askAgain reports whether that many commits can be judged once more.
func (b *Budget) askAgain(commits int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.askedAgain+commits > maxAskedAgain {
		return false
	}
	b.askedAgain += commits
	return true
}
