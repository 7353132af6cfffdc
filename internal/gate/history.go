package gate

import (
	"context"
	"fmt"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// history tells which stacks a range of commits selects. In doubt, it is all of them.
type history struct {
	*git.Repository
	checkout *stacks.Checkout // nil if the projects cannot be read
	ranges   map[[2]string]*effect
	// references are those in each state that has been read.
	references map[string][]string
}

// effect is what a range of commits changes.
type effect struct {
	affected         stacks.Affected
	touchesWorkflows bool
}

// openHistory takes ignoresFrom as a stacks.Query does.
func openHistory(ctx context.Context, dir string, access git.Access, ignoresFrom string) (*history, error) {
	repository, err := git.Open(ctx, dir, access)
	if err != nil {
		return nil, err
	}
	checkout, _ := stacks.Read(ctx, stacks.Query{WorkDir: repository.Root, IgnoresFrom: ignoresFrom, Git: access})
	return &history{Repository: repository, checkout: checkout, ranges: map[[2]string]*effect{}, references: map[string][]string{}}, nil
}

// effectOf asks git once for each range that it can answer for.
func (h *history) effectOf(ctx context.Context, from, to string) *effect {
	key := [2]string{from, to}
	if h.ranges[key] == nil {
		changes, err := h.Changes(ctx, from, to)
		if err != nil || h.checkout == nil {
			return &effect{affected: stacks.Everything}
		}
		h.ranges[key] = &effect{affected: h.checkout.Affects(changes), touchesWorkflows: stacks.TouchWorkflows(changes)}
	}
	return h.ranges[key]
}

// upstreamsOf reads the states, because in most languages nothing else shows which stacks a program reads.
func (h *history) upstreamsOf(ctx context.Context, stack pulumi.Stack) ([]stacks.Located, error) {
	if h.checkout == nil {
		return nil, nil
	}
	return h.checkout.UpstreamsByStates(stacks.Located{ProjectDir: stack.Dir, Name: stack.Name}, func(name string) ([]string, error) {
		key := stack.Place() + " " + pulumi.FullName(stack.Project, name)
		references, isKnown := h.references[key]
		if isKnown {
			return references, nil
		}
		other := stack
		other.Name = name
		state, err := other.EncryptedState(ctx)
		if err == nil {
			references = state.References
		} else if !pulumi.IsNotFound(err) {
			return nil, fmt.Errorf("the state of %s, which shows what that stack depends on, cannot be read: %w", name, err)
		}
		h.references[key] = references
		return references, nil
	})
}

// BehindBase names the selected stacks to which a branch's base has made changes that the branch lacks. base is the newest
// commit of the base branch.
func BehindBase(ctx context.Context, query stacks.Query, selection *stacks.Selection, base string) (behind []string, err error) {
	h, err := openHistory(ctx, query.WorkDir, query.Git, base)
	if err != nil {
		return nil, result.BecauseOfGit(result.ReasonBehindBase, err)
	}
	fork, err := h.MergeBase(ctx, base, h.Resolve(ctx, "HEAD"))
	if err != nil || fork == base {
		return nil, result.BecauseOfGit(result.ReasonBehindBase, err)
	}
	for _, s := range selection.Stacks {
		if h.effectOf(ctx, fork, base).affected(s.Source.Dir, s.StackName, false) {
			behind = append(behind, s.Key())
		}
	}
	return behind, nil
}

// RefuseBehindBase takes those stacks. It is nil without any.
func RefuseBehindBase(behind []string) error {
	if len(behind) == 0 {
		return nil
	}
	message := fmt.Sprintf("The branch lacks changes that its base has made to %s, which this deploy would undo.", result.Few(behind))
	return result.Fail(result.ReasonBehindBase, message, "Nothing was changed. Update the branch, comment /pulumi preview, have it approved, and comment /pulumi up.")
}
