package review

import (
	"io"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
)

func TestPullRequestDecidesBetweenDeployAndDestroy(t *testing.T) {
	workflow := github.Workflow{Env: environ.Env{"GITHUB_REPOSITORY": "octo/infra"}}
	asked := deploy.Spec{Operation: pulumi.Operation{Verb: pulumi.Up, Targets: []string{"urn"}}, Gates: deploy.Gates{NeedRecord: true}}
	asked.Stack.Name = "org/shop/pr-7"
	pull := github.Details{IsOpen: true}
	pull.Number = 7

	spec, _ := Plan(asked, workflow, pull)
	assert.Equal(t, asked.Operation, spec.Operation)
	assert.Equal(t, asked.Gates, spec.Gates)
	assert.True(t, spec.Create)

	pull.IsOpen = false
	spec, _ = Plan(asked, workflow, pull)
	assert.Equal(t, pulumi.Destroy, spec.Operation.Verb)
	assert.False(t, spec.Operation.IsPartial(), "no input narrows the destroy")
	assert.Zero(t, spec.Gates)
	assert.False(t, spec.Create)
	assert.True(t, spec.RemoveAfter)
	assert.True(t, spec.TolerateMissing)
}

func TestWhatIsSaidOfAReviewStack(t *testing.T) {
	const closed = "The pull request is closed"
	failed := deploy.OutcomeOf(assert.AnError)
	for name, c := range map[string]struct {
		guard     Ownership
		outcome   deploy.Outcome
		remark    string
		isFailure bool
	}{
		"deployed":           {},
		"failed to deploy":   {outcome: failed, isFailure: true},
		"left alone":         {guard: Ownership{WhyLeft: "It is not ours."}, outcome: failed, remark: "It is not ours."},
		"destroyed":          {guard: Ownership{overBecause: closed}, remark: closed + ", so its review stack was destroyed and removed."},
		"nothing to destroy": {guard: Ownership{overBecause: closed, isMissing: true}, remark: closed + ", and has no review stack."},
		"failed to destroy": {
			guard: Ownership{overBecause: closed}, outcome: failed, isFailure: true,
			remark: closed + ", but its review stack could not be destroyed and removed.",
		},
	} {
		outcome := c.guard.Conclude(c.outcome, actions.NewLog(io.Discard, &redact.Set{}, false))
		assert.Equal(t, c.remark, outcome.Result.Remark, name)
		assert.Equal(t, c.isFailure, outcome.Result.Failure != nil, name)
	}
}

func TestWhenAReviewStackWasLastInUse(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2020, 1, n, 0, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		updates []pulumi.Update
		want    time.Time
	}{
		"never deployed": {want: day(1)},
		"a failed up":    {[]pulumi.Update{{Kind: apitype.UpdateUpdate, Result: apitype.FailedResult, StartTime: day(3)}}, day(3)},
		"a refresh after an up": {
			[]pulumi.Update{{Kind: apitype.RefreshUpdate, StartTime: day(5)}, {Kind: apitype.UpdateUpdate, StartTime: day(2)}}, day(2),
		},
	} {
		assert.Equal(t, c.want, lastDeployed(mark{created: day(1)}, c.updates), name)
	}
}
