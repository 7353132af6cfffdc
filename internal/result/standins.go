package result

import (
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// A preview that has got stand-ins for unknown values shows which steps are certain. Its values may be made of the stand-ins,
// so only those count that the worst case knows too.

// TakeUnknownsFrom marks the preview as one with stand-ins, unless worst is nil.
func (c *Collector) TakeUnknownsFrom(worst *Result) { c.worstCase = worst }

func withUnknownsOf(worst *Result, changes []Change) []Change {
	if worst == nil {
		return changes
	}
	properties := map[string][]Property{}
	for _, change := range worst.Changes {
		properties[change.URN] = append(properties[change.URN], change.Properties...)
	}
	for i, change := range changes {
		if change.Op != Delete && !IsDefaultProvider(change.URN) {
			changes[i].Properties = withUnknownProperties(properties[change.URN], change.Properties)
		}
	}
	return changes
}

// withUnknownProperties goes by top-level properties, because what is unknown as a whole has no paths within it.
func withUnknownProperties(worst, own []Property) (kept []Property) {
	worstByTop := map[string][]Property{}
	for _, property := range worst {
		worstByTop[property.Top()] = append(worstByTop[property.Top()], property)
	}
	isDone := map[string]bool{}
	for _, property := range own {
		top := property.Top()
		ofWorst := worstByTop[top]
		switch {
		case isDone[top]:
		case len(ofWorst) == 0 && property.New != nil: // There, the resource was not even declared.
			kept = append(kept, Property{Path: property.Path, Old: property.Old, New: diff.UnknownText, Item: property.Item, Within: property.Within})
		case slices.ContainsFunc(ofWorst, mayBeUnknown):
			kept = append(kept, ofWorst...)
			isDone[top] = true
		default:
			kept = append(kept, property)
		}
	}
	return kept
}

// mayBeUnknown also holds for a secret, because Pulumi encrypts an unknown value like any other.
func mayBeUnknown(property Property) bool {
	text := jsontext.Compact(property.New)
	return strings.Contains(text, diff.UnknownText) || strings.Contains(text, diff.SecretText)
}
