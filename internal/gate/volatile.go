package gate

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// A volatile value differs between any two previews: an auto-name, a timestamp, a random id.

const passing = "(passing)"

var (
	// Parts of these agree between two previews by chance, or because they ran within the same minute.
	stamp = regexp.MustCompile(`(?i)\d{4}[-/]\d\d[-/]\d\d|T?\d\d?:\d\d:\d\d(?:\.\d+)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	token = regexp.MustCompile(`[\pL\pN]+|.`)
	word  = regexp.MustCompile(`\b[A-Za-z]{4,}\b`)
	// Random base64 has a different number of tokens each time.
	encoded = regexp.MustCompile(`[A-Za-z0-9+/]{16,}=*`)
)

type place struct{ urn, op, path string }

func (p Preview) values() map[place]*result.Property {
	values := map[place]*result.Property{}
	for _, change := range p.all() {
		for _, property := range change.Properties {
			values[place{change.URN, change.Op, property.Path}] = &property
		}
	}
	return values
}

func (p Preview) hasValue(of result.Change, value any) bool {
	return slices.ContainsFunc(p.all(), func(change result.Change) bool {
		return change.URN == of.URN && slices.ContainsFunc(change.Properties, func(other result.Property) bool { return reflect.DeepEqual(other.New, value) })
	})
}

// Volatile returns a test for whether a top-level property of a resource held a volatile value in two previews.
func Volatile(first, second Preview) func(urn, property string) bool {
	again, differing := second.values(), map[string][]result.Property{}
	for at, property := range first.values() {
		if repeated := again[at]; repeated == nil || !reflect.DeepEqual(repeated.New, property.New) {
			differing[at.urn] = append(differing[at.urn], *property)
		}
	}
	return func(urn, name string) bool {
		if result.IsRoot(urn) {
			urn = outputsName
		}
		return slices.ContainsFunc(differing[urn], func(property result.Property) bool { return property.Within(name) })
	}
}

// stablePart is the value if both previews agree. Otherwise it is the value less the tokens that differ,
// so that the text around an auto-name still counts.
func stablePart(first, second string) any {
	if first == second {
		return first
	}
	first, second = withoutRandomRuns(first, second), withoutRandomRuns(second, first)
	tokens, others := token.FindAllString(first, -1), token.FindAllString(second, -1)
	if len(tokens) != len(others) {
		inSecond := word.FindAllString(second, -1)
		return append([]string{}, slices.DeleteFunc(word.FindAllString(first, -1), func(w string) bool { return !slices.Contains(inSecond, w) })...)
	}
	for i := range tokens {
		if tokens[i] != others[i] {
			tokens[i] = passing
		}
	}
	return tokens
}

func withoutRandomRuns(text, other string) string {
	inOther := encoded.FindAllString(other, -1)
	text = encoded.ReplaceAllStringFunc(text, func(run string) string {
		if slices.Contains(inOther, run) {
			return run
		}
		return passing
	})
	return stamp.ReplaceAllString(text, passing)
}
