package refactor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Member is one stack of a plan, and what the entries mean for it.
type Member struct {
	// IsConcerned means that an entry has something left to do here, or may have.
	IsConcerned bool
	// Retirement is nil for a stack that stays.
	Retirement *stacks.Declaration

	plan *Plan
	// present is the stack under its project's present name, and stored under the name that its state has so far.
	present, stored *location
	// unfinished is the earlier name of a rename that was interrupted, or nil.
	unfinished *location
	// isOnlyRead marks a stack of the checkout that the step lacks.
	isInStep, isOnlyRead bool
	// isOrphan means that the checkout has no project or stack file for it.
	isOrphan bool
	// entry is one of those that edit the state, for errors.
	entry stacks.Declaration

	// movedIn and movedOut are the changes of the moves.
	movedIn, movedOut []result.Change
	// arriving are the resources of movedIn, as they will be here.
	arriving []pulumi.Resource
	// dropped has, by URN, what it means if the program drops a resource, where that is no deletion.
	dropped map[string]result.Change
	// awaited are the entries that have nothing to move here, and so are right only if the program creates such a resource.
	awaited stacks.Declarations
	// hasLostMove means that an entry which is gone covers some of its resources, and has another stack in the step.
	hasLostMove bool
	// rules are the gates that a doubtful entry calls for.
	rules    []forbid.Rule
	warnings []string

	// rehearsed is the state after its edits, if those were made on a copy. done are the real ones.
	rehearsed *pulumi.Snapshot
	done      []result.Change
}

// location is a stack under one name. Its history and its state are read once, on first use. The state is nil if there is no
// such stack.
type location struct {
	request deploy.Request
	stack   pulumi.Stack
	history func() (pulumi.History, error)
	state   func() (*pulumi.Snapshot, error)
}

func locate(ctx context.Context, request deploy.Request) *location {
	stack := request.Tools.WithLog(request.Log).Stack(request.Stack)
	return &location{
		request: request,
		stack:   stack,
		history: deploy.NewTurn(ctx, stack, request.Log).History,
		state:   sync.OnceValues(func() (*pulumi.Snapshot, error) { return stack.Snapshot(ctx) }),
	}
}

// ofProject is the stack of the same name in a project that the checkout lacks. It is nil if that is known not to exist.
func (l *location) ofProject(ctx context.Context, project string) (*location, error) {
	other, err := l.stack.OfProject(ctx, l.request.Scratch, project)
	if pulumi.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	request := l.request
	request.Stack.Name = other.Name
	request.Stack.Project = project
	request.Stack.ConfigFile = ""
	return locate(ctx, request), nil
}

func (l *location) key() string { return stacks.KeyOf(l.stack.Project, l.stack.Name) }

func (p *Plan) add(ctx context.Context, request deploy.Request) *Member {
	at := locate(ctx, request)
	m := &Member{plan: p, present: at, stored: at, isOrphan: request.Project.IsStandIn, dropped: map[string]result.Change{}}
	m.Retirement = p.planner.Declared.Retiring(m.project(), at.stack.Name)
	p.Members = append(p.Members, m)
	return m
}

// Key is "project/stack", with the project's present name.
func (m *Member) Key() string { return m.present.key() }

func (m *Member) project() string { return m.present.stack.Project }

// IsRenamed reports whether the state was still under an earlier name when the plan was made.
func (m *Member) IsRenamed() bool { return m.stored != m.present }

// IsEdited reports whether the plan renames the stack, or moves resources in or out.
func (m *Member) IsEdited() bool {
	return !m.isOnlyRead && (m.IsRenamed() || len(m.movedIn)+len(m.movedOut) > 0)
}

// resources have the URNs that they will have after a rename.
func (m *Member) resources() ([]pulumi.Resource, error) {
	state, err := m.stored.state()
	resources := slices.Clone(state.All())
	for i := range resources {
		for _, urn := range []*string{&resources[i].URN, &resources[i].Parent, &resources[i].Provider} {
			*urn = inProject(*urn, m.project())
		}
	}
	return resources, err
}

// withArriving also has those that the moves are about to bring.
func (m *Member) withArriving() ([]pulumi.Resource, error) {
	resources, err := m.resources()
	return append(resources, m.arriving...), err
}

// planOwn sees to the entries that are about the stack as a whole.
func (m *Member) planOwn(ctx context.Context) error {
	err := m.checkIsOwnState(ctx)
	if err == nil {
		err = m.planRename(ctx)
	}
	if err == nil && m.Retirement != nil {
		err = m.planRetirement(ctx)
	}
	return err
}

// wasDeployedWith reports whether the stack's last deploy already had an entry. That deploy has then come after its work.
func (m *Member) wasDeployedWith(ctx context.Context, line stacks.Declaration) (bool, error) {
	history, err := m.stored.history()
	last, isDeployed := history.LastDeploy()
	return isDeployed && m.plan.planner.Checkout.HadDeclared(ctx, last.Commit(), line), err
}

// hasPassedChecksOf is wasDeployedWith for a deploy of ours. The bare CLI knows of no entries.
func (m *Member) hasPassedChecksOf(ctx context.Context, line stacks.Declaration) bool {
	history, _ := m.stored.history()
	last, _ := history.LastDeploy()
	_, isOurs := last.Note()
	if !isOurs {
		return false
	}
	hadIt, _ := m.wasDeployedWith(ctx, line)
	return hadIt
}

// hasShrunk reports whether the state has fewer resources than its history accounts for, as after an edit.
func (m *Member) hasShrunk() bool {
	history, _ := m.stored.history()
	state, _ := m.stored.state()
	last, _ := history.LastDeploy()
	count := 0
	for _, one := range state.All() {
		if !one.IsRead && !result.IsDefaultProvider(one.URN) {
			count++
		}
	}
	for _, update := range history.SinceLastDeploy() {
		if !update.IsDeploy() {
			count += update.ResourceChanges[string(apitype.OpDelete)]
		}
	}
	return count < last.ResourcesLeft()
}

// checkEditable refuses a state that is not ours to edit, or from which an edit would lose something.
func (m *Member) checkEditable(ctx context.Context) error {
	kind := string(m.entry.Kind)
	if err := m.stored.stack.CLI.CheckStateEdits(kind); err != nil {
		return err
	}
	operation := m.present.request.Operation
	if m.isInStep && operation.Writes() && operation.Plan != "" {
		return refuse(m.entry, "The state of "+m.Key()+" has to be edited first, which a saved plan cannot allow for.",
			"Run it without plan. require-previewed also holds an up to its preview.")
	}
	return m.checkIsFromHere(ctx, m.stored, m.entry)
}

// checkIsFromHere lets a stack pass that has no resources.
func (m *Member) checkIsFromHere(ctx context.Context, at *location, line stacks.Declaration) error {
	state, err := at.state()
	if err != nil || state.IsEmpty() {
		return err
	}
	isOurs, err := m.isFromHere(ctx, at)
	if err != nil || isOurs {
		return err
	}
	return refuse(line, at.key()+" was not last deployed from this repository.", "Take the entry out, or deploy that stack from here first.")
}

func (m *Member) isFromHere(ctx context.Context, at *location) (bool, error) {
	planner := m.plan.planner
	history, err := at.history()
	if err != nil {
		return false, err
	}
	last := history.LastUp()
	isOurs := at == m.present && !m.isOrphan
	switch {
	case last.Commit() != "":
		isOurs, err = planner.Checkout.IsFromHere(ctx, last, planner.Repository)
	case !isOurs && len(history.Updates) == 0: // An import or a move has filled it.
		isOurs = !planner.Checkout.HasNeverHad(ctx, at.stack.Project)
	}
	if err != nil {
		return false, cannotTell(fmt.Sprintf("whether %s was deployed from this repository", at.key()), err)
	}
	return isOurs, nil
}

// namesIn lists those of a state's resources.
func namesIn(state *pulumi.Snapshot) (names []string) {
	for _, one := range state.All() {
		if _, name := result.SplitURN(one.URN); !result.IsBookkeeping(one.URN) {
			names = append(names, name)
		}
	}
	return names
}

func cannotTell(what string, err error) error {
	return result.Fail(result.ReasonUnknownHistory, fmt.Sprintf("Git cannot tell %s: %v", what, err), nothingChanged+result.NextStepForGit)
}

func (m *Member) warnf(format string, args ...any) {
	m.warnings = append(m.warnings, fmt.Sprintf(format, args...))
}
