package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// lab is one toolchain with the real CLI, for any number of requests.
type lab struct {
	*testlab.Job
	host  toolchain.Host
	tools *toolchain.Toolchain
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	job := testlab.NewJob(t, "")
	secrets := &redact.Set{}
	host := toolchain.Host{
		Env:     job.Env,
		Log:     actions.NewLog(io.Discard, secrets, false),
		HTTP:    func() *http.Client { return http.DefaultClient },
		Scratch: job.Temp,
		Journal: journal.New(nil),
	}
	tools, err := toolchain.Prepare(t.Context(), host, toolchain.Settings{Version: "^3", Account: toolchain.Account{CloudURL: job.Backend}}, toolchain.Purpose{})
	t.Cleanup(tools.Close)
	require.NoError(t, err)
	return &lab{Job: job, host: host, tools: tools}
}

// up writes a project, and returns the request that deploys its stack dev.
func (l *lab) up(name string, log io.Writer, program ...string) Request {
	l.Write(name+"/Pulumi.yaml", testlab.Program(name, "version: 1.0.0", program...))
	dir := filepath.Join(l.Workspace, name)
	own, err := project.Load(dir)
	require.NoError(l.T, err)
	return Request{
		Spec: Spec{
			Stack:     toolchain.Location{Dir: dir, Name: "dev", Project: name},
			Project:   own,
			Workspace: l.Workspace,
			Title:     "up",
			Operation: pulumi.Operation{Verb: pulumi.Up},
			Create:    true,
		},
		Tools:   l.tools,
		Journal: l.host.Journal,
		Log:     actions.NewLog(log, l.host.Log.Secrets(), false),
		Scratch: l.Temp,
		Grace:   engine.Grace{Waiting: l.T.Context(), Ending: l.T.Context()},
	}
}

// watchedLog calls seen when a text first appears in it.
type watchedLog struct {
	text string
	seen func()

	once sync.Once
}

func (w *watchedLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		w.once.Do(w.seen)
	}
	return len(line), nil
}

func TestTwoRequestsRunAtOnce(t *testing.T) {
	l := newLab(t)
	// Each run's log stands still until the other has begun its update, so that the two have to overlap.
	var bothRunning sync.WaitGroup
	bothRunning.Add(2)
	meet := func() io.Writer {
		return &watchedLog{text: "Updating (dev)", seen: func() {
			bothRunning.Done()
			bothRunning.Wait()
		}}
	}
	good := l.up("good", meet(), "a: {}", `outputs: {password: "${a.password}"}`)
	bad := l.up("bad", meet(), "b: {fail: no room}")
	asItWas := fmt.Sprintf("%+v", good.Spec)

	other := task.Start(func() (Outcome, error) { return Run(t.Context(), bad), nil })
	succeeded := Run(t.Context(), good)
	failed, err := other.Wait()
	require.NoError(t, err)

	assert.Nil(t, succeeded.Result.Failure)
	assert.Equal(t, map[string]any{"password": "pw-a-5c1e77b09d"}, succeeded.Outputs)
	assert.Equal(t, map[string]int{"create": 2}, succeeded.Result.Counts)
	require.NotNil(t, failed.Result.Failure)
	assert.Equal(t, "b (testbed:index:Box): no room", failed.Result.Failure.Error())
	assert.Empty(t, failed.Outputs)
	assert.Equal(t, asItWas, fmt.Sprintf("%+v", good.Spec))
	assert.Empty(t, l.host.Journal.Contents().Entries, "nothing is left for the post step")
}

func TestFailedSaveDoesNotReplacePulumisError(t *testing.T) {
	l := newLab(t)
	request := l.up("shop", io.Discard, "b: {fail: no room}")
	request.Temporary = true
	hasRun := false
	request.Journal = journal.New(func(text string) error {
		isRunning := strings.Contains(text, `"run":`)
		hasRun = hasRun || isRunning && !strings.Contains(text, `"short":`)
		if hasRun && !isRunning {
			return errors.New("the disk is full")
		}
		return nil
	})
	failure := Run(t.Context(), request).Result.Failure
	require.NotNil(t, failure)
	assert.Equal(t, result.ReasonResource, failure.Reason)
	assert.Equal(t, "b (testbed:index:Box): no room\ncannot save what the post step needs: the disk is full", failure.Error())
}

func TestAnAttemptLeavesNothingToTheNext(t *testing.T) {
	l := newLab(t)
	require.Nil(t, Run(t.Context(), l.up("shop", io.Discard, "a: {}")).Result.Failure)
	testlab.Write(t, filepath.Join(l.State, ".pulumi/locks/organization/shop/dev/theirs.json"),
		`{"pid":77,"username":"ci","hostname":"runner-two","timestamp":"2020-02-02T00:00:00Z"}`)

	// The gate's preview sees a deletion and refuses. The stack is locked, so the run waits, and is cancelled meanwhile.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := l.up("shop", &watchedLog{text: "Waiting for up to", seen: cancel})
	request.LockTimeout = time.Hour
	var err error
	request.Gates.Forbid, err = forbid.ParseRules("delete")
	require.NoError(t, err)
	request.Records = github.Workflow{}.Thread(github.Subject{})
	outcome := Run(ctx, request)

	assert.Equal(t, result.Cancelled, outcome.Result.Status)
	assert.Empty(t, outcome.Result.Changes)
	assert.Nil(t, outcome.Result.HasChanges)
	assert.Nil(t, outcome.Result.Counts)
	assert.Empty(t, outcome.Runs)
}

// brokenRecords stands for a bug anywhere in a run.
type brokenRecords struct{ Records }

func TestAPanicBecomesTheRunsFailure(t *testing.T) {
	l := newLab(t)
	request := l.up("shop", io.Discard, "a: {}")
	request.Operation.Verb = pulumi.Preview
	request.Gates.WriteRecord = true
	request.Records = brokenRecords{}
	outcome := Run(t.Context(), request)
	require.NotNil(t, outcome.Result.Failure)
	assert.Contains(t, outcome.Result.Failure.Error(), "has hit a bug")
	assert.True(t, outcome.Withhold)
}
