package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Collector builds a Result from the lines of an event log, as they come.
type Collector struct {
	isRefresh bool // the operation is a refresh, so that what it reads are the changes

	changes  []*Change
	byKey    map[changeKey]*Change
	seen     map[string]bool // every resource that had a step
	running  map[string]runningStep
	waited   map[string]int
	root     *step // the last outputs event of the stack itself
	counts   map[string]int
	policies []Policy
	messages messages

	applied, metExisting, readSecrets, unreadable bool
}

type changeKey struct{ urn, op string }

type runningStep struct {
	op    string
	since int
}

// NewCollector starts on the events of one operation.
func NewCollector(isRefresh bool) *Collector {
	return &Collector{
		isRefresh: isRefresh, byKey: map[changeKey]*Change{}, seen: map[string]bool{},
		running: map[string]runningStep{}, waited: map[string]int{}, messages: newMessages(),
	}
}

// Reset forgets all events: an update overwrites the log of its own preview.
func (c *Collector) Reset() { *c = *NewCollector(c.isRefresh) }

// Add takes one line of the log.
func (c *Collector) Add(line []byte) {
	var e event
	switch err := json.Unmarshal(line, &e); {
	case err != nil:
		c.unreadable = true
	case e.DiagnosticEvent != nil:
		c.messages.add(*e.DiagnosticEvent)
	case e.ResourcePreEvent != nil:
		c.stepStarted(e.ResourcePreEvent, e.Timestamp)
	case e.ResOutputsEvent != nil:
		c.stepEnded(e.ResOutputsEvent.Metadata, e.Timestamp, Done)
	case e.ResOpFailedEvent != nil:
		c.stepEnded(e.ResOpFailedEvent.Metadata, e.Timestamp, Broken)
	case e.PolicyEvent != nil:
		p := e.PolicyEvent
		c.policies = append(c.policies, Policy{p.PolicyPackName + "/" + p.PolicyName, p.EnforcementLevel, p.ResourceURN, tidy(p.Message)})
	case e.SummaryEvent != nil:
		if c.counts = e.SummaryEvent.ResourceChanges; c.counts == nil {
			c.counts = map[string]int{}
		}
	}
}

// changeOp folds Pulumi's steps into what a person would call the change. It is "" for a step that changes nothing.
func (c *Collector) changeOp(s step) string {
	switch s.Op {
	case "same", "refresh", "read", "read-replacement", "discard", "discard-replaced", "remove-pending-replace":
		return ""
	case "create-replacement", "import-replacement":
		return Replace
	case "delete-replaced":
		if c.byKey[changeKey{s.URN, Replace}] == nil {
			return Delete // Left by an earlier run, or about to become part of a replacement.
		}
		return Replace
	}
	return s.Op
}

func (c *Collector) stepStarted(e *stepEvent, now int) {
	s := e.Metadata
	c.seen[s.URN], c.running[s.URN] = true, runningStep{s.Op, now}
	c.applied = c.applied || !e.Planning
	c.metExisting = c.metExisting || s.Old.ID != "" && !IsBookkeeping(s.URN) && !strings.HasPrefix(s.Op, "import") && s.Op != "read"
	if op := c.changeOp(s); op != "" {
		if change := c.record(s, op); !e.Planning && change.Progress == Planned {
			change.Progress = Started
		}
	}
}

func (c *Collector) record(s step, op string) *Change {
	change := c.byKey[changeKey{s.URN, op}]
	if deletedFirst := c.byKey[changeKey{s.URN, Delete}]; change == nil && deletedFirst != nil && op == Replace {
		change, deletedFirst.Op = deletedFirst, Replace
		delete(c.byKey, changeKey{s.URN, Delete})
	}
	if change == nil {
		change = &Change{URN: s.URN, Op: op, Progress: Planned}
		c.changes = append(c.changes, change)
	}
	c.byKey[changeKey{s.URN, op}], change.OldCopy = change, op == Delete && s.Op != Delete
	if len(change.ForcedBy) == 0 && op == Replace {
		change.ForcedBy = slices.Sorted(slices.Values(s.Keys))
	}
	if change.Properties == nil && s.New.Inputs != nil {
		change.Properties = changedProperties(s, c.isRefresh)
	}
	return change
}

func (c *Collector) stepEnded(s step, now int, outcome Progress) {
	started, wasRunning := c.running[s.URN]
	if delete(c.running, s.URN); wasRunning {
		c.waited[s.URN] = now - started.since
	}
	if IsRoot(s.URN) && outcome == Done {
		c.root = &s
	}
	c.readSecrets = c.readSecrets || s.Op != "same" && bytes.Contains(s.New.Outputs, []byte(SecretSignature))
	op := c.changeOp(s)
	change := c.byKey[changeKey{s.URN, op}]
	if started.op == "refresh" && c.isRefresh && op != "" {
		if change = c.record(s, op); c.applied {
			change.Progress = Started
		}
	}
	if change == nil || change.Progress == Planned || change.Progress == Broken {
		return
	}
	if change.Progress = outcome; wasRunning && !IsRoot(s.URN) {
		change.Seconds += c.waited[s.URN]
	}
}

// Running describes the resources that Pulumi is waiting for, longest first.
func (c *Collector) Running(now time.Time) []string {
	var urns []string
	for urn := range c.running {
		if !IsRoot(urn) {
			urns = append(urns, urn)
		}
	}
	slices.SortFunc(urns, func(a, b string) int { return cmp.Or(c.running[a].since-c.running[b].since, strings.Compare(a, b)) })
	for i, urn := range urns {
		elapsed := now.Sub(time.Unix(int64(c.running[urn].since), 0)).Truncate(time.Second)
		urns[i] = fmt.Sprintf("%s, %s for %s", Label(urn), c.running[urn].op, elapsed)
	}
	return urns
}

// Applied reports whether the operation got as far as a real step.
func (c *Collector) Applied() bool { return c.applied }

// StartedChanges reports whether the operation has begun to change a resource.
func (c *Collector) StartedChanges() bool {
	return slices.ContainsFunc(c.changes, func(change *Change) bool { return change.Progress != Planned && !IsBookkeeping(change.URN) })
}

// MetExisting reports whether the stack already had a resource when the operation began.
func (c *Collector) MetExisting() bool { return c.metExisting }

// DidLessThanPlanned reports whether the only errors are about planned steps that a resource turned out not to need.
// Pulumi raises those after it has applied everything.
func (c *Collector) DidLessThanPlanned() bool {
	return c.applied && c.Complete() && len(c.messages.errors) > 0 && !slices.ContainsFunc(c.messages.errors, func(cause Cause) bool {
		unneeded := strings.HasPrefix(cause.Message, "expected resource operations for ") && c.seen[cause.URN]
		return !unneeded && !echo.MatchString(cause.Message)
	})
}

// Complete reports whether every event up to the summary was read.
func (c *Collector) Complete() bool { return c.counts != nil && !c.unreadable }

// Changes lists all changes in the order of the events, those of default providers too.
func (c *Collector) Changes() []Change {
	changes := make([]Change, len(c.changes))
	for i, change := range c.changes {
		changes[i] = *change
	}
	return changes
}

// OutputChanges lists the stack outputs that differ, as far as events show: a changed secret does not.
func (c *Collector) OutputChanges() []Property {
	if c.root == nil {
		return nil
	}
	return Difference(properties(c.root.Old.Outputs), properties(c.root.New.Outputs))
}

// LeftStateAlone reports whether the events prove that the run made no secret, and that the stack's outputs are
// still the given ones. They cannot prove that of an output that is, or holds, a secret.
func (c *Collector) LeftStateAlone(outputs map[string]any) bool {
	if !c.Complete() || len(c.changes) > 0 || c.readSecrets || c.root == nil {
		return false
	}
	shown := c.root.New.Outputs
	var latest map[string]any
	if Decode(shown, &latest) != nil || bytes.Contains(shown, []byte(SignatureKey)) || bytes.Contains(shown, []byte(SecretText)) {
		return false
	}
	return len(latest)+len(outputs) == 0 || reflect.DeepEqual(latest, outputs)
}

// Fill puts what the events say into r.
func (c *Collector) Fill(r *Result) {
	r.Changes = slices.DeleteFunc(c.Changes(), func(change Change) bool { return IsDefaultProvider(change.URN) })
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return strings.Compare(a.URN, b.URN) })
	r.Counts, r.OutputChanges, r.Policies = c.counts, c.OutputChanges(), c.policies
	r.Warnings = slices.Clone(c.messages.warnings)
	changed := len(r.OutputChanges) > 0 || len(r.Changes) > 0
	for op, count := range c.counts {
		changed = changed || count > 0 && c.changeOp(step{Op: op}) != ""
	}
	if r.HasChanges = nil; changed || c.counts != nil {
		r.HasChanges = &changed
	}
}

// NotRun names the resources without a step, among those of the state and those that the program declares by name.
func (c *Collector) NotRun(stateURNs, declaredNames []string) []string {
	var missed []string
	names := map[string]bool{}
	note := func(urn string) {
		_, name := SplitURN(urn)
		names[name] = true
	}
	for urn := range c.seen {
		note(urn)
	}
	for _, urn := range stateURNs {
		if note(urn); !c.seen[urn] && !IsBookkeeping(urn) {
			missed = append(missed, Label(urn))
		}
	}
	return append(missed, slices.DeleteFunc(slices.Clone(declaredNames), func(name string) bool { return names[name] })...)
}
