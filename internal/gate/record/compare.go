package record

import (
	"slices"
	"sync"

	v1 "github.com/stackhand/stackhand/internal/gate/record/v1"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// match is how far the records have a change. A later one says more.
type match int

const (
	missing match = iota
	missingOrDiffers
	differs
	previewed
)

// finding is what is known about one change.
type finding struct {
	match match
	paths []string // in which it differs
}

// Comparison holds a preview against records, which can be added one by one.
type Comparison struct {
	present Description
	changes []comparedChange
	pulls   []int
	// isUndecided means that a record was too full to say which changes it has. It can only name some that it lacks.
	isUndecided bool
	// records are those that have been added, but for version 1.
	records []Reviewed
}

// comparedChange collects what all records so far say about one change.
type comparedChange struct {
	describedChange
	// whole is the best that any one record has said about the change as a whole.
	whole            finding
	hasStep, hasKeys bool
	// listsValues means that a record which has the step can tell its values apart.
	listsValues bool
	isLate      bool
	// isExcused means that it passes only because the preview was provisional.
	isExcused bool
	values    []comparedValue
	// These describe them when they are first asked.
	listItems func() map[*diff.ListItem]listItem
	listViews func() []view
}

type comparedValue struct {
	describedValue
	isCovered bool
	// whyNotCompared is "" for a value that is known to be the previewed one.
	whyNotCompared string
	// hasGaps marks a value that is the previewed one but for an auto-name or the like.
	hasGaps bool
}

// Compare starts with no record.
func Compare(present Description) *Comparison {
	c := &Comparison{present: present}
	for _, change := range present.changes {
		c.changes = append(c.changes, newComparedChange(change))
	}
	return c
}

func newComparedChange(change describedChange) comparedChange {
	compared := comparedChange{describedChange: change, listItems: sync.OnceValue(change.items)}
	compared.listViews = sync.OnceValue(func() []view { return change.views(compared.listItems()) })
	for _, value := range change.values {
		one := comparedValue{describedValue: value}
		if value.isExempt {
			one.cover(result.MayDiffer)
		}
		compared.values = append(compared.values, one)
	}
	return compared
}

// cover notes that a record has the value. why says that it has only its path.
func (v *comparedValue) cover(why string) {
	if why == "" && v.holdsSecret() {
		why = result.IsSecret
	}
	if !v.isCovered || why == "" {
		v.whyNotCompared = why
	}
	v.isCovered = true
}

// Add takes one more record.
func (c *Comparison) Add(reviewed Reviewed) {
	c.notePull(reviewed.Pull)
	if reviewed.Version == firstVersion {
		c.addFirstVersion(reviewed.Record)
		return
	}
	c.records = append(c.records, reviewed)
	mayDecide := reviewed.Detail > onlyNames || reviewed.Digest == c.present.digest()
	c.isUndecided = c.isUndecided || !mayDecide
	for i := range c.changes {
		change := &c.changes[i]
		described := change.describedChange
		lacksImportID := reviewed.Version == secondVersion && change.ImportID != ""
		if lacksImportID {
			described.values = described.values[:len(described.values)-1]
		}
		found := change.withoutOtherItems(reviewed.Record, reviewed.lookUp(described), func(listItem) bool { return false })
		if lacksImportID && found.hasChange {
			change.values[len(described.values)].cover(result.WasUnknown)
		}
		if mayDecide {
			change.add(found, reviewed.Detail)
		} else if !found.hasChange {
			change.improve(finding{match: missingOrDiffers})
		}
	}
}

func (c *comparedChange) add(found lookup, detail Detail) {
	switch {
	case found.hasChange:
		c.improve(finding{match: previewed})
	case detail < editedValues:
		c.improve(finding{match: missingOrDiffers})
		return
	case !found.hasStep:
		// Its values still count: it may have updated a resource that another record replaces.
	default:
		c.hasStep = true
		c.hasKeys = c.hasKeys || found.hasKeys
		c.listsValues = c.listsValues || detail >= allValues || !isCreation(c.kind)
	}
	for i, one := range found.values {
		if one.isFound() {
			c.values[i].cover(one.whyOpen)
			c.values[i].hasGaps = c.values[i].hasGaps || one.isVolatile
		}
	}
}

// AllowProvisional lets the changes pass that a provisional preview may have lacked: all that delete, replace and import
// nothing. isAllRecorded says whether they can only come from its upstreams, and not from a commit that nobody has previewed.
func (c *Comparison) AllowProvisional(isAllRecorded func() bool) {
	if !slices.ContainsFunc(c.records, func(one Reviewed) bool { return one.IsProvisional }) || !isAllRecorded() {
		return
	}
	for i := range c.changes {
		change := &c.changes[i]
		if change.finding().match != previewed && !change.Destructive() && change.ImportID == "" && !c.contradicts(*change) {
			change.isExcused = true
		}
	}
}

// contradicts reports whether a preview that was not provisional has shown, or may have shown, another value than the change
// has. Only a record with both sides says which values it has touched.
func (c *Comparison) contradicts(change comparedChange) bool {
	differsFromFirstVersion := change.whole.match == differs
	return differsFromFirstVersion || slices.ContainsFunc(c.records, func(one Reviewed) bool {
		switch {
		case one.IsProvisional || one.isOfThisRun:
			return false
		case one.Detail < bothSides:
			return one.Detail < editedValues || one.lookUp(change.describedChange).hasStep
		}
		return slices.ContainsFunc(change.values, func(value comparedValue) bool {
			return !value.isCovered && (one.hasSide(touchedFact(change.id, value.slot)) || one.creates(change.id))
		})
	})
}

func (c *Comparison) addFirstVersion(stored Record) {
	var changes []result.Change
	for _, change := range c.changes {
		changes = append(changes, change.Change)
	}
	matches := map[v1.Match]match{v1.Missing: missing, v1.MissingOrDiffers: missingOrDiffers, v1.Differs: differs, v1.Previewed: previewed}
	for i, found := range v1.Compare(v1.Record{Digest: stored.Digest, Entries: stored.Entries}, c.present.run, changes) {
		change := &c.changes[i]
		change.improve(finding{match: matches[found.Match], paths: found.Paths})
		if found.Match != v1.Previewed {
			continue
		}
		for j := range change.values {
			value := &change.values[j]
			value.cover(value.whyOpen)
			value.hasGaps = value.volatile != nil
		}
	}
}

func (c *Comparison) notePull(pull int) {
	if pull != 0 && !slices.Contains(c.pulls, pull) {
		c.pulls = append(c.pulls, pull)
	}
}

func (c *comparedChange) improve(found finding) {
	if found.match > c.whole.match {
		c.whole = found
	}
}

// finding puts together what the records say about the change's parts.
func (c comparedChange) finding() finding {
	if c.whole.match == previewed || c.isLate || c.isExcused {
		return finding{match: previewed}
	}
	var uncovered []string
	for _, value := range c.values {
		if !value.isCovered {
			uncovered = append(uncovered, value.property.Path)
		}
	}
	isExempt := func(value comparedValue) bool { return value.isExempt }
	onlyExemptValues := c.kind == result.Update && len(c.values) > 0 && all(c.values, isExempt)
	hasSameProperties := c.hasKeys || !isCreation(c.kind)
	switch {
	case onlyExemptValues:
		return finding{match: previewed}
	case !c.hasStep:
		return c.whole
	case len(uncovered) == 0 && hasSameProperties:
		return finding{match: previewed}
	case !c.listsValues:
		return finding{match: differs}
	case len(uncovered) == 0:
		return finding{match: differs, paths: []string{"which properties it has"}}
	}
	slices.Sort(uncovered)
	return finding{match: differs, paths: slices.Compact(uncovered)}
}

func only[T any](items []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !holds(item) })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
