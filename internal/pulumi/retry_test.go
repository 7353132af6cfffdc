package pulumi

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/result"
)

// These tests run on synctest's clock, on which waiting takes no time.

func testRetryPolicy() (*RetryPolicy, *[]string) {
	var lines []string
	logf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	return &RetryPolicy{Limit: 80 * time.Second, Pauses: []time.Duration{time.Second, 2 * time.Second}, Logf: logf}, &lines
}

func TestWhichErrorsAreRetried(t *testing.T) {
	for stderr, tries := range map[string]int{
		"error: [503] Service Unavailable":  3,
		"error: something new":              2,
		"error: [403] Forbidden":            1,
		"error: incorrect passphrase":       1,
		"error: no stack named 'dev' found": 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			policy, _ := testRetryPolicy()
			count := 0
			err := policy.Repeat(t.Context(), "read", func(context.Context) error {
				count++
				return &Error{ExitCode: 1, Stderr: stderr}
			})
			require.Error(t, err)
			assert.Equal(t, tries, count, stderr)
		})
	}
}

func TestSilentReadEndsAndHurriesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, lines := testRetryPolicy()
		silent := func(ctx context.Context) (int, error) { return 0, task.Sleep(ctx, time.Hour) }
		_, err := ask(t.Context(), policy, "read the state", silent)
		require.EqualError(t, err, "The backend did not answer within 1m20s, so Pulumi could not read the state.")
		assert.Equal(t, result.ReasonBackend, result.ReasonOf(err))
		require.Len(t, *lines, 2)
		assert.Contains(t, (*lines)[0], "after 10s, waiting to read the state")

		_, err = ask(t.Context(), policy, "read the state", silent)
		require.ErrorContains(t, err, "within 10s")
		_, err = ask(t.Context(), policy, "read the state", func(context.Context) (int, error) { return 1, nil })
		require.NoError(t, err)
		assert.False(t, policy.IsSpent())
	})
}

func TestFirstAnswerCounts(t *testing.T) {
	for name, c := range map[string]struct {
		takes  []time.Duration
		winner int
	}{
		"a dead connection": {[]time.Duration{time.Hour, time.Second}, 1},
		"a large state":     {[]time.Duration{70 * time.Second, 70 * time.Second, 70 * time.Second}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			policy, _ := testRetryPolicy()
			var started atomic.Int32
			winner, err := ask(t.Context(), policy, "read", func(ctx context.Context) (int, error) {
				i := int(started.Add(1)) - 1
				return i, task.Sleep(ctx, c.takes[i])
			})
			require.NoError(t, err, name)
			assert.Equal(t, c.winner, winner, name)
		})
	}
}

func TestSilentWriteIsStoppedBeforeItIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, _ := testRetryPolicy()
		var took []time.Duration
		err := policy.Repeat(t.Context(), "log in", func(ctx context.Context) error {
			defer func(start time.Time) { took = append(took, time.Since(start)) }(time.Now())
			return task.Sleep(ctx, time.Hour)
		})
		assert.True(t, result.Explain(err, result.ReasonOther).IsSilence())
		assert.Equal(t, []time.Duration{10 * time.Second, 20 * time.Second, 50 * time.Second}, took)
	})
}
