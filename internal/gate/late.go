package gate

import (
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// A program can declare a resource inside apply(), which runs only once its input is known. Until then a preview lacks
// that resource, or shows it as deleted if it exists. Such a change is late: no reviewer could have seen it.

// AllowLate lets the changes pass that have come to light since an earlier preview of the same run, which had passed.
func (c *Comparison) AllowLate(earlier Description) {
	ops := map[string]string{}
	var outputs []describedValue
	for _, change := range earlier.changes {
		if !change.OldCopy {
			ops[change.URN] = change.Op
		}
		if change.URN == outputsName {
			outputs = change.values
		}
	}
	for i := range c.changes {
		change := &c.changes[i]
		isNew := isCreation(change.kind) && ops[change.URN] == ""
		isBack := ops[change.URN] == result.Delete && change.Op != result.Delete
		switch {
		case change.finding().match == previewed:
		case change.URN == outputsName:
			change.allowLateOutputs(outputs)
		default:
			change.isLate = isNew || isBack
		}
	}
}

func (c *comparedChange) allowLateOutputs(earlier []describedValue) {
	c.hasStep = true
	c.listsValues = true
	for i, value := range c.values {
		wasShown := slices.ContainsFunc(earlier, func(other describedValue) bool { return other.key == value.key })
		if !wasShown && !value.isCovered {
			c.values[i].cover(result.WasUnknown)
		}
	}
}

// AllowKnownLate lets the changes pass that an earlier run has found to be late, and did not get to finish.
func (c *Comparison) AllowKnownLate(wasLate func(urn string) bool) {
	for i := range c.changes {
		change := &c.changes[i]
		if change.Op != result.Delete && change.finding().match != previewed && wasLate(change.URN) {
			change.isLate = true
		}
	}
}

// Late lists the URNs of the late changes, those of default providers too.
func (c *Comparison) Late() []string {
	var urns []string
	for _, change := range c.changes {
		if change.isLate {
			urns = append(urns, change.URN)
		}
	}
	return urns
}

// LateMark stands for a late change of a resource at a commit.
func LateMark(commit, urn string) string { return digest(8, "late", commit, urn) }
