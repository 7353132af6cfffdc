package stacks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// Status is one stack, and what it runs.
type Status struct {
	standing.Standing
	// Source stands in for the project of an orphan.
	Source *project.Project
	// WorkDir is relative to the workspace. StackName is for the CLI.
	WorkDir, StackName string
	Resources          int
	History            pulumi.History
}

// Named is the stack without its status.
func (s Status) Named() Named { return Named{Project: s.Source, Name: s.StackName} }

// Statuses has one for each stack that the query asks for, and for each orphan. It can be called once, in place of Select.
func (c *Checkout) Statuses(ctx context.Context, backend Backend) ([]Status, Remarks, error) {
	t := c.tree
	v, err := c.survey(ctx, backend)
	if err != nil {
		return nil, Remarks{}, err
	}
	asked := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isAskedFor })
	if err := t.checkNames(asked, v); err != nil {
		return nil, Remarks{}, err
	}
	standings, err := c.standings(ctx, v, asked)
	if err != nil {
		return nil, Remarks{}, err
	}
	var statuses []Status
	for i, s := range asked {
		if s.project.loadErr != nil {
			standings[i] = standing.CannotTell("its project file cannot be read", result.Because(result.ReasonInput, t.shorten(s.project.loadErr)))
		}
		statuses = append(statuses, Status{
			Standing:  standings[i],
			Source:    s.project.Project,
			WorkDir:   c.workDirOf(s.project.Dir),
			StackName: c.query.nameOf(s),
			Resources: s.state.Resources,
			History:   s.history.History,
		})
	}
	orphans, err := c.orphans(ctx, v)
	statuses = append(statuses, orphans...)
	slices.SortStableFunc(statuses, func(a, b Status) int {
		return cmp.Or(strings.Compare(a.Source.Name, b.Source.Name), strings.Compare(pulumi.ShortName(a.StackName), pulumi.ShortName(b.StackName)))
	})
	return statuses, t.said, err
}
