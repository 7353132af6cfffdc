package refactor

import (
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// This file has what the entries mean for a stack's previews and gates.

// Stage says how the states that a request runs on stand to the plan's renames and moves.
type Stage int

// The stages.
const (
	// Unedited is for a preview on the real backend.
	Unedited Stage = iota
	// Rehearsed is for one on a copy, in which the edits have been made.
	Rehearsed
	// Edited is for the update that follows them, and for its previews.
	Edited
)

// Adjust returns a request with what the entries add to it.
func (m *Member) Adjust(request deploy.Request, stage Stage) deploy.Request {
	refactoring := &request.Refactoring
	isPreview := !request.Operation.Writes()
	refactoring.Kept = m.kept
	if m.Retirement == nil {
		refactoring.IfEmpty = m.checkNotRenamed
	}
	if stage != Edited {
		refactoring.History = m.History
	}
	if isPreview && (m.IsEdited() || m.MayForget()) {
		refactoring.Restate = func(changes []result.Change) []result.Change { return m.restate(changes, stage) }
	}
	if isPreview && m.sparesProtected(stage) { // Verify stands in for Pulumi's own check.
		request.Operation.Extra = slices.Concat(request.Operation.Extra, []string{"--ignore-protect"})
	}
	// Should another run take the stack away meanwhile, an empty one must not take its place.
	request.Create = request.Create && !m.IsRenamed()
	return request
}

// History is that of the real stack, as it was before the step.
// A step that only previews does without one that cannot be read.
func (m *Member) History() (pulumi.History, error) {
	history, err := m.stored.history()
	if !m.present.request.Operation.Writes() {
		return history, nil
	}
	return history, err
}

// Stored is the real stack, under the name that its state had before the step.
func (m *Member) Stored() pulumi.Stack { return m.stored.stack }

// spared is the change that takes the place of a resource's deletion. Its Op is "" if there is none.
func (m *Member) spared(urn string, stage Stage) result.Change {
	i := slices.IndexFunc(m.movedOut, func(change result.Change) bool { return change.URN == urn })
	if i >= 0 && stage == Unedited {
		return m.movedOut[i]
	}
	return m.dropped[urn]
}

func (m *Member) sparesProtected(stage Stage) bool {
	if !m.IsEdited() && !m.MayForget() {
		return false
	}
	resources, _ := m.withArriving()
	return slices.ContainsFunc(resources, func(one pulumi.Resource) bool { return one.IsProtected && m.spared(one.URN, stage).Op != "" })
}

// restate gives a preview's changes as they will be together with the edits.
func (m *Member) restate(changes []result.Change, stage Stage) (restated []result.Change) {
	for _, change := range changes {
		instead := m.spared(change.URN, stage)
		switch {
		case change.Op == result.Delete && !change.OldCopy && instead.Op != "":
			restated = append(restated, instead)
		case change.Op == result.Create && stage == Unedited && has(m.movedIn, result.MoveIn, change.URN):
		default:
			restated = append(restated, change)
		}
	}
	if stage == Edited {
		return restated
	}
	if m.IsRenamed() {
		restated = append(restated, m.renaming())
	}
	for _, change := range m.movedOut {
		passesThrough := has(m.movedIn, result.MoveIn, change.URN)
		if (stage == Rehearsed || passesThrough) && !has(changes, result.Create, change.URN) {
			restated = append(restated, change)
		}
	}
	for _, change := range m.movedIn {
		restated = append(restated, change)
		if stage == Unedited && !has(m.movedOut, result.MoveOut, change.URN) && !createsLike(changes, change.URN) {
			dropping, isSpared := m.dropped[change.URN]
			if !isSpared {
				dropping = result.Change{URN: change.URN, Op: result.Delete, Progress: result.Planned}
			}
			restated = append(restated, dropping)
		}
	}
	return restated
}

func has(changes []result.Change, op, urn string) bool {
	return slices.ContainsFunc(changes, func(change result.Change) bool { return change.Op == op && change.URN == urn })
}

// createsLike goes by the type, because a preview without the resource does not show an alias for it.
func createsLike(changes []result.Change, urn string) bool {
	kind, _ := result.SplitURN(urn)
	return slices.ContainsFunc(changes, func(change result.Change) bool {
		ofChange, _ := result.SplitURN(change.URN)
		return change.Op == result.Create && ofChange == kind
	})
}

// CanBePreviewed is false where the stack has no state under its name until the edits are made.
func (m *Member) CanBePreviewed(stage Stage) bool { return stage != Unedited || !m.IsRenamed() }

// NoteProvisional is for a stack whose last preview has had to run at the stage Unedited.
func (m *Member) NoteProvisional() {
	if !m.present.request.Operation.Writes() {
		m.warnf("Provisional: the edits of the state could not be rehearsed, so what they lead to will show only in the up.")
	}
}

// Verify holds the entries against a preview that Adjust has prepared. It passes one that has not run to its end.
func (m *Member) Verify(preview *result.Result, stage Stage) error {
	if preview.HasChanges == nil || !m.IsConcerned {
		return nil
	}
	var problems []error
	if stage != Edited {
		problems = append(problems, m.verifyMoves(preview.Changes, stage))
	}
	if m.sparesProtected(stage) {
		resources, _ := m.withArriving()
		protected := slices.DeleteFunc(resources, func(one pulumi.Resource) bool {
			return !one.IsProtected || !has(preview.Changes, result.Delete, one.URN)
		})
		if len(protected) > 0 {
			problems = append(problems, result.Fail(result.ReasonResource, labelsOf(urnsOf(protected))+" cannot be deleted, because it is protected.",
				nothingChanged+"Deploy it with protect: false first."))
		}
	}
	if m.present.request.Operation.ExpectNoChanges && preview.Failure == nil && len(preview.Changes) > 0 {
		problems = append(problems, result.Fail(result.ReasonUnexpectedChanges, "No changes were expected, but stackhand.yaml asks for some.", ""))
	}
	return joined(problems...)
}

func (m *Member) verifyMoves(changes []result.Change, stage Stage) error {
	if !m.CanBePreviewed(stage) && len(m.movedIn)+len(m.movedOut) > 0 {
		return refuse(m.entry, m.Key()+" is also being renamed, so that nothing can show the move to be sound.", "Deploy the rename first, and then the move.")
	}
	for _, line := range m.awaited {
		isMeant := func(change result.Change) bool { return change.Op != result.Delete && fits(line, change.URN) }
		if !slices.ContainsFunc(changes, isMeant) {
			return refuse(line, "The pattern matches nothing in either stack.", correctIt)
		}
	}
	var declared []string
	for _, change := range m.movedOut {
		if !has(changes, result.MoveOut, change.URN) {
			declared = append(declared, change.URN)
		}
	}
	if len(declared) > 0 {
		return refuse(m.entry, fmt.Sprintf("The program of %s still declares %s, and would make it again.", m.Key(), labelsOf(declared)),
			"Take it out of that program, or narrow the pattern.")
	}
	return nil
}
