package app

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/pulumi"
)

func TestLogThatIsCutShortShowsNoHalfSecret(t *testing.T) {
	for complete, want := range map[bool]string{false: "a line\n", true: "a line\nhunter\n"} {
		var out strings.Builder
		s := newStep(environ.Env{"PULUMI_HOME": t.TempDir(), "API_TOKEN": "hunter2"}, &out, false)
		o := &outcome{run: pulumi.NewRun(t.TempDir(), pulumi.Operation{})}
		require.NoError(t, os.WriteFile(o.run.Stdout(), []byte("a line\nhunter"), 0o600))
		live := s.showLive(o)
		live.measure()
		live.drain(t.Context())
		live.close(complete)
		assert.Equal(t, want, out.String())
	}
}
