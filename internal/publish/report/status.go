package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// stateLook is how a state is shown. nextStep is "" for one that the next deploy ends by itself.
type stateLook struct {
	state          standing.State
	icon, nextStep string
}

// stateLooks has what most needs a person first.
var stateLooks = []stateLook{
	{standing.Unknown, "❓", "See the cause above."},
	{standing.Failed, "❌", "Fix what its last run reports, and deploy it again."},
	{standing.Orphaned, "👻", "Restore the file, or to destroy them add %s to a `stackhand.yaml`."},
	{standing.Held, "🔒", "Merge or close that pull request, or comment `/pulumi release` on it."},
	{standing.Pending, "⏳", ""},
	{standing.NeverDeployed, "⚪", ""},
	{standing.Current, "✅", ""},
	{standing.Retired, "💤", ""},
}

func urgencyOf(s result.Standing) int {
	return max(slices.IndexFunc(stateLooks, func(look stateLook) bool { return string(look.state) == s.State }), 0)
}

func byUrgency(standings []result.Standing) []result.Standing {
	return slices.SortedStableFunc(slices.Values(standings), func(a, b result.Standing) int { return urgencyOf(a) - urgencyOf(b) })
}

// Status says what is deployed, within its limit.
func Status(r *result.Result, o Options) string {
	sorted := byUrgency(r.Standings)
	icon := "⚪"
	if len(sorted) > 0 {
		icon = stateLooks[urgencyOf(sorted[0])].icon
	}
	head := "### " + joinFacts(icon+" "+tallyOfStates(sorted), shortCommit(r), link("run", r.RunURL)) + "\n\n"
	if r.Failure != nil && r.Failure.Reason != result.ReasonUnexpectedChanges {
		head += render(causes(r, o.Limit/10), o.Limit/8) + render(nextStep(r), o.Limit/20)
	}
	needsPerson := list("Needs a person", nil)
	waiting := list("Waiting for a deploy", nil)
	for _, s := range sorted {
		look := stateLooks[urgencyOf(s)]
		line := fmt.Sprintf("- %s %s: %s", look.icon, code(s.Key()), code(s.Reason))
		switch {
		case look.state == standing.Orphaned:
			needsPerson.lines = append(needsPerson.lines, line+". "+fmt.Sprintf(look.nextStep, code("retire: ["+s.Key()+"]")))
		case look.nextStep != "":
			needsPerson.lines = append(needsPerson.lines, line+". "+look.nextStep)
		case look.state != standing.Current && look.state != standing.Retired:
			waiting.lines = append(waiting.lines, line)
		}
	}
	var warnings []string
	for _, warning := range r.Warnings {
		warnings = append(warnings, warning.Message)
	}
	parts := shareOut(o.Limit-len(head), needsPerson, statusGrid(sorted), waiting, list("Warnings", sentences(warnings)))
	return strings.TrimRight(head+strings.Join(parts, ""), "\n") + "\n"
}

// tallyOfStates takes the stacks by urgency.
func tallyOfStates(sorted []result.Standing) string {
	counts := map[string]int{}
	var states []string
	for _, s := range sorted {
		counts[s.State]++
		states = append(states, s.State)
	}
	var parts []string
	for _, state := range slices.Compact(states) {
		parts = append(parts, fmt.Sprint(counts[state], " ", state))
	}
	if len(parts) == 0 {
		return "status: no stack was found"
	}
	return "status of " + plural(len(sorted), "stack") + ": " + strings.Join(parts, ", ")
}

// statusGrid has a row for each project, in the order of their most urgent stacks, and a column for each stack name.
func statusGrid(sorted []result.Standing) block {
	var projects []string
	cells := map[string]map[string]string{}
	names := map[string]bool{}
	for _, s := range sorted {
		if cells[s.Project] == nil {
			projects = append(projects, s.Project)
			cells[s.Project] = map[string]string{}
		}
		cells[s.Project][s.ShortName()] = statusCell(s)
		names[s.ShortName()] = true
	}
	columns := slices.Sorted(maps.Keys(names))
	header := "| Project |"
	for _, name := range columns {
		header += " " + cell(name) + " |"
	}
	grid := block{before: header + "\n|" + strings.Repeat(" --- |", len(columns)+1) + "\n", prefix: "| "}
	for _, project := range projects {
		row := "| " + cell(project) + " |"
		for _, name := range columns {
			row += " " + cells[project][name] + " |"
		}
		grid.lines = append(grid.lines, row)
	}
	return grid
}

func statusCell(s result.Standing) string {
	text := stateLooks[urgencyOf(s)].icon + " " + s.State
	if s.Commit != "" {
		text += " · " + cell(fmt.Sprintf("%.7s", s.Commit))
	}
	day, _, _ := strings.Cut(s.DeployedAt, "T")
	if day != "" {
		text += " · " + cmp.Or(link(day, s.RunURL), day)
	}
	return text
}

// StatusTable is Status for a terminal.
func StatusTable(r *result.Result) string {
	sorted := byUrgency(r.Standings)
	if len(sorted) == 0 {
		return tallyOfStates(sorted)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "STACK\tSTATE\tCOMMIT\tDEPLOYED\tRESOURCES\tREASON")
	for _, s := range sorted {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%.7s\t%s\t%d\t%s\n", printable(s.Key()), s.State, printable(s.Commit), s.DeployedAt, s.Resources, printable(s.Reason))
	}
	_ = table.Flush()
	return text.String() + tallyOfStates(sorted)
}
