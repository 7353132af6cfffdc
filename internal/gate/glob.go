package gate

import "strings"

// urnShape is what every URN looks like. "+" is one or more characters other than a colon, and "…" one or more of any.
var urnShape = []rune("urn:pulumi:+::+::…::…")

// canMatchURN reports whether some URN fits the glob, by following all positions in urnShape that it can reach.
func canMatchURN(glob string) bool {
	// reached[i] means that the first i elements of the shape are matched.
	reached := make([]bool, len(urnShape)+1)
	reached[0] = true
	for rest := []rune(glob); len(rest) > 0; rest = rest[1:] {
		if rest[0] != '*' {
			reached = afterCharacter(reached, rest[0])
			continue
		}
		crossesColons := len(rest) > 1 && rest[1] == '*'
		for i, element := range urnShape {
			reached[i+1] = reached[i+1] || reached[i] && (crossesColons || element != ':')
		}
	}
	return reached[len(urnShape)]
}

func afterCharacter(reached []bool, character rune) []bool {
	next := make([]bool, len(reached))
	for i, element := range urnShape {
		if element == character || element == '…' || element == '+' && character != ':' {
			repeats := strings.ContainsRune("+…", element)
			next[i+1] = reached[i] || repeats && reached[i+1]
		}
	}
	return next
}
