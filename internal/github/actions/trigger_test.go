package actions

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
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
		assert.Equal(t, want, event.Trigger(environ.Env{"GITHUB_SHA": "commit"}), payload)
	}
}

func TestWhichRunIsANewPush(t *testing.T) {
	for run, want := range map[[3]string]bool{
		{"push", "refs/heads/main", "1"}:              true,
		{"push", "refs/heads/main", ""}:               true,
		{"push", "refs/heads/main", "2"}:              false,
		{"push", "refs/tags/v1", "1"}:                 false,
		{"workflow_dispatch", "refs/heads/main", "1"}: false,
	} {
		trigger := Event{Name: run[0]}.Trigger(environ.Env{"GITHUB_REF": run[1], "GITHUB_RUN_ATTEMPT": run[2]})
		assert.Equal(t, want, trigger.IsNewPush(), run)
	}
}
