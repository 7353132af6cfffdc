package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Where a stack lags behind its branch, a preview compares the program with a state that other deploys change before its
// own. The value that an update starts from is then not the one that its preview had. It passes in these cases:
//
//   - Its new value was previewed, and some record knows the old one.
//   - It takes back a change that was merged and not yet deployed when a pull request was previewed, and that this preview
//     did not show. So the pull request had taken it back.
//   - It was previewed in the same item of a list, which another pull request has shifted or edited.
//   - It lies in an item without a name, and the list loses and gains the contents that the merges add up to.
//   - It is of a text or a list that pull requests have edited side by side, and passes in a view of that.
//
// So an update cannot overwrite, unseen, what drift or a deploy from a laptop has left, unless no record could hold that value.
//
// A stack that does not lag comes here too, for a list item that only the merges since its preview can tell to be the same.

// absent is the side of a value that does not exist.
const absent = "null"

// MayBeOfLag reports whether the records of pull requests that are already deployed could let more changes pass.
func (c *Comparison) MayBeOfLag() bool {
	return slices.ContainsFunc(only(c.changes, comparedChange.mayLag), func(change comparedChange) bool {
		if change.hasStep && change.hasRefusedView() {
			return true
		}
		return slices.ContainsFunc(c.records, func(one Reviewed) bool {
			mayUndo := change.kind == result.Update && one.mayBeRevert()
			return slices.ContainsFunc(change.values, func(value comparedValue) bool {
				mayBeShifted := len(value.property.Within) > 0 && change.hasStep
				return !value.isCovered && (mayUndo || mayBeShifted || one.leadsTo(change.id, value.slot, value.shown.after))
			})
		})
	})
}

// NeedsAllRecords reports whether an older record could also speak against a change: it may show that a list has shifted.
func (c *Comparison) NeedsAllRecords() bool {
	isKnownByIndex := func(value comparedValue) bool {
		return !value.isCovered && slices.ContainsFunc(value.property.Within, func(item *diff.ListItem) bool { return item.Name == "" })
	}
	return slices.ContainsFunc(c.changes, func(change comparedChange) bool {
		return slices.ContainsFunc(change.values, isKnownByIndex) || (change.mayLag() && change.hasRefusedView())
	})
}

func (c comparedChange) hasRefusedView() bool {
	isRefused := func(i int) bool { return !c.values[i].isCovered }
	return slices.ContainsFunc(c.listViews(), func(one view) bool { return slices.ContainsFunc(one.standsFor, isRefused) })
}

func (c comparedChange) mayLag() bool { return !isCreation(c.kind) && c.finding().match != previewed }

// Past is what is known of a stack and its branch, beside the pending records.
type Past struct {
	// Deployed are the records of pull requests that are already deployed. Those only explain where a value comes from.
	Deployed []Reviewed
	// Searched is how many of the branch's commits have been searched for records.
	Searched int
	// Unfinished are the ages of the commits whose ups have failed or were partial. A resource may be as one of them has it.
	Unfinished []int
	// FirstMark is the oldest mark with a prefix, or "". It looks at the ups after a preview, until the base of that was deployed.
	FirstMark func(r Reviewed, prefix string) string
	// IsAllRecorded is as for AllowProvisional. Records can be read in more than one way: the laxer ways need it.
	IsAllRecorded func() bool
}

// AllowLag lets the changes pass that the merged pull requests lead to together.
func (c *Comparison) AllowLag(past Past) {
	all := only(slices.Concat(c.records, past.Deployed), Reviewed.knowsItems)
	slices.SortStableFunc(all, func(a, b Reviewed) int { return a.Age - b.Age })
	known := branch{all: all, searched: past.Searched, firstMark: past.FirstMark, isAllRecorded: past.IsAllRecorded}
	c.allowMerges(c.records, known)
	for _, age := range past.Unfinished {
		c.allowMerges(only(c.records, func(r Reviewed) bool { return r.Age < age }), known)
	}
}

func (c *Comparison) allowMerges(pending []Reviewed, known branch) {
	for i := range c.changes {
		if c.changes[i].finding().match != previewed {
			newLaggedChange(&c.changes[i], pending, known).allow()
		}
	}
}

// mayBeRevert reports whether some merges were yet to be deployed at a preview. It may have taken those back without a trace.
func (r Reviewed) mayBeRevert() bool { return r.BaseAge < r.DeployedAge }

func (r Record) hasSide(one fact) bool { return r.Detail == bothSides && r.Facts.has(one) }

func (r Record) leadsTo(id, slot, after string) bool { return r.hasSide(toFact(id, slot, after)) }

func (r Record) creates(id string) bool {
	return r.hasSide(stepFact(id, result.Create)) || r.hasSide(stepFact(id, result.Import))
}
