package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/run/comment"
)

func TestWhichGuardsAJobGets(t *testing.T) {
	ofPull := func(step *Step) { step.Workflow.Trigger.Pull = &actions.Pull{Number: 7} }
	many := func(step *Step) { step.Settings.Stacks = "changed" }
	approved := func(step *Step) { step.Settings.Approvals = 1 }
	byComment := func(step *Step) {
		step.SlashCommand = &comment.Request{Command: comment.Command{Verb: step.Settings.Command.Name}}
	}
	for name, c := range map[string]struct {
		command   string
		setUp     []func(*Step)
		guards    string
		takesHold bool
	}{
		"an up of one stack":          {command: "up"},
		"the same with approvals":     {command: "up", setUp: []func(*Step){approved}, guards: "*gate.Approvals"},
		"the same on a pull request":  {command: "up", setUp: []func(*Step){ofPull}, guards: "*gate.Hold"},
		"an up of many":               {command: "up", setUp: []func(*Step){many, approved}, guards: "*gate.Approvals *gate.Hold"},
		"a preview of many":           {command: "preview", setUp: []func(*Step){many, ofPull}},
		"a preview that is asked for": {command: "preview", setUp: []func(*Step){many, ofPull, byComment}},
		"a destroy of many, approved": {command: "destroy", setUp: []func(*Step){many, approved}, guards: "*gate.Approvals"},
		"an up that a comment asks for": {
			command: "up", setUp: []func(*Step){many, ofPull, approved, byComment},
			guards: "*gate.Approvals *comment.Request *gate.Hold", takesHold: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			step := stepOf(c.command, pulumi.Operation{})
			for _, setUp := range c.setUp {
				setUp(&step)
			}
			var guards []string
			job := Job{}
			newJobBuilder(step, nil).addGuards(&job)
			for _, guard := range job.Guards {
				guards = append(guards, fmt.Sprintf("%T", guard))
			}
			assert.Equal(t, c.guards, strings.Join(guards, " "))
			assert.Equal(t, c.takesHold, job.Hold != nil && job.Hold.Takes)
		})
	}
}
