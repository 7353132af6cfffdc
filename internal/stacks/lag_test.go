package stacks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
)

func TestLagGoesByTheBaseThatTheCheckoutHas(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	merged := c.touch("a/bump")
	testlab.Git(t, c.dir, "switch", "--detach", c.base)
	head := c.touch("a/other")
	lagOf := func(project int) Lag {
		read, err := c.read(Query{Trigger: actions.Trigger{Pull: &actions.Pull{Head: head}, Base: merged}})
		require.NoError(t, err)
		return read.LagOf(t.Context(), read.Projects()[project], "dev", c.base)
	}
	assert.Equal(t, Lag{Base: c.base}, lagOf(0), "a branch that lacks the bump does not take it back")

	testlab.Git(t, c.dir, "switch", "--detach", merged)
	testlab.Git(t, c.dir, "merge", "--no-edit", head)
	assert.Equal(t, Lag{Base: merged, IsBehind: true, MayBeBehind: true}, lagOf(0))
	assert.Equal(t, Lag{Base: merged}, lagOf(1))
}
