package result

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

// A gated up is held to a plan, which stops it before any step that its preview did not show. It then goes on in
// another round, and the rounds are reported as one run.

var planViolation = pattern(`^\S+ is not allowed by the plan: |^resource (?:.* )?violates plan: |^no plan for resource `)

func (c *Collector) hasFailedStep() bool {
	return slices.ContainsFunc(c.changes.all, func(change *trackedChange) bool { return change.Progress == Broken })
}

// IsMissedStep reports whether a line is Pulumi's complaint of a planned step that did not happen.
func IsMissedStep(line string) bool {
	return strings.Contains(line, "expected resource operations for ")
}

// IsMigrating reports whether Pulumi has refused to save a plan, because the program migrates a resource's state.
func (c *Collector) IsMigrating() bool {
	return slices.ContainsFunc(c.messages.errors, func(one Cause) bool {
		return strings.Contains(one.Message, "cannot change state while generating an update plan")
	})
}

// withoutPlansStops drops the errors of a plan that only follow from another one, or matter less than a step that has failed.
func (c *Collector) withoutPlansStops(errors []Cause) []Cause {
	hasFailedStep := c.hasFailedStep()
	others := slices.DeleteFunc(slices.Clone(errors), func(one Cause) bool {
		return IsMissedStep(one.Message) || (hasFailedStep && planViolation().MatchString(one.Message))
	})
	if len(others) == 0 {
		return errors
	}
	return others
}

// StoppedByPlan lists the resources at which the plan has stopped an update in which nothing else went wrong.
// The stack itself reads "".
func (c *Collector) StoppedByPlan() []string {
	if !c.applied || !c.Complete() || c.hasFailedStep() || c.FailedToSave() || c.policyFailure() != nil {
		return nil
	}
	var urns []string
	for _, one := range c.messages.errors {
		if planViolation().MatchString(one.Message) {
			urns = append(urns, one.URN)
		}
	}
	return urns
}

// AddEarlierRound puts the changes and warnings of an earlier round before those that the result has.
func (r *Result) AddEarlierRound(round *Collector) {
	var earlier Result
	round.Fill(&earlier, false)
	r.addEarlier(&earlier)
	r.OutputChanges = nil // They are between two rounds. The states before and after the run have the real ones.
}

// AddEarlierRun is AddEarlierRound for a whole run of the stack, which has had to be repeated.
func (r *Result) AddEarlierRun(earlier *Result) {
	r.Phases = slices.Concat(earlier.Phases, r.Phases)
	r.Accepted = slices.Concat(earlier.Accepted, slices.DeleteFunc(r.Accepted, func(later Acceptance) bool {
		return slices.ContainsFunc(earlier.Accepted, func(one Acceptance) bool { return one.Code == later.Code })
	}))
	if !earlier.HasChangedSomething() {
		return
	}
	if r.Preview {
		r.OutputChanges = nil
	}
	r.addEarlier(earlier)
	r.OutputChanges = slices.Concat(earlier.OutputChanges, r.OutputChanges)
	r.HasChanges = new(true)
	r.TextDropped = r.TextDropped || earlier.TextDropped
	if earlier.Review != nil {
		r.AddReview(*earlier.Review)
	}
}

func (r *Result) addEarlier(earlier *Result) {
	if r.Preview { // The last round has changed nothing, and what it would have changed must not read as done.
		r.Preview = false
		r.Changes = nil
		r.Counts = nil
	}
	if r.Counts == nil {
		r.Counts = map[string]int{}
	}
	later := map[string][]Change{}
	for _, change := range r.Changes {
		later[change.URN] = append(later[change.URN], change)
	}
	replaced := map[string]bool{}
	for _, change := range earlier.Where(Change.TookEffect) {
		r.Changes = append(r.Changes, change)
		r.Counts[change.Op]++
		replaced[change.URN] = change.Op == Replace
		isCountedAsSame := change.Op != Delete && !slices.ContainsFunc(later[change.URN], func(other Change) bool { return !other.OldCopy })
		if isCountedAsSame {
			r.Counts[string(apitype.OpSame)]--
		}
	}
	// Pulumi deletes last, so the second half of a replacement falls to the later round.
	r.Changes = slices.DeleteFunc(r.Changes, func(change Change) bool {
		endsReplacement := change.OldCopy && change.Progress == Done && replaced[change.URN]
		if endsReplacement {
			r.Counts[Delete]--
		}
		return endsReplacement
	})
	maps.DeleteFunc(r.Counts, func(_ string, count int) bool { return count <= 0 })
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return strings.Compare(a.URN, b.URN) })
	if len(r.Changes) > 0 {
		r.HasChanges = new(true)
	}
	for _, warning := range earlier.Warnings {
		isRepeated := slices.ContainsFunc(r.Warnings, func(other Notice) bool { return other.URN == warning.URN && other.Message == warning.Message })
		if !isRepeated {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}
