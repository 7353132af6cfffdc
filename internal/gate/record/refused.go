package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/result"
)

// These fingerprints go into the codes of package accept. Like a record, they have no value that the report hides.

// Refused lists the changes that were not previewed.
func (c *Comparison) Refused() (refused []result.Change) {
	for _, change := range c.changes {
		if change.finding().match != previewed {
			refused = append(refused, change.Change)
		}
	}
	return refused
}

// Fingerprint stands for some of the changes with all their values, old and new, and for the resources' ids.
func (d Description) Fingerprint(changes []result.Change) string {
	return d.fingerprint(changes, func(change describedChange) any { return change.ownFact() })
}

// FingerprintOfHarm stands for what some of the changes bring about, whatever else is deployed before them. So it has no old
// values, of a replacement only the values that force it, and nothing of what lies in a gap.
func (d Description) FingerprintOfHarm(changes []result.Change, gaps accept.Gaps) string {
	return d.fingerprint(changes, func(change describedChange) any {
		isGap := func(place string) bool { return gaps.Has(change.id + " " + place) }
		var values []string
		for _, value := range change.values {
			switch {
			case !change.harmsBy(value) || slices.ContainsFunc(enclosingPlaces(value.place), isGap):
			case value.whyOpen != "":
				values = append(values, value.place)
			default:
				value.shown.before = ""
				values = append(values, value.key+value.recordedSum())
			}
		}
		return digestOfSet(values)
	})
}

// GapsOfHarm are the places of such a fingerprint that have an unknown value.
func (d Description) GapsOfHarm(changes []result.Change) accept.Gaps {
	var names []string
	for _, change := range d.described(changes) {
		for _, value := range change.values {
			if change.harmsBy(value) && value.whyOpen == result.WasUnknown {
				names = append(names, change.id+" "+change.gapAround(value))
			}
		}
	}
	return accept.GapsFor(names)
}

// gapAround is a whole list, if that forces a replacement: once its items are known, they may pair up in another way.
func (c describedChange) gapAround(value describedValue) string {
	for _, item := range value.property.Within {
		if item.Name == "" && len(c.ForcedBy) > 0 {
			return c.setting.name(item.List.Path())
		}
	}
	return value.place
}

func (c describedChange) harmsBy(value describedValue) bool {
	return len(c.ForcedBy) == 0 || forces(c.Change, value.property)
}

// FingerprintOfSteps stands for some of the changes whatever their values are. An id can be made of those, so it has none.
func (d Description) FingerprintOfSteps(changes []result.Change) string {
	var steps []string
	for _, change := range d.described(changes) {
		steps = append(steps, digest(16, change.id, change.kind))
	}
	return digestOfSet(steps)
}

// IsForcedByUnknown reports whether a replacement hangs on a value that only an update will tell.
func IsForcedByUnknown(change result.Change) bool {
	return slices.ContainsFunc(change.Properties, func(property result.Property) bool {
		return forces(change, property) && holdsUnknown(jsontext.Compact(property.New))
	})
}

func forces(change result.Change, property result.Property) bool {
	return slices.ContainsFunc(change.ForcedBy, func(key string) bool { return result.Property{Path: key}.Top() == property.Top() })
}

func (d Description) fingerprint(changes []result.Change, valuesOf func(describedChange) any) string {
	var all []string
	for _, change := range d.described(changes) {
		all = append(all, digest(16, change.id, change.kind, change.oldID, valuesOf(change)))
	}
	return digestOfSet(all)
}

func (d Description) described(changes []result.Change) []describedChange {
	type identity struct{ urn, kind, oldID string }
	isMeant := map[identity]bool{}
	for _, change := range changes {
		isMeant[identity{change.URN, kindOf(change), change.OldID}] = true
	}
	return slices.DeleteFunc(slices.Clone(d.changes), func(change describedChange) bool {
		return !isMeant[identity{change.URN, change.kind, change.OldID}]
	})
}

// Accept lets the refused changes pass, with the values that they have now. again describes the same preview, and knows
// which of them are volatile.
func (c *Comparison) Accept(again Description) {
	for i := range c.changes {
		change := &c.changes[i]
		if change.finding().match == previewed {
			continue
		}
		change.improve(finding{match: previewed})
		for j, described := range again.changes[i].values {
			change.values[j].cover(described.whyOpen)
			change.values[j].hasGaps = described.volatile != nil
		}
	}
}
