package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

type step = apitype.StepEventMetadata

// Collector builds a Result from the lines of an event log, as they come.
type Collector struct {
	isRefresh bool // the operation is a refresh, so that what it reads are the changes

	changes changeList
	seen    map[string]bool // every resource that had a step
	tree    Tree
	running map[string]runningStep
	waited  map[string]int
	// tokens are the likely credentials in what a provider has said of a resource whose step has not succeeded.
	tokens     map[string][]string
	root       *step // the last outputs event of the stack itself
	summary    *apitype.SummaryEvent
	endedBy    time.Time
	policies   []Policy
	messages   messages
	hints      SecretHints
	display    *Display
	references references
	// unchanged are the resources that exist, and that the run leaves as they are.
	unchanged []string
	// worstCase is set for a preview with stand-ins.
	worstCase *Result

	reachedAResource, applied, metExisting, refreshed, readSecrets, unreadable bool
}

type runningStep struct {
	op    apitype.OpType
	since int
}

// NewCollector starts on the events of one operation.
func NewCollector(isRefresh bool) *Collector {
	return &Collector{
		isRefresh: isRefresh, changes: newChangeList(), seen: map[string]bool{}, tree: Tree{},
		running: map[string]runningStep{}, waited: map[string]int{}, tokens: map[string][]string{},
		messages: newMessages(), display: newDisplay(isRefresh),
	}
}

// Reset forgets all events: an update overwrites the log of its own preview. What they have said about secrets stays,
// and what they have said about the text, some of which may not have been read yet.
func (c *Collector) Reset() {
	hints := c.hints
	display := c.display
	*c = *NewCollector(c.isRefresh)
	c.hints = hints
	c.display = display
}

// Add takes one line of the log.
func (c *Collector) Add(line []byte) {
	var e apitype.EngineEvent
	if err := jsontext.Decode(line, &e); err != nil {
		c.unreadable = true
		c.display.hasLostTrack = true
		return
	}
	c.display.add(e)
	switch {
	case e.DiagnosticEvent != nil:
		c.messages.add(*e.DiagnosticEvent)
		c.noteTokens(*e.DiagnosticEvent)
		if e.DiagnosticEvent.Severity == "error" {
			c.noteFailedSave(e.DiagnosticEvent.URN, tidy(e.DiagnosticEvent.Message))
		}
	case e.PreludeEvent != nil:
		c.hints.Plain = slices.AppendSeq(c.hints.Plain, maps.Values(e.PreludeEvent.Config))
	case e.ResourcePreEvent != nil:
		c.stepStarted(e.ResourcePreEvent.Metadata, e.ResourcePreEvent.Planning, e.Timestamp)
	case e.ResOutputsEvent != nil:
		c.stepSucceeded(e.ResOutputsEvent.Metadata, e.Timestamp)
	case e.ResOpFailedEvent != nil:
		c.stepFailed(e.ResOpFailedEvent, e.Timestamp)
	case e.PolicyEvent != nil:
		p := e.PolicyEvent
		c.policies = append(c.policies, Policy{p.PolicyPackName + "/" + p.PolicyName, p.EnforcementLevel, p.ResourceURN, tidy(p.Message)})
	case e.SummaryEvent != nil:
		c.summary = e.SummaryEvent
		c.endedBy = time.Unix(int64(e.Timestamp)+1, 0) // An event has only whole seconds.
	}
}

func (c *Collector) stepStarted(s step, planning bool, now int) {
	c.seen[s.URN] = true
	c.tree.note(s)
	c.reachedAResource = c.reachedAResource || !IsRoot(s.URN)
	if s.Old != nil {
		c.seen[s.Old.URN] = true // It differs where an alias renames the resource.
		c.messages.noteID(s.URN, s.Old.ID)
	}
	if !isComponent(s) {
		c.running[s.URN] = runningStep{s.Op, now}
	}
	c.applied = c.applied || !planning
	c.refreshed = c.refreshed || s.Op == apitype.OpRefresh
	c.metExisting = c.metExisting || touchesExisting(s)
	c.references.noteStart(s)
	if s.Op == apitype.OpSame && touchesExisting(s) {
		c.unchanged = append(c.unchanged, s.URN)
	}
	c.hints.notePlain(s)
	c.changes.start(s, planning)
	c.hints.noteNewlySecret(c.changes.propertiesOf(s))
}

// HasRefreshed reports whether the run has asked a provider how a resource is now.
func (c *Collector) HasRefreshed() bool { return c.refreshed }

// HasReachedAResource reports whether Pulumi has got to one other than the stack itself.
func (c *Collector) HasReachedAResource() bool { return c.reachedAResource }

// Unchanged lists the URNs of the resources that exist, and that the run leaves as they are.
func (c *Collector) Unchanged() []string { return c.unchanged }

// isComponent reports whether no provider is behind a step. Such a step cannot fail, and Pulumi need not report its end.
func isComponent(s step) bool {
	state := s.New
	if state == nil {
		state = s.Old
	}
	return state != nil && state.Type != "" && !state.Custom
}

func touchesExisting(s step) bool {
	isAdopted := s.Op == apitype.OpImport || s.Op == apitype.OpImportReplacement || s.Op == apitype.OpRead
	return s.Old != nil && s.Old.ID != "" && !IsBookkeeping(s.URN) && !isAdopted
}

// stopClock returns how long a step has taken.
func (c *Collector) stopClock(urn string, now int) (started runningStep, seconds int) {
	started, wasRunning := c.running[urn]
	if !wasRunning {
		return started, 0
	}
	delete(c.running, urn)
	c.waited[urn] = now - started.since
	return started, c.waited[urn]
}

func (c *Collector) stepSucceeded(s step, now int) {
	started, seconds := c.stopClock(s.URN, now)
	if IsRoot(s.URN) {
		c.root = &s
	}
	c.references.noteEnd(s)
	if s.New != nil && s.Op != apitype.OpSame {
		c.readSecrets = c.readSecrets || holdsSecret(s)
		c.hints.noteOutputs(s)
	}
	delete(c.tokens, s.URN)
	if c.applied {
		c.hints.noteMade(s)
	}
	wasRefreshed := started.op == apitype.OpRefresh
	if wasRefreshed && c.isRefresh {
		exposed := c.changes.drifted(s, c.applied)
		c.hints.noteExposed(exposed)
	} else if wasRefreshed && s.Old != nil && diff.HoldsSecret(s.Old.Outputs) {
		// With "refresh: true" the drift is not listed, but what was read is the old value of the update that follows.
		c.hints.noteExposed(diff.Step(s, true).Exposed)
	}
	c.changes.succeed(s, seconds)
}

func (c *Collector) stepFailed(e *apitype.ResOpFailedEvent, now int) {
	_, seconds := c.stopClock(e.Metadata.URN, now)
	tookEffect := resource.Status(e.Status) == resource.StatusPartialFailure
	c.changes.fail(e.Metadata, tookEffect, seconds)
}

// Running describes the resources that Pulumi is waiting for, longest first.
func (c *Collector) Running(now time.Time) []string {
	urns := slices.DeleteFunc(slices.Collect(maps.Keys(c.running)), IsRoot)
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
	return slices.ContainsFunc(c.changes.all, func(change *trackedChange) bool {
		return change.Progress != Planned && !IsBookkeeping(change.URN)
	})
}

// MetExisting reports whether the stack already had a resource when the operation began.
func (c *Collector) MetExisting() bool { return c.metExisting }

// DidLessThanPlanned reports whether the only errors are about planned steps that a resource turned out not to need.
// Pulumi raises those after it has applied everything.
func (c *Collector) DidLessThanPlanned() bool {
	return c.applied && c.Complete() && len(c.messages.errors) > 0 && !slices.ContainsFunc(c.messages.errors, func(cause Cause) bool {
		unneeded := IsMissedStep(cause.Message) && c.seen[cause.URN]
		return !unneeded && !cause.isEcho()
	})
}

// Complete reports whether every event up to the summary was read.
func (c *Collector) Complete() bool { return c.summary != nil && !c.unreadable }

// Changes lists all changes in the order of the events, those of default providers too.
func (c *Collector) Changes() []Change { return withUnknownsOf(c.worstCase, c.changes.list()) }

// Tree has every resource that had a step.
func (c *Collector) Tree() Tree { return c.tree }

// EndedBy is a moment by which the engine had taken its last step, or zero if that is not known.
func (c *Collector) EndedBy() time.Time { return c.endedBy }

// Fill puts what the events say into r. sawAll says that the operation got to its end, whatever it made of that.
func (c *Collector) Fill(r *Result, sawAll bool) {
	r.Changes = slices.DeleteFunc(c.Changes(), func(change Change) bool { return IsDefaultProvider(change.URN) })
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return strings.Compare(a.URN, b.URN) })
	c.markSharedNames(r.Changes)
	r.OutputChanges = c.OutputChanges()
	r.Policies = c.policies
	r.Warnings = slices.Clone(c.messages.warnings)
	r.Counts = c.counts(r.Changes)

	changed := len(r.OutputChanges) > 0 || len(r.Changes) > 0
	switch {
	case !sawAll && !c.applied:
		r.HasChanges = nil // A preview that stopped has seen only a part of the program.
	case changed || c.Complete():
		r.HasChanges = &changed
	default:
		r.HasChanges = nil
	}
}

func (c *Collector) markSharedNames(changes []Change) {
	if !slices.ContainsFunc(changes, Change.Destructive) {
		return
	}
	uses := map[string]int{}
	for urn := range c.Tree() {
		_, name := SplitURN(urn)
		uses[name]++
	}
	for i, change := range changes {
		_, name := SplitURN(change.URN)
		changes[i].SharesName = change.Op == Delete && uses[name] > 1
	}
}

// counts are Pulumi's, made to agree with the list of changes. They are nil if the run has left no summary.
func (c *Collector) counts(changes []Change) map[string]int {
	if c.summary == nil {
		return nil
	}
	counts := map[string]int{}
	for op, count := range c.summary.ResourceChanges {
		if c.unreadable || changesNothing(op) {
			counts[string(op)] = count
		}
	}
	if c.unreadable {
		return counts // The list may lack some.
	}
	for _, change := range changes {
		if change.Progress == Planned || change.TookEffect() {
			counts[change.Op]++
		}
	}
	counts[string(apitype.OpSame)] += c.changes.sameCorrection
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count <= 0 })
	return counts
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
		note(urn)
		if !c.seen[urn] && !IsBookkeeping(urn) {
			missed = append(missed, Label(urn))
		}
	}
	return append(missed, slices.DeleteFunc(slices.Clone(declaredNames), func(name string) bool { return names[name] })...)
}
