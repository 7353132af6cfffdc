package record

import (
	"slices"
	"strconv"
	"strings"
)

// These are the facts that a record of version 2 or 3 can hold. Change one, and stored records no longer agree.

// changeFact says that a change had exactly these values. Of those that are open, it has only a creation's places.
func changeFact(c describedChange, values []string) fact {
	return newFact("change", c.id, c.kind, digestOfSet(values))
}

// keysFact says that a creation had exactly these properties and open places.
func keysFact(c describedChange, keys []string) fact {
	return newFact("keys", c.id, c.kind, digestOfSet(keys))
}

func digestOfSet(items []string) string {
	return digest(16, slices.Compact(slices.Sorted(slices.Values(items))))
}

// openKey stands for all that lies at an open place.
func openKey(place string) string { return place + " (open)" }

// uncheckedFact says that a resource's provider has yet to add its defaults. Each of its properties then has a keyFact.
func uncheckedFact(id string) fact { return newFact("unchecked", id) }

func keyFact(id, key string) fact { return newFact("key", id, key) }

func stepFact(id, kind string) fact { return newFact("step", id, kind) }

func valueFact(id, key, sum string) fact { return newFact("value", id, key, sum) }

// openFact says that whatever is at a place, or within it, could not be recorded.
func openFact(id, place string, isRemoved bool, why string) fact {
	return newFact("open", id, place, strconv.FormatBool(isRemoved), why)
}

func volatileFact(id, key string, splitter int) fact {
	return newFact("volatile", id, key, strconv.Itoa(splitter))
}

func gapFact(id, key string, position int) fact {
	return newFact("gap", id, key, strconv.Itoa(position))
}

// touchedFact says that a value changes. fromFact and toFact each have one of its sides, as JSON.
func touchedFact(id, slot string) fact { return newFact("touched", id, slot) }

func fromFact(id, slot, before string) fact { return newFact("from", id, slot, before) }

func toFact(id, slot, after string) fact { return newFact("to", id, slot, after) }

// openSlotFact says that the record does not have the new side as it will be deployed.
func openSlotFact(id, slot string) fact { return newFact("open slot", id, slot) }

// Detail is how much a record says. A large preview gets less, to fit into its comment.
type Detail int

// Each level has the facts of those before it.
const (
	// onlyNames is too full to decide. Only the record's digest does, and the facts name what differs.
	onlyNames Detail = iota
	// wholeChanges lets any of the changes be left out.
	wholeChanges
	// openValues lets a value be known that was not.
	openValues
	// editedValues lets a resource get a part of its change, or the changes of several records.
	editedValues
	// allValues also names the properties in which a creation differs.
	allValues
	// bothSides lets the stack have had other recorded deploys since the preview.
	bothSides
)

// recordedSum is the digest of a value that is not open.
func (v describedValue) recordedSum() string {
	if v.volatile == nil {
		return v.shown.digest()
	}
	return digestAroundGaps(v.shown.after, v.volatile.splitter, v.volatile.hasGap)
}

// ownFact describes a change without the help of any other fact. Two previews must have gone into the description.
func (c describedChange) ownFact() fact {
	var values []string
	for _, value := range c.values {
		switch {
		case value.isExempt:
		case value.whyOpen != "":
			values = append(values, value.place)
		default:
			values = append(values, value.key+value.recordedSum())
		}
	}
	return changeFact(c, values)
}

func (d Description) digest() string {
	var all []string
	for _, change := range d.changes {
		own := change.ownFact()
		all = append(all, digest(16, own[:]))
	}
	slices.Sort(all)
	return digest(32, all)
}

func (d Description) facts(detail Detail) []fact {
	var facts []fact
	for _, change := range d.changes {
		if detail < openValues {
			facts = append(facts, change.ownFact())
		} else {
			facts = append(facts, change.facts(detail)...)
		}
		if detail == bothSides {
			facts = append(facts, change.factsOfSides()...)
		}
	}
	return facts
}

func (c describedChange) factsOfSides() (facts []fact) {
	for _, value := range c.values {
		facts = append(facts, touchedFact(c.id, value.slot))
		if value.whyOpen == "" && value.volatile == nil {
			facts = append(facts, toFact(c.id, value.slot, value.shown.after))
		}
		differsByRun := value.volatile != nil || strings.Contains(value.shown.after, commitText)
		if (value.whyOpen != "" || differsByRun) && !value.isRemoved {
			facts = append(facts, openSlotFact(c.id, value.slot))
		}
		if !isCreation(c.kind) {
			facts = append(facts, fromFact(c.id, value.slot, value.shown.before))
		}
		if value.isRemoved && len(value.property.Within) > 0 {
			facts = append(facts, removalFact(c.id, value, value.stayingItems()))
		}
	}
	return append(facts, c.factsOfItems()...)
}

func (c describedChange) facts(detail Detail) []fact {
	var facts []fact
	var keys, values, valuesUnlessExempt []string
	isOpen := map[string]bool{}
	for _, value := range c.values {
		isOpen[value.place] = isOpen[value.place] || value.whyOpen != ""
	}
	isListedEdit := detail == editedValues && !isCreation(c.kind)
	listsValues := detail >= allValues || isListedEdit
	listsKeys := listsValues && c.IsUnchecked
	if listsKeys {
		facts = append(facts, uncheckedFact(c.id))
	}
	for _, value := range c.values {
		if value.whyOpen != "" {
			facts = append(facts, openFact(c.id, value.place, value.isRemoved, value.whyOpen))
		}
		// A comparison sees only the outermost open place, and not what lies in it, so the record does the same.
		around := enclosingPlaces(value.place)
		open := slices.IndexFunc(around, func(place string) bool { return isOpen[place] })
		if open >= 0 && isCreation(c.kind) {
			keys = append(keys, openKey(around[open]))
			values = append(values, openKey(around[open]))
			if !value.isExempt {
				valuesUnlessExempt = append(valuesUnlessExempt, openKey(around[open]))
			}
		}
		if open >= 0 {
			continue
		}
		if listsKeys {
			facts = append(facts, keyFact(c.id, value.key))
		}
		if value.volatile != nil {
			facts = append(facts, volatileFact(c.id, value.key, value.volatile.splitter))
			for _, position := range value.volatile.gaps {
				facts = append(facts, gapFact(c.id, value.key, position))
			}
		}
		sum := value.recordedSum()
		if listsValues {
			facts = append(facts, valueFact(c.id, value.namedKey, sum))
		}
		keys = append(keys, value.key)
		values = append(values, value.key+sum)
		if !value.isExempt {
			valuesUnlessExempt = append(valuesUnlessExempt, value.key+sum)
		}
	}
	// The rules of the run that deploys decide, so the change is recorded both with and without what ours exempt.
	facts = append(facts, changeFact(c, values))
	if len(valuesUnlessExempt) < len(values) {
		facts = append(facts, changeFact(c, valuesUnlessExempt))
	}
	if detail >= editedValues {
		facts = append(facts, stepFact(c.id, c.kind))
	}
	if listsValues && isCreation(c.kind) {
		facts = append(facts, keysFact(c, keys))
	}
	return facts
}
