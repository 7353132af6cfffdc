package plugin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/fetch"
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
		if err != nil || expression == "" || target == "" || strings.Contains(target, "=") {
			return nil, fmt.Errorf("%s has the rule %q; each must be regexp=URL, with no other ',' or '='", OverridesVariable, rule)
		}
		overrides = append(overrides, override{pattern, target})
	}
	return overrides, nil
}

// apply returns the server that stands for source.
func (o Overrides) apply(source string) (server string, overridden bool) {
	for _, rule := range o {
		groups := rule.pattern.FindStringSubmatch(source)
		if groups == nil {
			continue
		}
		var replacements []string
		for i, name := range rule.pattern.SubexpNames() {
			replacements = append(replacements, "$"+strconv.Itoa(i), groups[i], "${"+name+"}", groups[i])
		}
		return strings.NewReplacer(replacements...).Replace(rule.target), true
	}
	return source, false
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
