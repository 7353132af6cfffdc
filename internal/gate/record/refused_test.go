package record

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

func withID(c result.Change, id string) result.Change {
	c.OldID = id
	return c
}

func importing(id string) result.Change {
	c := change(result.Import, "a", "size", nil, 1)
	c.ImportID = id
	return c
}

func TestWhatAFingerprintStandsFor(t *testing.T) {
	const first, second = "first-hunter2-5e0c71d9", "second-hunter2-77c2b905"
	setting := plainSetting()
	setting.Secrets.Add(first, second)
	replace := func(properties ...any) result.Change {
		c := change(result.Replace, "a", properties...)
		c.ForcedBy = []string{"zone"}
		return c
	}
	for name, c := range map[string]struct {
		one, other       result.Change
		isSame, sameHarm bool
	}{
		"the same":              {change(result.Update, "a", "x", 1, 2), change(result.Update, "a", "x", 1, 2), true, true},
		"another value":         {change(result.Update, "a", "x", 1, 2), change(result.Update, "a", "x", 1, 3), false, false},
		"another old value":     {change(result.Update, "a", "x", 1, 2), change(result.Update, "a", "x", 0, 2), false, true},
		"another resource":      {change(result.Delete, "a"), change(result.Delete, "b"), false, false},
		"another id":            {withID(change(result.Delete, "a"), "i-1"), withID(change(result.Delete, "a"), "i-2"), false, false},
		"another zone":          {replace("zone", 1, 2), replace("zone", 1, 3), false, false},
		"more beside the zone":  {replace("zone", 1, 2), replace("zone", 1, 2, "x", 1, 2), false, true},
		"another id to import":  {importing("i-1"), importing("i-2"), false, false},
		"another hidden value":  {change(result.Update, "a", "x", 1, first), change(result.Update, "a", "x", 1, second), true, true},
		"another hidden old id": {withID(change(result.Delete, "a"), first), withID(change(result.Delete, "a"), second), true, true},
	} {
		one, other := Describe(showing(c.one), setting), Describe(showing(c.other), setting)
		ones, others := []result.Change{c.one}, []result.Change{c.other}
		assert.Equal(t, c.isSame, one.Fingerprint(ones) == other.Fingerprint(others), name)
		assert.Equal(t, c.sameHarm, one.FingerprintOfHarm(ones, nil) == other.FingerprintOfHarm(others, nil), name)
	}
}

func TestTheIDOfAnImportIsCompared(t *testing.T) {
	previewed := showing(importing("i-1"))
	reviewed := stored(t, plainSetting(), previewed, previewed)
	assert.True(t, compared(plainSetting(), previewed, reviewed).Passes())
	assert.Equal(t, []string{"a (t:m:Box): import differs from the preview in the id to import"}, compared(plainSetting(), showing(importing("i-2")), reviewed).Differences())

	withoutID := showing(importing(""))
	older := stored(t, plainSetting(), withoutID, withoutID)
	older.Version = secondVersion
	assert.True(t, compared(plainSetting(), previewed, older).Passes(), "a record of version 2 has no id")

	unrelated := stored(t, plainSetting(), updating(1, 2), updating(1, 2))
	unrelated.Version = secondVersion
	assert.False(t, compared(plainSetting(), showing(importing("i-2")), reviewed, unrelated).Passes())
}

func TestFingerprintWithGaps(t *testing.T) {
	fingerprintOf := func(c result.Change, gaps accept.Gaps) string {
		return Describe(showing(c), plainSetting()).FingerprintOfHarm([]result.Change{c}, gaps)
	}
	previewed := change(result.Update, "a", "size", 1, 2, "spec.subnets", []any{"a"}, diff.UnknownText)
	gaps := Describe(showing(previewed), plainSetting()).GapsOfHarm([]result.Change{previewed})
	for name, c := range map[string]struct {
		deployed result.Change
		fits     bool
	}{
		"known by now":           {change(result.Update, "a", "size", 1, 2, "spec.subnets[1]", nil, "b"), true},
		"the same as before":     {change(result.Update, "a", "size", 1, 2), true},
		"another known value":    {change(result.Update, "a", "size", 1, 3, "spec.subnets[1]", nil, "b"), false},
		"another property, too":  {change(result.Update, "a", "size", 1, 2, "spec.public", false, true), false},
		"without the known part": {change(result.Update, "a", "spec.subnets[1]", nil, "b"), false},
	} {
		assert.Equal(t, c.fits, fingerprintOf(previewed, gaps) == fingerprintOf(c.deployed, gaps), name)
	}
}

func TestUnknownItemThatForcesAReplacementLeavesItsListOpen(t *testing.T) {
	replacing := func(subnets string) (Description, []result.Change) {
		preview := changingRules(t, "a, b", subnets)
		preview.Changes[0].Op = result.Replace
		preview.Changes[0].ForcedBy = []string{"rules"}
		return Describe(preview, plainSetting()), preview.Changes
	}
	previewed, previewedChanges := replacing("UNKNOWN")
	now, changes := replacing("b")
	gaps := previewed.GapsOfHarm(previewedChanges)
	assert.Equal(t, previewed.FingerprintOfHarm(previewedChanges, gaps), now.FingerprintOfHarm(changes, gaps))
}
