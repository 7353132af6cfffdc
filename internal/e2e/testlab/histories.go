package testlab

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A history is a seeded series of all that happens to a repository with two stacks, of which the second reads the first.
// It is played against a model, and against the real action, and both are held to the same promises.

// StackNames are those of a history's projects.
var StackNames = [2]string{"net", "app"}

// Versions has that of each stack's files.
type Versions [2]int

// Live is what the cloud has of one stack.
type Live struct {
	// First and Second are the versions in its two resources, which are deployed in that order. A missing one has -1.
	First, Second int
	// Config is the value of config-map in it, and Read what the second stack has read of the first one's Second.
	Config, Read int
}

// Mishap befalls a run.
type Mishap int

// The mishaps. The first two strike at a stack's second resource, if the run has to change that.
const (
	NoMishap Mishap = iota
	ProviderFails
	RunnerDies
	CannotFetch
)

// WorkflowRun is an "up" with "stacks: changed" for the push of a commit, which is named by its place on the branch.
type WorkflowRun struct {
	Commit, Config int
	Mishap         Mishap
	Victim         int // the stack that the mishap strikes
}

// Ending is how a run has ended. Deployed has the stacks on which it has run a successful update.
type Ending struct {
	IsGreen  bool
	Deployed [2]bool
}

// Laptop is a deploy by hand.
type Laptop struct {
	Stack, Commit, Config int
	// Edit is the version of uncommitted edits, or 0. IsPartial targets only the first resource.
	Edit      int
	IsPartial bool
}

// World is what a history is played against. It starts with the commit 0, of versions 0, deployed with the config 0.
type World interface {
	Push(Versions)
	// Run runs several at the same time.
	Run(...WorkflowRun) []Ending
	DeployByHand(Laptop)
	// LoseAndRefresh deletes a stack's first resource in the cloud, and refreshes the stack.
	LoseAndRefresh(stack int)
	// Hold deploys an open pull request on top of the newest commit. ClosePull abandons it.
	Hold(stack, version, config int)
	ClosePull()
	Cloud() [2]Live
}

// player knows what has really happened.
type player struct {
	t       testing.TB
	world   World
	random  *rand.Rand
	commits []Versions
	config  int
	// deployedFrom is the commit of each stack's last complete deploy, or -1 for a pull request's.
	deployedFrom [2]int
	held         int // a stack, or -1
	lastVersion  int
	story        []string
}

// PlayHistory plays some events, and ends with an undisturbed run for the newest commit.
func PlayHistory(t testing.TB, world World, seed uint64, events int) {
	p := &player{t: t, world: world, random: rand.New(rand.NewPCG(24, seed)), commits: []Versions{{}}, held: -1}
	p.tell("seed %d", seed)
	choices := []func(){p.push, p.push, p.pushAndRun, p.revert, p.runAny, p.runAny, p.overlap, p.useLaptop, p.lose, p.holdOrClose, p.changeConfig}
	for range events {
		choices[p.random.IntN(len(choices))]()
	}
	if p.held >= 0 {
		p.holdOrClose()
	}
	endings := p.run(WorkflowRun{Commit: p.newest()})
	require.True(t, endings[0].IsGreen, "nothing stands in the way of the last run: %q", p.story)
}

func (p *player) tell(format string, args ...any) {
	p.story = append(p.story, fmt.Sprintf(format, args...))
}

func (p *player) newest() int { return len(p.commits) - 1 }

func (p *player) anyCommit() int { return max(p.newest()-p.random.IntN(3), 0) }

func (p *player) newVersion() int {
	p.lastVersion++
	return p.lastVersion
}

func (p *player) commit(versions Versions) {
	p.tell("push %d: %v", len(p.commits), versions)
	p.commits = append(p.commits, versions)
	p.world.Push(versions)
}

// push is one whose run is dropped, or comes later.
func (p *player) push() {
	versions := p.commits[p.newest()]
	for stack := range versions {
		if p.random.IntN(3) > 0 {
			versions[stack] = p.newVersion()
		}
	}
	p.commit(versions)
}

func (p *player) revert() { p.commit(p.commits[max(p.newest()-1, 0)]) }

func (p *player) pushAndRun() {
	p.push()
	p.run(p.withMishap(p.newest()))
}

func (p *player) runAny() { p.run(p.withMishap(p.anyCommit())) }

func (p *player) withMishap(commit int) WorkflowRun {
	mishaps := []Mishap{NoMishap, NoMishap, NoMishap, ProviderFails, RunnerDies, CannotFetch}
	return WorkflowRun{Commit: commit, Mishap: mishaps[p.random.IntN(len(mishaps))], Victim: p.random.IntN(2)}
}

func (p *player) overlap() {
	p.push()
	p.run(WorkflowRun{Commit: p.newest() - 1}, WorkflowRun{Commit: p.newest()})
}

func (p *player) useLaptop() {
	laptop := Laptop{Stack: p.random.IntN(2), Commit: p.anyCommit(), Config: p.config, IsPartial: p.random.IntN(3) == 0}
	if p.random.IntN(2) == 0 {
		laptop.Edit = p.newVersion()
	}
	if laptop.Stack == p.held {
		return
	}
	p.tell("laptop %+v", laptop)
	p.world.DeployByHand(laptop)
	if !laptop.IsPartial {
		p.deployedFrom[laptop.Stack] = laptop.Commit
	}
}

func (p *player) lose() {
	stack := p.random.IntN(2)
	if stack != p.held {
		p.tell("%s loses a resource", StackNames[stack])
		p.world.LoseAndRefresh(stack)
	}
}

func (p *player) holdOrClose() {
	if p.held >= 0 {
		p.tell("the pull request is closed")
		p.world.ClosePull()
		p.held = -1
		return
	}
	p.held = p.random.IntN(2)
	p.tell("a pull request holds %s", StackNames[p.held])
	p.world.Hold(p.held, p.newVersion(), p.config)
	p.deployedFrom[p.held] = -1
}

func (p *player) changeConfig() {
	p.config++
	p.tell("config %d", p.config)
}

// run takes the runs oldest first.
func (p *player) run(runs ...WorkflowRun) []Ending {
	for i := range runs {
		runs[i].Config = p.config
	}
	before := p.world.Cloud()
	endings := p.world.Run(runs...)
	after := p.world.Cloud()
	p.tell("runs %+v: %+v, leaving %+v", runs, endings, after)
	for stack, name := range StackNames {
		isOffLimits := stack == p.held || p.deployedFrom[stack] > runs[len(runs)-1].Commit
		if isOffLimits {
			require.Equal(p.t, before[stack], after[stack], "%s has gone back, or lost its hold: %q", name, p.story)
		}
		for i, run := range runs {
			if endings[i].Deployed[stack] {
				require.GreaterOrEqual(p.t, run.Commit, p.deployedFrom[stack], "%s has gone back: %q", name, p.story)
				p.deployedFrom[stack] = run.Commit
			}
		}
	}
	for i, run := range runs {
		for stack, name := range StackNames {
			isBehind := endings[i].IsGreen && !p.runs(stack, run.Commit, after)
			require.False(p.t, isBehind, "the run for %d is green, and %s is behind: %q", run.Commit, name, p.story)
		}
	}
	return endings
}

// runs reports whether a stack runs a commit in every respect, or has gone on to a later one.
func (p *player) runs(stack, commit int, cloud [2]Live) bool {
	live := cloud[stack]
	has := func(versions Versions) bool {
		return live.First == versions[stack] && live.Second == versions[stack] && live.Config == p.config
	}
	hasReadTheLatest := stack == 0 || live.Read == cloud[0].Second
	isLater := p.deployedFrom[stack] > commit || (!has(p.commits[commit]) && slices.ContainsFunc(p.commits[commit+1:], has))
	return isLater || (has(p.commits[commit]) && hasReadTheLatest)
}
