package urnglob

import (
	"regexp"
	"slices"
	"strings"
)

// The wildcards of urnShape. Each stands for one or more characters.
const (
	textWithoutColons = '+'
	anyText           = '…'
)

// urnShape is what every URN looks like: the stack, the project, the type and the name.
var urnShape = []rune("urn:pulumi:+::+::…::…")

// compileGlob translates a glob in which "**" matches anything, and "*" anything but a colon.
func compileGlob(glob string) (*regexp.Regexp, error) {
	wildcards := strings.NewReplacer(`\*\*`, ".*", `\*`, "[^:]*")
	expression := wildcards.Replace(regexp.QuoteMeta(glob))
	return regexp.Compile("(?s)^" + expression + "$")
}

// canMatchURN reports whether some URN fits the glob, by following all positions in urnShape that it can reach.
func canMatchURN(glob string) bool {
	// reached[i] means that the first i elements of the shape are matched.
	reached := make([]bool, len(urnShape)+1)
	reached[0] = true
	for i, character := range glob {
		if character == '*' {
			crossesColons := strings.HasPrefix(glob[i:], "**")
			reached = afterStar(reached, crossesColons)
		} else {
			reached = afterCharacter(reached, character)
		}
	}
	return reached[len(urnShape)]
}

func afterStar(reached []bool, crossesColons bool) []bool {
	next := slices.Clone(reached) // A star may match nothing.
	for i, element := range urnShape {
		canCross := crossesColons || element != ':'
		if next[i] && canCross {
			next[i+1] = true
		}
	}
	return next
}

func afterCharacter(reached []bool, character rune) []bool {
	next := make([]bool, len(reached))
	for i, element := range urnShape {
		if !accepts(element, character) {
			continue
		}
		isWildcard := element == textWithoutColons || element == anyText
		staysInWildcard := isWildcard && reached[i+1]
		next[i+1] = reached[i] || staysInWildcard
	}
	return next
}

func accepts(element, character rune) bool {
	switch element {
	case anyText:
		return true
	case textWithoutColons:
		return character != ':'
	}
	return element == character
}
