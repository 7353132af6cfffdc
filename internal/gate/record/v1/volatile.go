package v1

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// This is how a record of version 1 leaves out the values that differ between any two previews.

// volatileText stands for a volatile value in a record's digests. It is part of the stored format, so it cannot change.
const volatileText = "(passing)"

var (
	// stamp matches a date, a time of day or a UUID.
	stamp = regexp.MustCompile(`(?i:\d{4}[-/]\d\d[-/]\d\d|T?\d\d?:\d\d:\d\d(?:\.\d+)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`)
	// token matches a run of letters and digits, or any other single character.
	token = regexp.MustCompile(`[\pL\pN]+|.`)
	// word matches four or more letters that stand alone, which two random texts are unlikely to share.
	word = regexp.MustCompile(`\b[A-Za-z]{4,}\b`)
	// encoded matches base64. Random base64 is dropped whole, because it has a different number of tokens each time.
	encoded = regexp.MustCompile(`[A-Za-z0-9+/]{16,}=*`)
)

// place identifies one property of one change.
type place struct{ urn, op, path string }

func placeOf(change result.Change, property result.Property) place {
	return place{urn: change.URN, op: change.Op, path: property.Path}
}

func (p preview) values() map[place]*result.Property {
	values := map[place]*result.Property{}
	for _, change := range p {
		for _, property := range change.Properties {
			values[placeOf(change, property)] = &property
		}
	}
	return values
}

// hasValue reports whether the preview gives the value to any property of a resource.
func (p preview) hasValue(urn string, value any) bool {
	for _, change := range p {
		if change.URN != urn {
			continue
		}
		for _, property := range change.Properties {
			if reflect.DeepEqual(property.New, value) {
				return true
			}
		}
	}
	return false
}

// stablePart is the value if both previews agree. Otherwise it is the value less the tokens that differ,
// so that the text around an auto-name still counts.
func stablePart(first, second string) any {
	if first == second {
		return first
	}
	tidyFirst := withoutRandomRuns(first, second)
	tidySecond := withoutRandomRuns(second, first)
	tokens := token.FindAllString(tidyFirst, -1)
	others := token.FindAllString(tidySecond, -1)
	if len(tokens) != len(others) {
		return sharedWords(tidyFirst, tidySecond)
	}
	for i := range tokens {
		if tokens[i] != others[i] {
			tokens[i] = volatileText
		}
	}
	return tokens
}

// sharedWords is what is left to compare of two texts whose tokens do not line up.
func sharedWords(first, second string) []string {
	shared := []string{} // A nil list would be digested as "null", and stored records have "[]".
	inSecond := word.FindAllString(second, -1)
	for _, candidate := range word.FindAllString(first, -1) {
		if slices.Contains(inSecond, candidate) {
			shared = append(shared, candidate)
		}
	}
	return shared
}

// withoutRandomRuns replaces every stamp, and the base64 that the other text lacks.
func withoutRandomRuns(text, other string) string {
	inOther := encoded.FindAllString(other, -1)
	text = encoded.ReplaceAllStringFunc(text, func(run string) string {
		if slices.Contains(inOther, run) {
			return run
		}
		return volatileText
	})
	return stamp.ReplaceAllString(text, volatileText)
}
