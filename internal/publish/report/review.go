package report

import (
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// These parts say what the gates have checked, what they could not, and how to get past them.

var whyNotCompared = map[string]string{
	result.IsSecret:   "secret",
	result.WasUnknown: "not known in the preview",
	result.IsVolatile: "wholly or partly different in every run",
	result.MayDiffer:  "allowed by `may-differ`",
}

func previewedIn(r *result.Result) string {
	if r.Review == nil || len(r.Review.Pulls) == 0 {
		return ""
	}
	var pulls []string
	for _, number := range r.Review.Pulls {
		pulls = append(pulls, fmt.Sprintf("#%d", number))
	}
	return "previewed in " + result.Few(pulls)
}

func lateChanges(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	var lines []string
	for _, urn := range r.Review.Late {
		lines = append(lines, "- "+resourceName(urn))
	}
	return list("Declared during the update, so that no preview could show them", lines)
}

func beyondProvisional(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	var lines []string
	for _, urn := range r.Review.Provisional {
		lines = append(lines, "- "+subjectName(urn))
	}
	return list("Not in the preview, and allowed because that was provisional and nothing is deleted or replaced", lines)
}

// subjectName also takes the words that stand for the stack's outputs.
func subjectName(urn string) string {
	if !strings.HasPrefix(urn, "urn:") {
		return code(urn)
	}
	return resourceName(urn)
}

// notCompared has one line for each resource and reason.
func notCompared(r *result.Result) block {
	if r.Review == nil {
		return block{}
	}
	type group struct{ urn, why string }
	var groups []group
	paths := map[group][]string{}
	for _, value := range r.Review.NotCompared {
		key := group{value.URN, value.Why}
		if paths[key] == nil {
			groups = append(groups, key)
		}
		paths[key] = append(paths[key], code(value.Path))
	}
	var lines []string
	for _, key := range groups {
		lines = append(lines, fmt.Sprintf("- %s, %s: %s", subjectName(key.urn), whyNotCompared[key.why], result.Few(paths[key])))
	}
	return list("Not compared with the preview, except for their paths", lines)
}

// wayOut takes a step's own result.
func wayOut(r *result.Result, o Options) block {
	if r.WayOut == nil {
		return block{}
	}
	// The line is one, however long: a part of it would not work.
	fence := strings.Repeat("`", max(longestBacktickRun(r.WayOut.Line)+1, 3))
	text := "**To accept what was refused:** " + r.WayOut.Advice + "\n\n" + fence + "sh\n" + printable(r.WayOut.Line) + "\n" + fence + "\n\n"
	if r.WayOut.Input != "" {
		text += "The step has to have the input " + code(r.WayOut.Input) + ". "
	}
	more := "More: " + o.page("accept", "docs/gates.md#accept")
	shorter := func() block {
		return block{lines: []string{"**To accept what was refused:** The job's log has the line to paste. " + more}}
	}
	return block{lines: []string{text + more}, shorter: []func() block{shorter}}
}

// inStack names the stack, where a report has several.
func inStack(r *result.Result) string {
	if r.Job == nil {
		return ""
	}
	return code(r.Key()) + ": "
}

func accepted(results []*result.Result) block {
	var lines []string
	for _, r := range results {
		for _, one := range r.Accepted {
			by := ""
			if one.By != "" {
				by = ", by " + code(one.By)
			}
			lines = append(lines, "- "+inStack(r)+"against "+code(one.Gate)+by+": "+joinWithin("", codes(one.Refused), maxLineSize))
		}
	}
	return list("Accepted", lines)
}

func codes(texts []string) (spans []string) {
	for _, text := range texts {
		spans = append(spans, code(text))
	}
	return spans
}

// lagNotes say what lies between a preview and the up after its merge.
func lagNotes(results []*result.Result) block {
	var behind, lacking, lines []string
	for _, r := range results {
		if r.LacksBase {
			lacking = append(lacking, code(r.Key()))
		}
		if r.Behind != "" {
			behind = append(behind, code(r.Key())+" (at "+code(fmt.Sprintf("%.7s", r.Behind))+")")
		}
		if r.Hold != "" {
			lines = append(lines, "> - "+code(r.Key())+" will refuse the deploy of this merge while "+code(r.Hold)+".")
		}
	}
	if len(lacking) > 0 {
		stacks := joinWithin("> - The branch lacks changes that its base has made to ", lacking, roomForNames)
		lines = append(lines, stacks+". Those that are deployed show here as undone or deleted. Update the branch, or `/pulumi up` is refused.")
	}
	if len(behind) > 0 {
		stacks := joinWithin("> - Still behind the base branch: ", behind, roomForNames)
		lines = append(lines, stacks+". The preview includes what is merged and not yet deployed.")
	}
	return block{before: "> [!NOTE]\n", lines: lines, prefix: "> - "}
}

func possibleChanges(results []*result.Result) block {
	var lines []string
	for _, r := range results {
		if r.Possible == nil {
			continue
		}
		lines = append(lines, "- "+inStack(r)+"only if "+result.NameOutputs(r.Possible.HangsOn, code)+" turns out to change")
		for _, change := range byOperation(r.Possible.Changes) {
			lines = append(lines, "  - "+wording(r, change.Op)+": "+describe(change))
		}
	}
	return list("Possible, and not counted", lines)
}
