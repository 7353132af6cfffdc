package inputs

import (
	"maps"
	"strings"

	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/result"
)

// ParseRequested is Parse for the command that a comment asks for. The comment adds only its verb and its pattern:
// all rules are the workflow's.
func ParseRequested(given Values, session *chat.Session, env environ.Env, workspace string) (Settings, error) {
	values := maps.Clone(given)
	maps.Copy(values, Values{
		"command": session.Verb, "stacks": batch.Changed, "all-stacks": "false",
		"require-previewed": "true", "comment-on-pr": "true", "comment-on-pr-number": "", "comment-when": "always",
	})
	switch {
	case session.Verb == chat.Release:
		// A stack may be held that the pull request no longer changes. None of its code has to run.
		maps.Copy(values, Values{
			"command": "output", "stacks": batch.All, "install-dependencies": "false", "install-command": "",
			"require-previewed": "false", "may-differ": "", "forbid": "", "require-approvals": "",
		})
	case session.Verb == chat.Preview:
		values["require-approvals"] = ""
	case strings.TrimSpace(values["require-approvals"]) == "":
		values["require-approvals"] = "1"
	}
	settings, err := Parse(values, env, workspace)
	settings.Select.Since = ""
	settings.Select.Narrow = session.Pattern
	settings.Select.IgnoresFrom = session.Base
	settings.Publish.Purpose = chat.Purpose
	if session.Verb == chat.Release {
		settings.Command = command.Named(chat.Release)
		settings.Publish.Purpose = chat.Release
		settings.Publish.Comment = true
		settings.Publish.EditComment = false
	}
	if err == nil && settings.Command.Name != session.Verb {
		err = result.Fail(result.ReasonInput, "Bad input: preview-only: cannot be used with comment", "")
	}
	return settings, err
}
