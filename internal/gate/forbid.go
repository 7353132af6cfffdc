// Package gate decides whether a previewed set of changes may be applied.
package gate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

const (
	maxRules      = 1000
	maxRuleLength = 2048
)

var (
	operations    = []string{result.Create, result.Update, result.Replace, result.Delete}
	comment       = regexp.MustCompile(`\s+#.*`)
	secondPattern = regexp.MustCompile(`[\s,](?:urn:|\*+:)`)
	starAsType    = regexp.MustCompile(`::\*::(?:[^:*]|\*[^:*])*\*?$`)
)

// Rule forbids an operation on the resources that match a pattern.
type Rule struct {
	text, op string
	pattern  *regexp.Regexp
}

// ParseRules reads one rule a line, and reports every bad one.
func ParseRules(text string) ([]Rule, error) {
	var rules []Rule
	var problems []error
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if len(rules)+len(problems) >= maxRules || len(line) > maxRuleLength {
			return nil, fmt.Errorf("there may be at most %d rules, of %d bytes each", maxRules, maxRuleLength)
		}
		if rule, err := parseRule(line); err != nil {
			problems = append(problems, fmt.Errorf("line %d (%s): %w", i+1, line, err))
		} else {
			rules = append(rules, rule)
		}
	}
	return rules, errors.Join(problems...)
}

func parseRule(line string) (Rule, error) {
	line = comment.ReplaceAllString(line, "") // Kept in the pattern, it would make the rule match nothing.
	word := strings.Fields(line)[0]
	rule, glob := Rule{text: line, op: strings.ToLower(word)}, strings.TrimSpace(line[len(word):])
	if !slices.Contains(operations, rule.op) {
		return rule, fmt.Errorf("a rule starts with one of %s", strings.Join(operations, ", "))
	}
	if glob == "" {
		glob = "**"
	}
	if secondPattern.MatchString(glob) {
		return rule, errors.New("a rule takes one pattern; put each on a line of its own")
	}
	expression := strings.NewReplacer(`\*\*`, ".*", `\*`, "[^:]*").Replace(regexp.QuoteMeta(glob))
	pattern, err := regexp.Compile("(?s)^" + expression + "$")
	if rule.pattern = pattern; err != nil || !canMatchURN(glob) {
		return rule, errors.New(`the pattern can match no URN: "*" stops at a colon and "**" does not, so a name is written **::name`)
	}
	if starAsType.MatchString(glob) {
		return Rule{}, errors.New(`the pattern can match no URN: a type has colons, at which "*" stops; write "**"`)
	}
	return rule, nil
}

func (r Rule) forbids(change result.Change) bool {
	coversOp := change.Op == r.op || r.op == result.Delete && change.Destructive()
	coversEarlierName := change.RenamedFrom != "" && r.pattern.MatchString(change.RenamedFrom)
	return coversOp && (coversEarlierName || r.pattern.MatchString(change.URN))
}

// CheckRules returns a failure that names each broken rule and its resources, or nil.
func CheckRules(rules []Rule, changes []result.Change) *result.Failure {
	failure := &result.Failure{Reason: result.ReasonForbiddenChange, NextStep: "Nothing was changed. If the change is meant, narrow the rule in the forbid input."}
	for _, rule := range rules {
		var broken []string
		for _, change := range changes {
			if !result.IsDefaultProvider(change.URN) && rule.forbids(change) {
				broken = append(broken, "  "+change.Op+" "+change.URN)
			}
		}
		if slices.Sort(broken); len(broken) > 0 {
			failure.Causes = append(failure.Causes, result.Cause{Message: fmt.Sprintf("The rule \"%s\" forbids:\n%s", rule.text, strings.Join(broken, "\n"))})
		}
	}
	if len(failure.Causes) == 0 {
		return nil
	}
	return failure
}
