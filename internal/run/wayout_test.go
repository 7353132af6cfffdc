package run

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

func TestTheLineToPaste(t *testing.T) {
	push := actions.Trigger{Event: "push", Ref: "refs/heads/main"}
	for line, c := range map[string]struct {
		code       string
		given      []string
		trigger    actions.Trigger
		inputs     map[string]any
		inTerminal bool
	}{
		"gh variable set STACKHAND_ACCEPT --repo o/r --body f-1":           {code: "f-1", trigger: push},
		"gh variable set STACKHAND_ACCEPT --repo o/r --body 'f-1.p-2 f-9'": {code: "f-1.p-2", given: []string{"f-9", "f-1"}, trigger: push},
		"gh workflow run up.yml --repo o/r --ref main -f accept=a-1":       {code: "a-1", trigger: push},
		"gh workflow run up.yml --repo o/r --ref v1 -f accept=p-1":         {code: "p-1", trigger: actions.Trigger{Event: "workflow_dispatch", Ref: "refs/tags/v1"}},
		"gh workflow run up.yml --repo o/r --ref main -f 'note=a b' -f repair=true -f accept=p-1": {
			code: "p-1", trigger: actions.Trigger{Event: "workflow_dispatch", Ref: "refs/heads/main"},
			inputs: map[string]any{"repair": true, "note": "a b", "accept": "p-0", "tag": "", "size": nil},
		},
		`gh workflow run up.yml --repo o/r --ref main -f db-word="${INPUT_DB_WORD:?set this variable first}" -f key="${INPUT_KEY:?set this variable first}" -f accept=p-1`: {
			code: "p-1", trigger: actions.Trigger{Event: "workflow_dispatch", Ref: "refs/heads/main"},
			inputs: map[string]any{"db-word": "it's $ecret", "key": "q8Zr2LmX0vB7nT4wYc9K"},
		},
		"accept: a-1":  {code: "a-1", trigger: actions.Trigger{Event: "issue_comment", Pull: &actions.Pull{}}},
		"--accept f-1": {code: "f-1", inTerminal: true},
	} {
		step := Step{InTerminal: c.inTerminal}
		step.Host.Env = environ.Env{"GITHUB_REPOSITORY": "o/r", "GITHUB_WORKFLOW_REF": "o/r/.github/workflows/up.yml@refs/heads/main"}
		step.Host.Log = actions.NewLog(io.Discard, &redact.Set{}, false)
		step.Host.Log.Mask("it's $ecret")
		step.Workflow.Env = step.Host.Env
		step.Workflow.Trigger = c.trigger
		step.Event.Inputs = c.inputs
		step.Settings.Deploy.Gates.Accept = c.given
		way := wayOut(step, []deploy.Outcome{{}, deploy.OutcomeOf(&result.Failure{AcceptCode: c.code})})
		assert.Equal(t, line, way.Line)
		assert.Equal(t, c.code, way.Codes)
	}
	assert.Nil(t, wayOut(Step{}, []deploy.Outcome{deploy.OutcomeOf(result.Fail(result.ReasonProgram, "", ""))}))
}
