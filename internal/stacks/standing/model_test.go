package standing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

func TestNoHistoryLeavesAGreenRunBehindOrGoesBack(t *testing.T) {
	for seed := range uint64(3000) {
		testlab.PlayHistory(t, newModel(seed), seed, 4+int(seed%20))
	}
}

// model is a repository, a self-managed backend and a cloud. Its runs do nothing but what Of tells them.
type model struct {
	random  *rand.Rand
	now     time.Time
	commits []testlab.Versions
	// pulls are the versions of the commits that were never merged, by their ids.
	pulls  map[string]testlab.Versions
	stacks [2]Stack
	cloud  [2]testlab.Live
	held   int
}

func newModel(seed uint64) *model {
	m := &model{random: rand.New(rand.NewPCG(1, seed)), now: time.Unix(1e9, 0), commits: []testlab.Versions{{}}, pulls: map[string]testlab.Versions{}, held: -1}
	for stack := range m.stacks {
		m.up(stack, modelUp{commit: "0"})
	}
	return m
}

type modelUp struct {
	commit          string
	version, config int
	flag            string
	isEdited        bool
	mishap          testlab.Mishap
}

// up reports whether it has succeeded, and whether it has changed anything.
func (m *model) up(stack int, u modelUp) (succeeded, hasChanged bool) {
	before := m.cloud[stack]
	live := &m.cloud[stack]
	live.First = u.version
	isStruck := before.Second != u.version && (u.mishap == testlab.ProviderFails || u.mishap == testlab.RunnerDies)
	if !isStruck && u.flag == "" {
		*live = testlab.Live{First: u.version, Second: u.version, Config: u.config, Read: stack * m.cloud[0].Second}
	}
	update := pulumi.Update{
		Kind:        apitype.UpdateUpdate,
		Result:      apitype.SucceededResult,
		Environment: map[string]string{"git.head": u.commit, "git.dirty": strconv.FormatBool(u.isEdited), u.flag: "set"},
		Config:      stackconfig.Recorded{"p:tag": {Value: new(strconv.Itoa(u.config))}},
	}
	if isStruck {
		update.Result = apitype.FailedResult
	}
	m.record(stack, update, *live != before, isStruck && u.mishap == testlab.RunnerDies)
	return !isStruck, *live != before
}

func (m *model) record(stack int, update pulumi.Update, hasChanged, leavesNoEntry bool) {
	s := &m.stacks[stack]
	m.now = m.now.Add(10 * time.Second)
	s.State.Written = m.now
	if hasChanged {
		update.ResourceChanges = map[string]int{"update": 1}
		s.State.Modified = []time.Time{m.now}
	}
	s.State.Counted = 2
	update.StartTime = m.now.Add(-time.Second)
	update.EndTime = m.now
	if !leavesNoEntry {
		s.History.Updates = slices.Concat([]pulumi.Update{update}, s.History.Updates)
	}
}

func (m *model) Push(versions testlab.Versions) { m.commits = append(m.commits, versions) }

func (m *model) DeployByHand(l testlab.Laptop) {
	u := modelUp{commit: strconv.Itoa(l.Commit), version: m.commits[l.Commit][l.Stack], config: l.Config, isEdited: l.Edit != 0}
	if u.isEdited {
		u.version = l.Edit
	}
	if l.IsPartial {
		u.flag = "pulumi.env.PULUMI_OPTION_TARGET"
	}
	m.up(l.Stack, u)
}

func (m *model) LoseAndRefresh(stack int) {
	wasThere := m.cloud[stack].First != -1
	m.cloud[stack].First = -1
	m.record(stack, pulumi.Update{Kind: apitype.RefreshUpdate, Result: apitype.SucceededResult}, wasThere, false)
}

func (m *model) Hold(stack, version, config int) {
	id := fmt.Sprint("pull-", version)
	versions := m.commits[len(m.commits)-1]
	versions[stack] = version
	m.pulls[id] = versions
	m.up(stack, modelUp{commit: id, version: version, config: config})
	m.held = stack
}

func (m *model) ClosePull() { m.held = -1 }

func (m *model) Cloud() [2]testlab.Live { return m.cloud }

// Run interleaves the runs' selections and turns at random.
func (m *model) Run(runs ...testlab.WorkflowRun) []testlab.Ending {
	var all []*modelRun
	var order []*modelRun
	for _, run := range runs {
		r := &modelRun{model: m, WorkflowRun: run, ending: testlab.Ending{IsGreen: true}}
		all = append(all, r)
		order = append(order, r, r, r)
	}
	m.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	for _, r := range order {
		r.advance()
	}
	var endings []testlab.Ending
	for _, r := range all {
		endings = append(endings, r.ending)
	}
	return endings
}

type modelRun struct {
	*model
	testlab.WorkflowRun
	steps    int
	selected [2]Standing
	ending   testlab.Ending
	// upstreamWritten is as the selection has seen it.
	upstreamWritten    time.Time
	upstreamHasChanged bool
}

func (r *modelRun) standingOf(stack int) Standing {
	config := stackconfig.Map{Entries: []stackconfig.Entry{{Key: "tag", Path: stackconfig.Path{"tag"}, Value: strconv.Itoa(r.Config)}}}
	facts := Facts{Stack: r.stacks[stack], Project: "p", Config: config}
	if stack == 1 {
		facts.Upstreams = []Upstream{{Stack: r.stacks[0], Name: "net"}}
	}
	return Of(context.Background(), facts, modelGit{modelRun: r, stack: stack})
}

// advance selects, or gives the next stack its turn.
func (r *modelRun) advance() {
	stack := r.steps - 1
	r.steps++
	if stack < 0 {
		r.selected = [2]Standing{r.standingOf(0), r.standingOf(1)}
		r.upstreamWritten = r.stacks[0].State.Written
		return
	}
	selected := r.selected[stack]
	isDue := selected.State != Current || r.upstreamHasChanged
	if !r.ending.IsGreen || !isDue || (selected.Later != "" && selected.Refusal() == nil) {
		return
	}
	now := r.standingOf(stack)
	r.upstreamHasChanged = !r.stacks[0].State.Written.Equal(r.upstreamWritten)
	switch {
	case selected.Refusal() != nil || now.Refusal() != nil:
		r.ending.IsGreen = false
	case now.Later != "":
	case r.held == stack:
		r.ending.IsGreen = false
	default:
		u := modelUp{commit: strconv.Itoa(r.Commit), version: r.commits[r.Commit][stack], config: r.Config}
		if stack == r.Victim {
			u.mishap = r.Mishap
		}
		succeeded, hasChanged := r.up(stack, u)
		r.ending.IsGreen = succeeded
		r.ending.Deployed[stack] = succeeded
		r.upstreamHasChanged = r.upstreamHasChanged || hasChanged
	}
}

// modelGit is a shallow checkout of the run's commit.
type modelGit struct {
	*modelRun
	stack int
}

func (g modelGit) IsLater(_ context.Context, deploy pulumi.Update) (bool, error) {
	if g.Mishap == testlab.CannotFetch && deploy.Commit() != strconv.Itoa(g.Commit) {
		return false, errors.New("origin is away")
	}
	commit, notMerged := strconv.Atoi(deploy.Commit())
	return notMerged == nil && commit > g.Commit, nil
}

func (g modelGit) versionAt(id string) int {
	commit, notMerged := strconv.Atoi(id)
	if notMerged != nil {
		return g.pulls[id][g.stack]
	}
	return g.commits[commit][g.stack]
}

func (g modelGit) Difference(_ context.Context, commit string) (string, error) {
	if g.versionAt(commit) != g.commits[g.Commit][g.stack] {
		return "its files have changed", nil
	}
	return "", nil
}

func (g modelGit) LaterAlike(_ context.Context, commit string) (string, error) {
	if g.Mishap == testlab.CannotFetch {
		return "", errors.New("origin is away")
	}
	for later := g.Commit + 1; later < len(g.commits); later++ {
		if g.commits[later][g.stack] == g.versionAt(commit) {
			return strconv.Itoa(later), nil
		}
	}
	return "", nil
}
