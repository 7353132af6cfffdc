package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Passes reports whether every change was previewed.
func (c *Comparison) Passes() bool {
	return all(c.changes, func(change comparedChange) bool { return change.finding().match == previewed })
}

// Pulls are the pull requests whose records have been added.
func (c *Comparison) Pulls() []int { return slices.Sorted(slices.Values(c.pulls)) }

// Differences names the changes that were not previewed, one a line.
func (c *Comparison) Differences() []string {
	var lines []string
	for _, change := range c.changes {
		subject := result.Label(change.URN) + ": " + change.Op
		found := change.finding()
		switch {
		case found.match == previewed:
		case found.match == missing && c.isUndecided:
		case found.match == missingOrDiffers:
			lines = append(lines, subject+" was not previewed, or not with these values")
		case found.match == missing:
			lines = append(lines, subject+" was not previewed")
		case len(found.paths) == 0:
			lines = append(lines, subject+" differs from the preview")
		default:
			lines = append(lines, fmt.Sprintf("%s differs from the preview in %s", subject, result.Few(found.paths)))
		}
	}
	slices.Sort(lines)
	if c.isUndecided && !c.Passes() {
		lines = append(lines, "the preview was too large to be recorded change by change, so that it passes only whole")
	}
	return lines
}

// Review says how the changes were compared.
func (c *Comparison) Review() result.Review {
	review := result.Review{Pulls: c.Pulls()}
	for _, change := range c.changes {
		if result.IsDefaultProvider(change.URN) {
			continue
		}
		if change.isLate {
			review.Late = append(review.Late, change.URN)
			continue
		}
		if change.isExcused {
			review.Provisional = append(review.Provisional, change.URN)
			continue
		}
		for _, value := range change.values {
			why := value.whyNotCompared
			if why == "" && value.hasGaps {
				why = result.IsVolatile
			}
			if why != "" {
				review.NotCompared = append(review.NotCompared, result.Uncompared{URN: change.URN, Path: value.property.Path, Why: why})
			}
		}
	}
	slices.SortStableFunc(review.NotCompared, func(a, b result.Uncompared) int { return strings.Compare(a.URN, b.URN) })
	return review
}

// MayVary returns a test for whether a plan should let a top-level property take another value than in the preview.
// A plan holds just those whose changes were all compared exactly.
func (c *Comparison) MayVary() func(urn, property string) bool {
	type top struct{ urn, path string }
	isHeld := map[top]bool{}
	isFree := map[top]bool{}
	for _, change := range c.changes {
		for _, value := range change.values {
			key := top{change.URN, value.property.Top()}
			isHeld[key] = true
			isFree[key] = isFree[key] || change.isLate || change.isExcused || value.whyNotCompared != "" || value.hasGaps || value.isExempt
		}
	}
	return func(urn, property string) bool {
		if result.IsRoot(urn) {
			urn = outputsName
		}
		key := top{urn, diff.Whole(property, nil, nil).Path}
		return isFree[key] || !isHeld[key]
	}
}
