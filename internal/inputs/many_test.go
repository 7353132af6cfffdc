package inputs

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/stacks"
)

func parseMany(t *testing.T, more Values) (Settings, error) {
	values := Values{"command": "up", "stacks": "changed"}
	maps.Copy(values, more)
	return Parse(values, t.TempDir(), nil).Settle(actions.Trigger{}, nil)
}

func TestManyStacksNeedNoProjectAndNoName(t *testing.T) {
	for name, tc := range map[string]struct {
		values Values
		since  string
	}{
		"up":                {Values{"upsert": "true"}, stacks.LastDeploy},
		"up, only looking":  {Values{"preview-only": "true"}, stacks.LastDeploy},
		"up since a commit": {Values{"changed-since": "v1"}, "v1"},
		"up of all":         {Values{"stacks": " ALL "}, ""},
		"preview":           {Values{"command": "preview", "exclude": "urn:pulumi:a::b::c::d"}, ""},
		"install":           {Values{"command": "", "install-dependencies": "true"}, ""},
		"destroy":           {Values{"command": "destroy", "stacks": "all", "stack-name": "{a,b}/staging"}, ""},
	} {
		settings, err := parseMany(t, tc.values)
		require.NoError(t, err, name)
		assert.Equal(t, tc.since, settings.Select.Since, name)
		assert.Equal(t, 4, settings.Parallel, name)
		assert.Equal(t, tc.values["upsert"] != "", settings.Deploy.Create, name)
	}
}

func TestRefusedWithManyStacks(t *testing.T) {
	const urn = "urn:pulumi:a::b::c::d"
	for _, tc := range []struct {
		complaint string
		values    Values
	}{
		{"plan: is about one stack", Values{"plan": "p.json"}},
		{"plan: is about one stack", Values{"command": "preview", "args": "--save-plan p.json"}},
		{"target: is about one stack", Values{"target": urn}},
		{"target: is about one stack", Values{"args": "-t" + urn}},
		{"target: is about one stack", Values{"args": "--target-replace=" + urn}},
		{"replace: is about one stack", Values{"replace": urn}},
		{"replace: is about one stack", Values{"args": "--replace " + urn}},
		{"config-file: is about one stack", Values{"args": "--config-file=c.yaml"}},
		{"config-from: is about one stack", Values{"config-from": "dev"}},
		{"cannot be used with command: cancel", Values{"command": "cancel"}},
		{"cannot be used with command: stacks", Values{"command": "stacks"}},
		{"destroy takes only all", Values{"command": "destroy", "stack-name": "dev", "all-stacks": "true"}},
		{"needs the stack's name spelt out", Values{"command": "destroy", "stacks": "all"}},
		{"needs the stack's name spelt out", Values{"command": "destroy", "stacks": "all", "stack-name": "net/pr*"}},
		{"needs the stack's name spelt out", Values{"command": "destroy", "stacks": "all", "stack-name": "{a/dev,b/prod}"}},
		{"one of changed, all", Values{"command": "", "stacks": "true"}},
		{"stack-parallel", Values{"stack-parallel": "0"}},
	} {
		_, err := parseMany(t, tc.values)
		assert.ErrorContains(t, err, tc.complaint, tc.values)
	}
}

func TestListingNeedsNoValidTools(t *testing.T) {
	settings, err := Parse(Values{"command": "stacks", "plugins-file": "missing"}, t.TempDir(), nil).Settle(actions.Trigger{}, nil)
	require.NoError(t, err)
	assert.ErrorContains(t, settings.ToolsErr, "plugins-file")
}
