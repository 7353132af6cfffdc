package result

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func boxNamed(name string) string { return "urn:pulumi:dev::shop::testbed:index:Box::" + name }

func TestWhichCausesAreOne(t *testing.T) {
	for name, c := range map[string]struct {
		bucket, logs Cause
		areOne       bool
	}{
		"same words":             {Cause{Message: "no quota"}, Cause{Message: "no quota"}, true},
		"other words":            {Cause{Message: "no quota"}, Cause{Message: "no quota left"}, false},
		"own names":              {Cause{Message: "creating bucket (bucket): denied"}, Cause{Message: "creating bucket (logs): denied"}, true},
		"own generated names":    {Cause{Message: "default/bucket-1a2b3c4d is stuck"}, Cause{Message: "default/logs-99f0e1a is stuck"}, true},
		"own URNs":               {Cause{Message: boxNamed("bucket") + " is protected"}, Cause{Message: boxNamed("logs") + " is protected"}, true},
		"own ids":                {Cause{Message: "deleting i-0a: busy", id: "i-0a"}, Cause{Message: "deleting i-7fc: busy", id: "i-7fc"}, true},
		"a name inside a word":   {Cause{Message: "buckets denied"}, Cause{Message: "logss denied"}, false},
		"other status codes":     {Cause{Message: "bucket: status 403"}, Cause{Message: "logs: status 409"}, false},
		"ids of requests":        {Cause{Message: "RequestID: 4F2A, denied"}, Cause{Message: "RequestID: 77B1C, denied"}, true},
		"the same warning":       {Cause{Message: "away", Warnings: []string{"10.0.0.1 refused"}}, Cause{Message: "away", Warnings: []string{"10.0.0.22 refused"}}, true},
		"a warning for only one": {Cause{Message: "away"}, Cause{Message: "away", Warnings: []string{"refused"}}, true},
		"other warnings":         {Cause{Message: "timed out", Warnings: []string{"no image"}}, Cause{Message: "timed out", Warnings: []string{"no volume"}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.bucket.URN = boxNamed("bucket")
			c.logs.URN = boxNamed("logs")
			failure := &Failure{Causes: []Cause{c.bucket, c.logs}}
			assert.Equal(t, c.areOne, len(failure.Groups()) == 1)
		})
	}
}

func TestGroupIsOnlyAView(t *testing.T) {
	var run failedRun
	for i := range 25 {
		urn := boxNamed(fmt.Sprintf("b%02d", i))
		run.errors = append(run.errors, on(urn, "the cluster is unreachable")...)
	}
	run.warnings = on(boxNamed("b07"), "size is deprecated", "dial tcp: connection refused")
	run.errors = append(run.errors, on(boxNamed("odd"), "no quota")...)
	failure := run.diagnose()

	require.Len(t, failure.Causes, 26)
	lines := strings.Split(failure.Brief(10_000), "\n")
	require.Len(t, lines, 4)
	assert.Equal(t, "b00 (testbed:index:Box) and 24 more: the cluster is unreachable", lines[0])
	assert.Equal(t, "Warning: dial tcp: connection refused", lines[1])
	assert.Regexp(t, `^25 resources failed: b00, b01, .*, b19, and 5 more$`, lines[2])
	assert.Equal(t, "odd (testbed:index:Box): no quota", lines[3])
}

func TestWarningOfTheStackCanExplainAResource(t *testing.T) {
	run := failedRun{warnings: ofProgram("a new SDK is out", "dial tcp: connection refused"), errors: on(box, "cannot read")}
	assert.Equal(t, []string{"dial tcp: connection refused"}, run.diagnose().Causes[0].Warnings)
}

func TestWarningInACauseIsNotListedAgain(t *testing.T) {
	r := Result{
		Failure:  &Failure{Causes: []Cause{{URN: box, Message: "away", Warnings: []string{"refused"}}}},
		Warnings: []Notice{{URN: box, Message: "refused"}, {URN: boxNamed("other"), Message: "refused"}},
	}
	assert.Equal(t, r.Warnings[1:], r.OtherWarnings())
}

func TestCovers(t *testing.T) {
	refused := Fail(ReasonAuth, "refused", "")
	assert.True(t, refused.Covers(Fail(ReasonAuth, "the login was refused", "")))
	assert.False(t, Fail(ReasonResource, "no quota", "").Covers(refused))
	assert.False(t, (*Failure)(nil).Covers(refused))
}
