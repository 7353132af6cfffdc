package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Many is a step with many stacks.
type Many struct {
	// Step has the totals, and the failure that is no one stack's.
	Step   *result.Result
	Stacks []Stack
	// FirstToFail is the index of a stack, or -1.
	FirstToFail int
	Remarks     stacks.Remarks
}

// Stack is one of many.
type Stack struct {
	*result.Result
	LogSize int
	// ReadLog returns at most limit bytes of its log.
	ReadLog func(limit int) (text string, cut bool)
}

// RenderMany writes one report within its limit. The table, the failures and the deletions get their room before any
// stack's details, and within each part every stack gets the same. A comment has the table after all that a reviewer must see.
func RenderMany(m Many, o Options) string {
	head := "### " + manyStatusLine(m) + "\n\n"
	head += render(causes(m.Step, o.Limit/10), o.Limit/8) + render(nextStep(m.Step), o.Limit/20)
	head += render(whereToLookUp(m.Step.Failure, o), o.Limit/20)
	room := o.Limit - len(head) - roomForNote
	// take gives a part at most a percentage of the room that is left.
	take := func(percent int, write func(limit int) string) string {
		text := write(room * percent / 100)
		room -= len(text)
		return text
	}
	takeBlock := func(percent int, b block) string {
		return take(percent, func(limit int) string { return render(b, limit) })
	}
	listed, unchanged := m.sorted()
	all := resultsOf(m.Stacks)
	table := takeBlock(45, stackTable(listed, o))
	unchangedLine := take(20, func(limit int) string { return unchangedStacks(m.Step, unchanged, limit) })
	failed := take(40, func(limit int) string { return failures(m, limit, o) })
	accepting := takeBlock(20, wayOut(m.Step, o))
	said := take(15, func(limit int) string { return remarks(m.Remarks, limit) })
	notes := takeBlock(10, accepted(all)) + takeBlock(10, lagNotes(all)) + takeBlock(10, driftAdvice(m.Step, o))
	deleted := take(100, func(limit int) string { return allDeletions(listed, limit) }) + takeBlock(30, refactorings(all))
	deleted += takeBlock(30, possibleChanges(all))

	var body string
	var isCut bool
	if o.IsComment {
		var shared, details string
		shared, details, isCut = forReviewer(slices.Concat(listed, unchanged), room, o)
		body = head + failed + deleted + accepting + notes + shared + table + unchangedLine + details + said
	} else {
		var details string
		details, isCut = allDetails(slices.Concat(listed, unchanged), room, o)
		body = head + table + failed + deleted + accepting + notes + details + unchangedLine + said
	}
	if isCut {
		body += "_Too long to show whole. The step's `result-file` has every change, and the job's log all of Pulumi's text._\n"
	}
	return strings.TrimRight(body, "\n") + "\n"
}

func resultsOf(all []Stack) (results []*result.Result) {
	for _, s := range all {
		results = append(results, s.Result)
	}
	return results
}

func manyStatusLine(m Many) string {
	icon, _ := verdict(m.Step)
	return joinFacts(icon+" "+ManyEnding(m), shortCommit(m.Step), link("run", m.Step.RunURL))
}

// ManyEnding says how a step with many stacks has ended. It has only our own words and numbers.
func ManyEnding(m Many) string {
	step := m.Step
	subject := command.Named(step.Command).Title()
	if step.Preview && command.Named(step.Command).HasPreviewFlag() {
		subject += " (preview only)"
	}
	_, outcome := verdict(step)
	switch {
	case len(m.Stacks) > 0:
		subject += " of " + plural(len(m.Stacks), "stack")
	case step.Failure == nil:
		subject += ":"
		outcome = "no stack is selected"
	}
	return joinFacts(strings.TrimSpace(subject+" "+outcome), tally(m.Stacks), Totals(step))
}

// tally counts the stacks by their status, unless all have succeeded.
func tally(all []Stack) string {
	counts := map[result.Status]int{}
	for _, s := range all {
		counts[s.Status]++
	}
	if counts[result.Succeeded] == len(all) {
		return ""
	}
	var parts []string
	for _, status := range []result.Status{result.Failed, result.Cancelled, result.Skipped, result.Succeeded} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (s Stack) isDestructive() bool { return slices.ContainsFunc(s.Changes, result.Change.Destructive) }

func (s Stack) hasNews() bool {
	mayHaveOldOutputs := s.Job.View == result.ProvisionalView || len(s.Job.ReadTooEarly)+len(s.Job.ChangedElsewhere) > 0
	return s.Status != result.Succeeded || s.Changed() || len(s.Pending)+len(s.Running) > 0 || mayHaveOldOutputs || s.Remark != "" || s.Possible != nil
}

// urgency is lowest for the stacks that a reader must not miss.
func (s Stack) urgency() int {
	switch {
	case s.Status == result.Failed:
		return 0
	case s.isDestructive():
		return 1
	case s.Status == result.Succeeded:
		return 2
	}
	return 3
}

// sorted keeps the deploy order among stacks that are equally urgent.
func (m Many) sorted() (listed, unchanged []Stack) {
	for _, s := range m.Stacks {
		if s.hasNews() {
			listed = append(listed, s)
		} else {
			unchanged = append(unchanged, s)
		}
	}
	slices.SortStableFunc(listed, func(a, b Stack) int { return a.urgency() - b.urgency() })
	return listed, unchanged
}

// Ending says in a few words how one of many stacks has ended, beyond its status.
func Ending(r *result.Result) string {
	switch {
	case r.Status == result.Skipped:
		return r.Job.SkippedFor + " did not succeed"
	case r.Status == result.Failed:
		return string(r.Failure.Reason)
	case r.HasChanges != nil && !r.Changed():
		return "no changes"
	}
	return Totals(r)
}

// maxRowsUnfolded is how many stacks a comment lists at once.
const maxRowsUnfolded = 15

func stackTable(listed []Stack, o Options) block {
	var columns []string
	for _, known := range operations {
		if slices.ContainsFunc(listed, func(s Stack) bool { return s.Counts[known.op] > 0 }) {
			columns = append(columns, known.op)
		}
	}
	header := "| Stack | Result |"
	rule := "| --- | --- |"
	for _, op := range columns {
		header += " " + strings.ToUpper(op[:1]) + strings.ReplaceAll(op[1:], "-", " ") + " |"
		rule += " ---: |"
	}
	hasReasons := slices.ContainsFunc(listed, func(s Stack) bool { return s.Job.SelectedBecause != "" })
	if hasReasons {
		header += " Selected because |"
		rule += " --- |"
	}
	table := block{before: header + "\n" + rule + "\n", prefix: "| "}
	for _, s := range listed {
		row := "| " + cell(s.Key()) + " | " + resultCell(s) + " |"
		for _, op := range columns {
			if s.Counts[op] > 0 {
				row += fmt.Sprint(" ", s.Counts[op])
			}
			row += " |"
		}
		if hasReasons {
			row += " " + cell(s.Job.SelectedBecause) + " |"
		}
		table.lines = append(table.lines, row)
	}
	if o.IsComment && len(listed) > maxRowsUnfolded {
		return table.folded(plural(len(listed), "stack") + ", and why each was selected")
	}
	return table
}

func resultCell(s Stack) string {
	icon, _ := verdict(s.Result)
	var remarks []string
	remark := func(applies bool, text string) {
		if applies {
			remarks = append(remarks, text)
		}
	}
	switch s.Status {
	case result.Skipped:
		return "⏭️ skipped for " + cell(s.Job.SkippedFor)
	case result.Failed:
		remarks = append(remarks, "failed: "+string(s.Failure.Reason))
	case result.Cancelled:
		remarks = append(remarks, "cancelled")
	}
	remark(s.Status != result.Succeeded && s.Preview && len(s.Changes) > 0, "nothing applied")
	remark(s.Status == result.Succeeded && s.Changed() && len(s.Changes) == 0, "outputs only")
	if s.Failure != nil && s.Failure.AcceptCode != "" {
		remarks = append(remarks, "code "+cell(s.Failure.AcceptCode))
	}
	remark(s.Possible != nil, "possibly more")
	remark(s.Job.IsNew, "new")
	remark(s.Job.View == result.WorstCaseView, "worst case")
	remark(s.Job.View == result.ProvisionalView, "provisional")
	remark(len(s.Job.ChangedElsewhere) > 0, "without a changed upstream")
	remark(len(s.Job.RanAgainAfter) > 0, "ran again")
	remark(len(s.Job.ReadTooEarly) > 0, "read too early")
	remark(s.Review != nil && len(s.Review.Provisional) > 0, "beyond its provisional preview")
	remark(len(s.Pending) > 0, "interrupted operations")
	remark(len(s.Running) > 0, "another run is working")
	return strings.TrimSpace(icon + " " + strings.Join(remarks, ", "))
}

// unchangedStacks is one line for them all.
func unchangedStacks(step *result.Result, unchanged []Stack, limit int) string {
	if len(unchanged) == 0 {
		return ""
	}
	heading := "No changes"
	if command.Named(step.Command).Verb == "" {
		heading = "Succeeded"
	}
	// Stacks that were selected for one reason are named together, and the last of them gives it.
	unchanged = slices.Clone(unchanged)
	slices.SortStableFunc(unchanged, func(a, b Stack) int { return strings.Compare(a.Job.SelectedBecause, b.Job.SelectedBecause) })
	var names []string
	for i, s := range unchanged {
		name := code(s.Key())
		reason := s.Job.SelectedBecause
		if reason != "" && (i == len(unchanged)-1 || unchanged[i+1].Job.SelectedBecause != reason) {
			name += " (selected because " + code(reason) + ")"
		}
		names = append(names, name)
	}
	return joinWithin("**"+heading+":** ", names, limit-len("\n\n")) + "\n\n"
}

// joinWithin counts the items for which there is no room.
func joinWithin(start string, items []string, limit int) string {
	whole := start + strings.Join(items, ", ")
	if len(whole) <= limit {
		return whole
	}
	const roomForCount = len(", 10000 more")
	line := start
	for i, item := range items {
		if len(line)+len(item)+roomForCount > limit {
			return line + fmt.Sprintf("%d more", len(items)-i)
		}
		line += item + ", "
	}
	return line
}

// failures has the first one first. Stacks that have failed alike, as on one backend, share an entry.
func failures(m Many, limit int, o Options) string {
	var failed []Stack
	for i, s := range m.Stacks {
		switch {
		case s.Status != result.Failed:
		case i == m.FirstToFail:
			failed = slices.Insert(failed, 0, s)
		default:
			failed = append(failed, s)
		}
	}
	var distinct []Stack
	names := map[string][]string{}
	for _, s := range failed {
		text := s.Failure.Error()
		if names[text] == nil {
			distinct = append(distinct, s)
		}
		names[text] = append(names[text], code(s.Key()))
	}
	// Less than this would not hold one line of a cause. The table names the other stacks.
	const leastRoom = 600
	distinct = distinct[:min(len(distinct), limit/leastRoom)]
	var blocks []block
	for _, s := range distinct {
		share := limit / len(distinct)
		b := causes(s.Result, min(share/2, SummaryLimit/20))
		b.before = "**❌ " + result.Few(names[s.Failure.Error()]) + "**\n\n" + b.before
		advice := render(nextStep(s.Result), share/3) + render(whereToLookUp(s.Failure, o), share/4)
		b.after += strings.TrimSuffix("\n"+advice, "\n")
		blocks = append(blocks, b)
	}
	return strings.Join(shareOut(limit, blocks...), "")
}
