package result

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	lockCount = pattern(`the stack is currently locked by (\d+) lock`)
	// lockHolder captures the user, the host, the process id and the time from Pulumi's line about one lock.
	lockHolder = pattern(`(?m): created by (.*)@([^@\s]*) \(pid (\d+)\) at (\S+)\s*$`)
	lockPath   = pattern(`\.pulumi/locks/[^?\s]*\.json`)
	// undeletedLock matches the complaint with which Pulumi ends, whatever its exit code. It captures the lock's URL.
	undeletedLock = pattern(`(?m)^error: there was a problem deleting the lock at (.*), manual clean up may be required: .*(?:\n[ \t]+.*)*`)
)

// Lock is a lock on a stack of a self-managed backend. One that could not be read is empty.
type Lock struct {
	User, Host string
	PID        int
	Since      time.Time
}

// ParseLocks reads the locks out of Pulumi's message about a conflict.
func ParseLocks(message string) []Lock {
	count := lockCount().FindStringSubmatch(message)
	if count == nil {
		return nil
	}
	var locks []Lock
	for _, found := range lockHolder().FindAllStringSubmatch(message, -1) {
		pid, _ := strconv.Atoi(found[3])
		since, _ := time.Parse(time.RFC3339, found[4])
		locks = append(locks, Lock{User: found[1], Host: found[2], PID: pid, Since: since})
	}
	if count[1] != strconv.Itoa(len(locks)) {
		locks = append(locks, Lock{})
	}
	return locks
}

// UndeletedLock is the path, within the backend, of the lock that a command says it could not delete. It is "" without one.
func UndeletedLock(stderr string) string {
	found := undeletedLock().FindStringSubmatch(tidy(stderr))
	if found == nil {
		return ""
	}
	return cmp.Or(lockPath().FindString(found[1]), ".pulumi/locks")
}

// Locked is the failure of a run that has found a stack locked, where Pulumi has not said so itself.
func Locked(message string) *Failure { return Fail(ReasonLocked, message, lockAdvice) }

// DescribeLocks names each holder, and how old its lock is.
func DescribeLocks(locks []Lock) string {
	holders := make([]string, len(locks))
	for i, lock := range locks {
		holders[i] = describeHolder(lock)
	}
	return "The stack is locked by " + strings.Join(holders, ", and by ") + "."
}

func describeHolder(lock Lock) string {
	if lock.PID == 0 {
		return "an unknown holder"
	}
	since := lock.Since.Format(time.RFC3339)
	return fmt.Sprintf("%s@%s (pid %d) since %s, %s ago", lock.User, lock.Host, lock.PID, since, age(time.Since(lock.Since)))
}

func age(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%d days", int(d.Hours())/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", int(d.Hours()))
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", int(d.Minutes()))
	}
	return max(d, 0).Round(time.Second).String()
}
