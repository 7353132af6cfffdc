package report

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fairshare"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
)

// leastForDetails is about the room that a folded stack needs to show one change.
const leastForDetails = 400

// allDeletions is one warning for all stacks. A stack whose share is too small for a line for each gets one line of names.
func allDeletions(listed []Stack, limit int) string {
	destructive := slices.DeleteFunc(slices.Clone(listed), func(s Stack) bool { return !s.isDestructive() })
	if len(destructive) == 0 {
		return ""
	}
	var texts []string
	var needs []int
	count := 0
	for _, s := range destructive {
		text := "> - " + code(s.Key()) + "\n"
		for _, line := range deletions(s.Result).lines {
			text += ">   " + strings.TrimPrefix(line, "> ") + "\n"
			count++
		}
		texts = append(texts, text)
		needs = append(needs, len(text))
	}
	all := block{before: deletionsHeading(destructive[0].Result, count), prefix: "> - "}
	for i, share := range fairshare.Divide(limit-len(all.before)-noteSize, needs) {
		if share < needs[i] {
			texts[i] = deletedNames(destructive[i], share)
		}
		all.lines = append(all.lines, strings.TrimSuffix(texts[i], "\n"))
	}
	return render(all, limit)
}

func deletedNames(s Stack, limit int) string {
	var names []string
	for _, change := range byOperation(s.Where(result.Change.Destructive)) {
		_, name := result.SplitURN(change.URN)
		names = append(names, code(name))
	}
	return joinWithin("> - "+code(s.Key())+": ", names, limit-1)
}

// hasDetails keeps the outputs of an up that has changed nothing: its report is where people look for an address.
func (s Stack) hasDetails(o Options) bool {
	showsOutputs := command.Named(s.Command).AlwaysShowsOutputs && len(s.Outputs) > 0 && !s.HidesOutputs
	hasRun := len(s.Phases) > 0 || s.Remark != ""
	return hasRun && (s.hasNews() || (showsOutputs && !o.IsComment))
}

// allDetails folds each stack. The logs get only what the other parts of all stacks leave.
func allDetails(all []Stack, limit int, o Options) (text string, isCut bool) {
	shown := slices.DeleteFunc(slices.Clone(all), func(s Stack) bool { return !s.hasDetails(o) })
	var needs, logNeeds []int
	for _, s := range shown {
		need := len(foldOf(s).frame([]string{""}))
		for _, one := range detailsOf(s, o) {
			need += one.need()
		}
		needs = append(needs, need)
		logNeeds = append(logNeeds, s.logNeed(o))
	}
	shares := fairshare.Divide(limit, needs)
	if len(shares) > 0 && slices.Max(shares) < min(leastForDetails, slices.Max(needs)) {
		shown = shown[:max(limit, 0)/leastForDetails]
		shares = fairshare.Divide(limit, needs[:len(shown)])
		isCut = true
	}
	for _, share := range shares {
		limit -= share
	}
	var texts []string
	for i, logShare := range fairshare.Divide(limit, logNeeds[:len(shown)]) {
		text, lacksSomething := details(shown[i], shares[i], logShare, o)
		texts = append(texts, text)
		isCut = isCut || lacksSomething
	}
	return strings.Join(texts, ""), isCut
}

func (s Stack) logNeed(o Options) int {
	const roomForFrame = 100
	// A gate's refusal is all in its cause.
	hasFailed := s.Failure != nil && s.Failure.AcceptCode == ""
	if !s.hasNews() || s.LogSize == 0 || (o.IsComment && !hasFailed) {
		return 0
	}
	return s.LogSize + roomForFrame
}

// foldOf puts the name into HTML, where Markdown has no effect and a code element keeps GitHub from linking it.
func foldOf(s Stack) block {
	title := fmt.Sprintf("<code>%s</code>", html.EscapeString(printable(s.Key())))
	ending := Ending(s.Result)
	if s.Status != result.Succeeded {
		ending = string(s.Status)
	}
	return block{}.folded(joinFacts(title, ending))
}

// detailsOf leaves out what the top of the report has, and the log.
func detailsOf(s Stack, o Options) []part {
	if !s.hasNews() {
		return []part{{block: outputs(s.Result), share: 100}}
	}
	var parts []part
	if !o.IsComment {
		parts = append(parts, part{block: block{lines: s.about()}, importance: 13, share: 100})
	}
	for _, one := range partsOf(s.Result, o) {
		isInOneFoldForAll := o.IsComment && one.name == outputsPart
		if !one.isAtTopOfMany && one.name != logPart && !isInOneFoldForAll {
			one.share = 100
			parts = append(parts, one)
		}
	}
	return parts
}

// about has a line for each thing that there is to say of the stack as a whole.
func (s Stack) about() []string {
	about := s.Job.Sentences(code)
	if s.Remark != "" {
		about = append(about, strings.TrimSpace(remarkOf(s.Result)))
	}
	links := joinFacts(previewedIn(s.Result), link("Pulumi Cloud", s.UpdateURL))
	if links != "" {
		about = append(about, links)
	}
	return about
}

// forReviewer gives a stack a fold only for what the shared edits leave. Notes and outputs each have one fold for all stacks.
func forReviewer(all []Stack, limit int, o Options) (shared, details string, isCut bool) {
	edits, rest := splitShared(resultsOf(all))
	shared = render(block{lines: sharedTexts(edits, limit/2)}, limit)
	notes := block{prefix: "- "}
	addresses := block{prefix: "- "}
	all = slices.Clone(all)
	for i, s := range all {
		if len(s.about()) > 0 {
			notes.lines = append(notes.lines, "- "+code(s.Key())+": "+strings.Join(s.about(), " "))
		}
		if command.Named(s.Command).AlwaysShowsOutputs {
			for _, line := range outputs(s.Result).lines {
				addresses.lines = append(addresses.lines, "- "+code(s.Key())+" "+strings.TrimPrefix(line, "- "))
			}
		}
		withoutWhollyShared(s.Result, rest[i])
		all[i].Result = rest[i]
	}
	o.isInFold = true
	limit -= len(shared)
	forAll := strings.Join(shareOut(limit/4, notes.folded("Notes on "+plural(len(notes.lines), "stack")), addresses.folded("Outputs")), "")
	details, isCut = allDetails(all, limit-len(forAll)-len(" open"), o)
	if hasOneShortFold(rest) {
		details = strings.Replace(details, "<details>", "<details open>", 1)
	}
	return shared, details + forAll, isCut
}

// hasOneShortFold reports whether only one stack has changes to show, and so few that they need not be hidden.
func hasOneShortFold(results []*result.Result) bool {
	var sizes []int
	for _, r := range results {
		size := len(r.OutputChanges)
		for _, change := range r.Changes {
			size += 1 + len(change.Properties)
		}
		if size > 0 || r.Failure != nil {
			sizes = append(sizes, size)
		}
	}
	return len(sizes) == 1 && sizes[0] > 0 && sizes[0] <= maxUnfoldedLines
}

func details(s Stack, limit, logLimit int, o Options) (text string, isCut bool) {
	fold := foldOf(s)
	o.Limit = limit
	texts, shortened := fit(detailsOf(s, o), o, len(fold.frame([]string{""})))
	isCut = len(shortened) > 0
	if s.logNeed(o) > 0 {
		o.Log, o.LogIsCut = s.ReadLog(logLimit)
		log, isLogCut := logBlock(s.Result, o).render(logLimit)
		texts = append(texts, log)
		isCut = isCut || isLogCut || o.LogIsCut
	}
	inner := strings.TrimRight(strings.Join(texts, ""), "\n")
	if inner == "" {
		return "", isCut
	}
	return fold.frame([]string{inner}), isCut
}
