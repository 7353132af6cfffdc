// Package fetch downloads files from hosts that misbehave, and unpacks them safely.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stackhand/stackhand/internal/base/task"
)

// LongestWait is the most that a host can make us wait. One that asks for more is given up on.
const LongestWait = 2 * time.Minute

const (
	maxFileSize     = 4 << 30
	maxDocumentSize = 32 << 20
	// A refusal with no sign of a rate limit is rarely temporary, so it gets only this many tries in a row.
	refusalAttempts = 4
)

// ErrDamaged marks content that another try may deliver whole.
var ErrDamaged = errors.New("damaged")

// ErrNotFound means that no source has the file.
var ErrNotFound = errors.New("not found")

// Client downloads with retries.
type Client struct {
	HTTP       func() *http.Client
	Attempts   int
	Stall      time.Duration // how long a transfer may be silent
	FirstDelay time.Duration
	Logf       func(format string, args ...any)
}

// Request describes one file.
type Request struct {
	Name    string
	Sources []Source // tried in turn
	SHA256  []string // any may match
	MaxSize int64
	Advice  string // what to try if it cannot be had
	// Into, if it is set, gets the content of the file, which is an archive, as that arrives. It must be a place that nothing
	// reads before Use is called, because the checksum is known only then. It is removed if the download fails.
	Into *Folder
	// Use, if it is set, receives the verified file. If it fails with ErrDamaged, the file is fetched again.
	Use func(path, sha256 string) error
}

// fault is why one try failed.
type fault struct {
	error
	final      bool          // another try of this source is pointless
	fatal      bool          // a try of any source is pointless
	refused    bool          // the host answered 401 or 403, and not for a rate limit
	progressed bool          // a resumed transfer got well ahead before it failed
	wait       time.Duration // how long the host has asked us to wait
}

func (f fault) Unwrap() error { return f.error }

// sourceState is a source, and how it has fared during one download.
type sourceState struct {
	Source
	last      fault
	tries     int
	refusals  int // in a row
	notBefore time.Time
}

// NewBackOff spaces retries from first on, doubling with jitter.
func NewBackOff(first time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     first,
		RandomizationFactor: 0.3,
		Multiplier:          2,
		MaxInterval:         40 * first,
	}
}

// Get downloads a file to path, hands it to request.Use, and removes it.
func (c *Client) Get(ctx context.Context, request Request, path string) error {
	sources := make([]*sourceState, len(request.Sources))
	for i, source := range request.Sources {
		sources[i] = &sourceState{Source: source}
	}
	download := &transfer{client: c, request: request, path: path, mismatches: map[string]int{}}
	defer download.discard()
	delays := NewBackOff(c.FirstDelay)
	for attempt := 1; ; attempt++ {
		done, next := c.tryEach(ctx, download, sources)
		switch {
		case done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case next != nil && next.last.progressed:
			// This attempt does not count: a host that cuts every transfer, but resumes it, delivers in the end.
			attempt--
			delays.Reset()
		case next == nil || attempt >= c.Attempts:
			return giveUp(request, sources, attempt)
		}
		wait := max(delays.NextBackOff(), time.Until(next.notBefore))
		c.Logf("%s: %s: %v; retrying in %s (attempt %d of %d)",
			request.Name, next.Host(), next.last, wait.Round(10*time.Millisecond), attempt+1, c.Attempts)
		if err := task.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// tryEach tries every source that is due. If none delivers, it returns the one that can be asked again soonest.
func (c *Client) tryEach(ctx context.Context, download *transfer, sources []*sourceState) (done bool, next *sourceState) {
	for _, source := range sources {
		if source.isDue() {
			err := download.try(ctx, &source.Source)
			if err == nil {
				return true, nil
			}
			source.record(err)
		}
		if source.last.fatal {
			return false, nil
		}
		if source.last.final {
			continue
		}
		if next == nil || source.notBefore.Before(next.notBefore) {
			next = source
		}
	}
	return false, next
}

func (s *sourceState) isDue() bool {
	return !s.last.final && !time.Now().Before(s.notBefore)
}

// record notes a failed try, and decides whether and when the source is asked again.
func (s *sourceState) record(err error) {
	if !errors.As(err, &s.last) {
		s.last = fault{error: err}
	}
	s.tries++
	s.notBefore = time.Now().Add(s.last.wait)
	if s.last.wait > LongestWait {
		s.last.final = true
		s.last.error = fmt.Errorf("%w, and asks to wait %s, which is longer than the limit of %s",
			s.last.error, s.last.wait.Round(time.Second), LongestWait)
	}
	if s.last.refused {
		s.refusals++
	} else {
		s.refusals = 0
	}
	if s.refusals >= refusalAttempts {
		s.last.final = true
	}
}

// Error is a download that was given up on.
type Error struct {
	message  string
	notFound bool
}

func (e *Error) Error() string { return e.message }

// Is makes errors.Is(err, ErrNotFound) work.
func (e *Error) Is(target error) bool { return e.notFound && target == ErrNotFound }

func giveUp(request Request, sources []*sourceState, attempts int) error {
	var reasons []string
	notFound := true
	for _, source := range sources {
		if source.tries == 0 {
			continue
		}
		// Object stores answer 403 for a file that is not there.
		lacksFile := errors.Is(source.last, ErrNotFound) || source.last.refused
		if !lacksFile {
			notFound = false
		}
		reason := source.Host() + ": " + source.last.Error()
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	noun := "attempts"
	if attempts == 1 {
		noun = "attempt"
	}
	message := fmt.Sprintf("cannot download %s after %d %s (%s). %s", request.Name, attempts, noun, strings.Join(reasons, "; "), request.Advice)
	return &Error{message: strings.TrimSpace(message), notFound: notFound}
}

// Read downloads a small document by way of a file in dir. An error from parse causes another try.
func (c *Client) Read(ctx context.Context, request Request, dir string, parse func([]byte) error) error {
	file, err := os.CreateTemp(dir, "document-")
	if err != nil {
		return err
	}
	_ = file.Close()
	request.MaxSize = maxDocumentSize
	request.Use = readWith(parse)
	return c.Get(ctx, request, file.Name())
}

// readWith makes a Request.Use that parses the file, and calls it damaged if that fails.
func readWith(parse func([]byte) error) func(path, sha256 string) error {
	return func(path, _ string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := parse(data); err != nil {
			return fmt.Errorf("the reply is %w: %w", ErrDamaged, err)
		}
		return nil
	}
}
