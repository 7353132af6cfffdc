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
		if s.retiredBy != nil && standings[i].State != standing.Unknown {
			standings[i] = standingOfRetired(s, standings[i])
		}
		statuses = append(statuses, Status{
			Standing:  standings[i],
			Source:    s.project.Project,
			WorkDir:   c.workDirOf(t.Absolute(s.project.dir)),
			StackName: c.query.nameOf(s),
			Resources: s.state.Resources,
			History:   s.history.History,
		})
	}
	orphans, err := c.orphans(ctx, v)
	statuses = t.withOrphans(statuses, orphans)
	slices.SortStableFunc(statuses, func(a, b Status) int {
		return cmp.Or(strings.Compare(a.Source.Name, b.Source.Name), strings.Compare(pulumi.ShortName(a.StackName), pulumi.ShortName(b.StackName)))
	})
	return statuses, t.said, err
}

func standingOfRetired(s *stack, found standing.Standing) standing.Standing {
	if s.state.isEmpty() {
		return standing.Standing{State: standing.Retired, Reason: s.retiredBy.File + " retires it"}
	}
	return standing.Standing{State: standing.Pending, Reason: "it is retired, and has yet to be destroyed", Deploy: found.Deploy}
}

// withOrphans lets one that is about to be renamed stand for the stack of its new name.
func (t *tree) withOrphans(statuses, orphans []Status) []Status {
	for _, orphan := range orphans {
		newKey := KeyOf(t.declared.NameNow(orphan.Source.Name), pulumi.ShortName(orphan.StackName))
		i := slices.IndexFunc(statuses, func(one Status) bool { return KeyOf(one.Source.Name, one.StackName) == newKey && one.Resources == 0 })
		if i < 0 {
			statuses = append(statuses, orphan)
			continue
		}
		statuses[i].Standing = standing.Standing{State: standing.Pending, Reason: "it still has the name " + orphan.Source.Name, Deploy: orphan.Deploy}
		statuses[i].Resources = orphan.Resources
	}
	return statuses
}
