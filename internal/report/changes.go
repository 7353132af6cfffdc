package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// operations are in the order in which a reviewer should see them.
var operations = []struct{ op, past string }{
	{result.Delete, "deleted"}, {result.Replace, "replaced"}, {result.Update, "updated"},
	{result.Create, "created"}, {"import", "imported"},
}

var notAWord = regexp.MustCompile(`[^a-z-]`)

func rank(op string) int {
	for i, known := range operations {
		if known.op == op {
			return i
		}
	}
	return len(operations)
}

func isDrift(r *result.Result) bool { return r.Command == "drift" || r.Command == "refresh" }

// wording is "to delete" in a preview, "deleted" afterwards, and "deleted outside Pulumi" for drift.
func wording(r *result.Result, op string) string {
	switch i := rank(op); {
	case op == "same":
		return "unchanged"
	case i == len(operations):
		return notAWord.ReplaceAllString(op, "")
	case isDrift(r):
		return operations[i].past + " outside Pulumi"
	case r.Preview:
		return "to " + op
	default:
		return operations[i].past
	}
}

func countedOps(r *result.Result) []string {
	ops := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Counts)), func(op string) bool { return r.Counts[op] == 0 })
	slices.SortStableFunc(ops, func(a, b string) int { return rank(a) - rank(b) })
	return ops
}

// Totals is a run's changes in a few words.
func Totals(r *result.Result) string {
	var totals []string
	for _, op := range countedOps(r) {
		if rank(op) < len(operations) {
			totals = append(totals, fmt.Sprintf("%d %s", r.Counts[op], wording(r, op)))
		}
	}
	if len(totals) == 0 && len(r.OutputChanges) > 0 && r.Counts != nil {
		return "stack outputs only"
	}
	return strings.Join(totals, ", ")
}

func counts(r *result.Result) block {
	var header, numbers string
	ops := countedOps(r)
	if len(ops) == 0 {
		return block{}
	}
	for _, op := range ops {
		header, numbers = header+" "+wording(r, op)+" |", numbers+fmt.Sprintf(" %d |", r.Counts[op])
	}
	return block{lines: []string{"|" + header + "\n|" + strings.Repeat(" ---: |", len(ops)) + "\n|" + numbers}}
}

func resourceName(urn string) string {
	kind, name := result.SplitURN(urn)
	return code(name) + " (" + code(kind) + ")"
}

func byOperation(changes []result.Change) []result.Change {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b result.Change) int { return cmp.Or(rank(a.Op)-rank(b.Op), strings.Compare(a.Op, b.Op)) })
	return changes
}

// outcome is the wording of one change, which may not have gone through.
func outcome(r *result.Result, change result.Change) string {
	verb := notAWord.ReplaceAllString(change.Op, "")
	switch change.Progress {
	case result.Broken:
		return "failed to " + verb
	case result.Started:
		return "started to " + verb
	}
	return wording(r, change.Op)
}

func deletions(r *result.Result) block {
	var lines []string
	for _, change := range byOperation(r.Where(result.Change.Destructive)) {
		line := "> - " + outcome(r, change) + ": " + resourceName(change.URN)
		if change.OldCopy {
			line += ", only the old copy that an earlier run replaced"
		}
		if len(change.ForcedBy) > 0 {
			line += ", forced by " + code(strings.Join(change.ForcedBy, ", "))
		}
		lines = append(lines, line)
	}
	heading := "Deletes or replaces " + plural(len(lines), "resource")
	if isDrift(r) {
		heading = plural(len(lines), "resource") + " no longer there"
	}
	return block{before: "> [!WARNING]\n> **" + heading + "**\n", lines: lines, prefix: "> - "}
}

func resources(r *result.Result) block {
	groups := map[string][]string{}
	var order []string
	for _, change := range byOperation(r.Changes) {
		if result.IsRoot(change.URN) && r.Failure != nil {
			continue // The stack's own step ends only with a run that succeeds.
		}
		group := outcome(r, change)
		if groups[group] == nil {
			order = append(order, group)
		}
		groups[group] = append(groups[group], "  - "+resourceName(change.URN))
	}
	var lines []string
	for _, group := range order {
		lines = append(append(lines, fmt.Sprintf("- %s (%d)", group, len(groups[group]))), groups[group]...)
	}
	if r.Failure != nil && !r.Preview {
		return list("Changes before the run stopped", lines)
	}
	return list("Changes", lines)
}

func notRun(r *result.Result) block {
	if r.Failure == nil {
		return block{}
	}
	return list("Did not run", bullets(r.Failure.NotRun))
}

func bullets(texts []string) []string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = "- " + code(text)
	}
	return lines
}
