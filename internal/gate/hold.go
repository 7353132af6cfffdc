package gate

import (
	"context"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// maxAge is that from which a holder is read again.
const maxAge = 10 * time.Second

// Hold is the deploy.Guard that keeps one job off a stack which another pull request holds.
type Hold struct {
	Workflow github.Workflow
	// Takes makes the run's pull request hold the stack once it deploys it.
	Takes bool

	// mu guards ahead, which another job's goroutine may start.
	mu    sync.Mutex
	ahead *task.Task[earlyRead]
	// checked is when the holder was last judged, and isStale whether it had been closed then.
	checked time.Time
	isStale bool
}

type earlyRead struct {
	holder *holder
	ended  time.Time
}

// ReadAhead starts to read the holder of a stack whose turn is next, while the others wait for their clouds.
func (h *Hold) ReadAhead(ctx context.Context, stack pulumi.Stack) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ahead != nil {
		return
	}
	h.ahead = task.Start(func() (earlyRead, error) {
		found, err := holderOf(ctx, stack)
		return earlyRead{holder: found, ended: time.Now()}, err
	})
}

// read uses an early read once, and only if it is fresh.
func (h *Hold) read(ctx context.Context, stack pulumi.Stack) (*holder, error) {
	h.mu.Lock()
	ahead := h.ahead
	h.ahead = nil
	h.mu.Unlock()
	if ahead != nil {
		early, err := ahead.Wait()
		if err == nil && time.Since(early.ended) < maxAge {
			return early.holder, nil
		}
	}
	return holderOf(ctx, stack)
}

// Admit refuses a stack that is held.
func (h *Hold) Admit(ctx context.Context, stack pulumi.Stack, _ *actions.Log) error {
	if h.Takes {
		if err := stack.CheckTags("/pulumi up"); err != nil {
			return err
		}
	}
	found, err := h.read(ctx, stack)
	if err != nil {
		return err
	}
	h.checked = time.Now()
	h.isStale, err = judgeHolder(ctx, found, h.Workflow)
	return err
}

// BeforeChanges looks once more, because a gate's preview takes time, and then takes the hold.
func (h *Hold) BeforeChanges(ctx context.Context, stack pulumi.Stack) error {
	if h.Takes || h.isStale || time.Since(h.checked) >= maxAge {
		if err := h.Admit(ctx, stack, nil); err != nil {
			return err
		}
	}
	if h.Takes {
		return stack.SetTag(ctx, holdTag, holder{repository: h.Workflow.RepositoryTag(), pull: h.Workflow.Pull()}.String())
	}
	// The hold must not come back if its pull request is reopened. Until then, a failure here does no harm.
	if h.isStale {
		_ = stack.SetTag(ctx, holdTag, nobody)
	}
	return nil
}
