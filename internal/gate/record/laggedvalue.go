package record

import (
	"maps"
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// laggedValue is one that no record has with both its sides.
type laggedValue struct {
	describedValue
	branch
	id string
	// newSide and oldSide say at which commits the program had each.
	newSide, oldSide func() timeline[presence]
}

func newLaggedValue(value describedValue, id string, past branch) laggedValue {
	v := laggedValue{describedValue: value, branch: past, id: id}
	v.newSide = sync.OnceValue(v.timeline)
	v.oldSide = sync.OnceValue(v.reversed().timeline)
	return v
}

func (v laggedValue) hasNewValue(r Reviewed) bool {
	return r.leadsTo(v.id, v.slot, v.shown.after) || r.leadsTo(v.id, v.slot, v.raw.after)
}

func (v laggedValue) hasOldValue(r Reviewed) bool {
	// What a stack was first deployed with may have come by no pull request.
	isNewOutput := v.id == outputsName && r.hasSide(fromFact(v.id, v.slot, absent))
	if r.IsAfterLastDeploy && r.Deployed == "" && (r.creates(v.id) || isNewOutput) {
		return true
	}
	if v.shown.before == absent && r.creates(v.id) && !v.isNamedIn(r) {
		return true
	}
	isOneOfItsSides := r.leadsTo(v.id, v.slot, v.shown.before) || r.hasSide(fromFact(v.id, v.slot, v.shown.before))
	return isOneOfItsSides || v.isOpenIn(r) || (v.isUnseen() && v.isTouchedBy(r))
}

// isUnseen reports whether nothing but the value's path can be compared.
func (v laggedValue) isUnseen() bool { return v.whyOpen != "" || v.property.New == diff.SecretText }

// isOpenIn also tries the value's place, because the record may not have known the names of its items.
func (v laggedValue) isOpenIn(r Reviewed) bool {
	slots := slices.Concat(enclosingPlaces(v.slot), enclosingPlaces(v.place))
	return slices.ContainsFunc(slots, func(slot string) bool { return r.hasSide(openSlotFact(v.id, slot)) })
}

func (v laggedValue) isNamedIn(r Reviewed) bool { return r.hasSide(touchedFact(v.id, v.slot)) }

func (v laggedValue) isTouchedBy(r Reviewed) bool {
	return v.isNamedIn(r) || r.creates(v.id) || v.isOpenIn(r)
}

// isTakenBackBy reports whether a preview has shown that the value stays what the update would now make it again, although
// its base had the old value, and had yet to deploy that.
func (v laggedValue) isTakenBackBy(r Reviewed) bool {
	switch {
	case r.Detail != bothSides || !r.mayBeRevert() || v.isNamedIn(r):
		return false
	case r.creates(v.id) && v.shown.after != absent: // Its record has every value that the resource is to have.
		return false
	case v.isUnseen():
		return slices.ContainsFunc(v.pendingAt(r), v.isTouchedBy)
	}
	stays := v.newSide()[r.DeployedAge]
	if stays == lacksIt || (stays == mayHaveIt && !v.isMarked(r)) {
		return false
	}
	if v.oldSide().hasBetween(r.BaseAge, r.DeployedAge, hasIt) {
		return true
	}
	isOldValueNewer := v.oldSide().hasBetween(0, r.BaseAge, hasIt)
	if isOldValueNewer {
		return false
	}
	if v.oldSide().hasBetween(r.BaseAge, r.DeployedAge, mayHaveIt) && v.isUnknownChangePending(r) {
		return true
	}
	// The up that left the mark may also have deployed a change that came after the preview.
	return slices.ContainsFunc(v.pendingAt(r), v.isOpenIn) && v.isMarked(r) && v.isAllRecorded()
}

// isMarked reports whether the new value is the one that was overwritten as the base of a preview was deployed.
func (v laggedValue) isMarked(r Reviewed) bool {
	return v.firstMark(r, markOfSlot(v.id, v.slot)) == overwrittenMark(v.id, v.slot, v.shown.after)
}

// isUnknownChangePending tells a change to an unknown value, in the base of a preview, from a record that only repeats one.
func (v laggedValue) isUnknownChangePending(r Reviewed) bool {
	isFirstWithIt := func(other Reviewed) bool {
		return v.isOpenIn(other) && other.DeployedAge <= v.searched && !slices.ContainsFunc(v.pendingAt(other), v.isOpenIn)
	}
	mayHaveSetItSince := func(other Reviewed) bool { return other.Age < r.BaseAge && v.isOpenIn(other) }
	return slices.ContainsFunc(v.pendingAt(r), isFirstWithIt) || !slices.ContainsFunc(v.all, mayHaveSetItSince)
}

// reversed has the old value as its new one.
func (v laggedValue) reversed() laggedValue {
	v.shown = sides{before: v.shown.after, after: v.shown.before}
	v.raw = sides{before: v.raw.after, after: v.raw.before}
	return v
}

// presence is the trait of a value: whether the program has its new side.
type presence int

const (
	lacksIt presence = iota
	hasIt
	// mayHaveIt is for a value that a record could not hold.
	mayHaveIt
)

func presenceOf(isThere bool) presence {
	if isThere {
		return hasIt
	}
	return lacksIt
}

func (v laggedValue) deployedIn(r Reviewed) (presence, bool) {
	if r.creates(v.id) {
		return presenceOf(v.shown.after == absent), true
	}
	return presenceOf(r.hasSide(fromFact(v.id, v.slot, v.shown.after))), v.isNamedIn(r)
}

func (v laggedValue) previewedIn(r Reviewed) (presence, bool) {
	switch {
	case r.hasSide(openSlotFact(v.id, v.slot)) && v.shown.after == absent:
		return lacksIt, true
	case v.isOpenIn(r):
		return mayHaveIt, true
	case v.isNamedIn(r):
		return presenceOf(v.hasNewValue(r)), true
	}
	return presenceOf(v.shown.after == absent), r.creates(v.id)
}

func (laggedValue) merged(parent, base, previewed presence) presence {
	// An unknown value may repeat that of the base, or be another one.
	mayBeAnother := previewed == mayHaveIt && parent == hasIt
	if previewed == base && !mayBeAnother {
		return parent
	}
	return previewed
}

// timeline says at which commits the program had the new value.
func (v laggedValue) timeline() timeline[presence] {
	seen := seenDeployed(v.branch, v)
	all := maps.Clone(seen)
	all.replay(v.branch, v)
	// A later preview may have seen what an unknown value has turned out to be.
	for age := range v.searched {
		turnedOut, isSeen := seen[age]
		if !isSeen || all[age+1] != mayHaveIt {
			continue
		}
		merged, _ := all.after(age, v.branch, v)
		// A record that has it as unknown too may only repeat it, or be what has changed it.
		isLaxReading := turnedOut == hasIt && slices.ContainsFunc(v.mergedAt(age), v.isOpenIn)
		if merged == mayHaveIt && (!isLaxReading || v.isAllRecorded()) {
			seen[age+1] = turnedOut
			all[age+1] = turnedOut
		}
	}
	return all
}
