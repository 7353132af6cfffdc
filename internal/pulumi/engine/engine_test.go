package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	plannedStep = `{"resourcePreEvent":{"planning":true,"metadata":{"op":"delete","urn":"a"}}}` + "\n"
	realStep    = `{"resourcePreEvent":{"metadata":{"op":"delete","urn":"a"}}}` + "\n"
	summary     = `{"sequence":9,"summaryEvent":{"maybeCorrupt":false}}` + "\n"
)

func TestFollowerNoticesThatTheUpdateOverwroteItsPreview(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	events := result.NewCollector(false)
	follower := eventFollower{path: run.EventLog(), collector: events}
	show := func(text string) {
		testlab.Write(t, run.EventLog(), text)
		follower.drain(t.Context())
	}
	show(plannedStep[:20])
	show(plannedStep + summary)
	assert.True(t, events.Complete())

	show(`{"resourcePreEvent":{"metadata":{"op":"create","urn":"` + strings.Repeat("b", 1<<20) + `"}}}` + "\n")
	require.Len(t, events.Changes(), 1)
	assert.Equal(t, result.Started, events.Changes()[0].Progress)
}

func TestWhenPulumiCanTakeASignal(t *testing.T) {
	for name, c := range map[string]struct {
		log                 string
		running, previewing bool
	}{
		"half an event":           {log: plannedStep[:20], running: true},
		"preview":                 {log: plannedStep, running: true, previewing: true},
		"update":                  {log: realStep, running: true},
		"after the summary":       {log: plannedStep + summary, previewing: true},
		"after the last event":    {log: realStep + `{"cancelEvent":{}}` + "\n"},
		"fields in another order": {log: `{"summaryEvent": {"result": "succeeded", "maybeCorrupt": false}, "sequence": 9}` + "\n"},
		"a property that looks like an event": {
			log:     `{"resourcePreEvent":{"metadata":{"new":{"inputs":{"a":1,"summaryEvent":{"maybeCorrupt":{},"planning":true}}}}}}` + "\n",
			running: true,
		},
		"a long log": {log: strings.Repeat(realStep, 1000) + summary},
	} {
		t.Run(name, func(t *testing.T) {
			run := Run{Dir: t.TempDir()}
			assert.False(t, run.engineIsRunning(), "there is no log yet")
			testlab.Write(t, run.EventLog(), c.log)
			assert.Equal(t, c.running, run.engineIsRunning())
			assert.Equal(t, c.previewing, run.isPreviewing())
		})
	}
}

func TestWhoseLockItIs(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	owner := lockIdentity{host: "runner", user: "ci", pid: 7, since: start}
	for name, c := range map[string]struct {
		lock result.Lock
		want bool
	}{
		"ours":            {result.Lock{User: "ci", Host: "runner", PID: 7, Since: start}, true},
		"another process": {result.Lock{User: "ci", Host: "runner", PID: 8, Since: start}, false},
		"another host":    {result.Lock{User: "ci", Host: "other", PID: 7, Since: start}, false},
		"another user":    {result.Lock{User: "root", Host: "runner", PID: 7, Since: start}, false},
		"an earlier run":  {result.Lock{User: "ci", Host: "runner", PID: 7, Since: start.Add(-time.Second)}, false},
		"unreadable":      {result.Lock{}, false},
	} {
		assert.Equal(t, c.want, owner.holds(c.lock), name)
	}
}
