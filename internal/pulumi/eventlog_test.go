package pulumi

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/result"
)

const summary = `{"sequence":9,"summaryEvent":{"maybeCorrupt":false}}` + "\n"

func TestFollowerNoticesThatTheUpdateOverwroteItsPreview(t *testing.T) {
	run := NewRun(t.TempDir(), Operation{})
	events := result.NewCollector(false)
	follower := EventFollower{Path: run.EventLog(), Collector: events}
	show := func(text string) {
		require.NoError(t, os.WriteFile(run.EventLog(), []byte(text), 0o600))
		follower.Drain(t.Context())
	}
	preview := `{"resourcePreEvent":{"planning":true,"metadata":{"op":"delete","urn":"a"}}}` + "\n" + summary
	show(preview[:20])
	assert.True(t, run.engineIsRunning())
	show(preview)
	assert.True(t, events.Complete())
	assert.False(t, run.engineIsRunning(), "a signal would now leave the lock")

	show(`{"resourcePreEvent":{"metadata":{"op":"create","urn":"` + strings.Repeat("b", 1<<20) + `"}}}` + "\n")
	require.Len(t, events.Changes(), 1)
	assert.Equal(t, result.Started, events.Changes()[0].Progress)
	assert.True(t, run.engineIsRunning())
}

func TestBackendIdentityIgnoresCredentials(t *testing.T) {
	identity := func(backend string) string { return (&Stack{Backend: backend}).BackendIdentity() }
	assert.Equal(t, identity("postgres://db/state"), identity("postgres://reader:pw@db/state/?sslmode=require"))
	assert.Equal(t, "s3://state?&&&", identity("s3://state?profile=ci"))
	assert.NotEqual(t, identity("s3://state"), identity("s3://state?endpoint=minio"))
}
