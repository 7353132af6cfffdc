package result

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
)

const box = "urn:pulumi:dev::shop::testbed:index:Box::a"

func diagnosticLine(severity, urn, message string) []byte {
	line, _ := json.Marshal(map[string]any{"diagnosticEvent": map[string]string{"severity": severity, "urn": urn, "message": message}})
	return line
}

func inWorkspace(path string) (string, bool) {
	path = strings.TrimPrefix(strings.TrimPrefix(path, "/repo/"), "./")
	return path, !strings.HasPrefix(path, "/")
}

// These texts follow each language's own format. Only the YAML host is run by the end-to-end tests.
func TestErrorsOfOtherLanguages(t *testing.T) {
	const exited = "an unhandled error occurred: Program exited with non-zero exit code: 1"
	for name, c := range map[string]struct {
		printed, failed, headline, place string
		reason                           Reason
	}{
		"Node.js": {"", "Running program '/repo/index.ts' failed with an unhandled exception:\nTypeError: x is not a function\n" +
			"    at f (/repo/node_modules/lib/a.js:1:2)\n    at Object.<anonymous> (/repo/index.ts:12:5)\n    at Module._compile (node:internal/loader:1:1)",
			"TypeError: x is not a function", "index.ts:12", ReasonProgram},
		"TypeScript": {"", "TSError: Unable to compile TypeScript:\nindex.ts(3,7): error TS2322: no", "TSError: Unable to compile TypeScript:", "index.ts:3", ReasonProgram},
		"Python": {"", "Program failed with an unhandled exception:\nTraceback (most recent call last):\n  File \"/repo/__main__.py\", line 4, in <module>\n    f()\n" +
			"  File \"/repo/net.py\", line 9, in f\n    g()\n  File \"/repo/venv/site-packages/x.py\", line 1, in g\n    raise\nKeyError: 'cidr'",
			"KeyError: 'cidr'", "net.py:9", ReasonProgram},
		"Go compiler": {"go: downloading a/b v1.0.0\n# shop\n./main.go:17:2: undefined: vpc", exited, "./main.go:17:2: undefined: vpc", "main.go:17", ReasonProgram},
		"Go panic": {"starting\npanic: boom\ngoroutine 1 [running]:\n\t/usr/local/go/src/runtime/panic.go:7 +0x1\nmain.main()\n\t/repo/main.go:8 +0x2", exited,
			"panic: boom", "main.go:8", ReasonProgram},
		"Go build":        {"./main.go:12:2: undefined: foo", "error in compiling Go: unable to run `go build`: exit status 1", "./main.go:12:2: undefined: foo", "main.go:12", ReasonProgram},
		"not our secrets": {"", "reading Secrets Manager Secret: not found", "reading Secrets Manager Secret: not found", ":0", ReasonProgram},
		"missing module":  {"", "Error: Cannot find module '@pulumi/aws'", "Cannot find module '@pulumi/aws'", ":0", ReasonDependencies},
	} {
		collector := NewCollector(false)
		for line := range strings.Lines(c.printed) {
			collector.Add(diagnosticLine("info#err", "", line))
		}
		collector.Add(diagnosticLine("error", "", c.failed))
		collector.Add(diagnosticLine("error", "", "update failed"))
		failure := collector.Diagnose(255, "", inWorkspace)
		require.Len(t, failure.Causes, 1, name)
		cause := failure.Causes[0]
		headline, _, _ := strings.Cut(cause.Message, "\n")
		assert.Equal(t, []any{c.headline, c.place, c.reason}, []any{headline, fmt.Sprint(cause.File, ":", cause.Line), failure.Reason}, name)
		assert.NotContains(t, cause.Message, "node_modules")
	}
}

func TestProvidersWordsAreNotTakenForOurs(t *testing.T) {
	const message = "[401] unauthorized: the stack is currently locked by 1 lock"
	collector := NewCollector(false)
	collector.Add(diagnosticLine("error", "", "program failed: "+message))
	collector.Add(diagnosticLine("error", box, message))
	assert.Equal(t, &Failure{Reason: ReasonResource, Causes: []Cause{{URN: box, Message: message}}}, collector.Diagnose(1, "", inWorkspace))
}

func stepLine(kind, op string) []byte {
	return fmt.Appendf(nil, `{%q: {"metadata": {"op": %q, "urn": %q, "keys": ["zone"], "old": {"inputs": {"zone": "a"}}, "new": {"inputs": {"zone": "b"}}}}}`, kind, op, box)
}

func TestLockThatCannotBeReadIsNobodys(t *testing.T) {
	locks := ParseLocks("the stack is currently locked by 2 lock(s).\n  file:///x.json: created by a@b@host (pid 7) at 2026-01-01T00:00:00Z\n  garbled")
	require.Len(t, locks, 2)
	assert.Equal(t, []any{"a@b", "host", 7, Lock{}}, []any{locks[0].User, locks[0].Host, locks[0].PID, locks[1]})
}

func TestRedactReachesEveryText(t *testing.T) {
	const s = "hunter2"
	properties := []Property{{Path: s, Old: map[string]any{s: s}, New: []any{s}, Item: s}}
	r := Result{
		Project: s, Stack: s, UpdateURL: s, Changes: []Change{{URN: s, RenamedFrom: s, Parents: []string{s}, ForcedBy: []string{s}, Properties: properties}}, OutputChanges: []Property{{Path: s, Old: s, New: s}},
		Outputs: map[string]any{s: s}, Policies: []Policy{{Name: s, URN: s, Message: s}}, Warnings: []Notice{{s, s, 1}}, Pending: []string{s},
		Failure: &Failure{NotRun: []string{s}, Causes: []Cause{{URN: s, Message: s, File: s, LastStatus: s, Warnings: []string{s}}}},
	}
	secrets := &redact.Set{}
	secrets.Add(s)
	r.Redact(secrets)
	text, err := json.Marshal(r)
	require.NoError(t, err)
	assert.NotContains(t, string(text), s)
}

func FuzzEvents(f *testing.F) {
	f.Add(stepLine("resourcePreEvent", "replace"), stepLine("resOpFailedEvent", "replace"))
	f.Add(diagnosticLine("error", box, "timed out"), []byte(`{"summaryEvent": {"resourceChanges": {"create": 1}}}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		collector := NewCollector(len(first)%2 == 0)
		collector.Add(first)
		collector.Add(second)
		r := Result{Failure: collector.Diagnose(1, "", inWorkspace)}
		collector.Fill(&r, false)
		require.NotEmpty(t, r.Failure.Error())
		_, err := json.Marshal(r)
		require.NoError(t, err)
	})
}

func FuzzErrorText(f *testing.F) {
	f.Add("error: the stack is currently locked by 1 lock(s)\n x: created by a@b (pid 1) at 2026-01-01T00:00:00Z")
	f.Add("Traceback (most recent call last):\n  File \"a.py\", line 1\nE\n on Pulumi.yaml line 3")
	f.Fuzz(func(t *testing.T, text string) {
		collector := NewCollector(false)
		collector.Add(diagnosticLine("error", "", text))
		for _, failure := range []*Failure{DiagnoseText(1, text), collector.Diagnose(1, text, inWorkspace)} {
			require.NotEmpty(t, failure.Reason)
			require.NotEmpty(t, failure.Brief(100))
			require.NotContains(t, failure.Error(), "\x1b")
		}
	})
}
