// Package forbid refuses the changes that the rules of the forbid input name.
package forbid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/gate/urnglob"
	"github.com/stackhand/stackhand/internal/result"
)

var operations = []string{result.Create, result.Update, result.Replace, result.Delete}

// Rule forbids an operation on the resources that match a pattern.
type Rule struct {
	text, op, glob string
	pattern        *regexp.Regexp
}

// ParseRules reads one rule a line, and reports every bad one.
func ParseRules(text string) ([]Rule, error) { return urnglob.ParseLines(text, parseRule) }

func parseRule(line string) (Rule, error) {
	word := strings.Fields(line)[0]
	rule := Rule{text: line, op: strings.ToLower(word), glob: strings.TrimSpace(line[len(word):])}
	if !slices.Contains(operations, rule.op) {
		return rule, fmt.Errorf("a rule starts with one of %s", strings.Join(operations, ", "))
	}
	if rule.glob == "" {
		rule.glob = "**"
	}
	var err error
	rule.pattern, err = urnglob.Parse(rule.glob)
	return rule, err
}

// coversOperation lets a rule against deletions cover every other change that destroys the resource.
func (r Rule) coversOperation(change result.Change) bool {
	if change.Op == r.op {
		return true
	}
	return r.op == result.Delete && change.Destructive()
}

// breach describes how a change breaks the rule, or is "".
func (r Rule) breach(change result.Change, resources Resources) string {
	if result.IsDefaultProvider(change.URN) || !r.coversOperation(change) {
		return ""
	}
	// The earlier name counts too, so that renaming or moving a resource does not take it out of a rule.
	names := []string{change.URN}
	if change.RenamedFrom != "" {
		names = append(names, change.RenamedFrom)
	}
	if slices.ContainsFunc(names, r.pattern.MatchString) {
		return change.Op + " " + change.URN
	}
	for _, component := range resources.componentsAround(names) {
		if r.pattern.MatchString(component) {
			return change.Op + " " + change.URN + ", a part of " + result.Label(component)
		}
	}
	return ""
}

// CheckRules returns a failure that names each broken rule and its resources, or nil.
func CheckRules(rules []Rule, changes []result.Change, resources Resources) *result.Failure {
	var causes []result.Cause
	for _, rule := range rules {
		var broken []string
		for _, change := range changes {
			breach := rule.breach(change, resources)
			if breach != "" {
				broken = append(broken, "  "+breach)
			}
		}
		if len(broken) == 0 {
			continue
		}
		slices.Sort(broken)
		message := fmt.Sprintf("The rule \"%s\" forbids:\n%s", rule.text, strings.Join(slices.Compact(broken), "\n"))
		causes = append(causes, result.Cause{Message: message})
	}
	if len(causes) == 0 {
		return nil
	}
	return &result.Failure{
		Reason: result.ReasonForbiddenChange,
		Causes: causes,
		NextStep: "If the change is meant, narrow the rule in the forbid input. " +
			"A resource that is declared inside apply() reads as deleted while its input is unknown.",
	}
}

// namesAResource is false for a rule about a whole type or stack, which may well have no such resource yet.
func (r Rule) namesAResource() bool {
	parts := strings.Split(r.glob, "::")
	name := parts[len(parts)-1]
	return strings.Trim(name, "*") != "" && !strings.HasSuffix(name, "**")
}

// IdleRules lists the rules that name a resource which is not there. Such a rule may be misspelt, and then guards nothing.
func IdleRules(rules []Rule, resources Resources) []string {
	var idle []string
	for _, rule := range rules {
		if rule.namesAResource() && !resources.has(rule.pattern) {
			idle = append(idle, rule.text)
		}
	}
	return idle
}
