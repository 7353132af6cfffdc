package run

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/task"
)

func runningIn(q *queue) (indexes []int) {
	for i, e := range q.entries {
		if e.stage == running {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestStackStartsWhenItsOwnUpstreamsHaveSucceeded(t *testing.T) {
	q := newQueue(3, []string{"slow", "quick", "a", "b", "quick"}, [][]int{nil, nil, {0}, {1}, nil})
	assert.Equal(t, []int{0, 1}, runningIn(q), "the last shares a project")
	q.end(1, true)
	assert.Equal(t, []int{0, 3, 4}, runningIn(q), "there are no waves")
	q.end(0, false)
	assert.Equal(t, blocked{by: 0}, q.await(t.Context(), 2))
	assert.Equal(t, []int{3, 4}, runningIn(q))
}

func TestWhatAStackHasReadBecomesItsOrder(t *testing.T) {
	q := newQueue(2, []string{"a", "b", "c", "d"}, [][]int{nil, nil, nil, {2}})
	q.end(0, true)
	require.NoError(t, q.await(t.Context(), 2))
	assert.Equal(t, lesson{early: []int{1}, circular: []int{3}}, q.learn(2, []int{0, 1, 2, 3}))
	assert.Equal(t, []int{1}, runningIn(q))
	q.end(1, true)
	require.NoError(t, q.await(t.Context(), 2))
	assert.Equal(t, lesson{}, q.learn(2, []int{0, 1}))
	assert.False(t, q.mayReadEarly(2), "only its own dependent is left")
}

func TestCancellationComesBeforeATurn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, newQueue(1, []string{"a"}, [][]int{nil}).await(ctx, 0), context.Canceled)
}

// The reads are random, and so have cycles. Every stack has to end all the same.
func TestRandomJobsKeepTheRules(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 2 + random.IntN(12)
		limit := 1 + random.IntN(4)
		projects := make([]string, count)
		after := make([][]int, count)
		reads := make([][]int, count)
		for i := range count {
			projects[i] = fmt.Sprint(random.IntN(count))
			reads[i] = []int{random.IntN(count)}
			if i > 0 && random.IntN(2) == 0 {
				after[i] = []int{random.IntN(i)}
			}
		}
		failing := random.IntN(2 * count)
		q := newQueue(limit, projects, after)
		var mu sync.Mutex
		busy := map[string]bool{}
		hasSucceeded := map[int]bool{}
		work := func(i int) {
			upstreams := q.upstreamsOf(i)
			mu.Lock()
			assert.False(t, busy[projects[i]], "seed %d: two stacks of one project", seed)
			busy[projects[i]] = true
			assert.LessOrEqual(t, len(busy), limit, "seed %d", seed)
			assert.False(t, slices.ContainsFunc(upstreams, func(other int) bool { return !hasSucceeded[other] }), "seed %d: too early", seed)
			mu.Unlock()
			runtime.Gosched()
			mu.Lock()
			delete(busy, projects[i])
			mu.Unlock()
		}
		require.NoError(t, task.Each(count, count, func(i int) error {
			err := q.await(t.Context(), i)
			for err == nil {
				work(i)
				if len(q.learn(i, reads[i]).early) == 0 {
					break
				}
				err = q.await(t.Context(), i)
			}
			succeeds := err == nil && i != failing
			mu.Lock()
			hasSucceeded[i] = succeeds
			mu.Unlock()
			q.end(i, succeeds)
			return nil
		}))
		assert.Len(t, q.ended, count)
		assert.Equal(t, limit, q.free)
		assert.Equal(t, failing >= count, !slices.Contains(slices.Collect(maps.Values(hasSucceeded)), false), "seed %d", seed)
	}
}
