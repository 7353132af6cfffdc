package deploy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These stories are about rules with several sources. Git merges two edits of one rule, into a rule that no preview has shown.

// grant is a source of a rule. A rule is there as long as it has one.
type grant struct {
	port   int
	source string
}

// grantSources has two for a rule's list, and two that are fields of their own.
var grantSources = []string{"a", "b", "+c", "+d"}

// grants are in the order of their ports and sources.
type grants []grant

func (list grants) with(one grant, isGranted bool) grants {
	list = slices.DeleteFunc(slices.Clone(list), func(other grant) bool { return other == one })
	if isGranted {
		list = append(list, one)
	}
	slices.SortFunc(list, func(a, b grant) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return list
}

func (list grants) sourcesOf(port int) (sources []string) {
	for _, one := range list {
		if one.port == port {
			sources = append(sources, one.source)
		}
	}
	return sources
}

func (list grants) hasRule(port int) bool { return len(list.sourcesOf(port)) > 0 }

func (list grants) spell() string {
	var items []string
	for port := range ports {
		if list.hasRule(port) {
			items = append(items, fmt.Sprintf(unnamedShape, port, strings.Join(list.sourcesOf(port), ",")))
		}
	}
	return strings.Join(items, " ")
}

// grantChange is what one pull request does.
type grantChange struct {
	grant
	isGranted bool
}

type grantBranch struct {
	*branch
	at      setting
	lists   []grants
	changes map[*proposal]grantChange
	random  *rand.Rand
}

func (b *grantBranch) changed(commit int, p *proposal) grants {
	return b.lists[commit].with(b.changes[p].grant, b.changes[p].isGranted)
}

func (b *grantBranch) previewGrant(p *proposal) {
	p.value = b.changed(b.tip(), p).spell()
	b.preview(p)
}

// mergeGrant has a conflict if another merge has changed the same source, or if either adds or removes the whole rule.
func (b *grantBranch) mergeGrant(p *proposal) {
	one := b.changes[p].grant
	base := b.lists[p.base]
	for commit := p.base + 1; commit <= b.tip(); commit++ {
		later := b.lists[commit]
		keepsRule := base.hasRule(one.port) && later.hasRule(one.port) && b.changed(p.base, p).hasRule(one.port) && b.changed(commit, p).hasRule(one.port)
		hasSameRule := slices.Equal(base.sourcesOf(one.port), later.sourcesOf(one.port))
		if slices.Contains(base, one) != slices.Contains(later, one) || (!keepsRule && !hasSameRule) {
			b.previewGrant(p)
			break
		}
	}
	b.lists = append(b.lists, b.changed(b.tip(), p))
	b.push(b.at, b.lists[len(b.lists)-1].spell())
	b.merged[b.tip()] = p
	b.story = append(b.story, fmt.Sprintf("that was #%d", p.number))
}

// wasShown is wasPreviewed for a grant.
func (b *grantBranch) wasShown(change grantChange) bool {
	isAsChanged := func(list grants) bool { return slices.Contains(list, change.grant) == change.isGranted }
	differs := func(list grants) bool { return !isAsChanged(list) }
	for commit := b.deployed + 1; commit <= b.tip(); commit++ {
		p := b.merged[commit]
		if isAsChanged(b.changed(p.base, p)) && slices.ContainsFunc(b.lists[p.deployed:p.base+1], differs) {
			return true
		}
		// If a report has shown one rule to turn into another, each line of that counts on its own.
		for _, edit := range b.changesOfPorts(p) {
			if change.port == edit.before.port || b.hasTurnedInto(edit.before.port, change.port) {
				return true
			}
		}
	}
	return false
}

func (b *grantBranch) changesOfPorts(p *proposal) []ruleEdit {
	return slices.DeleteFunc(editsOf(program{list: b.lists[p.deployed].spell()}, p), func(edit ruleEdit) bool {
		return edit.before.source == "" || edit.after.source == "" || edit.before.port == edit.after.port
	})
}

// hasTurnedInto is about all reports.
func (b *grantBranch) hasTurnedInto(before, after int) bool {
	isIt := func(edit ruleEdit) bool { return edit.before.port == before && edit.after.port == after }
	for p := range b.changes {
		if slices.ContainsFunc(b.changesOfPorts(p), isIt) {
			return true
		}
	}
	return false
}

// wasShownWhole reports whether a pull request that is yet to be deployed had exactly a rule, as one on top of another has.
func (b *grantBranch) wasShownWhole(list grants, port int) bool {
	for commit := b.deployed + 1; commit <= b.tip(); commit++ {
		p := b.merged[commit]
		if slices.Equal(b.changed(p.base, p).sourcesOf(port), list.sourcesOf(port)) {
			return true
		}
	}
	return false
}

// assertNoGrantSlipsIn tries a direct push of each other grant. Every other one also takes a merged change back.
func (b *grantBranch) assertNoGrantSlipsIn(t *testing.T, seed uint64) {
	state, merged := b.lists[b.deployed], b.lists[b.tip()]
	pending := slices.DeleteFunc(slices.Concat(state, merged), func(one grant) bool { return slices.Contains(state, one) == slices.Contains(merged, one) })
	for attempt := range 12 {
		one := b.anyGrant()
		change := grantChange{one, !slices.Contains(state, one)}
		if b.wasShown(change) {
			continue
		}
		changed := merged
		if attempt%2 == 1 && len(pending) > 0 {
			undone := pending[b.random.IntN(len(pending))]
			changed = changed.with(undone, slices.Contains(state, undone))
		}
		pushed := b.upTo(b.tip())
		changed = changed.with(one, change.isGranted)
		pushed.isPushedElsewhere = attempt%4 < 2 && !b.wasShownWhole(changed, one.port)
		pushed.push(b.at, changed.spell())
		require.False(t, pushed.passes(t), "seed %d, elsewhere %t: %q", seed, pushed.isPushedElsewhere, pushed.story)
	}
}

// anyGrant is most often of the second rule, so that pull requests meet there.
func (b *grantBranch) anyGrant() grant {
	one := grant{b.random.IntN(ports), grantSources[b.random.IntN(len(grantSources))]}
	if b.random.IntN(2) == 0 {
		one.port = 3
	}
	return one
}

func playGrantStory(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(25, seed))
	first := grants{{1, "a"}, {3, "a"}, {4, "a"}}
	if seed%5 < 2 { // Their sources then tell them apart too.
		first = grants{{1, "b"}, {3, "a"}, {4, "a"}, {4, "b"}}
	}
	b := &grantBranch{branch: newBranch(), at: list, lists: []grants{first}, changes: map[*proposal]grantChange{}, random: random}
	if seed%2 == 1 {
		b.at = policy
	}
	b.programs[0] = program{b.at: first.spell()}
	if seed%3 == 2 {
		b.branch = newBranchWithNewStack(b.programs[0])
		b.lists = []grants{nil, first}
	}
	open := func(number int) *proposal {
		p := &proposal{number: number, at: b.at}
		one := b.anyGrant()
		b.changes[p] = grantChange{one, !slices.Contains(b.lists[b.tip()], one)}
		b.previewGrant(p)
		return p
	}
	b.interleave(t, seed, random, pullRequests{open: open, merge: b.mergeGrant, assertNothingSlipsIn: b.assertNoGrantSlipsIn})
}

func TestPreviewedUpdatesPassInAnyOrderInOneItemOrText(t *testing.T) {
	playStories(t, playGrantStory, 120, 196, 335, 404, 438, 700, 986, 700792, 701012, 701470, 701955, 702115, 702707, 702835)
}
