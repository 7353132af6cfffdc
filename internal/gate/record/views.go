package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Git merges two edits of one policy, or of one rule, into a text or a rule that no preview has shown. A view takes such a
// value apart, so that each edit has a place of its own. It is recorded and judged like the change of another resource.

const (
	// maxViewFacts keeps all views of a record to about 10,000 characters of its comment.
	maxViewFacts = 1250
	// maxViewValues spares the work for a view that would not fit anyway.
	maxViewValues = maxViewFacts / 4
	// maxLeftOut is after how many resources whose views have no room a record stops to look for smaller ones.
	maxLeftOut = 5
)

// view is of a JSON or YAML text, or of a list whose items have no names.
type view struct {
	describedChange
	// slot is that of the text or the list, and within are the items around it.
	slot   string
	within []*diff.ListItem
	isList bool
	// standsFor has the indexes of the values in the change that it is a view of.
	standsFor []int
}

// views takes what the change's items method returns.
func (c describedChange) views(items map[*diff.ListItem]listItem) []view {
	views := slices.Concat(c.viewsOfTexts(), c.viewsOfLists(items))
	return only(views, func(one view) bool { return len(one.values) > 0 })
}

// viewsOfTexts has none of a text's lines: a line that repeats could pass in another block.
func (c describedChange) viewsOfTexts() (views []view) {
	for i, value := range c.values {
		if !value.isPlain() {
			continue
		}
		edits := diff.ExactEdits("text", value.property.Old, value.property.New)
		one := view{describedChange: c.viewedAs(value.slot, edits), slot: value.slot, within: value.property.Within, standsFor: []int{i}}
		if isCreation(c.kind) {
			one.kind = result.Create
		}
		views = append(views, one)
	}
	return views
}

// isPlain reports whether a record can hold all of a value.
func (v describedValue) isPlain() bool {
	return v.whyOpen == "" && v.volatile == nil && v.property.Note == "" && !v.holdsSecret() && v.shown == v.raw
}

// viewedAs has no values if they would be too many, or if one reads like the sign for a value that is not compared.
func (c describedChange) viewedAs(name string, edits []diff.Property) describedChange {
	viewed := describedChange{id: c.id + " view " + name, kind: result.Update, setting: c.setting}
	if len(edits) > maxViewValues {
		return viewed
	}
	for _, edit := range edits {
		viewed.values = append(viewed.values, c.setting.describe(edit))
	}
	if !all(viewed.values, describedValue.isPlain) {
		viewed.values = nil
	}
	return viewed
}

// factsOfViews has those of each view on their own, because a record takes as many views as it has room for.
func (c describedChange) factsOfViews() (all [][]fact) {
	for _, one := range c.views(c.items()) {
		if one.isList { // Without its values, only the balance of its lists can pass it, and no part of that.
			all = append(all, append(one.factsOfItems(), stepFact(one.id, one.kind)))
			continue
		}
		all = append(all, slices.Concat(one.facts(bothSides), one.factsOfSides()))
		all = append(all, one.factsOfViews()...)
	}
	return all
}

// factsOfViews ends those of a change before the first that has no room. Those of creations come last, because they are large.
func (d Description) factsOfViews(room int) (facts []fact) {
	if room <= 0 {
		return nil
	}
	creations := only(d.changes, func(change describedChange) bool { return isCreation(change.kind) })
	others := only(d.changes, func(change describedChange) bool { return !isCreation(change.kind) })
	leftOut := 0
	for _, change := range slices.Concat(others, creations) {
		if leftOut >= maxLeftOut {
			break
		}
		for _, more := range change.factsOfViews() {
			if len(facts)+len(more) > min(room, maxViewFacts) {
				leftOut++
				break
			}
			facts = append(facts, more...)
		}
	}
	return facts
}
