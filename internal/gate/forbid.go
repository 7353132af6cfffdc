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
	operations = []string{result.Create, result.Update, result.Replace, result.Delete}
	// comment matches " # why" at the end of a rule.
	comment = regexp.MustCompile(`\s+#.*`)
	// secondPattern matches the start of another URN or glob after a space or a comma, as in "**::a, **::b".
	secondPattern = regexp.MustCompile(`[\s,](?:urn:|\*+:)`)
	// starAsType matches a glob that ends in "::*::name", where a single star stands in the place of the type.
	starAsType = regexp.MustCompile(`::\*::(?:[^:*]|\*[^:*])*\*?$`)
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
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if len(rules)+len(problems) >= maxRules || len(line) > maxRuleLength {
			return nil, fmt.Errorf("there may be at most %d rules, of %d bytes each", maxRules, maxRuleLength)
		}
		rule, err := parseRule(line)
		if err != nil {
			problems = append(problems, fmt.Errorf("line %d (%s): %w", i+1, line, err))
			continue
		}
		rules = append(rules, rule)
	}
	return rules, errors.Join(problems...)
}

func parseRule(line string) (Rule, error) {
	line = comment.ReplaceAllString(line, "") // Kept in the pattern, it would make the rule match nothing.
	word := strings.Fields(line)[0]
	rule := Rule{text: line, op: strings.ToLower(word)}
	glob := strings.TrimSpace(line[len(word):])
	if !slices.Contains(operations, rule.op) {
		return rule, fmt.Errorf("a rule starts with one of %s", strings.Join(operations, ", "))
	}
	if glob == "" {
		glob = "**"
	}
	if secondPattern.MatchString(glob) {
		return rule, errors.New("a rule takes one pattern; put each on a line of its own")
	}
	pattern, err := compileGlob(glob)
	rule.pattern = pattern
	if err != nil || !canMatchURN(glob) {
		return rule, errors.New(`the pattern can match no URN: "*" stops at a colon and "**" does not, so a name is written **::name`)
	}
	if starAsType.MatchString(glob) {
		return Rule{}, errors.New(`the pattern can match no URN: a type has colons, at which "*" stops; write "**"`)
	}
	return rule, nil
}

func (r Rule) forbids(change result.Change) bool {
	return r.coversOperation(change) && r.coversResource(change)
}

// coversOperation lets a rule against deletions cover every other change that destroys the resource.
func (r Rule) coversOperation(change result.Change) bool {
	if change.Op == r.op {
		return true
	}
	return r.op == result.Delete && change.Destructive()
}

// coversResource also tries the earlier name, so that renaming a resource does not take it out of a rule.
func (r Rule) coversResource(change result.Change) bool {
	if r.pattern.MatchString(change.URN) {
		return true
	}
	return change.RenamedFrom != "" && r.pattern.MatchString(change.RenamedFrom)
}

// CheckRules returns a failure that names each broken rule and its resources, or nil.
func CheckRules(rules []Rule, changes []result.Change) *result.Failure {
	var causes []result.Cause
	for _, rule := range rules {
		var broken []string
		for _, change := range changes {
			if !result.IsDefaultProvider(change.URN) && rule.forbids(change) {
				broken = append(broken, "  "+change.Op+" "+change.URN)
			}
		}
		if len(broken) == 0 {
			continue
		}
		slices.Sort(broken)
		message := fmt.Sprintf("The rule \"%s\" forbids:\n%s", rule.text, strings.Join(broken, "\n"))
		causes = append(causes, result.Cause{Message: message})
	}
	if len(causes) == 0 {
		return nil
	}
	return &result.Failure{
		Reason:   result.ReasonForbiddenChange,
		Causes:   causes,
		NextStep: "Nothing was changed. If the change is meant, narrow the rule in the forbid input.",
	}
}
