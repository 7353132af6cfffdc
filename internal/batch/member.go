package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// member is one stack of a batch. Its own goroutine writes it. Others read it only once it has ended.
type member struct {
	stacks.Selected
	index int
	// place is the same for all stacks of one backend.
	place string
	// stack never changes, so that any goroutine may use it.
	stack   pulumi.Stack
	among   result.Among
	request deploy.Request
	outcome deploy.Outcome
	// blockedBy is the stack that it had to wait for in vain, or nil.
	blockedBy *member
	// plannedState is set after a preview. It gives the state with the outputs of that preview.
	plannedState func() (*pulumi.Export, error)
}

// team is the members of a batch while they run.
type team struct {
	Request
	members  []*member
	byKey    map[string]*member
	schedule *schedule
	progress *progress
	// startingUp has a value for each stack that has not yet reached a resource.
	startingUp chan struct{}
}

// awaitTurn returns when a member may run. If it never may, the error says why.
func (t *team) awaitTurn(ctx context.Context, m *member) error {
	err := t.schedule.await(ctx, m.index)
	block, isBlocked := errors.AsType[blocked](err)
	if isBlocked {
		m.blockedBy = t.members[block.by]
	}
	return err
}

// awaitRead takes the names of the stacks that a running member has read. It returns those that were not ready for that,
// once they are.
func (t *team) awaitRead(ctx context.Context, m *member, reads []string) (early []*member, err error) {
	var read []int
	for _, other := range t.membersRead(m, reads) {
		read = append(read, other.index)
	}
	learnt := t.schedule.learn(m.index, read)
	for _, other := range t.at(learnt.circular) {
		m.among.ReadTooEarly = addName(m.among.ReadTooEarly, other.Key())
	}
	early = t.at(learnt.early)
	if len(early) == 0 {
		return nil, nil
	}
	t.progress.pause(m.index, keysOf(early))
	err = t.awaitTurn(ctx, m)
	if err == nil {
		t.progress.resume(m.index)
	}
	return early, err
}

// membersRead finds the other members among the stacks that one has read. A stack reference never leaves its backend.
func (t *team) membersRead(m *member, reads []string) (others []*member) {
	for _, name := range reads {
		other := t.byKey[stacks.KeyOf(m.Project, name)]
		if other == nil || other == m || slices.Contains(others, other) {
			continue
		}
		if other.place == m.place && pulumi.MayBeSameOrganization(name, other.StackName) {
			others = append(others, other)
		}
	}
	return others
}

func (t *team) at(indexes []int) (members []*member) {
	for _, i := range indexes {
		members = append(members, t.members[i])
	}
	return members
}

func keysOf(members []*member) (keys []string) {
	for _, m := range members {
		keys = append(keys, m.Key())
	}
	return keys
}

func addName(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func failedWith(err error) (outcome deploy.Outcome) {
	outcome.AddFailure(err)
	return outcome
}
