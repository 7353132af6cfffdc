// Package result is what a run came to, and how Pulumi's events and text become that.
package result

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// FormatVersion is the version of result-file. Fields may be added without changing it.
const FormatVersion = 1

// Status is how a run ended.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	// Skipped is only for one of many stacks.
	Skipped Status = "skipped"
)

// The operations of a Change. Pulumi has a few more, which are passed on as they are.
const (
	Create  = "create"
	Update  = "update"
	Replace = "replace"
	Delete  = "delete"
	Import  = "import"
	// Rename is ours. Pulumi calls a resource that only gets a new URN unchanged.
	Rename = "rename"
	// These three are edits of the state that stackhand.yaml asks for. They leave the real resource alone.
	MoveIn  = "move-in"
	MoveOut = "move-out"
	Forget  = "forget"
)

// Progress is how far a change got.
type Progress string

// The stages of a change.
const (
	Planned Progress = "planned"
	Started Progress = "started"
	Done    Progress = "done"
	Broken  Progress = "failed"
	// Unsaved is a change that has happened, and that the state does not have.
	Unsaved Progress = "unsaved"
)

// Result is the one account of a run. Every output, annotation and report is a view of it.
type Result struct {
	Version       int    `json:"version"`
	Command       string `json:"command"`
	Project       string `json:"project,omitempty"`
	Stack         string `json:"stack,omitempty"`
	Status        Status `json:"status"`
	Preview       bool   `json:"preview"`
	ExitCode      *int   `json:"exitCode"`
	PulumiVersion string `json:"pulumiVersion,omitempty"`
	Commit        string `json:"commit,omitempty"`
	RunURL        string `json:"runUrl,omitempty"`
	UpdateURL     string `json:"updateUrl,omitempty"`

	HasChanges    *bool          `json:"hasChanges"`
	Counts        map[string]int `json:"changeCounts"`
	Changes       []Change       `json:"changes,omitempty"`
	OutputChanges []Property     `json:"outputChanges,omitempty"`
	Outputs       map[string]any `json:"outputs"`

	Failure  *Failure `json:"failure,omitempty"`
	Policies []Policy `json:"policies,omitempty"`
	Warnings []Notice `json:"warnings,omitempty"`
	Review   *Review  `json:"review,omitempty"`
	// Accepted are the refusals that a code has lifted.
	Accepted []Acceptance `json:"accepted,omitempty"`
	// WayOut is set on a step's own result, if any of its stacks has a refusal that a code can lift.
	WayOut *WayOut `json:"wayOut,omitempty"`
	// Possible is set for a preview whose upstreams' unknown outputs may change more than it lists.
	Possible *Possible `json:"possible,omitempty"`
	// Behind is the commit that a previewed stack runs, if its pull request's base has changed the stack since.
	Behind string `json:"behind,omitempty"`
	// LacksBase means that the previewed branch lacks changes which its base has made to the stack.
	LacksBase bool `json:"lacksBase,omitempty"`
	// Hold says why the up after the merge would be refused, as in "pull request #7 holds it".
	Hold string `json:"hold,omitempty"`
	// Remark says in a sentence what the run has done, where its command and its changes do not.
	Remark string `json:"remark,omitempty"`
	// MayHideDrift means that drift which the run has not found may still be there: a refresh has taken it in, or the
	// run has left resources out.
	MayHideDrift bool `json:"-"`
	// KeepsDriftIssue means that the run opens or closes one, and HidesOutputs that no report shows the stack's outputs.
	KeepsDriftIssue bool `json:"-"`
	HidesOutputs    bool `json:"-"`
	// Job is set for one of many stacks.
	Job *Job `json:"among,omitempty"`
	// Standings is set by "command: status", once it has read the stacks.
	Standings []Standing `json:"standings,omitempty"`
	// Pending are the state's operations that were interrupted, and Running those that another run is still working on.
	Pending []string `json:"pendingOperations,omitempty"`
	Running []string `json:"runningOperations,omitempty"`
	Phases  []Phase  `json:"phases,omitempty"`
	// TextWithheld says that the run's secrets are not all known, so that none of its text is here.
	TextWithheld bool `json:"textWithheld,omitempty"`
	// TextDropped says that it is not in the job's log either.
	TextDropped bool `json:"-"`
}

// Change is what happens to one resource.
type Change struct {
	URN        string     `json:"urn"`
	Op         string     `json:"op"`
	Progress   Progress   `json:"progress"`
	ForcedBy   []string   `json:"forcedBy,omitempty"` // the properties that force a replacement
	Properties []Property `json:"properties,omitempty"`
	Options    []Property `json:"options,omitempty"` // protect and retainOnDelete
	Seconds    int        `json:"seconds,omitempty"`
	// Parents are the URNs of the components that the resource belongs to, outermost first.
	Parents []string `json:"parents,omitempty"`
	// RenamedFrom is the URN under which the state knew the resource, which an alias has changed.
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// ImportID is that of the existing resource which the change takes over.
	ImportID string `json:"importId,omitempty"`
	// OldCopy marks the deletion of what an earlier run has already replaced.
	OldCopy bool `json:"oldCopy,omitempty"`
	// DeleteFirst marks a replacement during which the resource does not exist.
	DeleteFirst bool `json:"deleteFirst,omitempty"`
	// Retained marks a deletion that only takes the resource out of the state.
	Retained bool `json:"retained,omitempty"`
	// Partly marks a change that did not end, and has had an effect all the same.
	Partly bool `json:"partly,omitempty"`
	// OtherStack is the one that a move comes from, or goes to.
	OtherStack string `json:"otherStack,omitempty"`
	// LooksLike is set on a deletion for which a preview also creates a like resource.
	LooksLike *Refactoring `json:"looksLike,omitempty"`

	// These are only for finding that out. OldInputs are a deleted resource's, as Properties are a new one's. SharesName means
	// that another resource of its stack has the same name.
	OldInputs  []Property `json:"-"`
	SharesName bool       `json:"-"`

	// These are only for gates. Settings are what a new resource starts with, and a provider that changes.
	Settings []Property `json:"-"`
	// OldID is that of the resource which is changed or deleted.
	OldID string `json:"-"`
	// IsUnchecked means that the provider's own config is unknown, so that it has not yet added its defaults.
	IsUnchecked bool `json:"-"`
}

// Property is one leaf that differs.
type Property = diff.Property

// Policy is a policy's finding.
type Policy struct {
	Name    string `json:"name"`
	Level   string `json:"level"`
	URN     string `json:"urn,omitempty"`
	Message string `json:"message"`
}

// Notice is a warning, and how often it came.
type Notice struct {
	URN     string `json:"urn,omitempty"`
	Message string `json:"message"`
	Count   int    `json:"count"`
	// IsOurs marks one that quotes neither Pulumi nor the program.
	IsOurs bool `json:"-"`
}

// Phase is a part of the step and its duration.
type Phase struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Changed reports whether the run is known to have found changes.
func (r *Result) Changed() bool { return r.HasChanges != nil && *r.HasChanges }

// IsWhole reports whether a preview has shown all that it would do, even if that is forbidden.
func (r *Result) IsWhole() bool { return r.Failure == nil || r.Failure.Reason == ReasonForbiddenChange }

// Where lists the changes for which keep is true.
func (r *Result) Where(keep func(Change) bool) []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(change Change) bool { return !keep(change) })
}

// Destructive reports whether the change deletes something.
func (c Change) Destructive() bool { return c.Op == Delete || c.Op == Replace }

// TookEffect reports whether the resource is no longer what it was before the run.
func (c Change) TookEffect() bool { return c.Progress == Done || c.Progress == Unsaved || c.Partly }
