package result

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

const (
	unsavedChangesAdvice = "The changes that are listed as not saved have happened, but the state may not know of them. " +
		"Once the backend is back, run refresh with args: --clear-pending-creates, and import or delete what was created."
	unsavedOutputsAdvice = "The stack's new outputs were not saved. Once the backend is back, run this step again."
)

// FailedToSave reports whether a write of the state failed. If that was the last one, Pulumi still exits with 0.
func (c *Collector) FailedToSave() bool {
	return slices.ContainsFunc(c.messages.errors, func(one Cause) bool { return cause.IsFailedSave(one.Message) })
}

// FailedToSaveAfter reports whether the state could not be saved after a resource's step. For "", that is the stack's own.
func (c *Collector) FailedToSaveAfter(urn string) bool {
	return slices.ContainsFunc(c.messages.errors, func(one Cause) bool {
		return one.URN == urn && cause.IsFailedSave(one.Message) && !cause.IsFailedSaveBeforeStep(one.Message)
	})
}

// noteFailedSave ends a step that Pulumi has announced and then not taken, because it could not first save that it would.
func (c *Collector) noteFailedSave(urn, message string) {
	if !cause.IsFailedSaveBeforeStep(message) {
		return
	}
	delete(c.running, urn)
	for _, change := range c.changes.all {
		if change.URN == urn && change.Progress == Started {
			change.Progress = Broken
		}
	}
}

// MarkUnsaved corrects a failed run's changes by what the state has of them, and adds to its advice.
func (r *Result) MarkUnsaved(isUnsaved func(Change) bool, outputsAreUnsaved bool) {
	advice := ""
	if outputsAreUnsaved {
		advice = unsavedOutputsAdvice
		r.OutputChanges = nil
	}
	for i, change := range r.Changes {
		if !change.TookEffect() || !isUnsaved(change) {
			continue
		}
		r.Changes[i].Progress = Unsaved
		r.Changes[i].Partly = false
		if r.Counts != nil {
			r.Counts[change.Op]--
		}
		advice = unsavedChangesAdvice
	}
	maps.DeleteFunc(r.Counts, func(_ string, count int) bool { return count <= 0 })
	r.Failure.NextStep = strings.TrimSpace(r.Failure.NextStep + " " + advice)
}
