package stacks

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
)

// selfManagedOrganization is the only one that a self-managed backend has.
const selfManagedOrganization = "organization"

// Query says what to select.
type Query struct {
	Workspace, WorkDir string
	Pattern            string // for "stack", "project/stack" or "organization/project/stack"
	Since              string
	All                bool
	Uncommitted        bool // changes in the working tree count too
	// Narrow is a second pattern, in any letter case. The stacks that only it rules out are still named in the selection.
	Narrow string
	// IgnoresFrom, if it is set, is the commit whose "ignore:" counts in place of the checkout's.
	IgnoresFrom string
	// IsForOtherJobs means that the stacks are only listed, so that no run can correct their order.
	IsForOtherJobs bool
	Trigger        actions.Trigger
	Env            environ.Env
}

// IsLiteral reports whether a part of a pattern fits only itself.
func IsLiteral(part string) bool { return part != "" && !strings.ContainsAny(part, `*?[]{}\`) }

// organization is the one of Pulumi Cloud that the pattern names, or "".
func (q Query) organization() string {
	parts := strings.Split(q.Pattern, "/")
	if len(parts) != 3 || !IsLiteral(parts[0]) || parts[0] == selfManagedOrganization {
		return ""
	}
	return parts[0]
}

// nameOf is a stack's name for the CLI.
func (q Query) nameOf(s *stack) string {
	if q.organization() == "" {
		return s.name
	}
	return q.organization() + "/" + s.String()
}

func (q Query) leavesOut(s *stack) bool {
	fits := func(name string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(q.Narrow), strings.ToLower(name))
	}
	return q.Narrow != "" && !fits(s.name) && !fits(s.String()) && !fits(q.nameOf(s))
}

// asksFor reports whether a stack lies in work-dir, and the pattern fits one of the ways to write its name.
func (q Query) asksFor(s *stack) bool {
	if !s.project.inScope {
		return false
	}
	if q.Pattern == "" {
		return true
	}
	return doublestar.MatchUnvalidated(q.Pattern, q.nameOf(s)) ||
		doublestar.MatchUnvalidated(q.Pattern, s.String()) ||
		doublestar.MatchUnvalidated(q.Pattern, selfManagedOrganization+"/"+s.String())
}
