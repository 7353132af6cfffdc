// Package semrange gives npm's version ranges npm's meaning. go-version only compares:
// its own constraints reject "^3", and silently read "3.1" and "<=3.1" in another way.
package semrange

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
)

// Range is a union of comparator sets.
type Range struct{ sets [][]comparator }

type comparator struct {
	operator string // "<", "<=", ">", ">=", or "" for equality
	bound    *version.Version
}

// partial is a version that may stop early: "3", "3.1.x", "*".
type partial struct {
	numbers    []int
	prerelease string
}

const (
	// number is a wildcard, or up to nine digits with no leading zero.
	number = `(x|X|\*|0|[1-9]\d{0,8})`
	// label is the dotted text of a prerelease or a build, such as "alpha.1".
	label = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
	// lowestPrerelease sorts before every other prerelease, so "<4.0.0-0" excludes 4.0.0-alpha too.
	lowestPrerelease = "-0"
)

var (
	// partialPattern matches "3", "3.1" and "=v3.1.2-rc.1+build". It captures the three numbers and the prerelease.
	partialPattern = regexp.MustCompile(`^=?[vV]?` + number + `(?:\.` + number + `(?:\.` + number + `(-` + label + `)?(?:\+` + label + `)?)?)?$`)
	// operatorPrefix matches a leading <, <=, >, >=, ~, ~> or ^.
	operatorPrefix = regexp.MustCompile(`^(?:[<>]=?|~>?|\^)`)
	// operatorSpace matches the space in ">= 3", which does not separate two comparators.
	operatorSpace = regexp.MustCompile(`([<>=~^])\s+`)
)

// Version parses a complete version, with or without "v".
func Version(text string) (*version.Version, error) {
	p, err := parsePartial(text)
	isComplete := err == nil && len(p.numbers) == 3
	if !isComplete || strings.HasPrefix(text, "=") {
		return nil, fmt.Errorf("%q is not a version such as 3.1.0", text)
	}
	return version.NewSemver(strings.TrimLeft(text, "vV"))
}

// Parse reads a range.
func Parse(text string) (Range, error) {
	var r Range
	for alternative := range strings.SplitSeq(text, "||") {
		set, err := parseSet(alternative)
		if err != nil {
			return Range{}, err
		}
		r.sets = append(r.sets, set)
	}
	return r, nil
}

// parseSet reads comparators that must all hold.
func parseSet(text string) ([]comparator, error) {
	words := strings.Fields(operatorSpace.ReplaceAllString(text, "$1"))
	isHyphenRange := len(words) == 3 && words[1] == "-"
	if isHyphenRange {
		words = []string{">=" + words[0], "<=" + words[2]}
	}
	var set []comparator
	for _, word := range words {
		operator := operatorPrefix.FindString(word)
		p, err := parsePartial(strings.TrimPrefix(word, operator))
		if err != nil {
			return nil, err
		}
		set = append(set, p.comparators(operator)...)
	}
	return set, nil
}

func parsePartial(text string) (partial, error) {
	found := partialPattern.FindStringSubmatch(text)
	if found == nil {
		return partial{}, fmt.Errorf("%q is not a version", text)
	}
	var p partial
	for _, digits := range found[1:4] {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return p, nil //nolint:nilerr // A wildcard ends the version.
		}
		p.numbers = append(p.numbers, n)
	}
	p.prerelease = found[4]
	return p, nil
}

// comparators spells an operator and a partial version as comparisons with complete versions.
func (p partial) comparators(operator string) []comparator {
	given := len(p.numbers)
	if given == 0 {
		return wildcardComparators(operator)
	}
	first := build(p.numbers, p.prerelease)
	switch {
	case operator == "^":
		return between(first, p.next(p.fixedByCaret(), lowestPrerelease))
	case strings.HasPrefix(operator, "~"):
		return between(first, p.next(min(given, 2), lowestPrerelease))
	case given == 3 || operator == ">=":
		return []comparator{{operator, first}}
	case operator == ">":
		return []comparator{{">=", p.next(given, "")}}
	case operator == "<":
		return []comparator{{"<", build(p.numbers, lowestPrerelease)}}
	case operator == "<=":
		return []comparator{{"<", p.next(given, lowestPrerelease)}}
	}
	return between(first, p.next(given, lowestPrerelease))
}

// wildcardComparators is for "*". Every version fits it, and none is below or above it.
func wildcardComparators(operator string) []comparator {
	if operator == "<" || operator == ">" {
		return []comparator{{"<", build(nil, lowestPrerelease)}}
	}
	return nil
}

func between(first, beyond *version.Version) []comparator {
	return []comparator{{">=", first}, {"<", beyond}}
}

// fixedByCaret is how many numbers "^" holds fixed: all up to the first that is not zero.
func (p partial) fixedByCaret() int {
	for i, n := range p.numbers {
		if n > 0 {
			return i + 1
		}
	}
	return len(p.numbers)
}

// next is the first version that differs from p within its first fixed numbers.
func (p partial) next(fixed int, prerelease string) *version.Version {
	numbers := slices.Clone(p.numbers[:fixed])
	numbers[fixed-1]++
	return build(numbers, prerelease)
}

// build makes a version, with zero for each missing number.
func build(numbers []int, prerelease string) *version.Version {
	var n [3]int
	copy(n[:], numbers)
	return version.Must(version.NewSemver(fmt.Sprintf("%d.%d.%d%s", n[0], n[1], n[2], prerelease)))
}

// Contains reports whether v satisfies the range.
// A prerelease does only if a comparator of the same set names a prerelease of the same version.
func (r Range) Contains(v *version.Version) bool {
	return slices.ContainsFunc(r.sets, func(set []comparator) bool { return satisfies(v, set) })
}

func satisfies(v *version.Version, set []comparator) bool {
	for _, c := range set {
		if !c.holds(v) {
			return false
		}
	}
	if v.Prerelease() == "" {
		return true
	}
	return slices.ContainsFunc(set, func(c comparator) bool {
		return c.bound.Prerelease() != "" && c.bound.Core().Equal(v.Core())
	})
}

func (c comparator) holds(v *version.Version) bool {
	order := v.Compare(c.bound)
	switch {
	case order < 0:
		return strings.HasPrefix(c.operator, "<")
	case order > 0:
		return strings.HasPrefix(c.operator, ">")
	}
	return c.operator != "<" && c.operator != ">"
}

// Exact returns the one version that the range names, or nil.
func (r Range) Exact() *version.Version {
	if len(r.sets) != 1 || len(r.sets[0]) != 1 {
		return nil
	}
	only := r.sets[0][0]
	if only.operator != "" {
		return nil
	}
	return only.bound
}
