package refactor

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

func (m *Member) planRetirement(ctx context.Context) error {
	state, err := m.stored.state()
	if err != nil || state.IsEmpty() {
		return err
	}
	m.IsConcerned = true
	if m.present.request.Operation.IsPartial() {
		return refuse(*m.Retirement, "A run of only some of its resources does not destroy a stack.", "Run it without target and exclude.")
	}
	return m.checkIsFromHere(ctx, m.stored, *m.Retirement)
}

// HasAnythingToRetire is for a stack with a Retirement.
func (m *Member) HasAnythingToRetire() bool {
	state, _ := m.stored.state()
	return !state.IsEmpty()
}

// Previewed has, by a stack's key, the names of those that its preview has read.
type Previewed map[string][]string

// CheckUnread refuses to retire a stack that another one reads.
func (m *Member) CheckUnread(ctx context.Context, previewed Previewed) error {
	readers, err := m.readersOf(ctx, m.present, previewed)
	if err != nil {
		return fmt.Errorf("%s: cannot tell whether another stack reads it: %w", m.Retirement, err)
	}
	if len(readers) == 0 {
		return nil
	}
	return refuse(*m.Retirement, "It is still read by "+result.Few(readers)+".",
		"Deploy those stacks without their references, or retire them too, in the same step or an earlier one.")
}

// WarnOfReaders names the stacks that still refer to a renamed one by its earlier name.
func (m *Member) WarnOfReaders(ctx context.Context, previewed Previewed) {
	readers, err := m.readersOf(ctx, m.stored, previewed)
	switch {
	case len(readers) > 0:
		m.warnf("%s still refers to %s, and cannot be deployed after the rename until it names %s.", result.Few(readers), m.stored.key(), m.Key())
	case err != nil:
		m.warnf("It is not known which stacks still refer to %s: %v", m.stored.key(), err)
	}
}

// readersOf goes through the whole backend, because a reader's own project may be gone, or in another repository.
func (m *Member) readersOf(ctx context.Context, at *location, previewed Previewed) ([]string, error) {
	planner := m.plan.planner
	listed, err := at.stack.AllStacks(ctx, pulumi.OrganizationOf(at.stack.Name))
	if err != nil {
		return nil, err
	}
	readers := make([]string, len(listed))
	err = task.Each(len(listed), 2*runtime.NumCPU(), func(i int) error {
		other := at.stack.Beside(listed[i].Name)
		project := planner.Declared.NameNow(other.Project)
		key := stacks.KeyOf(project, pulumi.ShortName(other.Name))
		references, isPreviewed := previewed[key]
		if listed[i].ResourceCount == 0 || key == m.Key() {
			return nil
		}
		if !isPreviewed {
			state, err := other.EncryptedState(ctx)
			if err != nil {
				return m.ifItMatters(ctx, project, err)
			}
			references = state.References
		}
		if slices.ContainsFunc(references, func(name string) bool { return stacks.KeyOf(project, name) == at.key() }) {
			readers[i] = key
		}
		return nil
	})
	return slices.DeleteFunc(readers, func(key string) bool { return key == "" }), err
}

// ifItMatters passes over a state of another repository's that this job may not read.
func (m *Member) ifItMatters(ctx context.Context, project string, err error) error {
	living, _ := m.plan.planner.Checkout.Project(ctx, project)
	if living == nil || pulumi.IsNotFound(err) {
		return ifItMayPass(err)
	}
	return err
}
