package result

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
)

// changeList folds Pulumi's steps into what a person would call the changes. A replacement alone is three steps, in
// either order, and under two names if an alias renames the resource.
type changeList struct {
	all []*trackedChange
	// byStep finds the change to which a started step belongs.
	byStep map[stepKey]*trackedChange
	// replacing finds a replacement by the copy that it replaces.
	replacing map[copyKey]*trackedChange
	parents   map[string]string
	// unconfigured has the providers whose config is unknown.
	unconfigured map[string]bool
	// sameCorrection is what Pulumi's count of unchanged resources is off by, by our meaning of a change.
	sameCorrection int
}

type trackedChange struct {
	Change
	isDescribed bool
}

// stepKey tells steps apart. Several old copies of one resource can be deleted side by side.
type stepKey struct {
	op apitype.OpType
	copyKey
}

type copyKey struct{ urn, id string }

func newChangeList() changeList {
	return changeList{
		byStep:       map[stepKey]*trackedChange{},
		replacing:    map[copyKey]*trackedChange{},
		parents:      map[string]string{},
		unconfigured: map[string]bool{},
	}
}

func oldCopyOf(s step) copyKey {
	if s.Old == nil {
		return copyKey{urn: s.URN}
	}
	if s.Old.URN == "" {
		return copyKey{s.URN, s.Old.ID}
	}
	return copyKey{s.Old.URN, s.Old.ID}
}

func keyOf(s step) stepKey {
	key := stepKey{op: s.Op, copyKey: copyKey{urn: s.URN}}
	if s.New == nil && s.Old != nil {
		key.id = s.Old.ID
	}
	return key
}

// changesNothing reports whether steps of this kind only look, or only keep Pulumi's own books.
func changesNothing(op apitype.OpType) bool {
	return slices.Contains([]apitype.OpType{
		apitype.OpSame, apitype.OpRefresh, apitype.OpRead, apitype.OpReadReplacement, apitype.OpReadDiscard,
		apitype.OpDiscardReplaced, apitype.OpRemovePendingReplace, "extend-parameterize",
	}, op)
}

func (l *changeList) start(s step, planning bool) {
	l.noteParent(s)
	if IsProvider(s.URN) && s.New != nil {
		l.unconfigured[s.URN] = slices.Contains(redact.Texts(nil, s.New.Inputs), sig.UnknownStringValue)
	}
	change := l.changeFor(s)
	if change == nil {
		return
	}
	l.byStep[keyOf(s)] = change
	change.noteImport(s)
	if !change.isDescribed && s.New != nil {
		change.describe(s)
		change.IsUnchecked = l.unconfigured[providerOf(s.New)]
		if s.Op != apitype.OpSame {
			change.Properties = diff.Step(s, false).Properties
		}
	}
	if planning && s.Op == apitype.OpDelete && s.Old != nil {
		change.OldInputs = diff.Step(step{New: s.Old}, false).Properties
	}
	if len(change.ForcedBy) == 0 && change.Op == Replace {
		change.ForcedBy = slices.Sorted(slices.Values(s.Keys))
	}
	if planning {
		return
	}
	if change.Progress == Planned {
		change.Progress = Started
	}
	if isComponent(s) || s.Op == apitype.OpSame {
		l.succeed(s, 0)
	}
}

// propertiesOf lists what the change to which a started step belongs does to the resource's properties.
func (l *changeList) propertiesOf(s step) []Property {
	change := l.byStep[keyOf(s)]
	if change == nil {
		return nil
	}
	return change.Properties
}

func (l *changeList) noteParent(s step) {
	for _, state := range []*apitype.StepEventStateMetadata{s.Old, s.New} {
		if state != nil && state.Parent != "" && !IsRoot(state.Parent) {
			l.parents[state.URN] = state.Parent
		} else if state != nil {
			delete(l.parents, state.URN)
		}
	}
}

// changeFor finds or adds the change that a step is part of. It is nil for a step that changes nothing.
func (l *changeList) changeFor(s step) *trackedChange {
	switch s.Op {
	case apitype.OpSame:
		return l.changeOfUnchanged(s)
	case apitype.OpCreateReplacement, apitype.OpImportReplacement, apitype.OpReplace:
		return l.replacement(s)
	case apitype.OpDeleteReplaced:
		return l.deletionOfReplaced(s)
	}
	if changesNothing(s.Op) {
		return nil
	}
	return l.add(s, string(s.Op))
}

// changeOfUnchanged notices what Pulumi changes only in the state, and so calls "same".
func (l *changeList) changeOfUnchanged(s step) *trackedChange {
	op := ""
	switch {
	case s.Old == nil || s.New == nil || IsBookkeeping(s.URN):
		return nil
	case len(changedOptions(s)) > 0:
		op = Update
	case oldCopyOf(s).urn != s.URN:
		op = Rename
	default:
		return nil
	}
	l.sameCorrection--
	return l.add(s, op)
}

func (l *changeList) replacement(s step) *trackedChange {
	old := oldCopyOf(s)
	if l.replacing[old] == nil {
		l.replacing[old] = l.add(s, Replace)
	}
	return l.replacing[old]
}

func (l *changeList) deletionOfReplaced(s step) *trackedChange {
	change := l.replacing[oldCopyOf(s)]
	if change != nil {
		return change
	}
	leftByEarlierRun := s.Old != nil && s.Old.Delete
	if leftByEarlierRun {
		change = l.add(s, Delete)
		change.OldCopy = true
		return change
	}
	change = l.replacement(s)
	change.DeleteFirst = true
	return change
}

func (l *changeList) add(s step, op string) *trackedChange {
	change := &trackedChange{Change: Change{URN: s.URN, Op: op, Progress: Planned, OldID: oldCopyOf(s).id}}
	change.Retained = change.Destructive() && s.Old != nil && s.Old.RetainOnDelete
	l.all = append(l.all, change)
	return change
}

// describe takes the name and the options from the first step that has the resource as it will be.
func (c *trackedChange) describe(s step) {
	c.isDescribed = true
	c.URN = s.URN
	c.Options = changedOptions(s)
	c.Settings = settingsOf(s)
	old := oldCopyOf(s)
	if old.urn != s.URN {
		c.RenamedFrom = old.urn
	}
}

// noteImport takes the start and the end of a step. A new CLI has the id only once the provider has read the resource.
func (c *trackedChange) noteImport(s step) {
	isImport := s.Op == apitype.OpImport || s.Op == apitype.OpImportReplacement
	if isImport && s.New != nil && s.New.ID != "" {
		c.ImportID = s.New.ID
	}
}

func providerOf(state *apitype.StepEventStateMetadata) string { return ProviderIn(state.Provider) }

// providerName is the same for all default providers, whose URNs change with each version.
func providerName(state *apitype.StepEventStateMetadata) string {
	if IsDefaultProvider(providerOf(state)) {
		return ""
	}
	return providerOf(state)
}

func settingsOf(s step) []Property {
	var settings []Property
	before := s.Old
	if before == nil {
		before = &apitype.StepEventStateMetadata{}
		settings = changedOptions(step{Old: before, New: s.New})
	}
	if providerName(before) != providerName(s.New) {
		settings = append(settings, Property{Path: "provider", Old: providerName(before), New: providerName(s.New)})
	}
	return settings
}

func changedOptions(s step) []Property {
	if s.Old == nil || s.New == nil {
		return nil
	}
	var options []Property
	if s.Old.Protect != s.New.Protect {
		options = append(options, Property{Path: "protect", Old: s.Old.Protect, New: s.New.Protect})
	}
	if s.Old.RetainOnDelete != s.New.RetainOnDelete {
		options = append(options, Property{Path: "retainOnDelete", Old: s.Old.RetainOnDelete, New: s.New.RetainOnDelete})
	}
	return options
}

// drifted takes the end of a refresh's step, which is the first event to say what was found.
// It returns the values that were read in clear in place of a secret.
func (l *changeList) drifted(s step, applied bool) (exposed map[string]any) {
	if changesNothing(s.Op) {
		return nil
	}
	if IsStackReference(s.URN) && s.Op == apitype.OpUpdate {
		l.sameCorrection++ // Another stack has been deployed. Nothing of this one has changed.
		return nil
	}
	change := l.add(s, string(s.Op))
	change.Retained = false
	if applied {
		change.Progress = Started
	}
	l.byStep[keyOf(s)] = change
	found := diff.Step(s, true)
	change.Properties = found.Properties
	return found.Exposed
}

func (l *changeList) succeed(s step, seconds int) {
	change := l.byStep[keyOf(s)]
	if change == nil {
		return
	}
	change.noteImport(s)
	if change.Progress == Planned || change.Progress == Broken {
		return
	}
	change.Seconds += seconds
	switch {
	case s.Op == apitype.OpReplace:
		// It stands for the other two steps, and does nothing itself.
	case s.Op == apitype.OpDeleteReplaced && change.DeleteFirst:
		change.Partly = true
	default:
		change.Progress = Done
		change.Partly = false
	}
}

func (l *changeList) fail(s step, tookEffect bool, seconds int) {
	change := l.byStep[keyOf(s)]
	if change == nil || change.Progress == Planned {
		return
	}
	change.Seconds += seconds
	change.Partly = change.TookEffect() || tookEffect
	change.Progress = Broken
}

func (l *changeList) list() []Change {
	changes := make([]Change, len(l.all))
	for i, change := range l.all {
		changes[i] = change.Change
		changes[i].Parents = l.parentsOf(change.URN)
		// The caller redacts its copy in place.
		changes[i].Properties = slices.Clone(change.Properties)
		changes[i].ForcedBy = slices.Clone(change.ForcedBy)
	}
	return changes
}

func (l *changeList) parentsOf(urn string) []string {
	var parents []string
	for parent := l.parents[urn]; parent != "" && !slices.Contains(parents, parent); parent = l.parents[parent] {
		parents = append(parents, parent)
	}
	slices.Reverse(parents)
	return parents
}
