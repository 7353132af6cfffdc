package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/run/slash"
)

func TestWhichGuardsAJobGets(t *testing.T) {
	ofPull := func(step *Step) { step.Workflow.Trigger.Pull = &actions.Pull{Number: 7} }
	many := func(step *Step) { step.Settings.Stacks = "changed" }
	all := func(step *Step) { step.Settings.Select.All = true }
	pushed := func(step *Step) { step.Workflow.Trigger = actions.Trigger{Event: "push", Ref: "refs/heads/main"} }
	rerun := func(step *Step) { step.Workflow.Trigger.IsRerun = true }
	approved := func(step *Step) { step.Settings.Approvals = 1 }
	byComment := func(step *Step) {
		step.SlashCommand = &slash.Request{Command: slash.Command{Verb: step.Settings.Command.Name}}
	}
	for name, c := range map[string]struct {
		command   string
		setUp     []func(*Step)
		guards    string
		takesHold bool
	}{
		"a push of one stack":         {command: "up", setUp: []func(*Step){pushed}, guards: "Twin Rollback Hold"},
		"its re-run":                  {command: "up", setUp: []func(*Step){pushed, rerun}, guards: "Twin Rollback(warns) Hold"},
		"a manual run with approvals": {command: "up", setUp: []func(*Step){approved}, guards: "Twin Rollback(warns) Approvals Hold"},
		"one stack on a pull request": {command: "up", setUp: []func(*Step){ofPull}, guards: "Twin Hold"},
		"a re-run of changed stacks":  {command: "up", setUp: []func(*Step){pushed, rerun, many}, guards: "Twin Rollback Hold"},
		"a re-run of all stacks":      {command: "up", setUp: []func(*Step){pushed, rerun, many, all}, guards: "Twin Rollback(warns) Hold"},
		"a push of all stacks":        {command: "up", setUp: []func(*Step){pushed, many, all}, guards: "Twin Rollback Hold"},
		"a preview of many":           {command: "preview", setUp: []func(*Step){many, ofPull}},
		"a preview that is asked for": {command: "preview", setUp: []func(*Step){many, ofPull, byComment}},
		"a destroy of many, approved": {command: "destroy", setUp: []func(*Step){many, approved}, guards: "Approvals"},
		"an up that a comment asks for": {
			command: "up", setUp: []func(*Step){many, ofPull, approved, byComment},
			guards: "Twin Request Approvals Hold", takesHold: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			step := stepOf(c.command, pulumi.Operation{})
			for _, setUp := range c.setUp {
				setUp(&step)
			}
			var guards []string
			job := Job{Spec: deploy.Spec{Project: project.Named("shop", "")}}
			newJobBuilder(step, nil, nil).addGuards(&job, step.Settings)
			for _, guard := range job.Guards {
				_, name, _ := strings.Cut(fmt.Sprintf("%T", guard), ".")
				if rollback, isRollback := guard.(*gate.Rollback); isRollback && rollback.IsAllowed {
					name += "(warns)"
				}
				guards = append(guards, name)
			}
			assert.Equal(t, c.guards, strings.Join(guards, " "))
			assert.Equal(t, c.takesHold, job.Hold != nil && job.Hold.Takes)
		})
	}
}
