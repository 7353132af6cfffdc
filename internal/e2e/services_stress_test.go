//go:build services

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// faultKind is one way for a run to be disturbed.
type faultKind struct {
	name  string
	fault testlab.S3Fault // nil for a cancellation
	// bursts are the numbers of requests in a row that it may strike. The AWS client tries each three times.
	bursts []int
}

// untilThePostStep is a burst that outlasts the main step.
const untilThePostStep = 1 << 30

var faultKinds = []faultKind{
	{"500", serverError, []int{1, 3, 6, 12}},
	{"reset", testlab.S3Reset, []int{1, 3, 6}},
	{"stall", testlab.S3Stall, []int{1}},
	{"expired token", expiredToken, []int{1, untilThePostStep}},
	{"lost reply", testlab.S3LoseReply, []int{1, 3}},
	{"cancellation", nil, []int{1}},
}

// stepTimeout is the timeout-minutes of these runs: nothing else ends an update that waits for a stalled request.
const stepTimeout = 8 * time.Second

// TestServicesFaultsAtRandomRequests makes two runs, because each kind of fault has a story of its own. "make stress" asks for 200.
func TestServicesFaultsAtRandomRequests(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("STRESS_ROUNDS"))
	requests := map[bool]int{}
	for _, isNew := range []bool{false, true} {
		t.Run(fmt.Sprintf("undisturbed, new stack %t", isNew), func(t *testing.T) {
			run := newStressRun(newSerialJob(t), isNew)
			before := run.bucket.Requests()
			step := run.job.Pass("up")
			requests[isNew] = run.bucket.Requests() - before
			run.finishAndCheck(t, step)
		})
	}
	for round := range max(rounds, 2) {
		random := rand.New(rand.NewPCG(13, uint64(round)))
		kind := faultKinds[round%len(faultKinds)]
		isNew := random.IntN(3) == 0
		// Pulumi may merge two saves, so the last requests of one run need not come in another.
		at := 1 + random.IntN(requests[isNew]-4)
		burst := kind.bursts[random.IntN(len(kind.bursts))]
		t.Run(fmt.Sprintf("%d %s at %d", round, kind.name, at), func(t *testing.T) {
			run := newStressRun(newJobWithRandomKey(t, random), isNew)
			run.finishAndCheck(t, run.strike(t, kind, target{at: at}, burst))
		})
	}
}

// newJobWithRandomKey gives one job in three a passphrase, and the others a key service.
func newJobWithRandomKey(t *testing.T, random *rand.Rand) *testlab.Job {
	t.Helper()
	if random.IntN(3) == 0 {
		return newPassphraseJob(t)
	}
	return newJob(t)
}

// stressRun is an up that updates, creates and deletes, or that makes a new stack.
type stressRun struct {
	job    *testlab.Job
	bucket *testlab.S3
}

func withImpatientS3(job *testlab.Job) stressRun {
	job.Env["STACKHAND_READ_TIMEOUT"] = "40s"
	job.Env["STACKHAND_POST_TIMEOUT"] = "5s"
	return stressRun{job: job, bucket: testlab.NewS3(job)}
}

func newStressRun(job *testlab.Job, isNew bool) stressRun {
	run := withImpatientS3(job)
	if !isNew {
		job.Program("a: {content: old}", "gone: {}", "outputs: {url: old}")
		job.Deploy()
	}
	job.Program("a: {content: new}", `b: {content: "${a.content}"}`, `outputs: {url: "${b.content}"}`)
	return run
}

// target is the request at which a fault begins, counted from 1.
type target struct {
	at         int
	onlyWrites bool
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// strike runs an up, and disturbs burst requests of it.
func (s stressRun) strike(t *testing.T, kind faultKind, aim target, burst int, inputs ...with) *testlab.Step {
	var running atomic.Pointer[testlab.Step]
	var landedAt atomic.Value
	cancel := func() { _ = running.Load().Process.Signal(os.Interrupt) } // The step may have ended.
	count, struck := 0, 0
	s.bucket.SetFault(func(r *http.Request) testlab.S3Fault {
		if !aim.onlyWrites || isWrite(r) {
			count++
		}
		if count < aim.at || struck >= burst {
			return nil
		}
		struck++
		if struck > 1 {
			return kind.fault
		}
		landedAt.Store(r.Method + " " + r.URL.Path)
		switch kind.name {
		case "cancellation":
			cancel()
		case "stall":
			time.AfterFunc(stepTimeout, cancel)
		}
		return kind.fault
	})
	running.Store(s.job.Start("up", inputs...))
	step := running.Load().Wait()
	s.bucket.SetFault(nil)
	require.NotNil(t, landedAt.Load(), "the fault did not land: there were only %d requests", count)
	t.Logf("%d× at %s: %s, %q", struck, landedAt.Load(), resultOf(t, step).Status, step.Outputs["failure-reason"])
	return step
}

// finishAndCheck runs the post step, and holds what the two steps have said against the bucket and the cloud.
func (s stressRun) finishAndCheck(t *testing.T, step *testlab.Step) {
	changes := resultOf(t, step).Changes // The post step removes the file.
	post := s.job.Finish()[0]
	story := step.Log() + "\n\nThe post step:\n" + post.Log()
	state := s.state(t)
	var url string
	inState := map[string]any{}
	for _, resource := range state.Resources {
		if resource.Type == "pulumi:pulumi:Stack" {
			url, _ = resource.Outputs["url"].(string)
		}
		if resource.Type == "testbed:index:Box" {
			inState[resource.URN.Name()] = resource.Inputs["content"]
		}
	}
	reason := step.Outputs["failure-reason"]
	assert.Zero(t, post.Code, story)
	assert.Equal(t, reason == "", step.Code == 0, story)
	assert.Contains(t, []string{"", "auth", "backend", "cancelled"}, reason, story)
	if step.Code == 0 {
		assert.Equal(t, map[string]any{"a": "new", "b": "new"}, inState, story)
		assert.Empty(t, state.PendingOperations, story)
		assert.Equal(t, "new", step.Outputs["url"], story)
	}
	handedOn, hasOutput := step.Outputs["url"]
	if hasOutput {
		assert.Equal(t, url, handedOn, story)
	}
	// A change that is reported as done is in the state.
	for _, change := range changes {
		_, name, isBox := strings.Cut(change.URN, ":Box::")
		content, isThere := inState[name]
		if isBox && change.Progress == "done" && reason != "cancelled" {
			assert.True(t, content == "new" || name == "gone" && !isThere, "%s is not in the state as reported:\n%s", name, story)
		}
	}

	warnings := step.Said("warning") + post.Said("warning")
	isPending := map[string]bool{}
	for _, operation := range state.PendingOperations {
		isPending[operation.Resource.URN.Name()] = true
		assert.Contains(t, warnings, string(operation.Type)+" "+string(operation.Resource.URN), story)
	}
	for _, box := range s.job.Boxes() {
		_, isKnown := inState[box]
		assert.True(t, isKnown || isPending[box], "the state does not know %s:\n%s", box, story)
	}
	assert.Empty(t, s.bucket.Locks(), story)
}

// state is empty for a stack that was never created.
func (s stressRun) state(t *testing.T) (state apitype.DeploymentV3) {
	text := s.job.Shell("PULUMI_BACKEND_URL='" + s.job.Backend + "' pulumi stack export --stack dev || test $? = 6")
	if text == "" {
		return state
	}
	require.NoError(t, json.Unmarshal(decoded[apitype.UntypedDeployment](t, text).Deployment, &state))
	state.Resources = slices.DeleteFunc(state.Resources, func(resource apitype.ResourceV3) bool { return resource.Delete })
	return state
}
