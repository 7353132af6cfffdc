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
	operator string
	bound    *version.Version
}

// partial is a version that may stop early: "3", "3.1.x", "*".
type partial struct {
	numbers    []int
	prerelease string
}

const (
	number = `(x|X|\*|0|[1-9]\d{0,8})`
	label  = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
)

var (
	partialPattern = regexp.MustCompile(`^=?[vV]?` + number + `(?:\.` + number + `(?:\.` + number + `(-` + label + `)?(?:\+` + label + `)?)?)?$`)
	operatorPrefix = regexp.MustCompile(`^(?:[<>]=?|~>?|\^)`)
	operatorSpace  = regexp.MustCompile(`([<>=~^])\s+`)
)

// Version parses a complete version, with or without "v".
func Version(text string) (*version.Version, error) {
	if p, err := parsePartial(text); err != nil || len(p.numbers) < 3 || text[0] == '=' {
		return nil, fmt.Errorf("%q is not a version such as 3.1.0", text)
	}
	return version.NewSemver(strings.TrimLeft(text, "vV"))
}

// Parse reads a range.
func Parse(text string) (Range, error) {
	var r Range
	for alternative := range strings.SplitSeq(text, "||") {
		words := strings.Fields(operatorSpace.ReplaceAllString(alternative, "$1"))
		if len(words) == 3 && words[1] == "-" {
			words = []string{">=" + words[0], "<=" + words[2]}
		}
		set := []comparator{}
		for _, word := range words {
			operator := operatorPrefix.FindString(word)
			p, err := parsePartial(word[len(operator):])
			if err != nil {
				return Range{}, err
			}
			set = append(set, p.comparators(operator)...)
		}
		r.sets = append(r.sets, set)
	}
	return r, nil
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

func (p partial) comparators(operator string) []comparator {
	given := len(p.numbers)
	from := comparator{">=", build(p.numbers, p.prerelease)}
	switch {
	case given == 0 && (operator == "<" || operator == ">"):
		return []comparator{{"<", build(nil, "-0")}}
	case given == 0:
		return nil
	case operator == "^":
		fixed := slices.IndexFunc(p.numbers, func(n int) bool { return n > 0 }) + 1
		if fixed == 0 {
			fixed = given
		}
		return []comparator{from, {"<", p.next(fixed, "-0")}}
	case strings.HasPrefix(operator, "~"):
		return []comparator{from, {"<", p.next(min(given, 2), "-0")}}
	case given == 3 || operator == ">=":
		return []comparator{{operator, from.bound}}
	case operator == ">":
		return []comparator{{">=", p.next(given, "")}}
	case operator == "<":
		return []comparator{{"<", build(p.numbers, "-0")}}
	case operator == "<=":
		return []comparator{{"<", p.next(given, "-0")}}
	}
	return []comparator{from, {"<", p.next(given, "-0")}}
}

// next is the first version that differs from p within its first fixed numbers.
func (p partial) next(fixed int, prerelease string) *version.Version {
	numbers := slices.Clone(p.numbers[:fixed])
	numbers[fixed-1]++
	return build(numbers, prerelease)
}

func build(numbers []int, prerelease string) *version.Version {
	var n [3]int
	copy(n[:], numbers)
	return version.Must(version.NewSemver(fmt.Sprintf("%d.%d.%d%s", n[0], n[1], n[2], prerelease)))
}

// Contains reports whether v satisfies the range.
// A prerelease does only if a comparator of the same set names a prerelease of the same version.
func (r Range) Contains(v *version.Version) bool {
	return slices.ContainsFunc(r.sets, func(set []comparator) bool {
		admitted := v.Prerelease() == ""
		for _, c := range set {
			if !c.holds(v) {
				return false
			}
			admitted = admitted || c.bound.Prerelease() != "" && c.bound.Core().Equal(v.Core())
		}
		return admitted
	})
}

func (c comparator) holds(v *version.Version) bool {
	switch order := v.Compare(c.bound); {
	case order < 0:
		return strings.HasPrefix(c.operator, "<")
	case order > 0:
		return strings.HasPrefix(c.operator, ">")
	}
	return c.operator != "<" && c.operator != ">"
}

// Exact returns the one version that the range names, or nil.
func (r Range) Exact() *version.Version {
	if len(r.sets) == 1 && len(r.sets[0]) == 1 && r.sets[0][0].operator == "" {
		return r.sets[0][0].bound
	}
	return nil
}
