package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// A program can declare a resource inside apply(), which runs only once its input is known. Until then a preview lacks
// that resource, or shows it as deleted if it exists. Such a change is late: no reviewer could have seen it.

// AllowLate lets the changes pass that have come to light since an earlier preview of the same run, which had passed.
//
// unchanged are the URNs that earlier previews showed to be there. If one of those is now to be created, it was not out of
// sight: someone else has deleted it meanwhile.
func (c *Comparison) AllowLate(earlier Description, unchanged map[string]bool) {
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
		isNew := isCreation(change.kind) && ops[change.URN] == "" && !unchanged[change.URN]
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
	wasShown := map[string]bool{}
	for _, value := range earlier {
		wasShown[value.key] = true
	}
	for i, value := range c.values {
		if !wasShown[value.key] && !value.isCovered {
			c.values[i].cover(result.WasUnknown)
		}
	}
}

// LateChange is one that has come to light during an update.
type LateChange struct{ urn, kind string }

// Mark stands for the change at a commit.
func (l LateChange) Mark(commit string) string { return digest(8, "late", commit, l.urn, l.kind) }

// AllowKnownLate lets the changes pass that are the rest of one that was found to be late, and was not finished.
func (c *Comparison) AllowKnownLate(wasLate func(LateChange) bool) {
	for i := range c.changes {
		change := &c.changes[i]
		isRestOf := func(kind string) bool { return wasLate(LateChange{change.URN, kind}) }
		if change.finding().match != previewed && slices.ContainsFunc(kindsThatCover(change.kind), isRestOf) {
			change.isLate = true
		}
	}
}

// Late lists the late changes, those of default providers too.
func (c *Comparison) Late() []LateChange {
	var late []LateChange
	for _, change := range c.changes {
		if change.isLate {
			late = append(late, LateChange{change.URN, change.kind})
		}
	}
	return late
}
