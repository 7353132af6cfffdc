//go:build services

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// writesState reports whether a request to the bucket saves the state of the stack dev.
func writesState(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/.pulumi/stacks/shop/dev.json")
}

func TestServicesPassingS3FaultsAreSurvived(t *testing.T) {
	faults := map[string]testlab.S3Fault{
		"500":        testlab.S3Refuse(http.StatusInternalServerError, "InternalError"),
		"503":        testlab.S3Refuse(http.StatusServiceUnavailable, "SlowDown"),
		"reset":      testlab.S3Reset,
		"lost reply": testlab.S3LoseReply,
	}
	job, bucket := onS3(t)
	job.Program("a: {content: first}")
	job.Deploy()
	for name, fault := range faults {
		// The first read of the state and the first write of it fail, once each.
		var failedRead, failedWrite atomic.Bool
		bucket.SetFault(func(r *http.Request) testlab.S3Fault {
			readsState := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/dev.json")
			if readsState && !failedRead.Swap(true) {
				return fault
			}
			if writesState(r) && !failedWrite.Swap(true) {
				return fault
			}
			return nil
		})
		job.Program(fmt.Sprintf("a: {content: %q}", name))
		step := job.Pass("up")
		require.True(t, failedRead.Load(), "%s: the state was never read", name)
		require.True(t, failedWrite.Load(), "%s: the state was never written", name)

		assert.JSONEq(t, `{"same": 1, "update": 1}`, step.Outputs["change-counts"], name)
		assert.Empty(t, step.Said("error"), name)
		assert.Empty(t, bucket.Locks(), name)
		assert.Contains(t, job.Pulumi("stack", "export", "--stack=dev"), fmt.Sprintf(`"content": %q`, name))
	}
}

func TestServicesLockOnS3IsFreedAfterAStalledRunIsKilled(t *testing.T) {
	job := newJob(t)
	bucket := testlab.NewS3(job)
	job.Program("a: {content: 1}")
	job.Pass("up")
	job.Finish()

	var stalled atomic.Bool
	bucket.SetFault(func(r *http.Request) testlab.S3Fault {
		if !writesState(r) {
			return nil
		}
		stalled.Store(true)
		return testlab.S3Stall
	})
	job.Program("a: {content: 2}")
	job.Env["STACKHAND_POST_TIMEOUT"] = "1s"
	step := job.Start("up")
	testlab.Until(t, stalled.Load)
	killStep(job, step)
	require.Len(t, bucket.Locks(), 1)

	bucket.SetFault(nil)
	requestsBefore := bucket.Requests()
	assert.Contains(t, job.Finish()[0].Log(), "Removed the lock")
	assert.Greater(t, bucket.Requests(), requestsBefore)
	assert.Empty(t, bucket.Locks())
}
