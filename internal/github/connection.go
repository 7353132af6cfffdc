package github

import (
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// outageMemory is how long after a call has given up on GitHub the others get only one try each.
	outageMemory = time.Minute
	// shortTimeout is that of such a try.
	shortTimeout = 5 * time.Second
)

// Connection is what all clients of a step share, so that only one of them waits out an outage or asks a standing question.
// Its zero value is ready.
type Connection struct {
	mu    sync.Mutex
	login string
	// gaveUp is when a call has last failed for good. silence is its error, if GitHub had not answered in time.
	gaveUp  time.Time
	silence error
	// hasAwaitedPull means that GitHub has had its time to link the run's commit to a pull request.
	hasAwaitedPull bool
}

// outage has an error if a call would only wait in vain.
func (c *Connection) outage() (isDown bool, silence error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.gaveUp) > outageMemory {
		return false, nil
	}
	return true, c.silence
}

func (c *Connection) giveUp(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaveUp = time.Now()
	c.silence = nil
	if timeout, isNetworks := errors.AsType[net.Error](err); isNetworks && timeout.Timeout() {
		c.silence = err
	}
	return err
}

// with runs use under the lock.
func (c *Connection) with(use func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use()
}
