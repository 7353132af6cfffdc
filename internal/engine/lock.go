package engine

import (
	"context"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// lockOwner is what a lock says if a given run took it.
type lockOwner struct {
	host, user string // user is "" where it cannot be found out
	pid        int
	since      time.Time
}

func (r Run) lockOwner() lockOwner {
	// A lock's time is in whole seconds.
	owner := lockOwner{pid: r.LockPID, since: r.Started.Truncate(time.Second)}
	owner.host, _ = os.Hostname()
	account, err := user.Current()
	if err == nil {
		owner.user = account.Username
	}
	return owner
}

func (o lockOwner) holds(lock result.Lock) bool {
	isSameProcess := lock.PID != 0 && lock.PID == o.pid && lock.Host == o.host
	isSameUser := o.user == "" || lock.User == o.user
	// An older lock can have the same process id: in a container, every run may get it.
	isRecent := !lock.Since.Before(o.since)
	return isSameProcess && isSameUser && isRecent
}

// ReleaseLock removes a lock that the run's ended Pulumi has left. "pulumi cancel" removes all of a stack's locks, so it
// runs only if every one is provably the run's. It reports whether the matter is settled.
func (r Run) ReleaseLock(ctx context.Context, stack pulumi.Stack, log *runner.Log, scratch string) (settled bool) {
	const mayBeLocked = "This run may have left the stack locked; if so, use command: cancel. %v"
	locks, err := stack.Locks(ctx, scratch)
	if err != nil {
		log.Warnf(mayBeLocked, err)
		return false
	}
	others := slices.DeleteFunc(slices.Clone(locks), r.lockOwner().holds)
	hasOwnLock := len(others) < len(locks)
	isStillRunning := r.Process.Worker() != 0
	if !hasOwnLock || isStillRunning {
		return true
	}
	if len(others) > 0 {
		log.Warnf("This run's lock is left in place, because another run holds one too. %s When that run is over, use command: cancel.",
			result.DescribeLocks(locks))
		return true
	}
	if err := stack.Cancel(ctx); err != nil {
		log.Warnf(mayBeLocked, err)
		return false
	}
	log.Infof("Removed the lock that this run's Pulumi had left.")
	return true
}
