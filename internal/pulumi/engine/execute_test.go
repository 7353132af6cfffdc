package engine

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// noSecrets is a stack that has none.
type noSecrets struct{}

func (noSecrets) AwaitEarlier() error                                { return nil }
func (noSecrets) LearnFromHints(result.SecretHints) error            { return nil }
func (noSecrets) LearnMidway(context.Context) (*pulumi.State, error) { return &pulumi.State{}, nil }

func TestLongRunSaysWhatItWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		suppressProgress bool
		heartbeats       int
	}{
		"by default":             {heartbeats: 2},
		"with suppress-progress": {suppressProgress: true},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, pulumi.Operation{Verb: pulumi.Up, SuppressProgress: c.suppressProgress}, func(s *stage) {
				s.start("web")
				ended := make(chan struct{})
				owner := &LockOwner{Log: actions.NewLog(&s.out, &s.secrets, false), Grace: Grace{Waiting: context.Background()}}
				x := &follower{Execution: s.run, command: Command{Secrets: noSecrets{}}, owner: owner, process: &proc.Process{Done: ended}}
				time.AfterFunc(2*heartbeatInterval+time.Second, func() { close(ended) })
				x.follow(func() { t.Error("the run was stopped") })
				s.run.live.stopAwaitingEnd()
				assert.Equal(t, c.heartbeats, strings.Count(s.out.String(), "Still running: web (testbed:index:Box), create for "), s.out.String())
			})
		})
	}
}
