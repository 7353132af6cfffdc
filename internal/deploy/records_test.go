package deploy

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// program has a value for each of some settings. A setting is a resource's name and a property.
type program map[setting]any

type setting struct{ resource, property string }

var (
	settings = []setting{{"web", "image"}, {"web", "tag"}, {"db", "size"}}
	list     = setting{"web", "list"}
	policy   = setting{"web", "policy"}
	output   = setting{"outputs", "url"}

	noSecrets = &redact.Set{}
)

func (p program) with(at setting, value any) program {
	changed := program{}
	maps.Copy(changed, p)
	changed[at] = value
	return changed
}

// previewOf takes nil for a stack that has not been deployed. The settings "list" and "policy" have their items as one text.
func previewOf(state, wanted program) record.Description {
	var preview record.Preview
	for _, resource := range []string{"web", "db"} {
		change := result.Change{URN: "urn:pulumi:prod::shop::t:m:Box::" + resource, Op: result.Update}
		change.Properties = diff.Objects(state.inputsOf(resource), wanted.inputsOf(resource))
		if state == nil {
			change.Op = result.Create
		}
		if len(change.Properties) > 0 || state == nil {
			preview.Changes = append(preview.Changes, change)
		}
	}
	preview.Outputs = diff.Objects(state.inputsOf("outputs"), wanted.inputsOf("outputs"))
	return record.Describe(preview, record.Setting{Secrets: noSecrets})
}

func (p program) inputsOf(resource string) map[string]any {
	inputs := map[string]any{}
	for at, value := range p {
		if at.resource != resource || value == nil {
			continue
		}
		if at == list || at == policy {
			var items []any
			for item := range strings.FieldsSeq(value.(string)) {
				items = append(items, itemOf(item))
			}
			value = items
		}
		if at == policy {
			value = jsontext.Compact(map[string]any{"Statement": value})
		}
		inputs[at.property] = value
	}
	return inputs
}

// itemOf makes a rule without a name of a text such as "443:office,vpn", and a container of one such as "web=debug".
// A source that is not known yet is "?", and one such as "+log" is a field of its own.
func itemOf(text string) any {
	name, argument, isContainer := strings.Cut(text, "=")
	if isContainer {
		argument = strings.Replace(argument, "?", sig.UnknownStringValue, 1)
		return map[string]any{"name": name, "args": []any{argument}, "env": []any{map[string]any{"name": "MODE", "value": argument}}}
	}
	port, sources, isRule := strings.Cut(text, ":")
	if !isRule && strings.HasSuffix(text, "?") {
		return sig.UnknownStringValue
	}
	if !isRule {
		return text
	}
	fields := map[string]any{"protocol": "tcp", "port": port}
	var from []any
	for source := range strings.SplitSeq(sources, ",") {
		if strings.HasPrefix(source, "+") {
			fields[source[1:]] = source
			continue
		}
		from = append(from, strings.Replace(source, "?", sig.UnknownStringValue, 1))
		fields["from"] = from
	}
	return fields
}

// proposal is a pull request that sets one value.
type proposal struct {
	number int
	at     setting
	value  any
	// These are of its last preview. base and deployed are commits.
	base, deployed int
	stored         record.Record
}

// branch is main, with one stack that lags behind it. A commit is its index. It is the Records of a run for its last commit.
type branch struct {
	Records
	programs []program
	merged   map[int]*proposal
	deployed int
	// failed is the commit of an up since then that has changed the state, or 0.
	failed     int
	overwrites pulumi.Overwrites
	// namesNoCommit is about the last deploy.
	namesNoCommit bool
	// isPushedElsewhere means that the last commit changes the program through none of the stack's files, so that all seems previewed.
	isPushedElsewhere bool
	// story is for the message of a failure.
	story []string
}

func newBranch() *branch {
	first := program{settings[0]: "v0", settings[2]: "v0"}
	return &branch{programs: []program{first}, merged: map[int]*proposal{}, overwrites: pulumi.Overwrites{{Deployed: "0"}}}
}

// newBranchWithNewStack has a stack that a pull request has added, and that has not been deployed.
func newBranchWithNewStack(first program) *branch {
	adding := &proposal{number: 100, stored: previewOf(nil, first).Record()}
	adding.stored.Base = "0"
	return &branch{programs: []program{nil, first}, merged: map[int]*proposal{1: adding}}
}

func (b *branch) state() program { return b.programs[max(b.deployed, b.failed)] }

func (b *branch) tip() int { return len(b.programs) - 1 }

// asPreviewed is the program of a pull request. A value such as "u1" is unknown unless it is the deployed one.
func (b *branch) asPreviewed(p *proposal) program {
	previewed := b.programs[p.base].with(p.at, p.value)
	for at, value := range previewed {
		text, _ := value.(string)
		if strings.HasPrefix(text, "u") && value != b.programs[p.deployed][at] {
			previewed[at] = sig.UnknownStringValue
		}
	}
	return previewed
}

func (b *branch) preview(p *proposal) {
	p.base = b.tip()
	p.deployed = b.deployed
	description := previewOf(b.programs[b.deployed], b.asPreviewed(p))
	p.stored = description.Record()
	p.stored.Base = strconv.Itoa(p.base)
	if b.programs[b.deployed] != nil {
		p.stored.Deployed = strconv.Itoa(p.deployed)
	}
	b.story = append(b.story, fmt.Sprintf("preview #%d: %v = %v", p.number, p.at, p.value))
}

func (b *branch) merge(p *proposal) {
	hasConflict := slices.ContainsFunc(b.programs[p.base:], func(later program) bool { return later[p.at] != b.programs[p.base][p.at] })
	if hasConflict {
		b.preview(p)
	}
	b.push(p.at, p.value)
	b.merged[b.tip()] = p
	b.story = append(b.story, fmt.Sprintf("that was #%d", p.number))
}

func (b *branch) push(at setting, value any) {
	b.programs = append(b.programs, b.programs[b.tip()].with(at, value))
	b.story = append(b.story, fmt.Sprintf("commit %d: %v = %v", b.tip(), at, value))
}

// upTo is the branch as the run for one of its commits sees it.
func (b *branch) upTo(commit int) *branch {
	seen := &branch{programs: slices.Clone(b.programs[:commit+1]), merged: map[int]*proposal{}, deployed: b.deployed, failed: b.failed, overwrites: b.overwrites, story: slices.Clone(b.story)}
	for i := range commit + 1 {
		seen.merged[i] = b.merged[i]
	}
	return seen
}

func (b *branch) RunCommit() string    { return strconv.Itoa(b.tip()) }
func (b *branch) OpenPullBase() string { return "" }

func (b *branch) OwnRecords(ctx context.Context, target string) (record.Search, error) {
	return b.MergedRecords(ctx, target, b.RunCommit(), nil)
}

func (b *branch) MergedRecords(_ context.Context, _, commit string, known []int) (record.Search, error) {
	index, _ := strconv.Atoi(commit)
	p := b.merged[index]
	if p == nil {
		return record.Search{}, nil
	}
	if slices.Contains(known, p.number) {
		return record.Search{Known: []int{p.number}}, nil
	}
	return record.Search{Pulls: []int{p.number}, Records: []record.Reviewed{{Record: p.stored, Pull: p.number}}}, nil
}

func (b *branch) CommitsSince(_ context.Context, _, commit string, _ int) (commits []string, err error) {
	since, err := strconv.Atoi(cmp.Or(commit, "-1"))
	for i := b.tip(); i > since; i-- {
		commits = append(commits, strconv.Itoa(i))
	}
	return commits, err
}

func (b *branch) judge(t *testing.T, state program) (*record.Comparison, *recordSearch) {
	last := pulumi.Update{Kind: "update", Result: "succeeded", Environment: map[string]string{"git.head": strconv.Itoa(b.deployed)}}
	if b.namesNoCommit {
		last.Environment = nil
	}
	if b.programs[b.deployed] == nil {
		last = pulumi.Update{}
	}
	updates := []pulumi.Update{last}
	if b.failed > b.deployed {
		updates = []pulumi.Update{{Kind: "update", Result: "failed", Environment: map[string]string{"git.head": strconv.Itoa(b.failed)}}, last}
	}
	search := &recordSearch{
		records: b,
		history: func() (pulumi.History, error) {
			return pulumi.History{Updates: updates, Overwrites: b.overwrites}, nil
		},
		isChangedBy: func(_ context.Context, commit string) bool { return !b.isPushedElsewhere || commit != b.RunCommit() },
	}
	comparison, err := search.settle(t.Context(), func() (*record.Comparison, error) {
		comparison := record.Compare(previewOf(state, b.programs[b.tip()]))
		for _, one := range search.Records {
			comparison.Add(one)
		}
		return comparison, nil
	})
	require.NoError(t, err)
	return comparison, search
}

func (b *branch) passes(t *testing.T) bool {
	comparison, _ := b.judge(t, b.state())
	return comparison.Passes()
}

// wasPreviewed reports whether a pull request that is merged and not deployed has shown a value, or has shown that a pending
// change of it would not happen.
func (b *branch) wasPreviewed(at setting, value any) bool {
	for commit, p := range b.merged {
		if p == nil || commit <= b.deployed {
			continue
		}
		if b.asPreviewed(p)[at] == sig.UnknownStringValue && value != nil {
			return true
		}
		if b.asPreviewed(p)[at] != value {
			continue
		}
		differs := func(between program) bool { return between[at] != value }
		if slices.ContainsFunc(b.programs[p.deployed:p.base+1], differs) {
			return true
		}
	}
	return false
}

// mayHaveAnyValue reports whether no record need know what the stack has for a setting.
func (b *branch) mayHaveAnyValue(at setting) bool {
	for commit, p := range b.merged {
		if p == nil {
			continue
		}
		isPendingCreation := commit > b.deployed && b.programs[p.deployed] == nil
		if isPendingCreation || b.asPreviewed(p)[at] == sig.UnknownStringValue {
			return true
		}
	}
	return false
}

// assertNothingSlipsIn tries a direct push of each value that the branch has had, and of a new one. It also tries to
// overwrite drift.
func (b *branch) assertNothingSlipsIn(t *testing.T, seed uint64) {
	state := b.programs[b.deployed]
	for _, at := range settings {
		values := []any{"new"}
		for _, earlier := range b.programs {
			if !slices.Contains(values, earlier[at]) {
				values = append(values, earlier[at])
			}
		}
		for _, value := range values {
			pushed := b.upTo(b.tip())
			pushed.push(at, value)
			if value != state[at] && !b.wasPreviewed(at, value) {
				require.False(t, pushed.passes(t), "seed %d: %q", seed, pushed.story)
			}
		}
		if !b.mayHaveAnyValue(at) {
			drifted, _ := b.judge(t, state.with(at, "drift"))
			require.False(t, drifted.Passes(), "seed %d, drift of %v: %q", seed, at, b.story)
		}
	}
}

func (b *branch) deploy(t *testing.T, commit int, seed uint64) {
	b.story = append(b.story, fmt.Sprint("deploy ", commit))
	comparison, _ := b.upTo(commit).judge(t, b.state())
	require.True(t, comparison.Passes(), "seed %d: %q", seed, b.story)
	marks := comparison.Overwritten(strconv.Itoa(b.deployed))
	b.overwrites = slices.Concat(pulumi.Overwrites{{Deployed: strconv.Itoa(commit), Marks: marks}}, b.overwrites)
	b.deployed = commit
}

// pullRequests are what differs between the seeded stories.
type pullRequests struct {
	// open previews a new one. It returns nil if it has drawn no change.
	open                 func(number int) *proposal
	merge                func(*proposal)
	assertNothingSlipsIn func(t *testing.T, seed uint64)
}

// interleave previews and merges five pull requests, with lagging deploys in between.
func (b *branch) interleave(t *testing.T, seed uint64, random *rand.Rand, pulls pullRequests) {
	var open []*proposal
	for number := 1; number <= 5 || len(open) > 0 || b.deployed < b.tip(); {
		switch action := random.IntN(4); {
		case action == 0 && number <= 5:
			p := pulls.open(number)
			if p != nil {
				open = append(open, p)
				number++
			}
		case action <= 2 && len(open) > 0:
			i := random.IntN(len(open))
			pulls.merge(open[i])
			open = slices.Delete(open, i, i+1)
		case action == 3 && b.programs[b.deployed] == nil: // A creation needs all that one pull request has shown.
			b.deploy(t, 1, seed)
		case action == 3 && b.deployed < b.tip():
			pulls.assertNothingSlipsIn(t, seed)
			b.deploy(t, b.deployed+1+random.IntN(b.tip()-b.deployed), seed)
		}
	}
}

var (
	firstStory  = flag.Uint64("first-story", 0, "the seed of the first story about a lagging stack")
	moreStories = flag.Uint64("more-stories", 0, "how many more of those to play")
)

// playStories plays some seeds in a row, and then those with a rare order of events.
func playStories(t *testing.T, play func(*testing.T, uint64), count uint64, rare ...uint64) {
	var seeds []uint64
	for seed := range count + *moreStories {
		seeds = append(seeds, *firstStory+seed)
	}
	for _, seed := range slices.Concat(seeds, rare) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			play(t, seed)
		})
	}
}

func playValueStory(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(25, seed))
	b := newBranch()
	if seed%4 == 3 {
		b = newBranchWithNewStack(b.programs[0])
	}
	open := func(number int) *proposal {
		p := &proposal{number: number, at: settings[random.IntN(1+int(seed%3))], value: fmt.Sprint("v", number)}
		if seed%5 < 2 && random.IntN(2) == 0 {
			p.value = fmt.Sprint("u", number)
		}
		earlier := b.programs[random.IntN(len(b.programs))][p.at]
		if random.IntN(2) == 0 && earlier != b.programs[b.tip()][p.at] { // A revert.
			p.value = earlier
		}
		b.preview(p)
		return p
	}
	b.interleave(t, seed, random, pullRequests{open: open, merge: b.merge, assertNothingSlipsIn: b.assertNothingSlipsIn})
}

func TestPreviewedUpdatesPassInAnyOrderAndNoOthers(t *testing.T) {
	playStories(t, playValueStory, 500, 860, 2870, 4883, 7891, 17426, 27630, 29231, 105476, 706250, 709520)
}

func TestValuesOfALaggingStack(t *testing.T) {
	// Each case has two pull requests, which are both previewed before either is deployed. second is what the second has set,
	// and merged what the branch has in the end, be that by git's merge or by a push.
	for name, c := range map[string]struct {
		at                           setting
		start, first, second, merged any
		isSideBySide, passes         bool
	}{
		"a second removal from a list":       {list, "a b c d", "b c d", "b c", "b c", false, true},
		"two removals side by side":          {list, "a b c d", "b c d", "a b c", "b c", true, true},
		"an insertion behind a removal":      {list, "a b c", "b c", "a b c d", "b c d", true, true},
		"an edit behind an insertion":        {list, "a b c", "x a b c", "a b e", "x a b e", true, true},
		"the removal of another item":        {list, "a b c d", "b c d", "b c", "b d", false, false},
		"the insertion of another item":      {list, "a b c", "b c", "a b c d", "b c e", true, false},
		"another place in a list that stays": {list, "a b c", "e b c", "a b c d", "e d b c", true, false},
		"a second removal of a rule":         {list, "1:a 2:b 3:c", "2:b 3:c", "2:b", "2:b", false, true},
		"the removal of another rule":        {list, "1:a 2:b 3:c", "2:b 3:c", "2:b", "3:c", false, false},
		"a source for another rule":          {list, "22:a 443:a", "22:a 443:a 80:a", "22:a 443:a,all 80:a", "22:a,all 443:a 80:a", false, false},
		"a source for a shifted rule":        {list, "22:a 443:a", "8:x 22:a 443:a", "22:a 443:b", "8:x 22:a 443:b", true, true},
		"that source for its neighbour":      {list, "22:a 443:a", "8:x 9:x 22:a 443:a", "22:a 443:b", "8:x 9:x 22:b 443:a", true, false},
		"that source at the previewed index": {list, "22:a 443:a", "8:x 22:a 443:a", "22:a 443:b", "8:x 22:b 443:a", true, false},
		"the same in a list of that length":  {list, "22:a 443:a 9:x", "8:x 22:a 443:a", "22:a 443:b 9:x", "8:x 22:b 443:a", true, false},
		"an unknown at the previewed index":  {list, "22:a 443:a", "8:x 22:a 443:a", "22:a 443:?", "8:x 22:b 443:a", true, false},
		"a container at the previewed index": {list, "db=a web=a", "proxy=x db=a web=a", "db=a web=b", "proxy=x db=b web=a", true, false},
		"a source for the other new rule":    {list, "22:a", "22:a 80:a", "22:a 443:all", "22:a 80:all 443:all", true, false},
		"an unknown in a new, edited rule":   {list, "22:a 443:a", "8:x 22:a 443:b", "8:x 22:a 443:?", "8:x 22:a 443:c", false, true},
		"two edits of a shifted rule":        {list, "22:a 443:a", "8:x 22:a 444:a", "22:a 443:b", "8:x 22:a 444:b", true, true},
		"an edit that becomes a removal":     {list, "22:a 443:a", "8:x 22:a 443:a", "22:a 443:b", "8:x 22:a", true, false},
		"an unknown in a shifted rule":       {list, "22:a 443:a", "8:x 22:a 443:a", "22:a 443:?", "8:x 22:a 443:b", true, true},
		"an unknown for its neighbour":       {list, "22:a 443:a", "8:x 9:x 22:a 443:a", "22:a 443:?", "8:x 9:x 22:b 443:a", true, false},
		"a new rule with an unknown":         {list, "22:a", "8:x 22:a", "22:a 443:?", "8:x 22:a 443:b", true, true},
		"a second rule for that unknown":     {list, "22:a", "8:x 22:a", "22:a 443:?", "8:x 22:a 443:b 443:all", true, false},
		"a second edit, and an unknown":      {list, "22:a", "22:b", "22:c 443:?", "22:c 443:d", false, true},
		"two new rules that are mixed":       {list, "1:a", "0:x 1:a", "1:a 22:b 443:all", "0:x 1:a 22:all", true, false},
		"a container behind a new one":       {list, "web=a", "proxy=x web=a", "web=b", "proxy=x web=b", true, true},
		"that edit of the new container":     {list, "web=a", "proxy=x y=x web=a", "web=b", "proxy=x y=b web=a", true, false},
		"a new order behind a new one":       {list, "a=1 b=1 c=1", "x=1 a=1 b=1 c=1", "b=1 c=1 a=1", "x=1 b=1 c=1 a=1", true, true},
		"a new order that nobody saw":        {list, "a=1 b=1 c=1", "x=1 a=1 b=1 c=1", "a=2 b=1 c=1", "x=1 b=1 c=1 a=2", true, false},
		"a second change of an output":       {output, "v0", "v1", "v2", "v2", false, true},
		"the removal of an output":           {output, "v0", "v1", nil, nil, false, true},
		"an output that nobody has seen":     {output, "v0", "v1", "v2", "v3", false, false},
		"the removal of a property":          {settings[0], "v0", "v1", nil, nil, false, true},
		"a removal that nobody has seen":     {settings[0], "v0", "v1", "v2", nil, false, false},
	} {
		for _, isNew := range []bool{false, true} {
			if isNew && c.isSideBySide { // The second preview then shows a whole list that the branch never has.
				continue
			}
			b := newBranchWithNewStack(program{c.at: c.start})
			if !isNew {
				b.deployed = 1
			}
			first := &proposal{number: 1, at: c.at, value: c.first}
			second := &proposal{number: 2, at: c.at, value: c.second}
			b.preview(first)
			b.preview(second)
			b.merge(first)
			if !c.isSideBySide {
				b.preview(second)
			}
			b.push(c.at, c.merged)
			b.merged[b.tip()] = second
			for b.deployed < 2 {
				b.deploy(t, b.deployed+1, 0)
			}
			assert.Equal(t, c.passes, b.passes(t), "%s, previewed before the first deploy: %t", name, isNew)
		}
	}
}

func TestProvisionalRecordExcusesNoOtherCommit(t *testing.T) {
	b := newBranch()
	provisional := &proposal{number: 1, at: settings[0], value: "v1"}
	b.preview(provisional)
	b.merge(provisional)
	_, search := b.judge(t, b.programs[0].with(settings[2], "what an upstream has changed"))
	assert.True(t, search.isAllRecorded(t.Context()))

	b.push(settings[2], "unseen")
	_, search = b.judge(t, b.programs[0])
	assert.False(t, search.isAllRecorded(t.Context()))

	later := &proposal{number: 2, at: settings[1], value: "v2"}
	b.programs = b.programs[:2]
	b.preview(later)
	b.push(settings[2], "unseen")
	b.merge(later)
	_, search = b.judge(t, b.programs[0])
	assert.False(t, search.isAllRecorded(t.Context()))
	search.isChangedBy = func(context.Context, string) bool { return false }
	assert.True(t, search.isAllRecorded(t.Context()), "a push to another stack does not matter")
}

func TestProvisionalRecordExcusesNoOtherCommitIfTheLastDeployNamesNone(t *testing.T) {
	for _, isPushedAfterPreview := range []bool{false, true} {
		b := newBranch()
		b.namesNoCommit = true
		b.push(settings[1], "what the preview has shown too")
		provisional := &proposal{number: 1, at: settings[0], value: "v1"}
		b.preview(provisional)
		provisional.stored.IsProvisional = true
		provisional.stored.Merge = b.RunCommit()
		if isPushedAfterPreview {
			b.push(settings[2], "unseen")
		}
		b.merge(provisional)
		_, search := b.judge(t, b.programs[0].with(settings[2], "what an upstream has changed"))
		assert.Equal(t, !isPushedAfterPreview, search.isAllRecorded(t.Context()))
	}
}
