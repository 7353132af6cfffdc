// Package report renders a redacted Result as GitHub Markdown.
package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
)

// SummaryLimit is a little under the 1 MiB at which the runner drops a whole summary.
const SummaryLimit = 1_040_000

// commitName matches a commit id that is long enough to abbreviate.
var commitName = regexp.MustCompile(`^[0-9a-f]{7,}$`)

// Options is what a report needs besides the Result.
type Options struct {
	Limit      int // in bytes
	Log        string
	LogIsCut   bool
	KeepLogEnd bool
	// SourceURL is where this release's files can be read, or "".
	SourceURL string
	// IsComment means that the report is for a reviewer, and leaves the details to the job summary.
	IsComment bool

	// isInFold keeps a comment's parts from being folded once more.
	isInFold bool
}

// fold gives a part its title.
func (o Options) fold(b block, title string) block {
	if !o.isInFold {
		return b.folded(title)
	}
	return b.titled(title)
}

func (b block) titled(title string) block {
	b.before = "**" + title + "**\n\n" + b.before
	return b
}

// part is a section of the report, with what decides how much of the size limit it gets.
type part struct {
	name string
	block
	importance int // the lowest is dropped first
	share      int // the most that it may take, in percent of the limit, so that it leaves room for other vital parts
	// isAtTopOfMany means that a report of many stacks has this for all of them together.
	isAtTopOfMany bool
}

// Render writes the report within its limit.
func Render(r *result.Result, o Options) string {
	status := statusLine(r)
	if r.Failure == nil && !r.Changed() && len(r.Pending)+len(r.Running) == 0 {
		return withoutChanges(r, status, o)
	}
	head := "### " + status + "\n\n" + remarkOf(r)
	texts, shortened := fit(partsOf(r, o), o, len(head)+roomForNote)
	body := head + strings.Join(texts, "")
	if len(shortened) > 0 {
		body += "_Too long to show whole. Cut or left out: " + strings.Join(shortened, ", ") + ". " +
			"The step's `result-file` has every change, and the job's log all of Pulumi's text._\n"
	}
	return strings.TrimRight(body, "\n") + "\n"
}

const (
	logPart     = "the log"
	outputsPart = "outputs"
	// roomForNote is for the sentence that says what was cut.
	roomForNote = 500
)

// partsOf lists the sections in the order in which they are shown.
func partsOf(r *result.Result, o Options) []part {
	shared, rest := block{}, r
	if o.IsComment && !o.isInFold {
		edits, others := splitShared([]*result.Result{r})
		shared = block{lines: sharedTexts(edits, o.Limit/4)}
		rest = others[0]
	}
	return []part{
		{name: "the cause", block: causes(r, o.Limit/5), importance: 12, share: 25, isAtTopOfMany: true},
		{name: "the next step", block: nextStep(r), importance: 12, share: 5, isAtTopOfMany: true},
		{name: "where to look it up", block: whereToLookUp(r.Failure, o), importance: 11, share: 5, isAtTopOfMany: true},
		{name: "deletions", block: deletions(r), importance: 10, share: 95, isAtTopOfMany: true},
		{name: "what looks like a refactoring", block: refactorings([]*result.Result{r}), importance: 9, share: 20, isAtTopOfMany: true},
		{name: "how to accept", block: wayOut(r, o), importance: 12, share: 10, isAtTopOfMany: true},
		{name: "what was accepted", block: accepted([]*result.Result{r}), importance: 11, share: 10, isAtTopOfMany: true},
		{name: "what is not deployed", block: lagNotes([]*result.Result{r}), importance: 11, share: 5, isAtTopOfMany: true},
		{name: "what to do about drift", block: driftAdvice(r, o), importance: 11, share: 5, isAtTopOfMany: true},
		{name: "counts", block: counts(r), importance: 12, share: 5, isAtTopOfMany: true},
		{name: "shared edits", block: shared, importance: 8, share: 100},
		{name: "pending operations", block: pending(r), importance: 11, share: 10},
		{name: "running operations", block: running(r), importance: 11, share: 10},
		{name: "changed resources", block: resources(r), importance: 7, share: 100},
		{name: "changes that no preview could show", block: lateChanges(r), importance: 9, share: 10},
		{name: "changes beyond a provisional preview", block: beyondProvisional(r), importance: 9, share: 10},
		{name: "values that were not compared", block: notCompared(r), importance: 6, share: 10},
		{name: "resources that did not run", block: notRun(r), importance: 6, share: 10},
		{name: "the diff", block: propertyDiff(rest, o), importance: 4, share: 100},
		{name: "policy results", block: policies(r), importance: 8, share: 20},
		{name: "warnings", block: warnings(r), importance: 5, share: 20},
		{name: outputsPart, block: outputs(r), importance: 3, share: 100},
		{name: "timings", block: timings(r, o), importance: 2, share: 100},
		{name: logPart, block: logBlock(r, o), importance: 1, share: 100},
	}
}

// fit shares out what is left of the limit after used bytes, to the most important part first.
// It returns each part's text, and the names of the parts that are not whole.
func fit(parts []part, o Options, used int) (texts, shortened []string) {
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return parts[b].importance - parts[a].importance })

	room := o.Limit - used
	texts = make([]string, len(parts))
	for _, i := range order {
		budget := min(room, o.Limit*parts[i].share/100)
		text, cut := parts[i].render(budget)
		texts[i] = text
		room -= len(text)
		cameCut := parts[i].name == logPart && o.LogIsCut
		if cut || cameCut {
			shortened = append(shortened, parts[i].name)
		}
	}
	return texts, shortened
}

// withoutChanges is one line. An "up" keeps its outputs: its comment is where people look for the stack's address.
func withoutChanges(r *result.Result, status string, o Options) string {
	text := status + "\n\n" + remarkOf(r)
	text += render(accepted([]*result.Result{r}), o.Limit/10) + render(lagNotes([]*result.Result{r}), o.Limit/10)
	if command.Named(r.Command).AlwaysShowsOutputs {
		text += render(outputs(r), o.Limit-len(text))
	}
	return strings.TrimRight(text, "\n") + "\n"
}

// deployHeading matches the start of the report of an up that has changed something, in every release.
var deployHeading = regexp.MustCompile(`^### ✅ up of .* succeeded`)

// IsOfDeploy reports whether a report is that of an up which has succeeded, and has changed something.
func IsOfDeploy(text string) bool { return deployHeading.MatchString(text) }

// ownWords matches a remark that quotes nothing which could be markup.
var ownWords = regexp.MustCompile(`^[A-Za-z0-9 ,.:;'#/-]*$`)

func remarkOf(r *result.Result) string {
	switch {
	case r.Remark == "":
		return ""
	case ownWords.MatchString(r.Remark) && !strings.Contains(r.Remark, "//"):
		return "**" + strings.TrimSpace(r.Remark) + "**\n\n"
	}
	return longCode(r.Remark, maxLineSize) + "\n\n"
}

func verdict(r *result.Result) (icon, outcome string) {
	switch {
	case r.Status == result.Cancelled:
		return "🛑", "was cancelled"
	case r.Status == result.Failed:
		return "❌", "failed"
	case r.HasChanges != nil && !r.Changed():
		return "✅", "found no changes"
	case r.Changed() && r.Preview:
		return "📝", "" // The totals that follow say what it found.
	}
	return "✅", "succeeded"
}

func statusLine(r *result.Result) string {
	icon, outcome := verdict(r)
	subject := command.Named(r.Command).Title()
	if r.Preview && command.Named(r.Command).HasPreviewFlag() {
		subject += " (preview only)"
	}
	if r.Stack != "" {
		subject += " of " + code(r.Name())
	}
	facts := []string{strings.TrimSpace(icon + " " + subject + " " + outcome)}
	if r.Changed() {
		facts = append(facts, Totals(r))
	}
	notes := len(r.Warnings) + len(r.Policies)
	if notes > 0 && !r.Changed() && r.Failure == nil {
		facts = append(facts, plural(notes, "warning")+" in the log")
	}
	return joinFacts(append(facts, shortCommit(r), previewedIn(r), link("run", r.RunURL), link("Pulumi Cloud", r.UpdateURL))...)
}

func shortCommit(r *result.Result) string {
	if !commitName.MatchString(r.Commit) {
		return ""
	}
	return code(r.Commit[:7])
}

func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
