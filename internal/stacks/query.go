package stacks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// selfManagedOrganization is the only one that a self-managed backend has.
const selfManagedOrganization = "organization"

// Query says what to select.
type Query struct {
	Workspace, WorkDir string
	Pattern            string // for "stack", "project/stack" or "organization/project/stack"
	Since              string
	All                bool
	// Uncommitted means that edits in the working tree count in every comparison. Deploys means that they count in that
	// with a stack's last deploy, because they are about to be deployed.
	Uncommitted, Deploys bool
	// Config, if it is set, gives a stack's config-map. Only for a command that Deploys is a key that it lacks a change too.
	Config func(Named) stackconfig.Map
	// ForeseesConfig also selects, beside what has changed since a base, each stack whose last deploy had another config-map.
	ForeseesConfig bool
	// ObeysDeclarations selects by what stackhand.yaml retires and moves too.
	ObeysDeclarations bool
	// WithGone also lists the stacks that stackhand.yaml speaks of and that have no files, without obeying it.
	WithGone bool
	// RulesOut, if it is set, tells a stack that cannot exist although stack-name spells its name out.
	RulesOut func(Named) bool
	// WithUpstreams also selects all that the selected stacks come after, among those that are asked for.
	WithUpstreams bool
	// Plan is a file in the checkout that is no edit, or "".
	Plan string
	// Narrow is a second pattern, in any letter case. The stacks that only it rules out are still named in the selection.
	Narrow string
	// IgnoresFrom, if it is set, is the commit whose "ignore:" counts in place of the checkout's.
	IgnoresFrom string
	// IsForOtherJobs means that the stacks are only listed, so that no run can correct their order.
	IsForOtherJobs bool
	// IsStatus means that no output is decrypted.
	IsStatus bool
	Trigger  actions.Trigger
	Git      git.Access
}

// IsLiteral reports whether a part of a pattern fits only itself.
func IsLiteral(part string) bool { return part != "" && !strings.ContainsAny(part, `*?[]{}\`) }

// literalStack is the name of the stack that the pattern spells out, or "".
func (q Query) literalStack() string {
	name := q.Pattern[strings.LastIndexByte(q.Pattern, '/')+1:]
	if !IsLiteral(name) || project.StackNameOf("Pulumi."+name+".yaml") == "" {
		return ""
	}
	return name
}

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
	return s.project.inScope && q.fits(s.project.Name, s.name)
}

func (q Query) fits(projectName, stackName string) bool {
	return q.Pattern == "" || Fits(q.Pattern, projectName, path.Join(q.organization(), stackName))
}

// Fits reports whether a valid pattern fits one of the ways to write a stack's name.
func Fits(pattern, projectName, stackName string) bool {
	short := pulumi.ShortName(stackName)
	key := projectName + "/" + short
	spellings := []string{short, key, cmp.Or(pulumi.OrganizationOf(stackName), selfManagedOrganization) + "/" + key}
	return slices.ContainsFunc(spellings, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// Named is a stack of a project, with its name for the CLI.
type Named struct {
	Project *project.Project
	Name    string
}

func (q Query) named(s *stack) Named { return Named{Project: s.project.Project, Name: q.nameOf(s)} }

func (q Query) configOf(stack Named) stackconfig.Map {
	if q.Config == nil {
		return stackconfig.Map{}
	}
	return q.Config(stack)
}
