package refactor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// planRename finds out under which name the stack's state is.
func (m *Member) planRename(ctx context.Context) error {
	for _, line := range m.plan.planner.Declared.Of(m.project(), stacks.RenamedFrom) {
		isDone, err := m.wasDeployedWith(ctx, line)
		if err == nil && !isDone {
			err = m.planRenameFrom(ctx, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Member) planRenameFrom(ctx context.Context, line stacks.Declaration) error {
	state, err := m.stored.state()
	if err != nil {
		return err
	}
	earlier, err := m.present.ofProject(ctx, line.From)
	var earlierState *pulumi.Snapshot
	if err == nil && earlier != nil {
		earlierState, err = earlier.state()
	}
	isSelfManaged := !pulumi.IsCloud(m.present.stack.Backend)
	switch {
	case err != nil:
		return err
	case isSelfManaged && !m.IsRenamed() && !state.IsEmpty() && (earlierState.IsCopyOf(state) || (earlierState == nil && m.mayBeHalfRenamed(ctx, line))):
		m.unfinished = earlier
		m.entry = line
		m.IsConcerned = true
		return nil
	case earlierState == nil && m.plan.planner.Checkout.HasNeverHad(ctx, line.From):
		return unknownProject(line)
	case earlierState == nil || (earlierState.IsEmpty() && state != nil):
		return nil
	case !state.IsEmpty():
		return refuse(line, fmt.Sprintf("Both %s and %s have resources.", earlier.key(), m.stored.key()),
			"Destroy the one that is a second copy, or take the entry out.")
	}
	if err := m.checkNameIsFree(ctx, line); err != nil {
		return err
	}
	if earlierState.IsEmpty() { // There is only a history to keep.
		isOurs, err := m.isFromHere(ctx, earlier)
		if err != nil || !isOurs {
			return err
		}
	}
	m.stored = earlier
	m.entry = line
	m.IsConcerned = true
	m.warnOfEarlierNamespace(line.From)
	return nil
}

func unknownProject(line stacks.Declaration) error {
	return refuse(line, "Neither this repository nor the backend knows a project named "+line.From+".", "Correct the name, or take the entry out.")
}

// mayBeHalfRenamed is for a stack whose earlier name is gone. It holds until an up has run under the new name, because the
// history and the tags may not have followed the state.
func (m *Member) mayBeHalfRenamed(ctx context.Context, line stacks.Declaration) bool {
	history, _ := m.present.history()
	state, _ := m.present.state()
	if len(history.Updates) == 0 || history.MissesWriteAfter(history.Updates[0].EndTime, pulumi.Outline{Written: state.Written}) {
		return true
	}
	newest := slices.IndexFunc(history.Updates, pulumi.Update.IsUp)
	if newest < 0 {
		return false
	}
	hadEarlierName, _ := m.plan.planner.Checkout.WasNamed(ctx, m.present.request.Project, line.From, history.Updates[newest], namesIn(state))
	return hadEarlierName
}

// checkNameIsFree refuses to take the stacks of a name on which anything else has a claim.
func (m *Member) checkNameIsFree(ctx context.Context, line stacks.Declaration) error {
	planner := m.plan.planner
	for _, other := range planner.Declared {
		renamesItToo := other.Kind == stacks.RenamedFrom && other.From == line.From && other.Project != line.Project
		retiresIt := other.Kind == stacks.Retire && other.Project == line.From && other.Stack == pulumi.ShortName(m.present.stack.Name)
		if renamesItToo || retiresIt {
			return refuse(line, "The same stack is claimed by "+other.String()+".", "Take one of the two out.")
		}
	}
	namesake, err := planner.Checkout.Project(ctx, line.From)
	if namesake != nil {
		return refuse(line, "The repository still has a project named "+line.From+".", "To take over only some of its resources, use moved-from.")
	}
	return result.Because(result.ReasonInput, err)
}

// checkIsOwnState is for a new project that has taken a renamed one's name. A stack that lags behind still has that one's
// resources, which the new program would delete.
func (m *Member) checkIsOwnState(ctx context.Context) error {
	planner := m.plan.planner
	for _, line := range planner.Declared {
		if line.Kind != stacks.RenamedFrom || line.From != m.project() || m.isOrphan {
			continue
		}
		history, historyErr := m.present.history()
		state, stateErr := m.present.state()
		if historyErr != nil || stateErr != nil {
			return cmp.Or(historyErr, stateErr)
		}
		newest := slices.IndexFunc(history.Updates, pulumi.Update.IsUp)
		if state.IsEmpty() || newest < 0 || planner.Checkout.HadDeclared(ctx, history.Updates[newest].Commit(), line) {
			continue
		}
		var renamed *pulumi.Snapshot
		other, _ := m.present.ofProject(ctx, line.Project) // In doubt, the rename is still to come.
		if other != nil {
			renamed, _ = other.state()
		}
		if renamed.IsEmpty() || state.IsCopyOf(renamed) {
			return refuse(line, m.Key()+" has not been renamed yet, and the repository has a project of that name.",
				"Deploy the rename before the name is used again, or take the entry out.")
		}
	}
	return nil
}

func (m *Member) warnOfEarlierNamespace(earlier string) {
	request := m.present.request
	file, err := stackconfig.Open(request.Project.StackFile(request.Stack.Name), m.project())
	if err == nil && len(file.KeysOf(earlier)) > 0 {
		m.warnf("The stack file still has %s. The program now finds its config under %s:.", result.Few(file.KeysOf(earlier)), m.project())
	}
}

// renaming is the rename as a change of the resource that stands for the stack.
func (m *Member) renaming() result.Change {
	rootOf := func(stack pulumi.Stack) string {
		return string(resource.DefaultRootStackURN(tokens.QName(pulumi.ShortName(stack.Name)), tokens.PackageName(stack.Project)))
	}
	return result.Change{URN: rootOf(m.present.stack), Op: result.Rename, Progress: result.Planned, RenamedFrom: rootOf(m.stored.stack)}
}
