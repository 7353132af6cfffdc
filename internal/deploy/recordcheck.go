package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	// A late change is one that no preview could show, such as a resource made inside apply(). If an update fails before
	// it, the preview of a re-run does show it, and would be refused for it. So each late change is marked with a variable
	// whose name starts with latePrefix. Pulumi keeps such names in the stack's history, where the re-run finds them.
	latePrefix = "PULUMI_STACKHAND_LATE_V1_"
	// maxMarks bounds those, and the marks of overwritten values.
	maxMarks = 200

	maxDifferences = 100
)

// mayVary says which top-level properties may have another value in the update than in the preview that was judged.
type mayVary func(urn, property string) bool

// anyValue is for a gate that has judged steps, and no values.
func anyValue(string, string) bool { return true }

// recordChecker is require-previewed for an up, through all its rounds.
type recordChecker struct {
	recorder *recorder
	search   *recordSearch
	log      *actions.Log
	result   *result.Result

	// passed has the preview of each round so far.
	passed []record.Description
	// unchanged has the URNs that those previews have left as they were.
	unchanged map[string]bool
	// late has the changes of those rounds that were let through because no earlier preview could show them.
	late []record.LateChange
	// overwritten has the marks of the last round.
	overwritten []string
	// unpreviewed is a commit that may be why the last round is refused, or "".
	unpreviewed string
}

// judge compares a preview with those of pull requests. It is nil for a preview without changes.
func (r *recordChecker) judge(ctx context.Context, seen *previews) (*record.Comparison, error) {
	if !r.recorder.shownBy(seen.first).HasChanges() {
		return nil, nil
	}
	comparison, err := r.search.settle(ctx, func() (*record.Comparison, error) { return r.compare(ctx, seen) })
	if err != nil || comparison.Passes() {
		return comparison, err
	}
	comparison.AllowKnownLate(r.wasLateInAnEarlierRun)
	comparison.AllowProvisional(func() bool { return r.search.isAllRecorded(ctx) })
	if !comparison.Passes() {
		r.unpreviewed = r.search.newestUnpreviewed(ctx)
	}
	return comparison, nil
}

// compare holds the preview against all records that have been found so far.
func (r *recordChecker) compare(ctx context.Context, seen *previews) (*record.Comparison, error) {
	if seen.first != nil && slices.ContainsFunc(r.search.Records, record.Reviewed.NeedsSecondPreview) {
		if err := r.recorder.previewAgain(ctx, seen); err != nil {
			return nil, err
		}
	}
	comparison := record.Compare(r.describe(*seen))
	for _, reviewed := range slices.Concat(r.search.Records, r.recorder.executor.request.Refactoring.Rehearsed) {
		comparison.Add(reviewed)
	}
	for _, earlier := range r.passed {
		comparison.Add(record.Reviewed{Record: earlier.WholeRecord()})
	}
	if len(r.passed) > 0 {
		comparison.AllowLate(r.passed[len(r.passed)-1], r.unchanged)
		comparison.AllowKnownLate(func(change record.LateChange) bool { return slices.Contains(r.late, change) })
	}
	return comparison, nil
}

func (r *recordChecker) describe(seen previews) record.Description {
	return r.recorder.describePreviews(seen, r.search.ownCommits)
}

func (r *recordChecker) lateVariable(change record.LateChange) string {
	return latePrefix + strings.ToUpper(change.Mark(r.search.records.RunCommit()))
}

// wasLateInAnEarlierRun reports whether the stack's history marks a change as late at this commit. The marks of the last
// deploy do not count, because it has finished all its changes.
func (r *recordChecker) wasLateInAnEarlierRun(change record.LateChange) bool {
	variable := r.lateVariable(change)
	return slices.ContainsFunc(r.search.updates, func(update pulumi.Update) bool { return !update.IsDeploy() && update.HadVariable(variable) })
}

// marks are the variables for the update that follows a preview which has passed.
func (r *recordChecker) marks() environ.Env {
	marks := environ.Env{}
	for _, change := range r.late[:min(len(r.late), maxMarks)] {
		marks[r.lateVariable(change)] = "true"
	}
	for _, mark := range r.overwritten[:min(len(r.overwritten), maxMarks)] {
		marks[pulumi.OverwrittenPrefix+mark] = "true"
	}
	return marks
}

// markLateForRerun is for an update that has ended before it made its late changes. It previews what is left, and
// gets the marks into the history through a refresh of no resource. If any of that fails, a re-run is only refused.
func (r *recordChecker) markLateForRerun(ctx context.Context, operation pulumi.Operation) {
	preview := r.recorder.executor.execute(ctx, engine.Command{Operation: operation.Previewed(), Quiet: true})
	if preview.err != nil {
		return
	}
	comparison := record.Compare(r.describe(previews{first: preview.Execution}))
	comparison.AllowLate(r.passed[len(r.passed)-1], r.unchanged)
	r.late = comparison.Late()
	if len(r.late) == 0 {
		return
	}
	r.log.Infof("Noting in the stack's history which changes no preview could show, so that a re-run may finish them.")
	note := pulumi.Operation{Verb: pulumi.Refresh, Targets: []string{"urn:pulumi:no stack has this name::**"}, Message: "Stackhand: notes for a re-run"}
	r.recorder.executor.execute(ctx, engine.Command{Operation: note, Env: r.marks(), Quiet: true})
}

// notePassed takes what judge has returned. Whatever that has refused has been accepted.
func (r *recordChecker) notePassed(seen previews, comparison *record.Comparison) mayVary {
	isFirstRound := len(r.passed) == 0
	if seen.first != nil {
		for _, urn := range seen.first.Events.Unchanged() {
			r.unchanged[urn] = true
		}
	}
	if comparison == nil {
		r.passed = append(r.passed, record.Description{})
		return anyValue
	}
	description := r.describe(seen)
	comparison.Accept(description)
	r.passed = append(r.passed, description)
	if !r.recorder.spec.Operation.Writes() {
		r.recorder.executor.outcome.Rehearsed = []record.Reviewed{{Record: description.WholeRecord()}}
	}
	r.late = slices.Concat(r.late, comparison.Late())
	history, _ := r.search.history() // Without it, more values get a mark.
	lastDeploy, _ := history.LastDeploy()
	r.overwritten = comparison.Overwritten(lastDeploy.Commit())
	r.result.AddReview(comparison.Review())
	if isFirstRound && len(comparison.Pulls()) > 0 {
		r.log.Infof("The changes were compared with those that %s previewed.", namePulls(comparison.Pulls()))
	}
	return comparison.MayVary()
}

func (r *recordChecker) refusal(comparison *record.Comparison) *result.Failure {
	differences := comparison.Differences()
	more := len(differences) - maxDifferences
	if more > 1 {
		// The last line is always kept. With a record of little detail, it says that the list may be incomplete.
		differences = append(differences[:maxDifferences-1:maxDifferences-1], fmt.Sprintf("… %d more", more), differences[len(differences)-1])
	}
	whyNone := result.Few(r.search.WhyNone)
	message := "No preview of these changes was found: " + whyNone
	if len(comparison.Pulls()) > 0 {
		message = fmt.Sprintf("The changes are not those that %s previewed:", namePulls(comparison.Pulls()))
	}
	message += "\n  " + strings.Join(differences, "\n  ")
	if len(comparison.Pulls()) > 0 && whyNone != "" {
		message += "\nWithout a preview that counts: " + whyNone
	}
	// The lines above say why the run's own commit has no preview.
	if r.unpreviewed != "" && r.unpreviewed != r.search.records.RunCommit() {
		message += fmt.Sprintf("\nCommit %s has changed the stack's files without a preview.", r.unpreviewed)
	}
	if r.search.whyNoMore != nil {
		message += fmt.Sprintf("\nThe pull requests that were merged since the last deploy are not all known: %v", r.search.whyNoMore)
	}
	return notPreviewed(message, "")
}

func namePulls(numbers []int) string {
	var names []string
	for _, number := range numbers {
		names = append(names, fmt.Sprintf("#%d", number))
	}
	if len(names) == 1 {
		return "pull request " + names[0]
	}
	return "pull requests " + result.Few(names)
}
