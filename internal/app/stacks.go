package app

import (
	"context"
	"strconv"

	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/stacks"
)

// maxMatrixJobs is GitHub's limit.
const maxMatrixJobs = 256

// listing is what "stacks" publishes.
type listing struct {
	outputs  map[string]string
	markdown string
}

func (s *step) listStacks(ctx context.Context) error {
	selection, err := stacks.Select(ctx, stacks.Query{
		Workspace: s.cfg.Workspace, WorkDir: s.cfg.WorkDir, Pattern: s.cfg.StackName, Since: s.cfg.ChangedSince,
		All: s.cfg.AllStacks, Uncommitted: !s.launched && !runner.InActions(s.env), Event: s.event, Env: s.childEnv,
	})
	if err != nil {
		return because(result.ReasonInput, err)
	}
	for _, warning := range selection.Warnings {
		s.log.Warnf("%s", warning)
	}
	for _, note := range selection.Notes {
		s.log.Infof("%s", note)
	}
	if count := len(selection.Stacks); count > maxMatrixJobs {
		s.log.Warnf("%d stacks are selected, and GitHub runs at most %d jobs in one matrix. Split them with stack-name or work-dir.", count, maxMatrixJobs)
	}
	s.log.Infof("%s", report.StacksTable(selection))
	s.listing = listing{markdown: s.secrets.Text(report.Stacks(selection)), outputs: map[string]string{
		"stack-matrix": jsontext.Compact(selection.Stacks),
		"stack-waves":  jsontext.Compact(selection.Waves()),
		"stack-count":  strconv.Itoa(len(selection.Stacks)),
	}}
	return nil
}
