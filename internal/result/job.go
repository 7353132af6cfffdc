package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// View says how a preview has seen the outputs that its upstream stacks are about to change.
type View string

// The views.
const (
	// PendingView has the outputs of the upstreams' previews.
	PendingView View = "pending"
	// WorstCaseView is the same, where some of those are not known yet.
	WorstCaseView View = "worst-case"
	// ProvisionalView has the outputs as they are now.
	ProvisionalView View = "provisional"
)

// Job is how a stack has fared among the others of its step. It names stacks as "project/stack".
type Job struct {
	WorkDir string `json:"workDir"`
	// SelectedBecause is the reason that "command: stacks" would give.
	SelectedBecause string `json:"selectedBecause"`
	// SkippedFor is the stack that this one had to wait for, and that did not succeed.
	SkippedFor string `json:"skippedFor,omitempty"`
	// WasNotRun means that the stack is current, and that its upstreams have changed nothing.
	WasNotRun bool `json:"notRun,omitempty"`
	// RanAgainAfter are the upstreams that its first run had read too early. ReadTooEarly are those for which that could
	// not be made good.
	RanAgainAfter []string `json:"ranAgainAfter,omitempty"`
	ReadTooEarly  []string `json:"readTooEarly,omitempty"`
	// ChangedElsewhere are the upstreams that have changed, and that work-dir or stack-name leaves out of the step.
	ChangedElsewhere []string `json:"changedElsewhere,omitempty"`

	// IsNew means that the stack does not exist, and was previewed without being created.
	IsNew   bool             `json:"new,omitempty"`
	View    View             `json:"view,omitempty"`
	Pending []PendingOutputs `json:"pendingOutputs,omitempty"`
}

// PendingOutputs are those that an upstream's preview would change.
type PendingOutputs struct {
	Stack   string   `json:"stack"`
	Outputs []string `json:"outputs"`
}

// Possible are the changes that a preview shows only while some outputs of its upstreams are unknown.
type Possible struct {
	Changes []Change         `json:"changes"`
	HangsOn []PendingOutputs `json:"hangsOn"`
}

// NameOutputs lists upstreams, each with its outputs. quote marks a name as one.
func NameOutputs(upstreams []PendingOutputs, quote func(string) string) string {
	var texts []string
	for _, upstream := range upstreams {
		text := quote(upstream.Stack)
		if len(upstream.Outputs) > 0 {
			text += " (" + fewQuoted(upstream.Outputs, quote) + ")"
		}
		texts = append(texts, text)
	}
	return Few(texts)
}

func fewQuoted(names []string, quote func(string) string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quote(name))
	}
	return Few(quoted)
}

// Sentences say all of this that a reader has to know. quote marks a name as one.
func (j *Job) Sentences(quote func(string) string) (sentences []string) {
	if j == nil {
		return nil
	}
	names := func(list []string) string { return fewQuoted(list, quote) }
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if j.WasNotRun {
		say("Not run, because it is current and its upstreams have changed nothing.")
	}
	if len(j.RanAgainAfter) > 0 {
		say("Ran again after %s, which its first run had read too early. The changes are those of both runs.", names(j.RanAgainAfter))
	}
	if len(j.ReadTooEarly) > 0 {
		say("Read %s too early and was not run again, so it may have outputs that are out of date.", names(j.ReadTooEarly))
	}
	if len(j.ChangedElsewhere) > 0 {
		say("The upstream %s has changed too, and is not part of this step. This run has had its present outputs.", names(j.ChangedElsewhere))
	}
	if j.IsNew {
		say("This stack does not exist yet. It was previewed without being created.")
	}
	pending := NameOutputs(j.Pending, quote)
	switch j.View {
	case PendingView:
		say("Previewed with the pending outputs of %s.", pending)
	case WorstCaseView:
		say("The worst case: some pending outputs of %s are not known yet, so all that may depend on them counts as changing.", pending)
	case ProvisionalView:
		if len(j.Pending) > 0 { // Without any, a warning of the result says why.
			say("Provisional: previewed with the present outputs of %s, which may change first.", pending)
		}
	}
	return sentences
}

func (j *Job) texts() []*string {
	texts := []*string{&j.WorkDir, &j.SelectedBecause, &j.SkippedFor}
	addAll := func(list []string) {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	addAll(j.RanAgainAfter)
	addAll(j.ReadTooEarly)
	addAll(j.ChangedElsewhere)
	for i := range j.Pending {
		texts = append(texts, &j.Pending[i].Stack)
		addAll(j.Pending[i].Outputs)
	}
	return texts
}

// Key is "project/stack", without any organization.
func (r *Result) Key() string {
	return r.Project + "/" + r.Stack[strings.LastIndexByte(r.Stack, '/')+1:]
}

// HasChangedSomething reports whether a run has had an effect on a resource or an output.
func (r *Result) HasChangedSomething() bool {
	return !r.Preview && (len(r.OutputChanges) > 0 || slices.ContainsFunc(r.Changes, Change.TookEffect))
}

// AddTotals gives a step's result the sums over its stacks. Whether it has changes is known if one has, or if all are known.
func (r *Result) AddTotals(stacks []*Result) {
	if r.Failure != nil && len(stacks) == 0 {
		return
	}
	r.Counts = map[string]int{}
	for _, stack := range stacks {
		// What an up has only previewed before it stopped must not count as done.
		if stack.Preview && !r.Preview {
			continue
		}
		for op, count := range stack.Counts {
			r.Counts[op] += count
		}
	}
	if slices.ContainsFunc(stacks, (*Result).Changed) {
		r.HasChanges = new(true)
	} else if !slices.ContainsFunc(stacks, func(stack *Result) bool { return stack.HasChanges == nil }) {
		r.HasChanges = new(false)
	}
}

// Name is the stack as people read it: "project/stack", after the organization if the user gave one.
func (r *Result) Name() string {
	project := cmp.Or(r.Project, "?")
	parts := strings.Split(r.Stack, "/")
	switch len(parts) {
	case 1:
		return project + "/" + r.Stack
	case 2:
		return parts[0] + "/" + project + "/" + parts[1]
	}
	return r.Stack
}
