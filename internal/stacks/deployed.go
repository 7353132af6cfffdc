package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// This file gathers what package standing asks for, and selects by its answer.

// selectByStanding returns the impact of the shortest list of changes, which are those since the newest deploy. It is nil
// if no stack could be compared.
func (c *Checkout) selectByStanding(ctx context.Context, v *surveyor) (newest *impact, err error) {
	// A listing comes before the jobs that may deploy an upstream, so it has to go by which of those are due.
	assessed := slices.DeleteFunc(slices.Clone(c.tree.stacks), func(s *stack) bool {
		return !s.isAskedFor && (!c.query.IsForOtherJobs || !s.state.isKnown())
	})
	standings, err := c.standings(ctx, v, assessed)
	if err != nil {
		return nil, err
	}
	for i, s := range assessed {
		found := standings[i]
		switch {
		// Listed on a guess, a stack that is ahead of this run would be rolled back.
		case found.Err != nil && c.query.IsForOtherJobs && s.isAskedFor:
			return nil, fmt.Errorf("changed-since: the last deploy of %s cannot be read: %w", s, found.Err)
		case found.Later != "" && (!found.IsMixed || c.query.IsForOtherJobs):
			s.isAhead = true
			if s.isAskedFor {
				c.tree.said.LeftAlone = append(c.tree.said.LeftAlone, s.String()+" is "+LeftAlone(found))
			}
		case found.State == standing.Current:
			s.selectFor(c.whyAnotherRunMayChange(ctx, s, found.Deploy.Commit()))
		default:
			s.selectFor(found.Reason)
			s.refusal = found.Refusal()
		}
	}
	for commits, found := range c.impacts {
		isShorter := newest == nil || cmp.Or(len(found.changed)-len(newest.changed), strings.Compare(found.base, newest.base)) < 0
		if commits[1] == c.head && isShorter {
			newest = found
		}
	}
	return newest, nil
}

// whyAnotherRunMayChange is for a current stack. It is "" unless the branch has taken back a change that has not been deployed.
// The run for that change may be under way or still to come, and shows in neither state nor history. An up meets its lock,
// or leaves an entry that stops it.
func (c *Checkout) whyAnotherRunMayChange(ctx context.Context, s *stack, deployed string) string {
	trigger := c.query.Trigger
	if trigger.Event != "push" || deployed == c.head || deployed == trigger.Base {
		return ""
	}
	found, err := c.impactBeforePush(ctx, deployed)
	switch {
	case err != nil:
		return "git cannot tell whether a change was taken back whose run may be under way"
	case found.reasons[s] != "":
		return "a change was taken back whose run may be under way"
	}
	return ""
}

// impactBeforePush is that of every commit between a deployed one and the run's push. Only those can have had a run.
func (c *Checkout) impactBeforePush(ctx context.Context, deployed string) (*impact, error) {
	found := c.beforePush[deployed]
	if found != nil {
		return found, nil
	}
	before := c.query.Trigger.Base
	var changes []git.Change
	err := c.repository.ObtainCommit(ctx, before)
	if err == nil {
		changes, err = c.repository.ChangesOnTheWay(ctx, deployed, before)
	}
	if err != nil && !errors.Is(err, git.ErrUnknownRevision) {
		return nil, err
	}
	found, err = c.impactOf(deployed, changes)
	c.beforePush[deployed] = found
	return found, err
}

// LeftAlone completes "The stack is", for one that runs a later commit.
func LeftAlone(found standing.Standing) string {
	sentence := fmt.Sprintf("left alone: it already runs %.7s, a later commit of this branch.", found.Later)
	if found.State != standing.Current {
		sentence += " Run the workflow for the branch's newest commit, because " + found.Reason + "."
	}
	return sentence
}

func (c *Checkout) standings(ctx context.Context, v *surveyor, all []*stack) ([]standing.Standing, error) {
	facts := make([]standing.Facts, len(all))
	problems := make([]error, len(all))
	err := task.Each(len(all), parallelReads, func(i int) error {
		facts[i], problems[i] = c.factsOf(ctx, v, all[i])
		return nil
	})
	if err == nil {
		err = c.scanSinceDeploys(ctx, facts)
	}
	if err != nil {
		return nil, err
	}
	standings := make([]standing.Standing, len(all))
	for i, s := range all {
		standings[i] = c.standingOf(ctx, s, facts[i], problems[i])
	}
	return standings, ctx.Err()
}

// scanSinceDeploys searches the programs once, knowing of the files that have been deleted since any deploy.
func (c *Checkout) scanSinceDeploys(ctx context.Context, all []standing.Facts) error {
	changes := slices.Clone(c.edits)
	isSeen := map[string]bool{}
	for _, facts := range all {
		deploy, _ := facts.History.LastDeploy()
		if !isSeen[deploy.Commit()] && c.repository.ObtainCommit(ctx, deploy.Commit()) == nil {
			since, _ := c.changesBetween(ctx, deploy.Commit(), c.head) // Each stack meets an error again.
			changes = append(changes, since...)
		}
		isSeen[deploy.Commit()] = true
	}
	return c.scan(changes)
}

// standingOf takes what factsOf has returned.
func (c *Checkout) standingOf(ctx context.Context, s *stack, facts standing.Facts, problem error) standing.Standing {
	if problem != nil || !s.state.isKnown() {
		return standing.CannotTell("its last deploy is not known", problem)
	}
	return c.ask(ctx, s, facts)
}

// ask takes nil for a stack whose files are not to be compared.
func (c *Checkout) ask(ctx context.Context, s *stack, facts standing.Facts) standing.Standing {
	return withRefusal(ctx, standing.Of(ctx, facts, gitOf{checkout: c, stack: s}))
}

// withRefusal turns what git cannot tell into the failure of a run.
func withRefusal(ctx context.Context, found standing.Standing) standing.Standing {
	if found.Err != nil && ctx.Err() == nil {
		message := fmt.Sprintf("This run could roll the stack back: %s. %v", found.Reason, found.Err)
		found.Err = result.Fail(result.ReasonUnknownHistory, message,
			`Nothing was changed. Check out the repository with git, give the job "contents: read", and deploy the branch's newest commit.`)
	}
	return found
}

// StandingNow is for a stack that has its turn, and whose state and history have just been read. It compares the stack's
// files only if the selection has done so, and never looks at its upstreams.
func (c *Checkout) StandingNow(ctx context.Context, p *project.Project, stackName string, now standing.Stack) standing.Standing {
	var s *stack
	if c.NeedsBackend() {
		c.mu.Lock()
		s = c.find(ctx, p, stackName)
		c.mu.Unlock()
	}
	return c.ask(ctx, s, standing.Facts{Stack: now, Project: p.Name, Config: c.query.configOf(Named{p, stackName}), HasWholeConfig: true})
}

// StandingAfterMerge is for a stack that a pull request was deployed to, which has since been merged as a commit. It only says
// whether a deploy of the checkout would go back.
func (c *Checkout) StandingAfterMerge(ctx context.Context, merge string, history pulumi.History) standing.Standing {
	deploy, _ := history.LastDeploy()
	var hasCheckout bool
	isLater, err := c.lineage.isLaterCommit(ctx, merge, c.query.Trigger.Ref)
	if isLater {
		hasCheckout, err = c.lineage.hasHead(ctx, deploy.Commit())
	}
	switch {
	case err != nil:
		return withRefusal(ctx, standing.CannotTell("git cannot tell whether the pull request that was deployed to it was merged after this commit", err))
	case isLater:
		return standing.Standing{State: standing.Current, Later: merge, IsMixed: !hasCheckout}
	}
	return standing.Standing{}
}

func (c *Checkout) factsOf(ctx context.Context, v *surveyor, s *stack) (standing.Facts, error) {
	history, err := v.history(ctx, s)
	facts := standing.Facts{Stack: standing.Stack{History: history, State: s.state.Outline}, Project: s.project.Name}
	if s.isAskedFor {
		facts.Config = c.query.configOf(c.query.named(s))
		facts.HasWholeConfig = c.query.Deploys
	}
	deploy, isDeployed := history.LastDeploy()
	if err != nil || !isDeployed {
		return facts, err
	}
	for _, upstream := range s.after {
		facts.Upstreams = append(facts.Upstreams, c.upstreamOf(ctx, v, s, upstream, deploy))
	}
	return facts, nil
}

func (c *Checkout) upstreamOf(ctx context.Context, v *surveyor, s, upstream *stack, deploy pulumi.Update) standing.Upstream {
	history, err := v.history(ctx, upstream)
	found := standing.Upstream{
		Stack:        standing.Stack{History: history, State: upstream.state.Outline},
		Name:         upstream.String(),
		IsUnreadable: err != nil || !upstream.state.isKnown(),
	}
	// A stack reference never leaves its backend.
	references := slices.DeleteFunc(slices.Clone(s.state.References), func(reference string) bool {
		return upstream.state.place != s.state.place || !slices.Contains(c.tree.stacksMeant(s, reference), upstream)
	})
	read := s.state.Outline
	present := upstream.state.Outline
	// A secret is encrypted anew by every update, so only its value can tell.
	if len(references) > 0 && present.HasSecretOutputs() && !c.query.IsStatus && found.HasRunSince(deploy) {
		var readErr, presentErr error
		read, readErr = v.revealOutputs(ctx, s)
		present, presentErr = v.revealOutputs(ctx, upstream)
		found.HasUnknownOutputs = errors.Join(readErr, presentErr) != nil
	}
	found.HasOtherOutputs = slices.ContainsFunc(references, func(reference string) bool { return read.HasOutdated(reference, present) })
	return found
}

// gitOf is the standing.Checkout of one stack.
type gitOf struct {
	checkout *Checkout
	stack    *stack // nil if its files are not compared
}

func (g gitOf) IsLater(ctx context.Context, deploy pulumi.Update) (bool, error) {
	return g.checkout.lineage.isLater(ctx, deploy)
}

func (g gitOf) Difference(ctx context.Context, commit string) (string, error) {
	c := g.checkout
	if g.stack == nil {
		return "its files were not compared", nil
	}
	err := c.repository.ObtainCommit(ctx, commit)
	if err != nil && ctx.Err() == nil { // It is known not to be later, so another deploy does no harm.
		return fmt.Sprintf("the commit of its last deploy, %.7s, cannot be fetched", commit), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	difference, diffErr := c.differenceBetween(ctx, g.stack, commit, c.head)
	edit, editErr := c.whyEdited(ctx, g.stack)
	return cmp.Or(difference, edit), errors.Join(diffErr, editErr)
}

func (g gitOf) LaterAlike(ctx context.Context, commit string) (string, error) {
	c := g.checkout
	if g.stack == nil {
		return "", nil
	}
	laterCommits, err := c.lineage.laterCommits(ctx)
	if err != nil && !c.wouldShowLaterRun(ctx, commit) {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// An earlier step's edits would be made to the later commit too.
	edit, err := c.whyEdited(ctx, g.stack)
	if edit != "" || err != nil {
		return "", err
	}
	for _, later := range laterCommits {
		difference, err := c.differenceBetween(ctx, g.stack, commit, later)
		if err != nil {
			return "", err
		}
		if difference == "" {
			return later, nil
		}
	}
	return "", nil
}

// wouldShowLaterRun reports whether a stack's history has an entry for any later run that has found it current. A deploy then
// does not depend on what origin says: see whyAnotherRunMayChange. That does not hold where the deployed commit is a pull
// request's, whose merge leaves no entry, nor for a re-run, which may be older than a release that left none.
func (c *Checkout) wouldShowLaterRun(ctx context.Context, deployed string) bool {
	isEarlier, err := c.repository.IsAncestor(ctx, deployed, c.head)
	return isEarlier && err == nil && !c.query.Trigger.IsRerun
}

// changesBetween asks git once for each pair of commits.
func (c *Checkout) changesBetween(ctx context.Context, from, to string) ([]git.Change, error) {
	changes, isKnown := c.diffs[[2]string{from, to}]
	if isKnown {
		return changes, nil
	}
	changes, err := c.repository.Changes(ctx, from, to)
	if err == nil {
		c.diffs[[2]string{from, to}] = changes
	}
	return changes, err
}

// differenceBetween says why a stack's files differ in two commits, or is "".
func (c *Checkout) differenceBetween(ctx context.Context, s *stack, from, to string) (string, error) {
	found := c.impacts[[2]string{from, to}]
	if found == nil {
		changes, err := c.changesBetween(ctx, from, to)
		if err == nil {
			found, err = c.impactOf(from, changes)
		}
		if err != nil {
			return "", err
		}
		c.impacts[[2]string{from, to}] = found
	}
	if s.project.unreadable != nil {
		return unreadableManifest, nil //nolint:nilerr // That is a reason to deploy, and no failure.
	}
	return found.reasons[s], nil
}
