//go:build services

package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

var (
	serverError = testlab.S3Refuse(http.StatusInternalServerError, "InternalError")
	// The AWS client does not repeat a request that gets this one, so that it reaches Pulumi at once.
	promptServerError = testlab.S3Refuse(http.StatusNotImplemented, "NotImplemented")
	expiredToken      = testlab.S3Refuse(http.StatusBadRequest, "ExpiredToken")
	accessDenied      = testlab.S3Refuse(http.StatusForbidden, "AccessDenied")
)

// triesOfAWSClient is how often it sends a request that gets no reply.
const triesOfAWSClient = 3

func onS3(t *testing.T) (*testlab.Job, *testlab.S3) {
	job := newJob(t)
	return job, testlab.NewS3(job)
}

func failWhen(bucket *testlab.S3, fault testlab.S3Fault, applies func(*http.Request) bool) {
	bucket.SetFault(func(r *http.Request) testlab.S3Fault {
		if applies(r) {
			return fault
		}
		return nil
	})
}

func onLock(method string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == method && strings.Contains(r.URL.Path, "/locks/") }
}

// theFirst narrows a condition to the first times that it holds.
func theFirst(times int, applies func(*http.Request) bool) func(*http.Request) bool {
	return func(r *http.Request) bool {
		if times == 0 || !applies(r) {
			return false
		}
		times--
		return true
	}
}

func anyRequest(*http.Request) bool { return true }

func TestServicesRefusedLastSaveIsAFailure(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {}", "outputs: {url: old}")
	job.Deploy()
	job.Program("a: {}", "outputs: {url: new}")
	failWhen(bucket, expiredToken, writesState)
	step := job.Fail("auth", "up")
	assert.Equal(t, "old", step.Outputs["url"])
	assert.Contains(t, step.Summary, "new outputs were not saved")
	assert.Empty(t, resultOf(t, step).OutputChanges)
	assert.Empty(t, bucket.Locks())
}

func TestServicesOutageDuringAnUpNamesWhatIsUnsaved(t *testing.T) {
	t.Parallel()
	for reason, fault := range map[string]testlab.S3Fault{"auth": expiredToken, "backend": promptServerError} {
		t.Run(reason, func(t *testing.T) {
			job, bucket := onS3(t)
			job.Program("a: {seconds: 0.2, leakPassword: true}", `b: {content: "${a.id}"}`)
			failWhen(bucket, fault, func(*http.Request) bool { return hasStarted(job, "a") })
			step := job.Fail(reason, "up")
			assert.Contains(t, step.Said("warning"), "Changed, but not saved in the state: create a (testbed:index:Box)\n")
			assert.Contains(t, step.Said("warning"), "the lock is left")
			assert.NotContains(t, published(job, step), passwordOfA)
			unsaved := func(change result.Change) bool { return change.Progress == result.Unsaved }
			report := resultOf(t, step)
			assert.Len(t, report.Where(unsaved), 1)

			bucket.SetFault(nil)
			assert.Contains(t, job.Finish()[0].Said("warning"), "creating "+urn("a"))
			assert.Empty(t, bucket.Locks())
		})
	}
}

// untilALockIsRead holds for every deletion of a lock by the Pulumi that took it, however often that tries.
func untilALockIsRead() func(*http.Request) bool {
	wasRead := false
	return func(r *http.Request) bool {
		wasRead = wasRead || onLock(http.MethodGet)(r)
		return !wasRead && onLock(http.MethodDelete)(r)
	}
}

func TestServicesLocksThatPulumiLeavesAreFreed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault   testlab.S3Fault
		applies func(*http.Request) bool
	}{
		"a delete that fails":    {promptServerError, untilALockIsRead()},
		"a reply that gets lost": {testlab.S3LoseReply, theFirst(triesOfAWSClient, onLock(http.MethodPut))},
	} {
		t.Run(name, func(t *testing.T) {
			job, bucket := onS3(t)
			job.Program("a: {}")
			job.Pulumi("stack", "init", "dev")
			failWhen(bucket, c.fault, c.applies)
			step := job.Pass("up")
			assert.Contains(t, step.Log(), "Removed the lock")
			assert.Empty(t, step.Said("warning"))
			assert.Empty(t, bucket.Locks())
			assert.Equal(t, []string{"a"}, job.Boxes())
		})
	}
}

func TestServicesTemporaryStackSurvivesItsOwnLockAndABlip(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {seconds: 0.01}")
	failWhen(bucket, accessDenied, func(r *http.Request) bool { return hasStarted(job, "a") && onLock(http.MethodDelete)(r) })
	assert.Contains(t, job.Pass("up", temporary).Said("warning"), "the lock is left")
	require.Len(t, bucket.Locks(), 1)

	failWhen(bucket, promptServerError, theFirst(2, anyRequest))
	post := job.Finish()[0]
	assert.Zero(t, post.Code, post.Log())
	assert.Contains(t, post.Log(), "trying again")
	assert.Contains(t, post.Log(), "Removed the stack")
	assert.Empty(t, job.Boxes())
	assert.Empty(t, bucket.Locks())
}

func TestServicesSilentBackendEndsBothSteps(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {}")
	job.Pass("up", temporary)
	job.Env["STACKHAND_READ_TIMEOUT"] = "4s"
	failWhen(bucket, testlab.S3Stall, anyRequest)
	step := job.Fail("backend", "preview")
	assert.Contains(t, step.Log(), "waiting to read the state of the stack dev")
	assert.Contains(t, step.Said("error"), "did not answer")
	assert.Regexp(t, "(?s)the stack dev is left.*did not answer", job.Finish()[1].Said("error"))
}

func TestServicesDestroyThatWaitsForTheBackendIsStopped(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {}")
	job.Pass("up", temporary)
	job.Env["STACKHAND_READ_TIMEOUT"] = "12s"
	job.Env["STACKHAND_POST_TIMEOUT"] = "2s"
	isSilent := false
	failWhen(bucket, testlab.S3Stall, func(r *http.Request) bool {
		isSilent = isSilent || writesState(r)
		return isSilent
	})
	post := job.Finish()[0]
	assert.Regexp(t, "(?s)the stack dev is left.*Pulumi was stopped", post.Said("error"))
	assert.Contains(t, post.Said("warning"), "may have left a lock")
}

func TestServicesCancelWhileTheStackIsCreated(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {}")
	var isHeld, isReleased atomic.Bool
	hold := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		isHeld.Store(true)
		for !isReleased.Load() && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		forward.ServeHTTP(w, r)
	}
	failWhen(bucket, hold, writesState)
	step := job.Start("up", temporary)
	testlab.Until(t, isHeld.Load)
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	require.Len(t, bucket.Locks(), 1)

	isReleased.Store(true)
	assert.Contains(t, job.Finish()[0].Log(), "Removed the stack")
	assert.Empty(t, bucket.Locks())
}

func TestServicesRemovalIsChecked(t *testing.T) {
	job, bucket := onS3(t)
	job.Program("a: {}")
	job.Deploy()
	failWhen(bucket, accessDenied, func(r *http.Request) bool {
		return r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/stacks/")
	})
	step := job.Fail("backend", "destroy", with{"remove": "true"})
	assert.Contains(t, step.Said("error"), "the destroy succeeded, but the stack may still be there")
	assert.NotContains(t, step.Log(), "Removed the stack")
	assert.Empty(t, job.Boxes())
}
