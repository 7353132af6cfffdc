package step

import (
	"cmp"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/publish"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/work"
)

// destinations says where the run is published. many is nil for a step that is about one stack.
func (s Step) destinations(j work.Job, many *redacted.RawMany) publish.Request {
	request := publish.Request{
		Settings: j.Publish,
		Command:  j.Command,
		Env:      s.Host.Env,
		Log:      s.Host.Log,
		Stdout:   s.Stdout,
		Launched: s.Host.Launched,
		Dir:      cmp.Or(s.Values[inputs.FilesDirFlag], j.Host.Scratch),
	}
	if j.Subject != (forge.Subject{}) {
		request.Thread = j.Workflow.Thread(j.Subject)
	}
	if j.CommitStatus != nil {
		request.EndStatus = j.CommitStatus.End
	}
	if many == nil {
		return request
	}
	for _, stack := range many.Stacks {
		subject := forge.StackSubject(j.Command.Name, stack.Result.Project, stack.Result.Stack)
		if j.Command.KeepsReviewStack {
			subject = forge.ReviewSubject(stack.Result.Project, stack.Result.Stack)
		}
		request.StackThreads = append(request.StackThreads, j.Workflow.Thread(subject))
	}
	return request
}
