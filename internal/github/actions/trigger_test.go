package actions

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAnEventIsAbout(t *testing.T) {
	for payload, want := range map[string]Trigger{
		`{}`:                  {},
		`{"before": "older"}`: {Base: "older"},
		`{"before": "older", "pull_request": {"number": 7, "head": {"sha": "head", "repo": {"full_name": "a/b"}}, "base": {"sha": "base"}}}`: {
			Base: "base", Pull: &Pull{Number: 7, Head: "head", HeadRepository: "a/b"},
		},
		`{"merge_group": {"base_sha": "base", "head_ref": "refs/heads/gh-readonly-queue/pr-3/pr-12-0a1b2c"}}`: {Base: "base", IsQueued: true, QueuedPull: 12},
		`{"merge_group": {"base_sha": "base", "head_ref": "refs/heads/other"}}`:                               {Base: "base", IsQueued: true},
		`{"issue": {"number": 7, "pull_request": {}}, "comment": {"body": "/pulumi up"}}`:                     {},
	} {
		event := Event{Name: "event"}
		require.NoError(t, json.Unmarshal([]byte(payload), &event))
		want.Event = "event"
		want.Commit = "commit"
		assert.Equal(t, want, event.Trigger("commit"), payload)
	}
}
