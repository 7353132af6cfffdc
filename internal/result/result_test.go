package result

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func stepLine(kind, op string) []byte {
	return fmt.Appendf(nil, `{%q: {"metadata": {"op": %q, "urn": %q, "keys": ["zone"], "old": {"inputs": {"zone": "a"}}, "new": {"inputs": {"zone": "b"}}}}}`, kind, op, box)
}

func TestLockThatCannotBeReadIsNobodys(t *testing.T) {
	locks := ParseLocks("the stack is currently locked by 2 lock(s).\n  file:///x.json: created by a@b@host (pid 7) at 2026-01-01T00:00:00Z\n  garbled")
	require.Len(t, locks, 2)
	assert.Equal(t, []any{"a@b", "host", 7, Lock{}}, []any{locks[0].User, locks[0].Host, locks[0].PID, locks[1]})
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

func TestNameHasTheProjectOnce(t *testing.T) {
	for stack, want := range map[string]string{"dev": "shop/dev", "acme/dev": "acme/shop/dev", "acme/shop/dev": "acme/shop/dev"} {
		assert.Equal(t, want, (&Result{Project: "shop", Stack: stack}).Name())
	}
}

func TestCancellationOverrulesAGuardThatItHasCutOff(t *testing.T) {
	for reason, want := range map[Reason]Status{ReasonUnknownHistory: Cancelled, ReasonNotApproved: Cancelled, ReasonResource: Failed, ReasonForbiddenChange: Failed} {
		var r Result
		r.AddFailure(&Failure{Reason: reason, AcceptCode: "a-1"})
		r.NoteCancellation()
		assert.Equal(t, want, r.Status, reason)
		assert.Equal(t, want == Cancelled, r.Failure.AcceptCode == "", reason)
	}
}
