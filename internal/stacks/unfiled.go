package stacks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/result"
)

// A stack needs no stack file if stack-name spells its name out and the backend has it. That does not hold for one whose
// file was deleted: whoever did that does not want it deployed, least of all without its config.

// addUnfiled gives each project the stack that the pattern spells out, if it may have one of that name.
func (t *tree) addUnfiled(q Query) {
	name := q.literalStack()
	for _, u := range t.projects {
		if name == "" || u.stack(name) != nil || !u.inScope || !q.fits(u.Name, name) {
			continue
		}
		file, _ := t.Relative(u.StackFile(name))
		s := &stack{project: u, name: name, file: file, isUnfiled: true}
		u.stacks = append(u.stacks, s)
		t.stacks = append(t.stacks, s)
	}
}

// confirmUnfiled drops those that turn out not to count, and then links the rest.
func (c *Checkout) confirmUnfiled(ctx context.Context, v *surveyor) error {
	t := c.tree
	unfiled := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isUnfiled })
	if len(unfiled) == 0 {
		return nil
	}
	counts := make([]bool, len(unfiled))
	err := task.Each(len(unfiled), parallelReads, func(i int) error {
		counts[i] = c.countsWithoutFile(ctx, v, unfiled[i])
		return nil
	})
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	for i, s := range unfiled {
		if !counts[i] {
			isIt := func(other *stack) bool { return other == s }
			t.stacks = slices.DeleteFunc(t.stacks, isIt)
			s.project.stacks = slices.DeleteFunc(s.project.stacks, isIt)
		}
	}
	return t.link()
}

// countsWithoutFile keeps a stack of which that cannot be told, so that it fails and is not passed over.
func (c *Checkout) countsWithoutFile(ctx context.Context, v *surveyor, s *stack) bool {
	v.readState(ctx, s)
	if s.state.place == "" || s.state.isMissing {
		return false
	}
	history, err := v.history(ctx, s)
	wasDeleted := false
	if err == nil && c.head != "" {
		deploy, _ := history.LastDeploy()
		wasDeleted, err = c.wasDeleted(ctx, s.file, deploy.Commit())
	}
	s.state.err = err
	isListedOnAGuess := err != nil && c.query.IsForOtherJobs && !c.NeedsBackend()
	return !wasDeleted && !isListedOnAGuess
}

// wasDeleted looks at all commits since that of the stack's last deploy. Without one, it looks as far as the checkout goes.
func (c *Checkout) wasDeleted(ctx context.Context, file, deployed string) (bool, error) {
	err := c.repository.ObtainCommit(ctx, deployed)
	if err != nil && !errors.Is(err, git.ErrUnknownRevision) {
		return false, result.Because(result.ReasonUnknownHistory, fmt.Errorf("git cannot tell whether %s was deleted: %w", file, err))
	}
	revisions := c.head
	earlier := []string{c.head}
	if err == nil {
		revisions = deployed + ".." + c.head
		earlier = append(earlier, deployed)
	}
	if c.repository.ObtainCommit(ctx, c.query.Trigger.Base) == nil {
		earlier = append(earlier, c.query.Trigger.Base)
	}
	for _, commit := range earlier {
		if _, err := c.repository.TextAt(ctx, commit, file); err == nil {
			return true, nil
		}
	}
	return c.repository.HasHad(ctx, revisions, file)
}
