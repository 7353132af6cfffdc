// Package forbid refuses the changes that the rules of the forbid input name.
package forbid

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/stackhand/stackhand/internal/gate/urnglob"
	"github.com/stackhand/stackhand/internal/result"
)

var operations = []string{result.Create, result.Update, result.Replace, result.Delete}

// Rule forbids an operation on the resources that match a pattern.
type Rule struct {
	text, op, glob string
	pattern        *regexp.Regexp
	// why is set for a rule of our own.
	why string
}

// Keep is a rule of our own against deleting resources for which something else has been asked. It allows replacing them.
// why is the sentence that a refusal starts with.
func Keep(urns []string, why string) Rule {
	var alternatives []string
	for _, urn := range urns {
		alternatives = append(alternatives, regexp.QuoteMeta(urn))
	}
	return Rule{op: result.Delete, pattern: regexp.MustCompile("^(?:" + strings.Join(alternatives, "|") + ")$"), why: why}
}

// KeepAll is Keep for every resource.
func KeepAll(why string) Rule {
	return Rule{op: result.Delete, pattern: regexp.MustCompile(""), why: why}
}

// KeepFromCreation is a rule of our own against making resources again that still exist elsewhere.
func KeepFromCreation(pattern *regexp.Regexp, why string) Rule {
	return Rule{op: result.Create, pattern: pattern, why: why}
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
	pattern, err := urnglob.Parse(rule.glob)
	if err != nil {
		return rule, err
	}
	rule.pattern, err = regexp.Compile("(?i)" + pattern.String())
	return rule, err
}

// matches also tries the URN with its type as Pulumi prints it: without the types of its parents, and aws:rds:Instance for
// aws:rds/instance:Instance.
func (r Rule) matches(urn string) bool {
	if r.pattern.MatchString(urn) {
		return true
	}
	parsed := resource.URN(urn)
	if !parsed.IsValid() {
		return false
	}
	own := parsed.Type()
	var shortened []string
	for kind := range strings.SplitSeq(string(parsed.QualifiedType()), resource.URNTypeDelimiter) {
		shortened = append(shortened, tokens.Type(kind).DisplayName())
	}
	kinds := []string{string(own), own.DisplayName(), strings.Join(shortened, resource.URNTypeDelimiter)}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		return r.pattern.MatchString(string(resource.NewURN(parsed.Stack(), parsed.Project(), "", tokens.Type(kind), parsed.Name())))
	})
}

// coversOperation lets a rule against deletions cover every other change that destroys the resource.
func (r Rule) coversOperation(change result.Change) bool {
	if r.why != "" {
		return change.Op == r.op && !change.OldCopy && !result.IsProvider(change.URN) && !result.IsRoot(change.URN)
	}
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
	if slices.ContainsFunc(names, r.matches) {
		return change.Op + " " + change.URN
	}
	for _, component := range resources.componentsAround(names) {
		if r.matches(component) {
			return change.Op + " " + change.URN + ", a part of " + result.Label(component)
		}
	}
	return ""
}

// Forbidden lists the changes that break any rule.
func Forbidden(rules []Rule, changes []result.Change, resources Resources) []result.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change result.Change) bool {
		return !slices.ContainsFunc(rules, func(rule Rule) bool { return rule.breach(change, resources) != "" })
	})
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
		heading := cmp.Or(rule.why, fmt.Sprintf(`The rule "%s" forbids:`, rule.text))
		message := heading + "\n" + strings.Join(slices.Compact(broken), "\n")
		causes = append(causes, result.Cause{Message: message})
	}
	if len(causes) == 0 {
		return nil
	}
	return &result.Failure{Reason: result.ReasonForbiddenChange, Causes: causes}
}
