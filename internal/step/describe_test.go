package step

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/work"
)

func jobOf(name string, operation pulumi.Operation) (j work.Job) {
	j.Command = command.Named(name)
	j.Deploy.Operation = operation
	j.Deploy.Stack.Project = "shop"
	j.Deploy.Stack.Name = "dev"
	return j
}

func TestWhichStepsAreReportedAsPreviews(t *testing.T) {
	for name, c := range map[string]struct {
		job  work.Job
		want bool
	}{
		"a preview":            {jobOf("preview", pulumi.Operation{Verb: pulumi.Preview}), true},
		"an up":                {jobOf("up", pulumi.Operation{Verb: pulumi.Up}), false},
		"a destroy":            {jobOf("destroy", pulumi.Operation{Verb: pulumi.Destroy}), false},
		"a previewed destroy":  {jobOf("destroy", pulumi.Operation{Verb: pulumi.Destroy, PreviewOnly: true}), true},
		"a reading of outputs": {jobOf("output", pulumi.Operation{PreviewOnly: true}), false},
	} {
		t.Run(name, func(t *testing.T) {
			var raw redacted.Raw
			describeStep(&raw, c.job)
			assert.Equal(t, c.want, raw.Result.Preview)
			assert.Equal(t, result.Succeeded, raw.Result.Status)
			assert.Equal(t, "dev", raw.Result.Stack)
			assert.Nil(t, raw.Many)
		})
	}
}

func TestStepOnManyStacksKeepsItsShapeIfItFailsEarly(t *testing.T) {
	j := jobOf("up", pulumi.Operation{Verb: pulumi.Up})
	j.Batch.Which = "all"
	raw := work.Failed(result.Fail(result.ReasonOther, "no checkout", ""))
	describeStep(&raw, j)
	assert.Equal(t, result.Failed, raw.Result.Status)
	assert.Empty(t, raw.Result.Stack)
	assert.Equal(t, &redacted.RawMany{FirstToFail: -1}, raw.Many)
}

func TestEachOfManyStacksIsDescribed(t *testing.T) {
	j := jobOf("preview", pulumi.Operation{Verb: pulumi.Preview})
	j.Batch.Which = "changed"
	raw := redacted.Raw{
		Result: result.Result{PulumiVersion: "3.200.0"},
		Many:   &redacted.RawMany{Stacks: []redacted.Raw{{Result: result.Result{Project: "db", Stack: "prod", Status: result.Skipped}}}},
	}
	describeStep(&raw, j)
	require.Len(t, raw.Many.Stacks, 1)
	want := result.Result{Version: 1, Command: "preview", Preview: true, Project: "db", Stack: "prod", Status: result.Skipped, PulumiVersion: "3.200.0"}
	assert.Equal(t, want, raw.Many.Stacks[0].Result)
}
