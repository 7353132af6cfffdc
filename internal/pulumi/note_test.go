package pulumi

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
)

func TestNoteOfVersion1IsRead(t *testing.T) {
	want := Note{Commit: "0a1b", ConfigKeys: "2c3d", Folder: FolderID("infra/app"), Holder: "v1 a/B#7"}
	stored := []string{"FILES_COMMITTED", "COMMIT_0A1B", "KEYS_2C3D", "FOLDER_3CAC46953FA071D7", "HOLDER_763120612F422337"}
	update := Update{Environment: map[string]string{"git.head": "of a submodule", "git.dirty": "true"}}
	for _, field := range stored {
		update.Environment["pulumi.env.PULUMI_STACKHAND_UP_V1_"+field] = "set"
		assert.Contains(t, want.Variables(), "PULUMI_STACKHAND_UP_V1_"+field)
	}
	note, hasNote := update.Note()
	assert.True(t, hasNote)
	assert.Equal(t, want, note)
	assert.Equal(t, "0a1b", update.Commit())
	assert.False(t, update.HadEdits())
}

func TestVariablesThatStandForFlags(t *testing.T) {
	env := environ.Env{"PULUMI_OPTION_TARGET": "", "PULUMI_OPTION_CLEAR_PENDING_CREATES": "true"}
	assert.NotContains(t, Environment(env), "PULUMI_OPTION_TARGET", "the history would call the deploy partial")
	assert.False(t, Operation{FlagsByVariable: FlagsByVariable(env)}.IsPartial())
	assert.True(t, Operation{FlagsByVariable: FlagsByVariable(environ.Env{"PULUMI_OPTION_EXCLUDE": "urn"})}.IsPartial())

	refresh := Operation{Verb: Refresh, Extra: []string{"--clear-pending-creates", "--import-pending-creates", "urn", "--diff"}}
	assert.Subset(t, refresh.Args(), refresh.Extra)
	assert.Equal(t, env, refresh.Environment(env))
	assert.Equal(t, []string{"refresh", "--non-interactive", "--preview-only", "--diff"}, refresh.Previewed().Args())
	assert.NotContains(t, refresh.Previewed().Environment(env), "PULUMI_OPTION_CLEAR_PENDING_CREATES")
}
