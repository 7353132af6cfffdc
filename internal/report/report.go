// Package report renders a redacted Result as GitHub Markdown.
package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// SummaryLimit is a little under the 1 MiB at which the runner drops a whole summary.
const SummaryLimit = 1_040_000

var commitName = regexp.MustCompile(`^[0-9a-f]{7,}$`)

// Options is what a report needs besides the Result.
type Options struct {
	Limit       int // in bytes
	Log         string
	LogIsCut    bool
	KeepLogEnd  bool
	HideOutputs bool
}

// part is a section with its claim on the room.
type part struct {
	name string
	block
	importance int // the lowest is dropped first
	share      int // at most this many percent of the limit, so that the parts that must stay all do
}

// Render writes the report within its limit.
func Render(r *result.Result, o Options) string {
	status := statusLine(r)
	if r.Failure == nil && !r.Changed() && len(r.Pending) == 0 {
		return withoutChanges(r, status, o)
	}
	parts := []part{
		{"the cause", causes(r, o.Limit/5), 12, 25},
		{"the next step", nextStep(r), 12, 5},
		{"deletions", deletions(r), 10, 95},
		{"counts", counts(r), 12, 5},
		{"pending operations", pending(r), 11, 10},
		{"changed resources", resources(r), 7, 100},
		{"resources that did not run", notRun(r), 6, 10},
		{"the diff", propertyDiff(r, o.HideOutputs), 4, 100},
		{"policy results", policies(r), 8, 20},
		{"warnings", warnings(r), 5, 20},
		{"outputs", outputs(r, o.HideOutputs), 3, 100},
		{"timings", timings(r), 2, 100},
		{"the log", logBlock(r, o), 1, 100},
	}
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return parts[b].importance - parts[a].importance })
	const roomForNote = 500
	head := "### " + status + "\n\n"
	texts, room := make([]string, len(parts)), o.Limit-len(head)-roomForNote
	var shortened []string
	for _, i := range order {
		var cut bool
		texts[i], cut = parts[i].render(min(room, o.Limit*parts[i].share/100))
		if room -= len(texts[i]); cut || o.LogIsCut && i == len(parts)-1 {
			shortened = append(shortened, parts[i].name)
		}
	}
	body := head + strings.Join(texts, "")
	if len(shortened) > 0 {
		body += "_Too long to show whole. Cut or left out: " + strings.Join(shortened, ", ") + ". " +
			"The step's `result-file` has every change, and the job's log all of Pulumi's text._\n"
	}
	return strings.TrimRight(body, "\n") + "\n"
}

// withoutChanges is one line. An "up" keeps its outputs: its comment is where people look for the stack's address.
func withoutChanges(r *result.Result, status string, o Options) string {
	text := status + "\n\n"
	if r.Command == "up" {
		text += render(outputs(r, o.HideOutputs), o.Limit-len(text))
	}
	return strings.TrimRight(text, "\n") + "\n"
}

func statusLine(r *result.Result) string {
	icon, outcome := "✅", "succeeded"
	switch {
	case r.Status == result.Cancelled:
		icon, outcome = "🛑", "was cancelled"
	case r.Status == result.Failed:
		icon, outcome = "❌", "failed"
	case r.HasChanges != nil && !r.Changed():
		outcome = "found no changes"
	case r.Changed() && r.Preview:
		icon, outcome = "📝", "" // The totals say it.
	}
	subject := cmp.Or(r.Command, "install")
	if r.Preview && (r.Command == "destroy" || r.Command == "refresh") {
		subject += " (preview only)"
	}
	if r.Stack != "" {
		subject += " of " + code(cmp.Or(r.Project, "?")+"/"+r.Stack)
	}
	facts := []string{strings.TrimSpace(icon + " " + subject + " " + outcome)}
	if r.Changed() {
		facts = append(facts, Totals(r))
	}
	notes := len(r.Warnings) + len(r.Policies)
	if notes > 0 && !r.Changed() && r.Failure == nil {
		facts = append(facts, plural(notes, "warning")+" in the log")
	}
	if commitName.MatchString(r.Commit) {
		facts = append(facts, code(r.Commit[:7]))
	}
	facts = append(facts, link("run", r.RunURL), link("Pulumi Cloud", r.UpdateURL))
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
