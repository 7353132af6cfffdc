package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
)

// operations are in the order in which a reviewer should see them.
var operations = []struct{ op, past string }{
	{result.Delete, "deleted"}, {result.Replace, "replaced"}, {result.Update, "updated"},
	{result.Create, "created"}, {result.Import, "imported"}, {result.Rename, "renamed"},
	{result.MoveIn, "moved in"}, {result.MoveOut, "moved out"}, {result.Forget, "forgotten"},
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

func isDrift(r *result.Result) bool { return command.Named(r.Command).FindsDrift }

// wording is "to delete" in a preview, "deleted" afterwards, and "deleted outside Pulumi" for drift.
func wording(r *result.Result, op string) string {
	i := rank(op)
	switch {
	case op == "same":
		return "unchanged"
	case i == len(operations):
		return notAWord.ReplaceAllString(op, "")
	case isDrift(r):
		return operations[i].past + " outside Pulumi"
	case r.Preview:
		return "to " + strings.ReplaceAll(op, "-", " ")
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

// counts has a column for each group of the lists below it, and for the resources that they leave out.
func counts(r *result.Result) block {
	if r.Counts == nil {
		return block{}
	}
	var names []string
	numbers := map[string]int{}
	for _, group := range grouped(r, r.Changes) {
		names = append(names, group.name)
		numbers[group.name] = len(group.changes)
	}
	for _, op := range countedOps(r) {
		isListed := slices.ContainsFunc(r.Changes, func(change result.Change) bool { return change.Op == op })
		if !isListed {
			names = append(names, wording(r, op))
			numbers[wording(r, op)] = r.Counts[op]
		}
	}
	if len(names) == 0 {
		return block{}
	}
	header, rule, row := "|", "|", "|"
	for _, name := range names {
		header += " " + name + " |"
		rule += " ---: |"
		row += fmt.Sprintf(" %d |", numbers[name])
	}
	return block{lines: []string{header + "\n" + rule + "\n" + row}}
}

func resourceName(urn string) string {
	kind, name := result.SplitURN(urn)
	return code(name) + " (" + code(kind) + ")"
}

// describe names a changed resource, and says what its operation alone does not.
func describe(change result.Change) string {
	text := resourceName(change.URN)
	var components []string
	for _, parent := range change.Parents {
		_, name := result.SplitURN(parent)
		components = append(components, code(name))
	}
	if len(components) > 0 {
		text += " in " + strings.Join(components, " › ")
	}
	if change.RenamedFrom != "" {
		text += ", " + earlierName(change)
	}
	switch change.Op {
	case result.MoveIn:
		text += ", from " + code(change.OtherStack)
	case result.MoveOut:
		text += ", to " + code(change.OtherStack)
	case result.Forget:
		text += ", which stays in the cloud"
	}
	if change.ImportID != "" {
		text += ", taken over with the id " + code(change.ImportID)
	}
	if change.OldCopy {
		text += ", only the old copy that an earlier run replaced"
	}
	if len(change.ForcedBy) > 0 {
		text += ", forced by " + code(strings.Join(change.ForcedBy, ", "))
	}
	for _, option := range change.Options {
		text += ", " + optionChange(option)
	}
	if change.Retained {
		text += "; `retainOnDelete` leaves the real resource in place"
	} else if change.DeleteFirst {
		text += "; **the old one is deleted first**"
	}
	return text
}

func earlierName(change result.Change) string {
	oldKind, oldName := result.SplitURN(change.RenamedFrom)
	kind, name := result.SplitURN(change.URN)
	switch {
	case oldKind != kind:
		return "renamed from " + resourceName(change.RenamedFrom)
	case oldName != name:
		return "renamed from " + code(oldName)
	}
	return "moved to another parent"
}

func optionChange(option result.Property) string {
	if option.New == true {
		return "gains " + code(option.Path)
	}
	return "**loses " + code(option.Path) + "**"
}

func byOperation(changes []result.Change) []result.Change {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b result.Change) int { return cmp.Or(rank(a.Op)-rank(b.Op), strings.Compare(a.Op, b.Op)) })
	return changes
}

// outcome is the wording of one change, which may not have gone through.
func outcome(r *result.Result, change result.Change) string {
	verb := notAWord.ReplaceAllString(change.Op, "")
	switch {
	case change.Progress == result.Unsaved:
		return verb + " not saved in the state"
	case change.Partly && change.Op == result.Replace:
		return "partly replaced"
	case change.Partly:
		return wording(r, change.Op) + " but not ready"
	case change.Progress == result.Broken:
		return "failed to " + verb
	case change.Progress == result.Started:
		return "started to " + verb
	}
	return wording(r, change.Op)
}

// group is the changes with one outcome.
type group struct {
	name    string
	changes []result.Change
}

func grouped(r *result.Result, changes []result.Change) []*group {
	var groups []*group
	byName := map[string]*group{}
	for _, change := range byOperation(changes) {
		name := outcome(r, change)
		if byName[name] == nil {
			byName[name] = &group{name: name}
			groups = append(groups, byName[name])
		}
		byName[name].changes = append(byName[name].changes, change)
	}
	return groups
}

func deletions(r *result.Result) block {
	var lines []string
	for _, change := range byOperation(r.Where(result.Change.Destructive)) {
		lines = append(lines, "> - "+outcome(r, change)+": "+describe(change))
	}
	return block{before: deletionsHeading(r, len(lines)), lines: lines, prefix: "> - "}
}

func deletionsHeading(r *result.Result, count int) string {
	heading := "Deletes or replaces " + plural(count, "resource")
	if isDrift(r) {
		heading = plural(count, "resource") + " no longer there"
	}
	return "> [!WARNING]\n> **" + heading + "**\n"
}

// refactorings follow the deletions that they are about, unless a refusal has led with them.
func refactorings(results []*result.Result) block {
	var texts []string
	for _, r := range results {
		if r.Failure != nil && r.Failure.Reason == result.ReasonForbiddenChange {
			continue
		}
		for _, change := range r.Where(func(change result.Change) bool { return change.LooksLike != nil }) {
			text := "**" + change.LooksLike.Sentence(change.URN, code) + "**"
			for _, paste := range change.LooksLike.Pastes {
				lines, _ := fenced(paste.Language, strings.Split(paste.Lines, "\n")).render(SummaryLimit)
				text += "\n" + change.LooksLike.Instruction(paste, code) + "\n\n" + strings.TrimRight(lines, "\n") + "\n"
			}
			// Staging and production need the same alias.
			if !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return block{lines: texts}
}

// resources lists the changes that deletions does not.
func resources(r *result.Result) block {
	others := r.Where(func(change result.Change) bool { return !change.Destructive() })
	var lines []string
	for _, group := range grouped(r, others) {
		lines = append(lines, fmt.Sprintf("- %s (%d)", group.name, len(group.changes)))
		for _, change := range group.changes {
			lines = append(lines, "  - "+describe(change))
		}
	}
	heading := "Changes"
	if len(others) < len(r.Changes) {
		heading = "Other changes"
	}
	switch {
	case r.Failure != nil && !r.Preview:
		heading += " before the run stopped"
	case r.Failure != nil && r.HasChanges == nil:
		heading += " seen before the preview stopped"
	}
	return list(heading, lines)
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
