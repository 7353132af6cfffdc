package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

func TestStatusReport(t *testing.T) {
	stack := func(key, state, reason string) result.Standing {
		project, name, _ := strings.Cut(key, "/")
		s := result.Standing{Project: project, Stack: "organization/" + key, State: state, Reason: reason}
		if state != "never-deployed" {
			s.Commit = testlab.SHA256([]byte(name))[:40]
			s.DeployedAt = "2026-03-04T05:06:07Z"
			s.RunURL = "https://github.com/octo/infra/actions/runs/7"
		}
		return s
	}
	r := &result.Result{Command: "status", Commit: strings.Repeat("a", 40), Standings: []result.Standing{
		stack("api/production", "pending", "api/@everyone|<b>.ts changed"),
		stack("api/staging", "held", "pull request #12 holds it"),
		stack("db/production", "current", ""),
		stack("db/staging", "failed", "its last up did not succeed"),
		stack("dns/global", "current", ""),
		stack("legacy/production", "orphaned", "legacy/Pulumi.yaml was deleted, and its resources still exist"),
		stack("queue/staging", "never-deployed", "it has not been deployed"),
	}}
	testlab.Golden(t, "testdata/status.md", Status(r, Options{Limit: commentLimit}))

	for i := range 3000 {
		r.Standings = append(r.Standings, stack(fmt.Sprintf("p%d/production", i), "pending", "a file changed"))
	}
	report := Status(r, Options{Limit: commentLimit})
	assert.LessOrEqual(t, len(report), commentLimit)
	assert.Contains(t, report, "`legacy/production`")
	assert.Contains(t, report, "| `db` |")
}
