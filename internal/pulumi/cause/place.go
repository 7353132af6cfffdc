package cause

import (
	"slices"
	"strconv"
)

var (
	yamlPlace   = pattern(`on (\S+) line (\d+)`)
	sourcePlace = pattern(`(?:file://)?((?:[A-Za-z]:)?[^\s():'"]+\.(?:[cm]?[jt]sx?|go|cs|fs|vb|java))(?::line |[:(])(\d+)`)
	// A frame's path is delimited, so unlike others it may hold spaces.
	framePlace  = pattern(`(?m)^\s+at (?:.*? \(|.* in |async )?(?:file://)?((?:/|[A-Za-z]:\\)[^:()]+?):(?:line )?(\d+)`)
	unreadable  = pattern(`(\S+\.(?:ya?ml|json)): .*\bline (\d+)`)
	libraryPath = pattern(`node_modules|(?:site|dist)-packages|[/\\]pkg[/\\]mod[/\\]`)
)

// Place is a line of a file, as an error spells it.
type Place struct {
	Path string
	Line int
}

// Places lists the places outside libraries that a message names, the innermost first.
func Places(message string) []Place {
	const mostPlaces = 200
	// Python alone prints its innermost frame last.
	matches := pythonFrame().FindAllStringSubmatch(message, mostPlaces)
	slices.Reverse(matches)
	for _, form := range []lazyPattern{yamlPlace, framePlace, sourcePlace, unreadable} {
		matches = append(matches, form().FindAllStringSubmatch(message, mostPlaces)...)
	}
	var places []Place
	for _, match := range matches {
		line, err := strconv.Atoi(match[2])
		if err == nil && !libraryPath().MatchString(match[1]) {
			places = append(places, Place{match[1], line})
		}
	}
	return places
}
