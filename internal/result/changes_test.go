package result

import (
	"encoding/json"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/redact"
)

type resourceState = apitype.StepEventStateMetadata

const (
	renamedBox = box + "-renamed"
	component  = "urn:pulumi:dev::shop::acme:db:Database::main"
	reference  = "urn:pulumi:dev::shop::pulumi:pulumi:StackReference::net"
)

func boxIn(urn, zone string) *resourceState {
	return &resourceState{URN: urn, Type: "testbed:index:Box", Custom: true, ID: zone, Inputs: map[string]any{"zone": zone}}
}

func stepOf(op apitype.OpType, before, after *resourceState) step {
	s := step{Op: op, Old: before, New: after}
	if after == nil {
		s.URN = before.URN
		return s
	}
	s.URN = after.URN
	if op == apitype.OpReplace {
		s.Keys = []string{"zone"}
	}
	return s
}

func starts(s step) apitype.EngineEvent {
	return apitype.EngineEvent{ResourcePreEvent: &apitype.ResourcePreEvent{Metadata: s}}
}

func succeeds(steps ...step) (events []apitype.EngineEvent) {
	for _, s := range steps {
		events = append(events, starts(s), apitype.EngineEvent{ResOutputsEvent: &apitype.ResOutputsEvent{Metadata: s}})
	}
	return events
}

func fails(s step, status int) []apitype.EngineEvent {
	return []apitype.EngineEvent{starts(s), {ResOpFailedEvent: &apitype.ResOpFailedEvent{Metadata: s, Status: status}}}
}

func collect(t *testing.T, isRefresh bool, counts map[apitype.OpType]int, events []apitype.EngineEvent) *Collector {
	collector := NewCollector(isRefresh)
	for _, event := range append(events, apitype.EngineEvent{SummaryEvent: &apitype.SummaryEvent{ResourceChanges: counts}}) {
		line, err := json.Marshal(event)
		require.NoError(t, err)
		collector.Add(line)
	}
	return collector
}

func TestStepsBecomeChanges(t *testing.T) {
	old, next, renamed := boxIn(box, "a"), boxIn(box, "b"), boxIn(renamedBox, "b")
	leftOver, protected, child := boxIn(box, "z"), boxIn(box, "a"), boxIn(box, "a")
	leftOver.Delete = true
	protected.Protect = true
	child.Parent = component
	create := func(to *resourceState) step { return stepOf(apitype.OpCreateReplacement, old, to) }
	replace := func(to *resourceState) step { return stepOf(apitype.OpReplace, old, to) }
	remove := stepOf(apitype.OpDeleteReplaced, old, nil)
	replaced := func(edit func(*Change)) []Change {
		change := Change{URN: box, Op: Replace, Progress: Done, ForcedBy: []string{"zone"}, Properties: []Property{{Path: "zone", Old: "a", New: "b"}}}
		edit(&change)
		return []Change{change}
	}
	created := []Property{{Path: "zone", New: "a"}}
	for name, c := range map[string]struct {
		events []apitype.EngineEvent
		want   []Change
		counts map[string]int
	}{
		"create first": {succeeds(create(next), replace(next), remove), replaced(func(*Change) {}), map[string]int{"replace": 1, "same": 1}},
		"delete first": {
			succeeds(remove, replace(next), create(next)),
			replaced(func(c *Change) { c.DeleteFirst = true }), map[string]int{"replace": 1, "same": 1},
		},
		"renamed and replaced": {
			succeeds(create(renamed), replace(renamed), remove),
			replaced(func(c *Change) { c.URN, c.RenamedFrom = renamedBox, box }), map[string]int{"replace": 1, "same": 1},
		},
		"renamed and deleted first": {
			succeeds(remove, replace(renamed), create(renamed)),
			replaced(func(c *Change) { c.URN, c.RenamedFrom, c.DeleteFirst = renamedBox, box, true }), map[string]int{"replace": 1, "same": 1},
		},
		"deleted and not made again": {
			append(succeeds(remove, replace(next)), fails(create(next), 0)...),
			replaced(func(c *Change) { c.DeleteFirst, c.Progress, c.Partly = true, Broken, true }), map[string]int{"replace": 1, "same": 1},
		},
		"an earlier run's copy beside a replacement": {
			succeeds(create(next), replace(next), stepOf(apitype.OpDeleteReplaced, leftOver, nil), remove),
			append(replaced(func(*Change) {}), Change{URN: box, Op: Delete, Progress: Done, OldCopy: true}), map[string]int{"replace": 1, "delete": 1, "same": 1},
		},
		"only renamed": {
			succeeds(stepOf(apitype.OpSame, next, renamed)),
			[]Change{{URN: renamedBox, Op: Rename, Progress: Done, RenamedFrom: box}}, map[string]int{"rename": 1},
		},
		"no longer protected": {
			succeeds(stepOf(apitype.OpSame, protected, old)),
			[]Change{{URN: box, Op: Update, Progress: Done, Options: []Property{{Path: "protect", Old: true, New: false}}}}, map[string]int{"update": 1},
		},
		"not created": {
			fails(stepOf(apitype.OpCreate, nil, old), 0),
			[]Change{{URN: box, Op: Create, Progress: Broken, Properties: created}}, map[string]int{"same": 1},
		},
		"created and never ready": {
			fails(stepOf(apitype.OpCreate, nil, old), 1),
			[]Change{{URN: box, Op: Create, Progress: Broken, Partly: true, Properties: created}}, map[string]int{"create": 1, "same": 1},
		},
		"a component that registers no outputs": {
			append([]apitype.EngineEvent{starts(stepOf(apitype.OpCreate, nil, &resourceState{URN: component, Type: "acme:db:Database"}))},
				succeeds(stepOf(apitype.OpCreate, nil, child))...),
			[]Change{{URN: component, Op: Create, Progress: Done}, {URN: box, Op: Create, Progress: Done, Properties: created, Parents: []string{component}}},
			map[string]int{"create": 2, "same": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var r Result
			collect(t, false, map[apitype.OpType]int{apitype.OpSame: 1}, c.events).Fill(&r, true)
			for i, change := range r.Changes {
				assert.Equal(t, change.Op == Create, change.OldID == "", "the id of what is changed")
				r.Changes[i].OldID = ""
			}
			assert.Equal(t, c.want, r.Changes)
			assert.Equal(t, c.counts, r.Counts)
			assert.True(t, r.Changed())
		})
	}
}

func TestChangedUpstreamIsNotDrift(t *testing.T) {
	state := boxIn(reference, "a")
	events := []apitype.EngineEvent{
		starts(stepOf(apitype.OpRefresh, state, state)),
		{ResOutputsEvent: &apitype.ResOutputsEvent{Metadata: stepOf(apitype.OpUpdate, state, boxIn(reference, "b"))}},
	}
	var r Result
	collect(t, true, map[apitype.OpType]int{apitype.OpSame: 1, apitype.OpUpdate: 1}, events).Fill(&r, true)
	assert.Equal(t, new(false), r.HasChanges)
	assert.Equal(t, map[string]int{"same": 2}, r.Counts)
}

func TestSecretThatARefreshReadsInClearIsLearntByEveryOperation(t *testing.T) {
	before, after := boxIn(box, "a"), boxIn(box, "a")
	before.Inputs = map[string]any{"password": map[string]any{sig.Key: sig.Secret}}
	after.Inputs = map[string]any{"password": "rotated"}
	before.Outputs = before.Inputs
	after.Outputs = after.Inputs
	events := []apitype.EngineEvent{
		starts(stepOf(apitype.OpRefresh, before, before)),
		{ResOutputsEvent: &apitype.ResOutputsEvent{Metadata: stepOf(apitype.OpUpdate, before, after)}},
	}
	for _, isRefresh := range []bool{true, false} {
		hints := collect(t, isRefresh, nil, events).TakeSecretHints()
		assert.Equal(t, []redact.Secret{{Origin: redact.FromResource, Key: "password", Value: "rotated"}}, hints.Secrets)
	}
}

func TestCredentialThatBecomesSecretIsNotShownAsTheOldValue(t *testing.T) {
	inputs := func(password, token, image any) map[string]any {
		return map[string]any{"password": password, "image": image, "env": []any{map[string]any{"name": "API_TOKEN", "value": token}}}
	}
	secret := map[string]any{sig.Key: sig.Secret}
	before, after := boxIn(box, "a"), boxIn(box, "a")
	before.Inputs = inputs("sunshine", "moonlight", "shop/api:1")
	after.Inputs = inputs(secret, secret, secret)

	secrets := &redact.Set{}
	for _, learnt := range collect(t, false, nil, succeeds(stepOf(apitype.OpUpdate, before, after))).TakeSecretHints().Secrets {
		secrets.Learn(learnt)
	}
	assert.Equal(t, "*** *** shop/api:1", secrets.Text("sunshine moonlight shop/api:1"))
}

func TestPreviewThatStoppedDoesNotKnowItsChanges(t *testing.T) {
	planned := starts(stepOf(apitype.OpCreate, nil, boxIn(box, "a")))
	planned.ResourcePreEvent.Planning = true
	for _, events := range [][]apitype.EngineEvent{nil, {planned}} {
		var r Result
		collect(t, false, nil, events).Fill(&r, false)
		assert.Nil(t, r.HasChanges)
	}
}

func TestDocumentsAreOpenedWithoutShowingASecret(t *testing.T) {
	secrets := &redact.Set{}
	secrets.Add("first-secret", "other-secret", "with/slash")
	p := RedactProperty(Property{
		Path: "config",
		Old:  `{"token": "first-secret", "size": 1}`,
		New:  `{"token": "other-secret", "size": 2, "escaped": "with\/slash"}`,
	}, secrets)
	assert.Equal(t, []Property{
		{Path: "escaped", New: "***"},
		{Path: "size", Old: json.Number("1"), New: json.Number("2")},
		{Path: "token", Old: "***", New: "***"},
	}, p.Edits)
}
