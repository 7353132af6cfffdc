package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	slowestShown = 5
	// Longer lines of a cause are wrapped: GitHub would hide their end behind a scroll bar.
	causeWidth = 110
)

func causes(r *result.Result, limit int) block {
	if r.Failure == nil {
		return block{}
	}
	var lines []string
	for line := range strings.SplitSeq(r.Failure.Brief(limit), "\n") {
		lines = append(lines, wrap(line)...)
	}
	return fenced("text", lines)
}

// wrap breaks a long line after a colon, where one wrapped error ends and the next begins.
func wrap(line string) (lines []string) {
	for len(line) > 2*causeWidth {
		next := strings.Index(line[causeWidth/2:], ": ")
		if next < 0 {
			break
		}
		end := causeWidth/2 + next + 1
		lines = append(lines, line[:end])
		line = " " + line[end:]
	}
	return append(lines, line)
}

func nextStep(r *result.Result) block {
	if r.Failure == nil || r.Failure.NextStep == "" {
		return block{}
	}
	return block{lines: []string{"**Next step:** " + strings.ReplaceAll(r.Failure.NextStep, "_", `\_`)}}
}

// TroubleshootingEntry is the place in the manual that is about a reason.
func TroubleshootingEntry(reason result.Reason) string {
	return "docs/troubleshooting.md#" + string(reason)
}

// whereToLookUp takes nil for a run that has succeeded.
func whereToLookUp(failure *result.Failure, o Options) block {
	if failure == nil {
		return block{}
	}
	return block{lines: []string{o.Troubleshooting(failure.Reason)}}
}

// Troubleshooting is the line that leads to a reason's entry.
func (o Options) Troubleshooting(reason result.Reason) string {
	return "Troubleshooting: " + o.page(string(reason), TroubleshootingEntry(reason))
}

// page links to a place in the manual, or else names it.
func (o Options) page(label, place string) string {
	if o.SourceURL == "" {
		return "Stackhand's " + code(place)
	}
	return link(label, o.SourceURL+"/"+place)
}

// driftAdvice is for a run that has only looked.
func driftAdvice(r *result.Result, o Options) block {
	if !isDrift(r) || !r.Preview || !r.Changed() {
		return block{}
	}
	return list("Next step", []string{
		"- **To undo the drift,** run `command: up` with `refresh: true` on the stack, alone or with `stacks: all`. " +
			"`require-previewed` refuses that once, and gives a code to accept it with.",
		"- **To adopt it,** give the program the new values in a pull request, and deploy that with `refresh: true`.",
		"- More: " + o.page("drift", "docs/deployed.md#drift"),
	})
}

func pending(r *result.Result) block {
	b := list("Interrupted operations", bullets(r.Pending))
	b.after = "\n" + result.PendingAdvice + "\n"
	return b
}

func running(r *result.Result) block {
	return list("Another run is still working on", bullets(r.Running))
}

func about(urn string) string {
	if urn == "" {
		return ""
	}
	return result.Label(urn) + ": "
}

func policies(r *result.Result) block {
	var text strings.Builder
	for _, policy := range r.Policies {
		fmt.Fprintf(&text, "[%s] %s: %s%s\n", policy.Level, policy.Name, about(policy.URN), policy.Message)
	}
	return titled("Policy results", text.String())
}

func warnings(r *result.Result) block {
	var text strings.Builder
	for _, warning := range r.OtherWarnings() {
		text.WriteString(about(warning.URN) + textfile.Shorten(warning.Message, maxLineSize))
		if warning.Count > 1 {
			fmt.Fprintf(&text, " (%d times)", warning.Count)
		}
		text.WriteString("\n")
	}
	return titled("Warnings", text.String())
}

func titled(heading, text string) block {
	if text == "" {
		return block{}
	}
	b := fenced("text", strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
	b.before = "**" + heading + "**\n\n" + b.before
	return b
}

func outputs(r *result.Result) block {
	if r.HidesOutputs {
		return block{}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		value, isText := r.Outputs[name].(string)
		if !isText {
			value = jsontext.Compact(r.Outputs[name])
		}
		lines = append(lines, "- "+code(name)+": "+code(value))
	}
	if r.Preview {
		return list("Present outputs", lines)
	}
	return list("Outputs", lines)
}

func timings(r *result.Result, o Options) block {
	if o.IsComment {
		return block{}
	}
	slow := r.Where(func(change result.Change) bool { return change.Seconds > 1 })
	slices.SortStableFunc(slow, func(a, b result.Change) int { return b.Seconds - a.Seconds })
	var lines []string
	for _, change := range slow[:min(len(slow), slowestShown)] {
		lines = append(lines, fmt.Sprintf("- %s: %s", resourceName(change.URN), time.Duration(change.Seconds)*time.Second))
	}
	for _, phase := range r.Phases {
		lines = append(lines, fmt.Sprintf("- %s: %.1fs", phase.Name, phase.Seconds))
	}
	return block{lines: lines, prefix: "- "}.folded("Slowest resources and time in each phase")
}

// causeLines returns the lines of the cause that the top of the report has already shown whole.
func causeLines(r *result.Result) map[string]bool {
	shown := map[string]bool{}
	if r.Failure == nil || !r.Failure.FitsIn(maxLineSize) {
		return shown
	}
	for _, cause := range r.Failure.Causes {
		for line := range strings.Lines(cause.Message + "\n" + cause.Original()) {
			line = strings.TrimSpace(line)
			shown[line] = line != ""
		}
	}
	return shown
}

func logBlock(r *result.Result, o Options) block {
	if r.TextWithheld {
		return block{lines: []string{"_" + r.WhereTheTextIs() + "_"}}
	}
	var lines []string
	above := causeLines(r)
	for line := range strings.Lines(strings.TrimSpace(o.Log)) {
		line = strings.TrimRight(line, " \r\n")
		repeatsLast := len(lines) > 0 && lines[len(lines)-1] == line
		repeatsCause := above[strings.TrimPrefix(strings.TrimSpace(line), "error: ")]
		saysNothing := result.IsNoise(line) || strings.HasSuffix(line, "error: update failed")
		followsFromCause := result.IsMissedStep(line) && r.Failure != nil
		if repeatsLast || repeatsCause || saysNothing || followsFromCause {
			continue
		}
		lines = append(lines, line)
	}
	b := o.fold(fenced("text", lines), "Log")
	b.keepEnd = o.KeepLogEnd
	return b
}
