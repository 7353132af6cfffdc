package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/review"
)

func stepOf(name string, operation pulumi.Operation) (step Step) {
	step.Settings.Command = command.Named(name)
	step.Settings.Deploy.Operation = operation
	step.Settings.Deploy.Stack.Project = "shop"
	step.Settings.Deploy.Stack.Name = "dev"
	step.Host = step.Host.WithTokens()
	return step
}

func TestWhichStepsAreReportedAsPreviews(t *testing.T) {
	for name, c := range map[string]struct {
		step Step
		want bool
	}{
		"a preview":            {stepOf("preview", pulumi.Operation{Verb: pulumi.Preview}), true},
		"an up":                {stepOf("up", pulumi.Operation{Verb: pulumi.Up}), false},
		"a destroy":            {stepOf("destroy", pulumi.Operation{Verb: pulumi.Destroy}), false},
		"a previewed destroy":  {stepOf("destroy", pulumi.Operation{Verb: pulumi.Destroy, PreviewOnly: true}), true},
		"a reading of outputs": {stepOf("output", pulumi.Operation{PreviewOnly: true}), false},
	} {
		t.Run(name, func(t *testing.T) {
			raw := describe(c.step, redacted.Raw{})
			assert.Equal(t, c.want, raw.Result.Preview)
			assert.Equal(t, result.Succeeded, raw.Result.Status)
			assert.Equal(t, "dev", raw.Result.Stack)
			assert.Nil(t, raw.Many)
		})
	}
}

func TestStepOnManyStacksKeepsItsShapeIfItFailsEarly(t *testing.T) {
	step := stepOf("up", pulumi.Operation{Verb: pulumi.Up})
	step.Settings.Stacks = "all"
	raw := Failed(step, result.Fail(result.ReasonOther, "no checkout", ""))
	assert.Equal(t, result.Failed, raw.Result.Status)
	assert.Empty(t, raw.Result.Stack)
	assert.Equal(t, &redacted.RawMany{FirstToFail: -1}, raw.Many)
}

func TestEachOfManyStacksIsDescribed(t *testing.T) {
	step := stepOf("preview", pulumi.Operation{Verb: pulumi.Preview})
	step.Settings.Stacks = "changed"
	raw := redacted.Raw{
		Result: result.Result{PulumiVersion: "3.200.0"},
		Many:   &redacted.RawMany{Stacks: []redacted.Raw{{Result: result.Result{Project: "db", Stack: "prod", Status: result.Skipped}}}},
	}
	raw = describe(step, raw)
	require.Len(t, raw.Many.Stacks, 1)
	want := result.Result{Version: 1, Command: "preview", Preview: true, Project: "db", Stack: "prod", Status: result.Skipped, PulumiVersion: "3.200.0"}
	assert.Equal(t, want, raw.Many.Stacks[0].Result)
}

func TestWhichStacksAStepAboutManyReports(t *testing.T) {
	stackOf := func(name string, own result.Result) deploy.Outcome {
		own.Stack = name
		return deploy.Outcome{Result: own}
	}
	failed := deploy.OutcomeOf(assert.AnError).Result
	for name, c := range map[string]struct {
		command     string
		outcome     outcome
		want        []string
		firstToFail int
		warnings    []string
	}{
		"all of an up": {
			command: "up", want: []string{"a", "b"}, firstToFail: 1,
			outcome: outcome{list: jobList{jobs: make([]Job, 2)}, stacks: []deploy.Outcome{stackOf("a", result.Result{}), stackOf("b", failed)}, firstToFail: 1},
		},
		"a release leaves out those that were not held": {
			command: "release", want: []string{"held", "broken"}, firstToFail: 1,
			outcome: outcome{
				list:        jobList{jobs: make([]Job, 3)},
				stacks:      []deploy.Outcome{stackOf("free", result.Result{}), stackOf("held", result.Result{Remark: "released"}), stackOf("broken", failed)},
				firstToFail: 2,
			},
		},
		"a sweep warns of those that it has left alone": {
			command: "review", want: []string{"pr-2"}, firstToFail: -1, warnings: []string{"pr-1 is in use"},
			outcome: outcome{
				list:        jobList{jobs: []Job{{ReviewStack: &review.Ownership{WhyLeft: "pr-1 is in use"}}, {ReviewStack: &review.Ownership{}}}},
				stacks:      []deploy.Outcome{stackOf("pr-1", result.Result{}), stackOf("pr-2", result.Result{})},
				firstToFail: -1,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			many := rawOfMany(stepOf(c.command, pulumi.Operation{}), c.outcome).Many
			var names []string
			for _, stack := range many.Stacks {
				names = append(names, stack.Result.Stack)
			}
			assert.Equal(t, c.want, names)
			assert.Equal(t, c.firstToFail, many.FirstToFail)
			assert.Equal(t, c.warnings, many.Remarks.Warnings)
		})
	}
}
