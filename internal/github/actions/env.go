// Package actions speaks the GitHub Actions protocol: log, masks, outputs, state, summary and event.
package actions

import (
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// InActions reports whether a runner reads our log.
func InActions(env environ.Env) bool { return env["GITHUB_ACTIONS"] == "true" }

// ForChildren returns a copy of env without what is meant for this action alone.
func ForChildren(env environ.Env) environ.Env {
	return env.Without(func(name string) bool {
		isInputOrState := strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, stateVariable)
		return isInputOrState || name == "ACTIONS_RUNTIME_TOKEN" || name == "GITHUB_STATE"
	})
}
