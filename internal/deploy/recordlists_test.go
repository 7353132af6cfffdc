package deploy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// rule is an item of a list. Each has a port of its own, by which a merge knows it. An edit changes its source.
type rule struct {
	port   int
	source string
}

// rules are in the order of their ports.
type rules []rule

// with takes a rule without a source for its removal.
func (list rules) with(changed rule) rules {
	others := slices.DeleteFunc(slices.Clone(list), func(other rule) bool { return other.port == changed.port })
	if changed.source != "" {
		others = append(others, changed)
	}
	slices.SortFunc(others, func(a, b rule) int { return a.port - b.port })
	return others
}

func (list rules) at(port int) rule {
	index := slices.IndexFunc(list, func(one rule) bool { return one.port == port })
	if index < 0 {
		return rule{port: port}
	}
	return list[index]
}

// listShapes spell a rule for itemOf.
var listShapes = []string{"%d-%s", "%d:%s", "%d=%s"}

// listBranch is a branch whose pull requests each add, edit or remove one rule.
type listBranch struct {
	*branch
	shape   string
	lists   []rules
	changes map[*proposal]rule
}

func (b *listBranch) spell(list rules) string {
	var items []string
	for _, one := range list {
		items = append(items, fmt.Sprintf(b.shape, one.port, one.source))
	}
	return strings.Join(items, " ")
}

func (b *listBranch) previewRule(p *proposal) {
	p.value = b.spell(b.lists[b.tip()].with(b.changes[p]))
	b.preview(p)
}

// mergeRule has a conflict only if the same rule has changed since the preview.
func (b *listBranch) mergeRule(p *proposal) {
	port := b.changes[p].port
	if slices.ContainsFunc(b.lists[p.base:], func(later rules) bool { return later.at(port) != b.lists[p.base].at(port) }) {
		b.previewRule(p)
	}
	b.lists = append(b.lists, b.lists[b.tip()].with(b.changes[p]))
	b.push(list, b.spell(b.lists[len(b.lists)-1]))
	b.merged[b.tip()] = p
	b.story = append(b.story, fmt.Sprintf("that was #%d", p.number))
}

// wasShown is wasPreviewed for a rule.
func (b *listBranch) wasShown(one rule) bool {
	for commit, p := range b.merged {
		if p == nil || commit <= b.deployed {
			continue
		}
		differs := func(between rules) bool { return between.at(one.port) != one }
		isInProgram := b.lists[p.base].with(b.changes[p]).at(one.port) == one
		if isInProgram && slices.ContainsFunc(b.lists[p.deployed:p.base+1], differs) {
			return true
		}
		if one.source == "" && b.showsAsGone(p, one.port) {
			return true
		}
	}
	return false
}

// showsAsGone may also hold for an edited rule. A report cannot know which new content belongs to which old one.
func (b *listBranch) showsAsGone(p *proposal, port int) bool {
	hasPort := func(leaf diff.Property) bool { return strings.HasPrefix(leaf.New.(string), strconv.Itoa(port)) }
	shown := diff.Objects(b.programs[p.deployed].inputsOf(list.resource), program{list: p.value}.inputsOf(list.resource))
	return slices.ContainsFunc(shown, func(property diff.Property) bool {
		return slices.ContainsFunc(property.Within, func(item *diff.ListItem) bool {
			return slices.ContainsFunc(item.OldLeaves(), hasPort) && !slices.ContainsFunc(item.NewLeaves(), hasPort)
		})
	})
}

// assertNoRuleSlipsIn tries a direct push of each rule that the branch has had, of its removal, and of a new source for it.
func (b *listBranch) assertNoRuleSlipsIn(t *testing.T, seed uint64) {
	tried := map[rule]bool{}
	for _, earlier := range slices.Concat(b.lists...) {
		for _, one := range []rule{earlier, {port: earlier.port}, {port: earlier.port, source: "unseen"}} {
			if tried[one] || b.lists[b.deployed].at(one.port) == one || b.wasShown(one) {
				continue
			}
			tried[one] = true
			pushed := b.upTo(b.tip())
			pushed.push(list, b.spell(b.lists[b.tip()].with(one)))
			require.False(t, pushed.passes(t), "seed %d: %q", seed, pushed.story)
		}
	}
}

func TestPreviewedUpdatesPassInAnyOrderInLists(t *testing.T) {
	const ports = 6
	for seed := range uint64(160) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(25, seed))
			first := rules{{1, "a"}, {3, "b"}, {4, "c"}}
			b := &listBranch{branch: newBranch(), shape: listShapes[int(seed)%len(listShapes)], lists: []rules{first}, changes: map[*proposal]rule{}}
			b.programs[0] = program{list: b.spell(first)}
			if seed%4 == 3 {
				b.branch = newBranchWithNewStack(b.programs[0])
				b.lists = []rules{nil, first}
			}
			open := func(number int) *proposal {
				p := &proposal{number: number, at: list}
				port := random.IntN(ports)
				reverted := b.lists[random.IntN(len(b.lists))].at(port)
				b.changes[p] = []rule{{port, fmt.Sprint("v", number)}, {port: port}, reverted}[random.IntN(3)]
				if b.changes[p] == b.lists[b.tip()].at(port) {
					return nil
				}
				b.previewRule(p)
				return p
			}
			b.interleave(t, seed, random, pullRequests{open: open, merge: b.mergeRule, assertNothingSlipsIn: b.assertNoRuleSlipsIn})
		})
	}
}
