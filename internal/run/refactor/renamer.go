package refactor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// renamer gives a stack its project's new name.
//
// On a self-managed backend that is many writes: the new state, the deletion of the old one, each file of the history, and the
// lock. The tags stay behind. Pulumi reaches all that only through a stack that exists. So what is left under a name that is
// gone is fetched by renaming the stack back, and then forward again.
type renamer struct {
	earlier, present *editor
	// mustGoBack means that something may be left under the earlier name.
	mustGoBack bool
	// tags are those that the stack had under the earlier name.
	tags map[string]string
	// arrived is the name that the last rename has gone to, until its locks have been seen to. began is when that started.
	arrived *editor
	began   time.Time
}

func (r *renamer) rename(ctx context.Context) error {
	err := r.present.repeat(ctx, func() (edit, error) { return r.next(ctx) })
	if err != nil {
		return err
	}
	return r.copyTags(ctx)
}

func (r *renamer) next(ctx context.Context) (edit, error) {
	earlier, err := r.earlier.look(ctx)
	if err != nil {
		return nil, err
	}
	present, err := r.present.look(ctx)
	if err == nil {
		err = r.freeArrived(ctx)
	}
	if err == nil && earlier != nil {
		r.tags, err = r.earlier.stack.Tags(ctx)
	}
	isSelfManaged := !pulumi.IsCloud(r.present.stack.Backend)
	switch {
	case err != nil:
		return nil, err
	case earlier == nil && present == nil:
		return nil, changedMeanwhile(r.earlier)
	case earlier == nil && isSelfManaged && (r.mustGoBack || !r.earlier.session.Owner().IsSettled()):
		return r.renaming(ctx, r.present, r.earlier), r.present.checkIdle(ctx, present)
	case earlier == nil:
		return nil, nil
	case present == nil:
		return r.renaming(ctx, r.earlier, r.present), r.earlier.checkIdle(ctx, earlier)
	case isSelfManaged && present.IsCopyOf(earlier):
		return r.discardingCopy(ctx, present)
	case present.IsEmpty():
		return func() error { return r.present.stack.Discard(ctx, r.present.run) }, r.present.checkIdle(ctx, present)
	}
	return nil, changedMeanwhile(r.present)
}

func (r *renamer) renaming(ctx context.Context, from, to *editor) edit {
	return func() error {
		r.arrived = to
		r.began = time.Now()
		err := from.stack.Rename(ctx, from.run, to.fullName(r.earlier))
		r.mustGoBack = err != nil
		return err
	}
}

// freeArrived removes the locks that a name already had when it got its stack. No update can hold those.
func (r *renamer) freeArrived(ctx context.Context) error {
	at := r.arrived
	if at == nil || at.request.Tools.IsOnCopy() {
		return nil
	}
	locks, err := at.session.Owner().OthersLocks(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return err
	}
	r.arrived = nil
	mayBeLive := func(lock result.Lock) bool {
		return lock.Since.IsZero() || !lock.Since.Before(r.began.Truncate(time.Second))
	}
	if len(locks) == 0 || slices.ContainsFunc(locks, mayBeLive) {
		return nil
	}
	return at.stack.Cancel(ctx)
}

// discardingCopy keeps the one of two equal states that has the newest history.
func (r *renamer) discardingCopy(ctx context.Context, state *pulumi.Snapshot) (edit, error) {
	ofEarlier, earlierErr := r.earlier.stack.LastUpdate(ctx)
	ofPresent, presentErr := r.present.stack.LastUpdate(ctx)
	if earlierErr != nil || presentErr != nil {
		return nil, cmp.Or(earlierErr, presentErr)
	}
	needless := r.present
	if ofPresent.EndTime.After(ofEarlier.EndTime) {
		needless = r.earlier
		if err := r.copyTags(ctx); err != nil {
			return nil, err
		}
	}
	discard := func() error {
		r.mustGoBack = false
		return needless.stack.Discard(ctx, needless.run)
	}
	return discard, cmp.Or(r.earlier.checkIdle(ctx, state), r.present.checkIdle(ctx, state))
}

// copyTags leaves out those that Pulumi sets itself.
func (r *renamer) copyTags(ctx context.Context) error {
	maps.DeleteFunc(r.tags, func(name, _ string) bool { return strings.HasPrefix(name, "pulumi:") })
	if len(r.tags) == 0 {
		return nil
	}
	present, err := r.present.stack.Tags(ctx)
	for _, name := range slices.Sorted(maps.Keys(r.tags)) {
		if err == nil && present[name] != r.tags[name] {
			err = r.present.stack.SetTag(ctx, name, r.tags[name])
		}
	}
	return err
}

func changedMeanwhile(at *editor) error {
	return result.Fail(result.ReasonLocked, fmt.Sprintf("Another run changed %s after this one had checked it.", at.key()), "Run again, or set lock-timeout.")
}
