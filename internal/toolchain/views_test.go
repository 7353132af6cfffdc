package toolchain

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
)

func TestEachProjectsPassphraseIsHiddenEvenWithoutABackend(t *testing.T) {
	secrets := &redact.Set{}
	dir := t.TempDir()
	testlab.Write(t, dir+"/passphrase", "only of this project\n")
	host := Host{Env: environ.Env{"PULUMI_CONFIG_PASSPHRASE_FILE": "passphrase"}, Log: actions.NewLog(io.Discard, secrets, false)}
	newToolchain(t.Context(), host, Settings{}).ForInstaller(&project.Project{Dir: dir})
	assert.Equal(t, redact.Placeholder, secrets.Text("only of this project"))
}
