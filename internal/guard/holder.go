package guard

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

// A stack that was deployed from a pull request runs code that the default branch lacks. The next deploy from elsewhere would
// undo that, so the pull request holds the stack. A tag names the holder, and GitHub says whether it is still open.

const (
	holdTag = "stackhand:held-by"
	// nobody is written in place of removing the tag, which some CLIs fail to do for a stack's last one.
	nobody = "nobody"
)

var holdValue = regexp.MustCompile(`^v1 (\S+)#([1-9]\d{0,8})$`)

type holder struct {
	repository string
	pull       int
}

func (h holder) String() string { return fmt.Sprintf("v1 %s#%d", h.repository, h.pull) }

func (h holder) isOwnOf(w forge.Workflow) bool {
	return w.IsRepository(h.repository) && h.pull == w.OwnPull()
}

func held(message, nextStep string) error {
	return result.Fail(result.ReasonHeld, message, "Nothing was changed. "+nextStep)
}

// holderOf is nil for a stack that is free, or does not exist.
func holderOf(ctx context.Context, stack pulumi.Stack) (*holder, error) {
	if !stack.HasTags() {
		return nil, nil
	}
	tags, err := stack.Tags(ctx)
	if pulumi.IsNotFound(err) {
		return nil, nil
	}
	if err != nil || tags[holdTag] == "" || tags[holdTag] == nobody {
		return nil, err
	}
	found := holdValue.FindStringSubmatch(tags[holdTag])
	if found == nil {
		return nil, held(fmt.Sprintf("The stack's tag %s is %q, which this release cannot read.", holdTag, tags[holdTag]), byHand)
	}
	pull, _ := strconv.Atoi(found[2])
	return &holder{repository: found[1], pull: pull}, nil
}

const byHand = "To free the stack, run: pulumi stack tag set " + holdTag + " " + nobody

// maxLookAhead is the age from which a holder that was read ahead of the stack's turn is read again.
const maxLookAhead = 10 * time.Second

// lookAhead reads the holders of the stacks whose turn is next, while the others wait for their clouds.
type lookAhead struct {
	mu    sync.Mutex // is held while a read is started
	reads sync.Map   // of *task.Task[earlyRead], by keyOf
}

type earlyRead struct {
	holder *holder
	ended  time.Time
}

func keyOf(stack pulumi.Stack) string { return stack.Dir + " " + stack.Name }

func (l *lookAhead) start(ctx context.Context, stack pulumi.Stack) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, isStarted := l.reads.Load(keyOf(stack))
	if isStarted {
		return
	}
	l.reads.Store(keyOf(stack), task.Start(func() (earlyRead, error) {
		found, err := holderOf(ctx, stack)
		return earlyRead{holder: found, ended: time.Now()}, err
	}))
}

// holderOf uses an early read once, and only if it is fresh.
func (l *lookAhead) holderOf(ctx context.Context, stack pulumi.Stack) (*holder, error) {
	stored, isThere := l.reads.LoadAndDelete(keyOf(stack))
	if !isThere {
		return holderOf(ctx, stack)
	}
	early, err := stored.(*task.Task[earlyRead]).Wait()
	if err == nil && time.Since(early.ended) < maxLookAhead {
		return early.holder, nil
	}
	return holderOf(ctx, stack)
}
