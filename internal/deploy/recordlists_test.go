package deploy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// rule is an item of a list. Each has a port of its own, by which a merge knows it. An edit changes its source.
type rule struct {
	port   int
	source string
}

// rules are in the order of their ports.
type rules []rule

// with takes a rule without a source for its removal.
func (list rules) with(changes ...rule) rules {
	list = slices.Clone(list)
	for _, changed := range changes {
		list = slices.DeleteFunc(list, func(other rule) bool { return other.port == changed.port })
		if changed.source != "" {
			list = append(list, changed)
		}
	}
	slices.SortFunc(list, func(a, b rule) int { return a.port - b.port })
	return list
}

func (list rules) at(port int) rule {
	index := slices.IndexFunc(list, func(one rule) bool { return one.port == port })
	if index < 0 {
		return rule{port: port}
	}
	return list[index]
}

// These spell a rule for itemOf.
const (
	textShape    = "%d-%s"
	unnamedShape = "%d:%s"
	namedShape   = "%d=%s"
	// flagShape has two items for a rule, of which the first is the same for all.
	flagShape = "--allow %d-%s"
)

var listShapes = []string{textShape, unnamedShape, namedShape, flagShape}

// sources are few, so that neighbours often look alike and get the same edit. A rule with none is removed.
var sources = []string{"a", "b", "c", ""}

const ports = 6

// listBranch is a branch whose pull requests each add, edit or remove one or two rules.
type listBranch struct {
	*branch
	shape   string
	lists   []rules
	changes map[*proposal]rules
	random  *rand.Rand
	// unknownSource is "" if previews know all sources.
	unknownSource string
}

func (b *listBranch) isText() bool { return b.shape == textShape || b.shape == flagShape }

func (b *listBranch) spell(list rules) string {
	var items []string
	for _, one := range list {
		items = append(items, fmt.Sprintf(b.shape, one.port, one.source))
	}
	return strings.Join(items, " ")
}

func (b *listBranch) previewRule(p *proposal) {
	p.value = b.spell(b.withUnknowns(b.lists[b.tip()].with(b.changes[p]...), b.deployed))
	b.preview(p)
}

// withUnknowns is a list as a preview has it. Its source is not known until a rule is deployed with it.
func (b *listBranch) withUnknowns(list rules, deployed int) rules {
	list = slices.Clone(list)
	for i, one := range list {
		if one.source == b.unknownSource && b.lists[deployed].at(one.port) != one {
			list[i].source = "?"
		}
	}
	return list
}

// mergeRule has a conflict only if the same rule has changed since the preview.
func (b *listBranch) mergeRule(p *proposal) {
	hasConflict := func(one rule) bool {
		return slices.ContainsFunc(b.lists[p.base:], func(later rules) bool { return later.at(one.port) != b.lists[p.base].at(one.port) })
	}
	if slices.ContainsFunc(b.changes[p], hasConflict) {
		b.previewRule(p)
	}
	b.lists = append(b.lists, b.lists[b.tip()].with(b.changes[p]...))
	b.push(list, b.spell(b.lists[len(b.lists)-1]))
	b.merged[b.tip()] = p
	b.story = append(b.story, fmt.Sprintf("that was #%d", p.number))
}

func (b *listBranch) anyRule() rule {
	return rule{b.random.IntN(ports), sources[b.random.IntN(len(sources))]}
}

// assertNoRuleSlipsIn tries direct pushes of a rule. Every other one also takes a merged change back, as if a bad merge had
// put that into another rule.
func (b *listBranch) assertNoRuleSlipsIn(t *testing.T, seed uint64) {
	state, merged := b.lists[b.deployed], b.lists[b.tip()]
	pending := slices.DeleteFunc(slices.Concat(state, merged), func(one rule) bool { return state.at(one.port) == merged.at(one.port) })
	shown := b.shownByPending()
	for attempt := range 20 {
		one := b.anyRule()
		if attempt%5 == 0 {
			one.source = "unseen"
		}
		if state.at(one.port) == one || shown.has(one) {
			continue
		}
		changes := rules{one}
		if attempt%2 == 1 && len(pending) > 0 {
			changes = rules{state.at(pending[b.random.IntN(len(pending))].port), one}
		}
		pushed := b.upTo(b.tip())
		pushed.isPushedElsewhere = attempt%4 < 2
		pushed.push(list, b.spell(merged.with(changes...)))
		require.False(t, pushed.passes(t), "seed %d: %q", seed, pushed.story)
	}
}

func playListStory(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(25, seed))
	first := rules{{1, "a"}, {3, "a"}, {4, "a"}}
	shape := listShapes[int(seed)%len(listShapes)]
	b := &listBranch{branch: newBranch(), shape: shape, lists: []rules{first}, changes: map[*proposal]rules{}, random: random}
	b.programs[0] = program{list: b.spell(first)}
	if seed%5 < 3 {
		b.unknownSource = "c"
	}
	if seed%3 == 2 {
		b.branch = newBranchWithNewStack(b.programs[0])
		b.lists = []rules{nil, first}
	}
	open := func(number int) *proposal {
		p := &proposal{number: number, at: list}
		for range 1 + random.IntN(2) {
			one := b.anyRule()
			if random.IntN(3) == 0 { // A revert.
				one = b.lists[random.IntN(len(b.lists))].at(one.port)
			}
			b.changes[p] = append(b.changes[p], one)
		}
		if slices.Equal(b.lists[b.tip()].with(b.changes[p]...), b.lists[b.tip()]) {
			return nil
		}
		b.previewRule(p)
		return p
	}
	b.interleave(t, seed, random, pullRequests{open: open, merge: b.mergeRule, assertNothingSlipsIn: b.assertNoRuleSlipsIn})
}

func TestPreviewedUpdatesPassInAnyOrderInLists(t *testing.T) {
	rare := []uint64{776, 2012, 2081, 5145, 6551, 6591, 6956, 6961, 7427, 9661, 10177, 11765, 12077, 12665, 16900, 17677, 22452, 22607, 23115, 101933, 104477, 107597, 110055}
	playStories(t, playListStory, 160, rare...)
}
