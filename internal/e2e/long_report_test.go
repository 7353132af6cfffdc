//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimeoutNamesItsCauseAndWhatWasWaitedFor(t *testing.T) {
	job := newJob(t)
	job.Program(`web: {seconds: 2, status: "[1/2] Waiting for the ReplicaSet", warn: "[Pod web-1]: 0/3 nodes are available",`+
		` fail: "4 errors occurred:\n\t* the API server reported that web failed to start: 'web' timed out waiting to be Ready\n\t* [MinimumReplicasUnavailable]\n`+
		`\t* Failed to bind PersistentVolumeClaim(s): \"data\"\n\t* Minimum number of live Pods was not attained"}`, `ingress: {content: "${web.id}"}`)
	step := job.Fail("resource", "up")
	require.Len(t, step.Commands("error"), 1)
	assert.Regexp(t, `(?s)^web \(testbed:index:Box\): the API server reported .*PersistentVolumeClaim.*not attained\nWaited \d+s.\n`+
		`Last status: \[1/2\] Waiting for the ReplicaSet\nWarning: \[Pod web-1\]: 0/3 nodes are available$`, step.Outputs["error-message"])
	assert.Equal(t, step.Outputs["error-message"]+"\n", step.Said("error"))
	assert.Contains(t, step.Log(), "Did not run: ingress")
	assert.Contains(t, step.Summary[:600], "PersistentVolumeClaim")
}
