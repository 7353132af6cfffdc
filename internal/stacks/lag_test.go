package stacks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

func deployOf(commit string) pulumi.History {
	return pulumi.History{Updates: []pulumi.Update{{Kind: "update", Result: "succeeded", Environment: map[string]string{"git.head": commit}}}}
}

func TestWhichEditsOfAWorkflowMayTakeBackAConfigMap(t *testing.T) {
	const start = "- uses: stackhand@v1\n  config-map: |\n    size: small\n"
	large := strings.Replace(start, "small", "large", 1)
	for name, c := range map[string]struct {
		deployed, base, head string
		takesBack            bool
	}{
		"a revert":                     {start, large, start, true},
		"a revert, saved with CRLF":    {start, large, strings.ReplaceAll(start, "\n", "\r\n"), true},
		"the revert of a new entry":    {start, start + "    zone: b\n", start, true},
		"the revert of the first map":  {"on: push\n", "on: push\n" + start, "on: push\n", true},
		"another edit":                 {start, large, large + "- run: make\n", false},
		"nothing pending":              {start, start, large, false},
		"two new versions of a step":   {start, strings.Replace(start, "v1", "v2", 1), strings.Replace(start, "v1", "v3", 1), false},
		"a workflow without such maps": {"run: a\n", "run: b\n", "run: a\n", false},
	} {
		assert.Equal(t, c.takesBack, takesBackALine(c.deployed, c.base, c.head), name)
	}
}

func TestLagGoesByTheBaseThatTheCheckoutHas(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	merged := c.touch("a/bump")
	testlab.Git(t, c.dir, "switch", "--detach", c.base)
	head := c.touch("a/other")
	lagOf := func(project int) Lag {
		read, err := c.read(Query{Trigger: actions.Trigger{Pull: &actions.Pull{Head: head}, Base: merged}})
		require.NoError(t, err)
		return read.LagOf(t.Context(), read.Projects()[project], "dev", deployOf(c.base))
	}
	assert.Equal(t, Lag{Base: c.base}, lagOf(0), "a branch that lacks the bump does not take it back")

	testlab.Git(t, c.dir, "switch", "--detach", merged)
	testlab.Git(t, c.dir, "merge", "--no-edit", head)
	assert.Equal(t, Lag{Base: merged, IsBehind: true, MayBeBehind: true}, lagOf(0))
	assert.Equal(t, Lag{Base: merged}, lagOf(1))
}
