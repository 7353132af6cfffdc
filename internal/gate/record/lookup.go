package record

import (
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// lookup is what one record of version 2 or 3 says about one change that would happen now.
type lookup struct {
	// hasChange means that the record has exactly this change.
	hasChange bool
	// hasStep means that the record has a step for the resource that covers this one, as a replacement covers an update.
	hasStep bool
	// hasKeys means that a creation has all the properties that it had in the preview. Other records have to cover any more.
	hasKeys bool
	values  []valueLookup
}

type valueLookup struct {
	isRecorded bool
	// itemName is set if the record has it under the name of its item, so that the index of that does not matter.
	itemName string
	// whyOpen is set if the record allows any value here, such as one that was unknown in the preview.
	whyOpen string
	// isVolatile means that the record allows some parts of the value to differ, such as a timestamp in a text.
	isVolatile bool
	// openPlace is the path that whyOpen is about. It is "" for a default that the preview's provider could not yet add.
	openPlace string
	// sums are the value's digests: as we would show it, and with the secrets that the other run may not have known.
	sums [2]string
}

func (v valueLookup) isFound() bool { return v.isRecorded || v.whyOpen != "" }

var reasonsToBeOpen = []string{result.WasUnknown, result.IsSecret, result.IsVolatile}

func (r Record) lookUp(change describedChange) lookup {
	if r.Detail < openValues {
		return r.lookUpWhole(change)
	}
	gainsDefaults := !change.IsUnchecked && r.Facts.has(uncheckedFact(change.id))
	found := lookup{}
	// ownKeys are those of them that the record has.
	var keys, ownKeys []string
	for _, value := range change.values {
		one := r.lookUpValue(change.id, value)
		mayBeDefault := gainsDefaults && !value.isRemoved && !strings.HasPrefix(value.key, optionPrefix)
		if mayBeDefault && one.whyOpen == "" && !r.Facts.has(keyFact(change.id, value.key)) {
			one.whyOpen = result.WasUnknown
		}
		found.values = append(found.values, one)
		if one.openPlace != "" {
			keys = append(keys, openKey(one.openPlace))
			ownKeys = append(ownKeys, openKey(one.openPlace))
		} else if one.whyOpen == "" {
			keys = append(keys, value.key)
			if r.hasSide(touchedFact(change.id, value.slot)) {
				ownKeys = append(ownKeys, value.key)
			}
		}
	}
	found.hasChange = r.hasChange(change, found.values)
	for i, value := range change.values {
		// The change as a whole says nothing about the values that were left out of it.
		found.values[i].isRecorded = found.values[i].isRecorded || (found.hasChange && !value.isExempt)
	}
	areKeysRecorded := r.Detail >= allValues && (r.Facts.has(keysFact(change, keys)) || r.hasSide(keysFact(change, ownKeys)))
	found.hasKeys = r.isOfThisRun || areKeysRecorded
	found.hasStep = r.Detail >= editedValues && slices.ContainsFunc(kindsThatCover(change.kind), func(kind string) bool {
		return r.Facts.has(stepFact(change.id, kind))
	})
	return found
}

func (r Record) lookUpWhole(change describedChange) lookup {
	found := lookup{hasChange: r.Facts.has(change.ownFact())}
	for _, value := range change.values {
		one := valueLookup{}
		if found.hasChange {
			one = valueLookup{isRecorded: !value.isExempt, whyOpen: value.whyOpen, isVolatile: value.volatile != nil}
		}
		found.values = append(found.values, one)
	}
	return found
}

// whyOpenAt is "" unless the record has an open value at a place. One that was to be set does not cover its removal.
func (r Record) whyOpenAt(id, place string, isRemoved bool) string {
	for _, why := range reasonsToBeOpen {
		turnedOutAbsent := isRemoved && r.isOfThisRun && r.Facts.has(openFact(id, place, false, why))
		if turnedOutAbsent || r.Facts.has(openFact(id, place, isRemoved, why)) {
			return why
		}
	}
	return ""
}

func (r Record) lookUpValue(id string, value describedValue) valueLookup {
	if r.removesOnlyWithItem(id, value) {
		return valueLookup{}
	}
	for _, place := range enclosingPlaces(value.place) {
		why := r.whyOpenAt(id, place, value.isRemoved && place == value.place)
		if why != "" {
			return valueLookup{whyOpen: why, openPlace: place}
		}
	}
	found := valueLookup{sums: [2]string{value.shown.digest(), value.raw.digest()}}
	isGap := func(position int) bool { return r.Facts.has(gapFact(id, value.key, position)) }
	for splitter := range splitters {
		if r.Facts.has(volatileFact(id, value.key, splitter)) {
			found.isVolatile = true
			found.sums[0] = digestAroundGaps(value.shown.after, splitter, isGap)
			found.sums[1] = digestAroundGaps(value.raw.after, splitter, isGap)
		}
	}
	isRecordedAs := func(key string) bool {
		hasSum := func(sum string) bool { return r.Facts.has(valueFact(id, key, sum)) }
		return r.Detail >= editedValues && slices.ContainsFunc(found.sums[:], hasSum)
	}
	if value.itemName != "" && isRecordedAs(value.namedKey) {
		found.itemName = value.itemName
	}
	// The item's name may have been unknown in the preview.
	found.isRecorded = found.itemName != "" || isRecordedAs(value.key)
	return found
}

// hasChange tries each way in which the record can have the change.
func (r Record) hasChange(change describedChange, found []valueLookup) bool {
	for form := range 2 {
		var values, valuesUnlessExempt []string
		for i, value := range change.values {
			text := value.key + found[i].sums[form]
			if found[i].openPlace != "" && isCreation(change.kind) {
				text = openKey(found[i].openPlace)
			} else if found[i].whyOpen != "" {
				continue
			}
			values = append(values, text)
			if !value.isExempt {
				valuesUnlessExempt = append(valuesUnlessExempt, text)
			}
		}
		if r.Facts.has(changeFact(change, values)) || r.Facts.has(changeFact(change, valuesUnlessExempt)) {
			return true
		}
	}
	return false
}
