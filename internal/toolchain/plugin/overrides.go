package plugin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

// OverridesVariable redirects Pulumi's plugin downloads.
const OverridesVariable = "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"

// Overrides is a parsed OverridesVariable.
type Overrides []override

type override struct {
	pattern *regexp.Regexp
	target  string
}

// ParseOverrides rejects what would make the CLI panic as it starts.
func ParseOverrides(text string) (Overrides, error) {
	if text == "" {
		return nil, nil
	}
	var overrides Overrides
	for rule := range strings.SplitSeq(text, ",") {
		expression, target, _ := strings.Cut(rule, "=")
		pattern, err := regexp.Compile(expression)
		hasTwoSides := expression != "" && target != "" && !strings.Contains(target, "=")
		if err != nil || !hasTwoSides {
			return nil, fmt.Errorf("%s has the rule %q; each must be regexp=URL, with no other ',' or '='", OverridesVariable, rule)
		}
		overrides = append(overrides, override{pattern: pattern, target: target})
	}
	return overrides, nil
}

// apply returns the server that the first matching rule gives for source, or else source itself.
func (o Overrides) apply(source string) (server string, overridden bool) {
	for _, rule := range o {
		groups := rule.pattern.FindStringSubmatch(source)
		if groups != nil {
			return rule.expand(groups), true
		}
	}
	return source, false
}

// expand fills $1 and ${name} in the target, one group after the other as the CLI does.
// regexp's own Expand would not do, because it empties other placeholders, such as ${VERSION}.
func (o override) expand(groups []string) string {
	target := o.target
	for i, name := range o.pattern.SubexpNames() {
		target = strings.ReplaceAll(target, "$"+strconv.Itoa(i), groups[i])
		if name != "" {
			target = strings.ReplaceAll(target, "${"+name+"}", groups[i])
		}
	}
	return target
}

// Rules spells the overrides again, with each http(s) target passed through redirect.
func (o Overrides) Rules(redirect func(target string) string) (rules []string) {
	for _, rule := range o {
		target := rule.target
		if fetch.IsURL(target) {
			target = redirect(target)
		}
		rules = append(rules, rule.pattern.String()+"="+target)
	}
	return rules
}
