package actions

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// TestPublishedPayloadsAreRead takes every event, because a workflow can run a step on any.
func TestPublishedPayloadsAreRead(t *testing.T) {
	examples := testlab.WebhookExamples(t)
	for _, name := range []string{"push", "pull_request", "pull_request_review", "merge_group", "issue_comment", "workflow_dispatch", "workflow_run"} {
		require.NotEmpty(t, examples[name], name)
	}
	examples["pull_request_target"] = examples["pull_request"]
	file := filepath.Join(t.TempDir(), "event.json")
	for name, payloads := range examples {
		for _, text := range payloads {
			testlab.Write(t, file, string(text))
			env := environ.Env{"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": file}
			event, err := ReadEvent(env)
			require.NoError(t, err, name)
			var payload any
			require.NoError(t, json.Unmarshal(text, &payload))
			assert.Equal(t, triggerOf(name, payload), event.Trigger(env), name)
			if name == "issue_comment" {
				assert.Equal(t, at[string](payload, "comment", "user", "login"), event.Comment.User.Login)
				assert.Equal(t, at[any](payload, "issue", "pull_request") != nil, event.Issue.PullRequest != nil)
			}
		}
	}
}

func at[T any](value any, path ...string) T {
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	found, _ := value.(T)
	return found
}

// triggerOf goes by the event's name, where Trigger goes by what the payload has.
func triggerOf(name string, payload any) Trigger {
	text := func(path ...string) string { return at[string](payload, path...) }
	trigger := Trigger{Event: name, DefaultBranch: text("repository", "default_branch")}
	switch name {
	case "push":
		trigger.Base = text("before")
	case "merge_group":
		trigger.IsQueued = true
		trigger.Base = text("merge_group", "base_sha")
		trigger.QueuedPull = 104
	case "pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread":
		number := int(at[float64](payload, "pull_request", "number"))
		trigger.Pull = &Pull{Number: number, Head: text("pull_request", "head", "sha"), HeadRepository: text("pull_request", "head", "repo", "full_name")}
		trigger.Base = text("pull_request", "base", "sha")
		trigger.IsClosing = text("action") == "closed"
	}
	return trigger
}
