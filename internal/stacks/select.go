package stacks

import (
	"context"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// Select answers the query. It can be called once.
func (c *Checkout) Select(ctx context.Context, backend Backend) (*Selection, error) {
	t := c.tree
	q := c.query
	v, err := c.survey(ctx, backend)
	if err != nil {
		return nil, err
	}
	var found *impact
	if c.NeedsBackend() {
		found, err = c.selectByStanding(ctx, v)
	} else {
		found, err = c.selectByChanges(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	var changed map[string]bool
	if found != nil {
		found.report(ctx, c.repository)
		changed = found.changed
	}
	t.selectUnreadable()
	ordered, err := t.order()
	if err != nil {
		return nil, err
	}
	if c.NeedsBackend() {
		selectRetired(ctx, v, ordered, nil)
	} else {
		selectRetired(ctx, v, ordered, changed)
	}
	if q.WithUpstreams { // What reads a stack that is only held would bring ever more stacks in.
		selectDependents(ordered)
		err = t.selectHeld(ctx, v)
		selectUpstreams(ordered)
	} else {
		err = t.selectHeld(ctx, v)
		t.selectFollowers(ordered, v.declared)
	}
	if err != nil {
		return nil, err
	}
	chosen := choose(ordered)
	if err := t.checkNames(chosen, v); err != nil {
		return nil, err
	}
	// A chosen stack that runs in this step fails with the error of its state.
	t.warnOfUnreadStates(func(s *stack) bool { return q.IsForOtherJobs || !s.isChosen() })
	if q.IsForOtherJobs {
		t.warnOfUnknownOrder(changed)
	}
	if !slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.isAskedFor }) {
		t.warnf("No stack in work-dir fits stack-name %q, so no change can select anything.%s", q.Pattern, t.nameStacksInScope())
	}
	return c.selection(chosen, v), nil
}

func (t *tree) nameStacksInScope() string {
	var keys []string
	for _, s := range t.stacks {
		if s.project.inScope {
			keys = append(keys, s.String())
		}
	}
	if len(keys) == 0 {
		return ""
	}
	return " The stacks are " + result.Few(keys) + "."
}

// survey settles which stacks there are, and their order.
func (c *Checkout) survey(ctx context.Context, backend Backend) (*surveyor, error) {
	v := newSurveyor(backend, c.query)
	if c.query.ObeysDeclarations {
		v.declared = c.tree.declared
	}
	err := c.confirmUnfiled(ctx, v)
	if err == nil && len(v.declared) > 0 {
		err = c.addRetired(v)
	}
	if err == nil && c.query.WithGone {
		err = c.addGone(v)
	}
	if err == nil {
		err = c.tree.linkByStates(ctx, v)
	}
	if err == nil && len(v.declared) > 0 {
		err = c.confirmRetired(ctx, v)
	}
	return v, err
}

// selectByChanges compares all stacks with one base. The impact is nil where nothing was compared.
func (c *Checkout) selectByChanges(ctx context.Context, v *surveyor) (*impact, error) {
	t := c.tree
	compared, err := c.changes(ctx)
	if err != nil {
		return nil, err
	}
	if compared.whyEverything != "" {
		t.selectsAll = true
		for _, s := range t.stacks {
			s.selectFor(compared.whyEverything)
		}
		if c.query.IsForOtherJobs {
			_ = c.scan(nil) // Only what the programs mention is of use here, and no watch has to be valid.
		}
		return nil, nil
	}
	found, err := c.impactOf(compared.base, compared.changes)
	if err != nil {
		return nil, err
	}
	for s, reason := range found.reasons {
		s.selectFor(reason)
	}
	if c.query.ForeseesConfig {
		err = c.selectByConfig(ctx, v, compared)
	}
	return found, err
}

// selectUnreadable selects the projects of which it is not known what they use.
func (t *tree) selectUnreadable() {
	for _, u := range t.projects {
		if u.unreadable == nil || !u.isAskedFor() {
			continue
		}
		cause, _, _ := strings.Cut(t.shorten(u.unreadable).Error(), "\n")
		t.warnf("The project in %s is selected whatever has changed, because one of its files cannot be read: %s", u.dir, cause)
		for _, s := range u.stacks {
			s.selectFor(unreadableManifest)
		}
	}
}

const unreadableManifest = "one of its manifests cannot be read"
