package forbid

import (
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/result"
)

// Idle finds the rules that match nothing in any of a step's stacks. Such a rule may be misspelt, and then guards nothing.
// It is safe for concurrent use, and nil takes no notice of anything.
type Idle struct {
	mu    sync.Mutex
	rules []Rule
}

// Add takes a stack's rules. All have to be added before the first stack is seen.
func (i *Idle) Add(rules []Rule) {
	if i == nil {
		return
	}
	for _, rule := range rules {
		isKnown := slices.ContainsFunc(i.rules, func(other Rule) bool { return other.text == rule.text })
		if rule.glob != "**" && !isKnown {
			i.rules = append(i.rules, rule)
		}
	}
}

// See takes the resources of a state or a preview.
func (i *Idle) See(tree result.Tree) {
	if i == nil {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	for urn := range tree {
		i.rules = slices.DeleteFunc(i.rules, func(rule Rule) bool { return rule.matches(urn) })
	}
}

// MissStack is for a stack whose resources are not known. Any rule may be about that one.
func (i *Idle) MissStack() {
	if i == nil {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.rules = nil
}

// Warnings has one for each rule. It is for after the last stack.
func (i *Idle) Warnings() (warnings []string) {
	if i == nil {
		return nil
	}
	for _, rule := range i.rules {
		warnings = append(warnings, `forbid: the rule "`+rule.text+`" matches no resource of this step's stacks. If it is misspelt, it guards nothing.`)
	}
	return warnings
}
