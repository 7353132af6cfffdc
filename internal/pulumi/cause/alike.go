package cause

import "strings"

var (
	// perRequest differs between two requests that fail for one reason: their ids, their time and our end's port.
	perRequest = pattern(`(?i)\b((?:(?:extended |correlation |client )?request|host|trace|correlation|tracking|activity)[ _-]?id"?[:=] ?"?|` +
		`encoded authorization failure message: )[\w+/=-]+|\d{4}-\d\d-\d\dT[\d:.]+Z?|[\d.]+:\d+->`)
	// generatedSuffix is what Pulumi appends to a resource's name to make its name in the cloud.
	generatedSuffix = pattern(`^-?[0-9a-f]{7,8}\b`)
)

// Wording is what a message says once the parts that differ with every request are left out.
type Wording struct {
	text string
	own  []string
}

// NewWording takes a message about a resource, and the texts that stand for that resource, the longest first.
func NewWording(message string, own ...string) Wording {
	return Wording{perRequest().ReplaceAllString(message, "$1"), own}
}

// Alike reports whether two messages differ only where each names its own resource.
//
// They are walked side by side. Replacing the names first would tell apart the errors of "bucket" and "logs" when both
// say "creating bucket".
func (w Wording) Alike(other Wording) bool {
	if w.text == other.text {
		return true
	}
	i, j := 0, 0
	for i < len(w.text) && j < len(other.text) {
		here, there := w.ownNameAt(i), other.ownNameAt(j)
		switch {
		case here > 0 && there > 0:
			i += here
			j += there
		case w.text[i] == other.text[j]:
			i++
			j++
		default:
			return false
		}
	}
	return i == len(w.text) && j == len(other.text)
}

// ownNameAt is the length of the resource's name, as a whole word, at a position. It is 0 if the name is not there.
func (w Wording) ownNameAt(at int) int {
	if at > 0 && isWordByte(w.text[at-1]) {
		return 0
	}
	rest := w.text[at:]
	for _, name := range w.own {
		if name == "" || !strings.HasPrefix(rest, name) {
			continue
		}
		length := len(name) + len(generatedSuffix().FindString(rest[len(name):]))
		if length == len(rest) || !isWordByte(rest[length]) {
			return length
		}
	}
	return 0
}

func isWordByte(b byte) bool {
	isLower := 'a' <= b && b <= 'z'
	isUpper := 'A' <= b && b <= 'Z'
	isDigit := '0' <= b && b <= '9'
	return isLower || isUpper || isDigit
}
