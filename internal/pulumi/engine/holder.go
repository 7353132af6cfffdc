package engine

import (
	"os"
	"os/user"
	"time"

	"github.com/stackhand/stackhand/internal/result"
)

// Holder is a Pulumi of ours that has ended, and may have left its lock.
type Holder struct {
	PID   int       `json:"pid"`
	Since time.Time `json:"since"`
	// File is the lock's path within the backend, if Pulumi has said that it could not delete it.
	File string `json:"file,omitempty"`
	// Creates means that it was to create the stack, so that the name has no history or tags to lose.
	Creates bool `json:"creates,omitempty"`
}

// Holder describes the lock that the run may have left.
func (r Run) Holder() Holder {
	return Holder{PID: r.LockPID, Since: r.Started, File: result.UndeletedLock(r.endOfStderr()), Creates: r.Creates}
}

// lockIdentity is what a lock says if a given holder took it.
type lockIdentity struct {
	host, user string // user is "" where it cannot be found out
	pid        int
	since      time.Time
}

func (h Holder) lockIdentity() lockIdentity {
	// A lock's time is in whole seconds.
	owner := lockIdentity{pid: h.PID, since: h.Since.Truncate(time.Second)}
	owner.host, _ = os.Hostname()
	account, err := user.Current()
	if err == nil {
		owner.user = account.Username
	}
	return owner
}

func (o lockIdentity) holds(lock result.Lock) bool {
	isSameProcess := lock.PID != 0 && lock.PID == o.pid && lock.Host == o.host
	isSameUser := o.user == "" || lock.User == o.user
	// An older lock can have the same process id: in a container, every run may get it.
	isRecent := !lock.Since.Before(o.since)
	return isSameProcess && isSameUser && isRecent
}
