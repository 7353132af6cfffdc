// Package urnglob reads rules that name resources by a pattern for their URNs.
package urnglob

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The inputs forbid and may-differ both hold one rule a line, with a URN pattern in it.

const (
	maxRules      = 1000
	maxRuleLength = 2048
)

var (
	// comment matches " # why" at the end of a rule.
	comment = regexp.MustCompile(`\s+#.*`)
	// secondPattern matches the start of another URN or glob after a space or a comma, as in "**::a, **::b".
	secondPattern = regexp.MustCompile(`[\s,](?:urn:|\*+:)`)
	// starAsType matches a glob that ends in "::*::name", where a single star stands in the place of the type.
	starAsType = regexp.MustCompile(`::\*::(?:[^:*]|\*[^:*])*\*?$`)

	errMatchesNothing = errors.New(`the pattern can match no URN: "*" stops at a colon and "**" does not, so a name is written **::name`)
)

// ParseLines gives parse each line that is not blank, without its comment. It reports every bad one.
func ParseLines[T any](text string, parse func(line string) (T, error)) ([]T, error) {
	var rules []T
	var problems []error
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if len(rules)+len(problems) >= maxRules || len(line) > maxRuleLength {
			return nil, fmt.Errorf("there may be at most %d rules, of %d bytes each", maxRules, maxRuleLength)
		}
		rule, err := parse(strings.TrimSpace(comment.ReplaceAllString(line, "")))
		if err != nil {
			problems = append(problems, fmt.Errorf("line %d (%s): %w", i+1, line, err))
			continue
		}
		rules = append(rules, rule)
	}
	return rules, errors.Join(problems...)
}

// Parse refuses a glob that no URN can fit: its rule would look like a guard, and be none.
func Parse(glob string) (*regexp.Regexp, error) {
	if secondPattern.MatchString(glob) {
		return nil, errors.New("a rule takes one pattern; put each on a line of its own")
	}
	pattern, err := compileGlob(glob)
	if err != nil || !canMatchURN(glob) {
		return nil, errMatchesNothing
	}
	if starAsType.MatchString(glob) {
		return nil, errors.New(`the pattern can match no URN: a type has colons, at which "*" stops; write "**"`)
	}
	return pattern, nil
}

// Fits reports whether a URN fits a glob, in the notation that Pulumi's own flags use too.
func Fits(glob, urn string) bool {
	pattern, err := compileGlob(glob)
	return err == nil && pattern.MatchString(urn)
}
