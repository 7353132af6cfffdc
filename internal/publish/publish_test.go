package publish

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

func TestNoDestinationSaysSucceededOfAStepThatFails(t *testing.T) {
	saysFailed := map[string]string{"report.md": "❌ up failed", "result.json": `"status":"failed"`, "summary": "❌ up failed", "outputs": "\nother\n"}
	for _, broken := range []string{"stdout.txt", "report.md", "result.json", "outputs", "summary"} {
		t.Run(broken, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.MkdirAll(filepath.Join(dir, broken, "in the way"), 0o700))
			secrets := &redact.Set{}
			request := Request{
				Settings: Settings{Summary: true},
				Command:  command.Named("up"),
				Env:      environ.Env{"GITHUB_OUTPUT": filepath.Join(dir, "outputs"), "GITHUB_STEP_SUMMARY": filepath.Join(dir, "summary")},
				Log:      actions.NewLog(io.Discard, secrets, true),
				Dir:      dir,
			}
			run := redacted.New(redacted.Raw{Result: result.Result{Command: "up", Status: result.Succeeded}}, secrets)
			assert.Equal(t, result.Failed, Run(t.Context(), request, run))
			for name, want := range saysFailed {
				if name == broken {
					continue
				}
				text := testlab.Read(t, filepath.Join(dir, name))
				assert.NotContains(t, text, "succeeded", name)
				if name == "outputs" { // Of a name that is written twice, the runner takes the last.
					text = text[strings.LastIndex(text, "failure-reason<<"):]
				}
				assert.Contains(t, text, want, name)
			}
		})
	}
}

func TestWhichRunsSettleDrift(t *testing.T) {
	unexpected := result.Fail(result.ReasonUnexpectedChanges, "", "")
	for name, c := range map[string]struct {
		run       result.Result
		isPartial bool
		want      bool
	}{
		"drift":                    {run: result.Result{HasChanges: new(true)}, want: true},
		"none":                     {run: result.Result{HasChanges: new(false)}, want: true},
		"drift in a part":          {run: result.Result{HasChanges: new(true)}, isPartial: true, want: true},
		"none in a part":           {run: result.Result{HasChanges: new(false)}, isPartial: true},
		"drift that was not meant": {run: result.Result{HasChanges: new(true), Failure: unexpected}, want: true},
		"another failure":          {run: result.Result{HasChanges: new(true), Failure: result.Fail(result.ReasonAuth, "", "")}},
		"not known":                {},
	} {
		c.run.MayHideDrift = c.isPartial
		assert.Equal(t, c.want, settlesDrift(&c.run), name)
	}
}
