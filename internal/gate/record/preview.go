package record

import (
	"iter"
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// outputsName stands in the place of a URN for the changes of the stack's outputs.
const outputsName = "stack outputs"

// Preview is what one preview showed.
type Preview struct {
	Changes []result.Change
	Outputs []result.Property
	// Root is the URN of the stack itself, by which a rule names its outputs.
	Root string
	// Events are needed only for a record of version 1.
	Events iter.Seq[[]byte]
}

// all lists the changes, with those of the stack's outputs as one more.
func (p Preview) all() []result.Change {
	if len(p.Outputs) == 0 {
		return p.Changes
	}
	return append(slices.Clone(p.Changes), result.Change{URN: outputsName, Op: result.Update, Properties: p.Outputs})
}

// HasChanges reports whether the report would list any. It lists none of the providers that Pulumi makes by itself.
func (p Preview) HasChanges() bool {
	return slices.ContainsFunc(p.all(), func(change result.Change) bool { return !result.IsDefaultProvider(change.URN) })
}

// HasValues reports whether a second preview could differ from this one in anything but its steps.
func (p Preview) HasValues() bool {
	return slices.ContainsFunc(p.all(), func(change result.Change) bool { return len(change.Properties) > 0 })
}

// SameSteps reports whether two previews do the same to the same resources.
func (p Preview) SameSteps(other Preview) bool {
	return slices.Equal(p.steps(), other.steps())
}

func (p Preview) steps() []string {
	var steps []string
	for _, change := range p.all() {
		steps = append(steps, change.Op+" "+change.URN)
	}
	slices.Sort(steps)
	return steps
}
