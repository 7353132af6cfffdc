package redact

import (
	"slices"
	"strings"
)

const (
	// minMaskBudget is room enough for every spelling of an ordinary secret.
	minMaskBudget = 256 << 10
	// maskOverhead is what the workflow command adds to a mask.
	maskOverhead = len("::add-mask::\n")
)

// Masks returns the texts to register with the runner for a token.
func Masks(token string) []string {
	return planMasks([]finding{{text: token}})[0]
}

// planMasks chooses the masks for each finding of one secret.
//
// The runner searches every line of the job for every mask, and adds encodings of its own. So the masks of a large
// secret stay under twice its size: the texts themselves come first, and their other spellings while there is room.
func planMasks(findings []finding) [][]string {
	largest := 0
	for _, found := range findings {
		largest = max(largest, len(found.text))
	}
	room := max(minMaskBudget, largest*19/10)
	masks := make([][]string, len(findings))
	taken := map[string]bool{}
	take := func(index int, mask string) {
		cost := len(mask) + maskOverhead
		if canBeMasked(mask) && !taken[mask] && cost <= room {
			taken[mask] = true
			room -= cost
			masks[index] = append(masks[index], mask)
		}
	}
	// A text that is found both ways has to be masked as a certain one.
	for _, guesses := range []bool{false, true} {
		for i, found := range findings {
			if !found.neverMasked && found.isGuess == guesses {
				take(i, found.text)
			}
		}
	}
	for i, found := range findings {
		isRepeat := canBeMasked(found.text) && !slices.Contains(masks[i], found.text)
		if found.neverMasked || isRepeat || room < minRandom+maskOverhead {
			continue
		}
		for _, spelling := range spellings(found.text) {
			take(i, spelling)
		}
	}
	return masks
}

// canBeMasked rules out a text of several lines: the runner would mask each of its lines, "{" included.
func canBeMasked(text string) bool {
	return !isMultiline(text) && strings.TrimSpace(text) != ""
}
