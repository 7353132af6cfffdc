package github

import (
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// shortTimeout is that of the one try that each call gets, once another has given up on GitHub and until one succeeds.
	shortTimeout = 5 * time.Second
	// pauseAfterSilence is how long no call is even tried after one that got no answer.
	pauseAfterSilence = 30 * time.Second
)

// Connection is what all clients of a step share, so that only one of them waits out an outage or asks a standing question.
type Connection struct {
	began time.Time
	// pulls are by commit.
	pulls memory[string, []Pull]

	mu    sync.Mutex
	login string
	// gaveUp is when a call has failed for good, unless one has succeeded since. silence is its error, if it had no answer in time.
	gaveUp  time.Time
	silence error
}

// NewConnection is called when a step begins.
func NewConnection() *Connection { return &Connection{began: time.Now()} }

// outage has an error if a call would only wait in vain.
func (c *Connection) outage() (isDown bool, silence error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.gaveUp) > pauseAfterSilence {
		return !c.gaveUp.IsZero(), nil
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

func (c *Connection) noteSuccess() {
	c.with(func() { c.gaveUp = time.Time{} })
}

// with runs use under the lock.
func (c *Connection) with(use func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use()
}
