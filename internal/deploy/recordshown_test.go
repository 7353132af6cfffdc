package deploy

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// This is what the stories about lists count as previewed. It has the limits that the manual states, and no others.

// shownRules has "?" for a source that was unknown, and "" for a removal.
type shownRules struct {
	rules  map[rule]bool
	isText bool
}

// has lets an unknown source be any. A text is unknown as a whole, so it may be any rule, and its own may then be gone.
func (s shownRules) has(one rule) bool {
	isUnknown := func(port int) bool { return s.rules[rule{port, "?"}] }
	if !s.isText {
		return s.rules[one] || (one.source != "" && isUnknown(one.port))
	}
	for port := range ports {
		if isUnknown(port) && (one.source != "" || port == one.port) {
			return true
		}
	}
	return s.rules[one]
}

// shownByPending is wasPreviewed for all rules.
func (b *listBranch) shownByPending() shownRules {
	shown := map[rule]bool{}
	var edits []ruleEdit
	for commit, p := range b.merged {
		if commit <= b.deployed || b.changes[p] == nil {
			continue
		}
		previewed := b.withUnknowns(b.lists[p.base].with(b.changes[p]...), p.deployed)
		// A text that was unknown has only its place to be known by, which other pull requests shift.
		wasUnknown := func(changed rule) bool { return b.lists[commit-1].at(changed.port).source == b.unknownSource }
		removesAny := b.isText() && b.unknownSource != "" && slices.ContainsFunc(b.changes[p], wasUnknown)
		for port := range ports {
			one := previewed.at(port)
			differs := func(between rules) bool { return between.at(port) != one }
			if slices.ContainsFunc(b.lists[p.deployed:p.base+1], differs) {
				shown[one] = true
			}
			if removesAny {
				shown[rule{port: port}] = true
			}
		}
		edits = slices.Concat(edits, editsOf(b.programs[p.deployed], p), editsOf(b.programs[b.deployed], p))
	}
	maps.Copy(shown, partsOf(edits, b.shape == unnamedShape))
	return shownRules{rules: shown, isText: b.isText()}
}

// ruleEdit is as a report shows it. That cannot know which new rule belongs to which old one.
type ruleEdit struct{ before, after rule }

// partsOf lists what only some lines of the reports do. A rule that goes and one that comes may read as an edit, with a line for
// the port and one for the source. Each counts on its own, as for any two properties.
func partsOf(edits []ruleEdit, hasFields bool) map[rule]bool {
	parts := map[rule]bool{}
	for _, edit := range edits {
		keepsPort := edit.after.source != "" && edit.after.port == edit.before.port
		if edit.before.source == "" || keepsPort {
			continue
		}
		parts[rule{port: edit.before.port}] = true
		if edit.after.source == "" || !hasFields {
			continue
		}
		for _, other := range edits {
			if other.before.port != edit.before.port || other.before.source == "" || other.after.source == "" {
				continue
			}
			for _, port := range []int{edit.before.port, edit.after.port} {
				parts[rule{port, other.before.source}] = true
				parts[rule{port, other.after.source}] = true
			}
		}
	}
	return parts
}

func editsOf(state program, p *proposal) (edits []ruleEdit) {
	for _, property := range diff.Objects(state.inputsOf(list.resource), program{list: p.value}.inputsOf(list.resource)) {
		if len(property.Within) == 0 { // One of the lists is empty.
			continue
		}
		item := property.Within[0]
		edits = append(edits, ruleEdit{before: ruleOf(item.OldLeaves()), after: ruleOf(item.NewLeaves())})
	}
	return edits
}

// ruleOf has no source if there are no leaves.
func ruleOf(leaves []diff.Property) (one rule) {
	for _, leaf := range leaves {
		text := strings.Replace(leaf.New.(string), diff.UnknownText, "?", 1)
		for part := range strings.SplitSeq(text, "-") {
			port, err := strconv.Atoi(part)
			if err == nil {
				one.port = port
			} else if part == "?" || slices.Contains(sources, part) || slices.Contains(grantSources, part) {
				one.source = part
			}
		}
	}
	return one
}
