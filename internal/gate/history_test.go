package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

func TestBranchMustHaveWhatItsBaseHasChangedInItsStacks(t *testing.T) {
	for name, c := range map[string]struct {
		changedOnBase string
		isRefused     bool
	}{
		"the base has not moved":       {},
		"it has changed another stack": {changedOnBase: "dns"},
		"it has changed the stack":     {changedOnBase: "app", isRefused: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			base := s.deployed
			if c.changedOnBase != "" {
				base = s.push(c.changedOnBase)
			}
			testlab.Git(t, s.dir, "checkout", "--detach", s.deployed)
			s.push("app")
			query := stacks.Query{WorkDir: s.dir, Since: s.deployed, Git: git.Access{Env: s.env}}
			checkout, err := stacks.Read(t.Context(), query)
			require.NoError(t, err)
			selection, err := checkout.Select(t.Context(), stacks.Backend{})
			require.NoError(t, err)
			require.Len(t, selection.Stacks, 1)

			behind, err := BehindBase(t.Context(), query, selection, base)
			require.NoError(t, err)
			err = RefuseBehindBase(behind)

			if !c.isRefused {
				assert.NoError(t, err)
				return
			}
			assert.ErrorContains(t, err, "changes that its base has made to app/dev")
			assert.Equal(t, result.ReasonBehindBase, result.ReasonOf(err))
		})
	}
}
