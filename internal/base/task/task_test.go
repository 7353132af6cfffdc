package task

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryKindOfGoroutineHandsOnItsPanic(t *testing.T) {
	stray := make(chan error)
	OnStrayBug(func(err error) { stray <- err })
	Go(func() { panic("boom") })
	for name, err := range map[string]error{
		"Go":   <-stray,
		"Run":  Run(func() error { panic("boom") }).Err(),
		"Each": Each(1, 1, func(int) error { panic("boom") }),
	} {
		bug, isBug := errors.AsType[*Bug](err)
		require.True(t, isBug, name)
		assert.Equal(t, "boom", bug.Value, name)
	}
}

func TestEachDoesAllWithinItsLimit(t *testing.T) {
	var running, done atomic.Int32
	failed := errors.New("failed")
	err := Each(100, 3, func(i int) error {
		assert.LessOrEqual(t, running.Add(1), int32(3))
		defer running.Add(-1)
		done.Add(1)
		if i == 7 {
			return failed
		}
		return nil
	})
	require.ErrorIs(t, err, failed)
	assert.Equal(t, int32(100), done.Load())
}
