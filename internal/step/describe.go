package step

import (
	"cmp"

	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/work"
)

// describeStep adds what is known however far the work has got.
func describeStep(raw *redacted.Raw, j work.Job) {
	raw.Result.Project = j.Deploy.Stack.Project
	raw.Result.Stack = j.Deploy.Stack.Name
	describeResult(&raw.Result, j)
	isAboutMany := j.Batch.Which != "" || j.Review.IsSweep
	if !isAboutMany {
		return
	}
	raw.Result.Stack = ""
	raw.Many = cmp.Or(raw.Many, &redacted.RawMany{FirstToFail: -1})
	for i := range raw.Many.Stacks {
		stack := &raw.Many.Stacks[i].Result
		stack.PulumiVersion = raw.Result.PulumiVersion
		describeResult(stack, j)
	}
}

func describeResult(r *result.Result, j work.Job) {
	r.Version = result.FormatVersion
	r.Command = j.Command.Name
	r.Commit = j.Workflow.Commit()
	r.RunURL = runner.RunURL(j.Host.Env)
	isPulumiOperation := j.Command.Verb != ""
	if isPulumiOperation && !j.Deploy.Operation.Writes() {
		r.Preview = true
	}
	if r.Failure == nil {
		r.Status = cmp.Or(r.Status, result.Succeeded)
		return
	}
	if r.Failure.Reason == result.ReasonInput {
		first := &r.Failure.Causes[0]
		first.File, first.Line = result.FindLocation(first.Message, j.Deploy.Locate)
	}
}
