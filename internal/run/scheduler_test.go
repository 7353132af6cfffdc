package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

func TestWhoWaitsForWhom(t *testing.T) {
	// app reads db and net, and db reads net.
	jobs := []Job{{}, {Selected: stacks.Selected{After: []int{0}}}, {Selected: stacks.Selected{After: []int{0, 1}}}}
	for name, want := range map[string][][]int{
		"up":      {nil, {0}, {0, 1}},
		"preview": {nil, {0}, {0, 1}},
		"refresh": {nil, {0}, {0, 1}},
		"destroy": {{1, 2}, {2}, nil},
		"drift":   {nil, nil, nil},
		"output":  {nil, nil, nil},
	} {
		assert.Equal(t, want, orderOf(jobs, command.Named(name).Order), name)
	}
}

func TestWhichFailureTheStepReports(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []result.Status
		ended    []int
		want     int
	}{
		"no jobs":                        {want: -1},
		"none has failed":                {[]result.Status{result.Succeeded, result.Skipped}, []int{0, 1}, -1},
		"the one that has ended first":   {[]result.Status{result.Failed, result.Failed}, []int{1, 0}, 1},
		"a failure after a cancellation": {[]result.Status{result.Cancelled, result.Failed}, []int{0, 1}, 1},
		"only a cancellation":            {[]result.Status{result.Succeeded, result.Cancelled}, []int{0, 1}, 1},
	} {
		var outcomes []deploy.Outcome
		for _, status := range c.statuses {
			outcomes = append(outcomes, deploy.Outcome{Result: result.Result{Status: status}})
		}
		assert.Equal(t, c.want, firstFailure(outcomes, c.ended), name)
	}
}

func TestJobThatHasWaitedInVain(t *testing.T) {
	runOf := func(project string, blockedBy *jobRun, own result.Result) *jobRun {
		spec := deploy.Spec{Stack: toolchain.Location{Project: project, Name: "dev"}}
		return &jobRun{job: Job{Spec: spec}, blockedBy: blockedBy, outcome: deploy.Outcome{Result: own}}
	}
	failed := result.Result{Status: result.Failed}
	net := runOf("net", nil, failed)
	db := runOf("db", net, failed)
	hasChanged := result.Result{Status: result.Failed, Changes: []result.Change{{Progress: result.Done}}}
	for name, c := range map[string]struct {
		run        *jobRun
		status     result.Status
		skippedFor string
	}{
		"it has not waited":            {runOf("app", nil, result.Result{}), result.Succeeded, ""},
		"for a stack that has failed":  {runOf("app", net, failed), result.Skipped, "net/dev"},
		"for a stack that was skipped": {runOf("app", db, failed), result.Skipped, "net/dev"},
		"after it had made changes":    {runOf("app", net, hasChanged), result.Failed, ""},
	} {
		c.run.conclude("up")
		own := c.run.outcome.Result
		assert.Equal(t, c.status, own.Status, name)
		assert.Equal(t, c.skippedFor, own.Job.SkippedFor, name)
		assert.Equal(t, "up app dev", own.Command+" "+own.Project+" "+own.Stack, name)
	}
}
