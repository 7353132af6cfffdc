package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Where a stack lags behind its branch, a preview compares the program with a state that other deploys change before its
// own. The value that an update starts from is then not the one that its preview had. It passes in three cases:
//
//   - Its new value was previewed.
//   - It takes back a change that was merged and not yet deployed when a pull request was previewed, and that this preview
//     did not show. So the pull request had taken it back.
//   - It was previewed in the same item of a list, which another pull request has shifted.
//
// In each, the old value has to be one that the records know. An update still cannot overwrite, unseen, what drift or a
// deploy from a laptop has left.
//
// A stack that does not lag comes here too, for a list item that only the merges since its preview can tell to be the same.

// absent is the side of a value that does not exist.
const absent = "null"

// MayBeOfLag reports whether the records of pull requests that are already deployed could let more changes pass.
func (c *Comparison) MayBeOfLag() bool {
	return slices.ContainsFunc(c.changes, func(change comparedChange) bool {
		if !change.mayLag() {
			return false
		}
		return slices.ContainsFunc(c.records, func(one Reviewed) bool {
			mayUndo := change.kind == result.Update && one.BaseAge < one.DeployedAge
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
	return slices.ContainsFunc(c.changes, func(change comparedChange) bool { return slices.ContainsFunc(change.values, isKnownByIndex) })
}

func (c comparedChange) mayLag() bool { return !isCreation(c.kind) && c.finding().match != previewed }

// AllowLag takes the records of pull requests that are already deployed. Those only explain where a value comes from.
// searched is how many of the branch's commits have been searched for records.
func (c *Comparison) AllowLag(deployed []Reviewed, searched int) {
	all := slices.DeleteFunc(slices.Concat(c.records, deployed), func(r Reviewed) bool { return r.Detail != bothSides || r.isOfThisRun })
	slices.SortStableFunc(all, func(a, b Reviewed) int { return a.Age - b.Age })
	for i := range c.changes {
		if c.changes[i].finding().match != previewed {
			newLaggedChange(&c.changes[i], c.records, all, searched).allow()
		}
	}
}

func (r Record) hasSide(one fact) bool { return r.Detail == bothSides && r.Facts.has(one) }

func (r Record) leadsTo(id, slot, after string) bool { return r.hasSide(toFact(id, slot, after)) }

func (r Record) creates(id string) bool {
	return r.hasSide(stepFact(id, result.Create)) || r.hasSide(stepFact(id, result.Import))
}

// laggedValue is one that no record has with both its sides.
type laggedValue struct {
	describedValue
	id string
	// all is newest first. It is complete for the searched commits.
	all      []Reviewed
	searched int
	wasAtAge map[int]bool
}

// slotIn differs from the value's own for an item that a record has with open fields.
func (v laggedValue) slotIn(r Reviewed) string {
	if v.list == nil {
		return v.slot
	}
	return v.list.slot + r.recordedContent(v.id, v.list, v.content).digest
}

func (v laggedValue) hasNewValue(r Reviewed) bool {
	return r.leadsTo(v.id, v.slotIn(r), v.shown.after) || r.leadsTo(v.id, v.slotIn(r), v.raw.after)
}

func (v laggedValue) hasOldValue(r Reviewed) bool {
	// What a stack was first deployed with may have come by no pull request.
	isNewOutput := v.id == outputsName && r.hasSide(fromFact(v.id, v.slotIn(r), absent))
	if r.IsPending && r.Deployed == "" && (r.creates(v.id) || isNewOutput) {
		return true
	}
	before := v.shown.before
	if before == absent && r.creates(v.id) && !r.hasSide(touchedFact(v.id, v.slotIn(r))) {
		return true
	}
	return r.leadsTo(v.id, v.slotIn(r), before) || r.hasSide(fromFact(v.id, v.slotIn(r), before)) || v.isOpenIn(r) || (v.isUnseen() && v.isTouchedBy(r))
}

// isUnseen reports whether nothing but the value's path can be compared.
func (v laggedValue) isUnseen() bool { return v.whyOpen != "" || v.property.New == diff.SecretText }

// isOpenIn also tries the value's place, because the record may not have known the names of its items.
func (v laggedValue) isOpenIn(r Reviewed) bool {
	slots := slices.Concat(enclosingPlaces(v.slot), enclosingPlaces(v.place))
	return slices.ContainsFunc(slots, func(slot string) bool { return r.hasSide(openSlotFact(v.id, slot)) })
}

func (v laggedValue) isTouchedBy(r Reviewed) bool {
	return r.hasSide(touchedFact(v.id, v.slotIn(r))) || r.creates(v.id) || v.isOpenIn(r)
}

// isTakenBackBy reports whether a preview has shown that the value stays what the update would now make it again, although
// its base had the old value, and had yet to deploy that.
func (v laggedValue) isTakenBackBy(r Reviewed) bool {
	if !v.isSilentIn(r) || !slices.ContainsFunc(v.pendingAt(r), v.reversed().mayComeFrom) {
		return false
	}
	if r.creates(v.id) { // Its record has every value that the resource is to have.
		return v.shown.after == absent
	}
	return v.isUnseen() || v.wasAt(r.DeployedAge)
}

// reversed has the old value as its new one.
func (v laggedValue) reversed() laggedValue {
	v.shown = sides{before: v.shown.after, after: v.shown.before}
	v.raw = sides{before: v.raw.after, after: v.raw.before}
	v.wasAtAge = map[int]bool{}
	return v
}

func (v laggedValue) isSilentIn(r Reviewed) bool {
	return r.Detail == bothSides && !r.hasSide(touchedFact(v.id, v.slotIn(r))) && !v.mayBeHiddenIn(r)
}

// mayBeHiddenIn reports whether the value may be an item whose content a record cannot hold.
func (v laggedValue) mayBeHiddenIn(r Reviewed) bool {
	return v.list != nil && r.hasSide(openListFact(v.id, v.list.slot))
}

// fitsOtherValuesIn reports whether a record would read the same for other values.
func (v laggedValue) fitsOtherValuesIn(r Reviewed) bool {
	return v.isOpenIn(r) || v.slotIn(r) != v.slot || (v.mayBeHiddenIn(r) && !v.isTouchedBy(r))
}

// pendingAt lists the records whose pull requests were merged, and not deployed, at the time of a preview.
func (v laggedValue) pendingAt(r Reviewed) []Reviewed {
	return slices.DeleteFunc(slices.Clone(v.all), func(other Reviewed) bool {
		return other.Age < r.BaseAge || other.Age >= r.DeployedAge || other.Pull == r.Pull
	})
}

// isLeftOutBy reports whether a preview has no change of the value, although a pending record has.
func (v laggedValue) isLeftOutBy(r Reviewed) bool {
	return v.isSilentIn(r) && slices.ContainsFunc(v.pendingAt(r), v.isTouchedBy)
}

// mayComeFrom reports whether a record's pull request may have had the new value.
func (v laggedValue) mayComeFrom(r Reviewed) bool {
	if !v.isTouchedBy(r) {
		return v.isLeftOutBy(r) && v.wasAt(r.DeployedAge)
	}
	leavesItOut := r.creates(v.id) && v.shown.after == absent && v.isSilentIn(r)
	return v.hasNewValue(r) || leavesItOut || v.isOpenIn(r) || v.isUnseen()
}

// wasAt reports whether the records show that the program had the new value at a commit.
func (v laggedValue) wasAt(age int) bool {
	answer, isKnown := v.wasAtAge[age]
	if !isKnown {
		v.wasAtAge[age] = false // A record with wrong commits must not lead in a circle.
		answer = v.findAt(age)
		v.wasAtAge[age] = answer
	}
	return answer
}

// findAt starts from the last state before the commit that a preview has seen the value in. A record since then may only
// repeat what its base had, and be older than another's change. So the newest one counts that differs from its base.
func (v laggedValue) findAt(age int) bool {
	var seen *Reviewed
	for i, r := range v.all {
		isEarlier := age <= r.DeployedAge && r.DeployedAge <= v.searched
		if isEarlier && v.isTouchedBy(r) && (seen == nil || r.DeployedAge < seen.DeployedAge) {
			seen = &v.all[i]
		}
	}
	if seen == nil {
		return false
	}
	for _, r := range v.all {
		if r.Age < age || r.Age >= seen.DeployedAge {
			continue
		}
		if r.DeployedAge > v.searched { // What it has taken back is not known.
			return false
		}
		if v.fitsOtherValuesIn(r) && !slices.ContainsFunc(v.pendingAt(r), v.fitsOtherValuesIn) { // It has set a value that no record has.
			return false
		}
		if v.fitsOtherValuesIn(r) || (!v.isTouchedBy(r) && !v.isLeftOutBy(r)) {
			continue
		}
		hasIt := v.mayComeFrom(r)
		if hasIt != v.wasAt(r.BaseAge) {
			return hasIt
		}
	}
	return seen.hasSide(fromFact(v.id, v.slotIn(*seen), v.shown.after))
}
