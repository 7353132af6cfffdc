package record

import (
	"regexp"
	"slices"
)

// A volatile value differs between any two previews: an auto-name, a timestamp, a random id. Its template is the value
// with a gap for each token that differs, so that the text around an auto-name still counts.

// stampSyntax is that of a date, a time of day or a UUID. Each is always a gap, because parts of it agree between two
// previews by chance, or because they ran within the same minute.
const stampSyntax = `(?i:\d{4}[-/]\d\d[-/]\d\d|T?\d\d?:\d\d:\d\d(?:\.\d+)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`

const gap = "\x00"

var (
	stamp = regexp.MustCompile(stampSyntax)
	// splitters cut a text into tokens, the finest first. Random base64 has another number of fine tokens each time.
	splitters = []*regexp.Regexp{
		regexp.MustCompile(`[A-Za-z0-9+/]{16,}=*|[\pL\pN]+|(?s:.)`),
		regexp.MustCompile(`[\pL\pN+/=_-]+|(?s:.)`),
	}
)

// template says which tokens of a volatile value differ.
type template struct {
	splitter int
	gaps     []int
}

func tokensOf(text string, splitter int) []string {
	return splitters[splitter].FindAllString(stamp.ReplaceAllString(text, gap), -1)
}

// findTemplate fails if the tokens of the two texts do not line up.
func findTemplate(first, second string) (found template, ok bool) {
	for splitter := range splitters {
		tokens := tokensOf(first, splitter)
		others := tokensOf(second, splitter)
		if len(tokens) != len(others) {
			continue
		}
		found.splitter = splitter
		for i := range tokens {
			if tokens[i] != others[i] {
				found.gaps = append(found.gaps, i)
			}
		}
		return found, true
	}
	return found, false
}

func (t template) hasGap(position int) bool {
	_, found := slices.BinarySearch(t.gaps, position)
	return found
}

// digestAroundGaps digests what is left of a text.
func digestAroundGaps(text string, splitter int, isGap func(position int) bool) string {
	tokens := tokensOf(text, splitter)
	for i := range tokens {
		if isGap(i) {
			tokens[i] = gap
		}
	}
	return digest(16, "template", tokens)
}
