package inputs

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/run/slash"
)

func settleFor(t *testing.T, requested slash.Command, more Values) (Settings, error) {
	values := Values{"command": "comment"}
	maps.Copy(values, more)
	return Parse(values, t.TempDir(), nil).Settle(actions.Trigger{Base: "base"}, &requested)
}

func TestCommentAddsOnlyItsVerbAndItsPattern(t *testing.T) {
	for name, c := range map[string]struct {
		verb      string
		values    Values
		stacks    string
		approvals int
		gates     deploy.Gates
	}{
		"a preview":                {verb: slash.Preview, values: Values{"require-approvals": "2"}, stacks: changedStacks, gates: deploy.Gates{WriteRecord: true}},
		"an up":                    {verb: slash.Up, stacks: changedStacks, approvals: 1, gates: deploy.Gates{NeedRecord: true}},
		"an up with two approvals": {verb: slash.Up, values: Values{"require-approvals": "2"}, stacks: changedStacks, approvals: 2, gates: deploy.Gates{NeedRecord: true}},
		"an up with none":          {verb: slash.Up, values: Values{"require-approvals": "0"}, stacks: changedStacks, gates: deploy.Gates{NeedRecord: true}},
		"an up with inputs for other runs": {
			verb: slash.Up, values: Values{"stacks": "all", "require-previewed": "false", "changed-since": "v1", "comment-on-pr-number": "3"},
			stacks: changedStacks, approvals: 1, gates: deploy.Gates{NeedRecord: true},
		},
		"a release": {verb: slash.Release, values: Values{"forbid": "delete", "require-approvals": "2"}, stacks: allStacks},
	} {
		t.Run(name, func(t *testing.T) {
			settings, err := settleFor(t, slash.Command{Verb: c.verb, Pattern: "app/*"}, c.values)
			require.NoError(t, err)
			assert.Equal(t, c.verb, settings.Command.Name)
			assert.Equal(t, c.stacks, settings.Stacks)
			assert.Equal(t, c.approvals, settings.Approvals)
			assert.Equal(t, c.gates, settings.Deploy.Gates)
			assert.Equal(t, "app/*", settings.Select.Narrow)
			assert.Equal(t, "base", settings.Select.IgnoresFrom)
			assert.Empty(t, settings.Select.Since)
			assert.Zero(t, settings.GitHub.PullNumber)
			assert.True(t, settings.Publish.Comment)
			assert.Empty(t, settings.Warnings)
		})
	}
}

func TestReleaseRunsNoneOfThePullRequestsCode(t *testing.T) {
	settings, err := settleFor(t, slash.Command{Verb: slash.Release}, Values{"install-command": "make"})
	require.NoError(t, err)
	assert.False(t, settings.Tools.InstallsDependencies())
}

func TestUpByCommentIsNeverTurnedIntoAPreview(t *testing.T) {
	_, err := settleFor(t, slash.Command{Verb: slash.Up}, Values{"preview-only": "true"})
	assert.ErrorContains(t, err, "preview-only: cannot be used with comment")
}
