package actions_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
)

func TestOnlyOurOwnRepositoryIsLinkedForTheManual(t *testing.T) {
	env := environ.Env{"GITHUB_SERVER_URL": "https://github.com", "GITHUB_ACTION_REPOSITORY": "octo/stackhand", "GITHUB_ACTION_REF": "v1"}
	assert.Equal(t, "https://github.com/octo/stackhand/blob/v1", actions.ActionSourceURL(env))
	for name, value := range map[string]string{
		"GITHUB_SERVER_URL": "https://git.example", "GITHUB_ACTION_REPOSITORY": "octo/wrapper", "GITHUB_ACTION_REF": "v1)[x",
	} {
		assert.Empty(t, actions.ActionSourceURL(env.With(environ.Env{name: value})), name)
	}
}
