package stacks

import (
	"context"
	"errors"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// Lag is how a stack stands to the base of the run's pull request.
type Lag struct {
	// Base is the newest commit of the base branch that the checkout has in its history, or "" if git cannot tell.
	Base string
	// IsBehind means that the base has changed the stack since its last deploy. MayBeBehind also holds if git cannot tell.
	IsBehind, MayBeBehind bool
}

// LagOf takes a stack's history, which is empty for one that does not exist.
func (c *Checkout) LagOf(ctx context.Context, p *project.Project, stackName string, history pulumi.History) Lag {
	last, isDeployed := history.LastDeploy()
	deployed := last.Commit()
	if c.head == "" || c.query.Trigger.Pull == nil || (isDeployed && !git.IsCommitID(deployed)) {
		return Lag{}
	}
	base, err := c.baseOfPull(ctx)
	if err != nil {
		return Lag{MayBeBehind: true}
	}
	if !isDeployed {
		return Lag{Base: base}
	}
	lag := Lag{Base: base, MayBeBehind: deployed != base}
	if !lag.MayBeBehind {
		return lag
	}
	differs, err := c.differsBetween(ctx, p, stackName, deployed, lag.Base)
	if err != nil {
		return lag
	}
	lag.MayBeBehind = differs || c.takesBackConfigMap(ctx, deployed, base)
	if differs { // A stack that another pull request has deployed differs too.
		lag.IsBehind, _ = c.repository.IsAncestor(ctx, deployed, lag.Base)
	}
	return lag
}

// baseOfPull asks git once for all stacks.
func (c *Checkout) baseOfPull(ctx context.Context) (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pullBase == "" {
		c.pullBase, _, err = pullRequestRange(ctx, c.repository, c.query.Trigger)
	}
	return c.pullBase, err
}

// IsChangedBy reports whether a commit may have changed a stack's own files.
func (c *Checkout) IsChangedBy(ctx context.Context, p *project.Project, stackName, commit string) bool {
	differs, err := c.differsBetween(ctx, p, stackName, commit+"^", commit)
	return differs || err != nil
}

func (c *Checkout) differsBetween(ctx context.Context, p *project.Project, stackName, from, to string) (bool, error) {
	from, fromErr := c.repository.Obtain(ctx, from)
	to, toErr := c.repository.Obtain(ctx, to)
	if fromErr != nil || toErr != nil {
		return false, errors.Join(fromErr, toErr)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.find(ctx, p, stackName)
	if s == nil {
		return false, errors.New("the stack is not among those of the checkout")
	}
	difference, err := c.differenceBetween(ctx, s, from, to)
	return difference != "", err
}
