package stacks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// LastDeploy is the value of changed-since that compares each stack with the commit that it was last deployed from.
const LastDeploy = "last-deploy"

// deployed is what a stack's history says.
type deployed struct {
	// last is its last complete and successful up, if the stack has not been destroyed since.
	last pulumi.Update
	// whyAgain is set if it has to be deployed even without a change.
	whyAgain string
}

// readHistory takes the updates since the last deploy, newest first.
func readHistory(updates []pulumi.Update) deployed {
	var found deployed
	for _, update := range updates {
		switch {
		case update.IsDeploy():
			found.last = update
			if update.Commit() == "" && found.whyAgain == "" {
				found.whyAgain = "its last deploy names no commit"
			}
			return found
		case update.Kind == pulumi.Destroy:
			return deployed{whyAgain: "it has had a destroy since its last deploy"}
		case !update.IsUp() || found.whyAgain != "":
		case update.Succeeded():
			found.whyAgain = "its last up left some resources out"
		default:
			found.whyAgain = "its last up did not succeed"
		}
	}
	if found.whyAgain == "" {
		found.whyAgain = "it has not been deployed"
	}
	return found
}

// deployedCommit is a commit that some stacks were deployed from.
type deployedCommit struct {
	id string
	// isKnown is false if it could not be fetched.
	isKnown bool
	// isAfterHead means that it comes after the run's commit.
	isAfterHead bool
	changes     []git.Change
	stacks      []*stack
}

// deployComparison selects each stack that differs from its last deploy.
type deployComparison struct {
	*tree
	repository *git.Repository
	query      Query
	commits    map[string]*deployedCommit
	// branchTip is the newest commit of the run's branch, or "" if that cannot be had. It is fetched on first use.
	branchTip *string
}

func (t *tree) compareWithDeploys(ctx context.Context, repository *git.Repository, q Query, v *surveyor) (*deployComparison, error) {
	c := &deployComparison{tree: t, repository: repository, query: q, commits: map[string]*deployedCommit{}}
	asked := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isAskedFor })
	histories := make([]deployed, len(asked))
	err := task.Each(len(asked), parallelReads, func(i int) error {
		histories[i] = v.readHistory(ctx, asked[i])
		return nil
	})
	for i, s := range asked {
		if err != nil || ctx.Err() != nil {
			break
		}
		err = c.place(ctx, s, histories[i])
	}
	return c, errors.Join(err, ctx.Err())
}

func (v *surveyor) readHistory(ctx context.Context, s *stack) deployed {
	var updates []pulumi.Update
	if s.state.isKnown() && !s.state.isMissing {
		_, s.state.err = v.ask(ctx, s, func(ctx context.Context, reader Reader) (err error) {
			updates, err = reader.SinceLastDeploy(ctx)
			return err
		})
	}
	if !s.state.isKnown() {
		return deployed{whyAgain: "its last deploy is not known"}
	}
	return readHistory(updates)
}

// place decides about a stack at once, or files it under the commit that it is to be compared with.
func (c *deployComparison) place(ctx context.Context, s *stack, history deployed) error {
	if history.last.Commit() == "" {
		s.selectFor(history.whyAgain)
		return nil
	}
	commit, err := c.load(ctx, history.last.Commit())
	if err != nil {
		return err
	}
	switch {
	case !commit.isKnown:
		s.selectFor(fmt.Sprintf("the commit of its last deploy, %.7s, cannot be fetched", commit.id))
	case commit.isAfterHead && c.isOfThisBranch(ctx, history.last):
		s.isAhead = true
		notice := fmt.Sprintf("%s is left alone: it is already deployed from %.7s, a later commit of this branch.", s, commit.id)
		c.said.LeftAlone = append(c.said.LeftAlone, notice)
	case history.whyAgain != "":
		s.selectFor(history.whyAgain)
	default:
		commit.stacks = append(commit.stacks, s)
	}
	return nil
}

func (c *deployComparison) load(ctx context.Context, id string) (commit *deployedCommit, err error) {
	commit = c.commits[id]
	if commit != nil {
		return commit, nil
	}
	commit = &deployedCommit{id: id, isKnown: c.repository.ObtainCommit(ctx, id)}
	c.commits[id] = commit
	if !commit.isKnown {
		return commit, nil
	}
	head := c.repository.Resolve(ctx, "HEAD")
	commit.isAfterHead = id != head && c.repository.IsAncestor(ctx, head, id)
	tip := "HEAD"
	if c.query.Uncommitted {
		tip = ""
	}
	commit.changes, err = c.repository.Changes(ctx, id, tip)
	return commit, err
}

// isOfThisBranch tells a re-run of an old workflow from a deploy that was made from another branch, or has been undone by
// a force push. In doubt it is true, which rolls nothing back.
func (c *deployComparison) isOfThisBranch(ctx context.Context, deploy pulumi.Update) bool {
	branch := c.query.Env["GITHUB_REF"]
	if branch == "" {
		branch = c.repository.Branch(ctx)
	}
	if !strings.HasPrefix(branch, git.BranchPrefix) {
		return true
	}
	if c.branchTip == nil {
		c.branchTip = new(c.repository.TipOnServer(ctx, branch))
	}
	if *c.branchTip != "" {
		return c.repository.IsAncestor(ctx, deploy.Commit(), *c.branchTip)
	}
	return deploy.Branch() == "" || deploy.Branch() == branch
}

func (c *deployComparison) deleted() (files []string) {
	for _, commit := range c.commits {
		files = append(files, deletedIn(commit.changes)...)
	}
	return files
}

// selectChanged returns the impact of the shortest list of changes, which are those since the newest deploy. It is nil if
// no stack could be compared.
func (c *deployComparison) selectChanged(in *interests) (newest *impact) {
	for _, id := range slices.Sorted(maps.Keys(c.commits)) {
		commit := c.commits[id]
		if len(commit.stacks) == 0 {
			continue
		}
		found := c.impactOf(commit.changes, in)
		if newest == nil || len(found.changed) < len(newest.changed) {
			newest = found
		}
		for _, s := range commit.stacks {
			s.selectFor(found.reasons[s])
			// The upstream may have been deployed since, in a run that skipped this stack or failed before it.
			for _, upstream := range s.allUpstreams() {
				if found.reasons[upstream] != "" {
					s.selectFor("depends on " + upstream.String())
				}
			}
		}
	}
	return newest
}

func deletedIn(changes []git.Change) (files []string) {
	for _, change := range changes {
		if change.Deleted {
			files = append(files, change.Path)
		}
	}
	return files
}
