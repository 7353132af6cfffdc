package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	progressInterval = 10 * time.Second
	// realProgress is how many bytes a resumed try must add in order not to count as an attempt.
	realProgress = 1 << 20
	// sameBytes is how often the same wrong checksum must arrive before we believe that the host has that file.
	sameBytes = 3
)

var errStalled = errors.New("stalled")

// transfer is one file on its way to disk, over as many tries as it takes.
type transfer struct {
	client  *Client
	request Request
	path    string

	from       string // the URL that the bytes so far came from; empty for a local file
	validator  string // its ETag or date
	size       int64
	digest     hash.Hash
	resumed    bool
	unpacking  *unpacking     // may be nil
	mismatches map[string]int // how often each wrong checksum has arrived
}

func (t *transfer) discard() {
	t.from = ""
	t.size = 0
	t.resumed = false
	_ = os.Remove(t.path)
	if t.unpacking != nil {
		t.unpacking.abandon()
		t.unpacking = nil
	}
}

// try asks one source once, and uses the file if it arrives whole.
func (t *transfer) try(ctx context.Context, source *Source) error {
	if source.Locate != nil {
		if err := t.locate(ctx, source); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.client.Stall, func() { cancel(errStalled) })
	err := t.receive(ctx, source, watchdog)
	watchdog.Stop()
	if err == nil {
		defer t.discard()
		return t.verifyAndUse()
	}
	if errors.Is(context.Cause(ctx), errStalled) {
		cut, _ := errors.AsType[fault](err)
		return fault{error: fmt.Errorf("the transfer stalled for %s", t.client.Stall), progressed: cut.progressed}
	}
	return err
}

// receive appends the missing bytes to the file. The watchdog cancels ctx if a read takes too long.
func (t *transfer) receive(ctx context.Context, source *Source, watchdog *time.Timer) error {
	body, err := t.open(ctx, source)
	if err != nil {
		return err
	}
	defer body.Close()
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fault{error: err, fatal: true}
	}
	defer file.Close()
	limit := cmp.Or(t.request.MaxSize, maxFileSize)
	start := t.size
	reported := time.Now()
	out := io.MultiWriter(file, t.digest)
	if t.unpacking != nil {
		out = io.MultiWriter(out, t.unpacking)
	}
	buffer := make([]byte, bufferSize)
	for {
		watchdog.Reset(t.client.Stall)
		n, readErr := body.Read(buffer)
		watchdog.Stop() // A slow disk is not the host's fault.
		if _, err := out.Write(buffer[:n]); err != nil {
			return fault{error: err, fatal: true}
		}
		t.size += int64(n)
		switch {
		case t.size > limit:
			return fault{error: fmt.Errorf("the file is larger than the limit of %s", textfile.Size(limit)), final: true}
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return fault{
				error:      fmt.Errorf("the transfer was cut after %s: %w", textfile.Size(t.size), readErr),
				progressed: start > 0 && t.size-start >= realProgress,
			}
		case time.Since(reported) >= progressInterval:
			reported = time.Now()
			t.client.Logf("%s: %s so far", t.request.Name, textfile.Size(t.size))
		}
	}
}

// open returns the bytes that are still missing, and forgets those so far if the source starts again.
func (t *transfer) open(ctx context.Context, source *Source) (io.ReadCloser, error) {
	if !IsURL(source.URL) {
		return t.openLocal(source.URL)
	}
	header := http.Header{}
	asksToResume := t.size > 0 && t.from == source.URL
	if asksToResume {
		header.Set("Range", fmt.Sprintf("bytes=%d-", t.size))
		if t.validator != "" {
			header.Set("If-Range", t.validator)
		}
	}
	reply, err := t.client.send(ctx, source, header)
	if err != nil {
		return nil, err
	}
	switch reply.StatusCode {
	case http.StatusOK:
		validator := cmp.Or(reply.Header.Get("ETag"), reply.Header.Get("Last-Modified"))
		t.restart(source.URL, validator)
		return reply.Body, nil
	case http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		startsAtOurEnd := strings.HasPrefix(reply.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.size))
		if asksToResume && startsAtOurEnd {
			t.resumed = true
			return reply.Body, nil
		}
		_ = reply.Body.Close()
		t.discard()
		return nil, errors.New("the host cannot resume the transfer")
	}
	defer reply.Body.Close()
	return nil, statusFault(reply)
}

func (t *transfer) openLocal(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault{error: ErrNotFound, final: true}
	}
	if err != nil {
		return nil, fault{error: err, final: true}
	}
	t.restart("", "")
	return file, nil
}

func (t *transfer) restart(from, validator string) {
	t.discard()
	t.from = from
	t.validator = validator
	t.digest = sha256.New()
	if t.request.Into != nil {
		t.unpacking = startUnpacking(t.request.Into)
	}
}

func (t *transfer) verifyAndUse() error {
	// A local file would be the same on another try.
	isLocal := t.from == ""
	if isHTML(t.path) {
		return fault{error: errors.New("it sent an HTML page in place of the file"), final: isLocal}
	}
	sum := hex.EncodeToString(t.digest.Sum(nil))
	if len(t.request.SHA256) > 0 && !slices.Contains(t.request.SHA256, sum) {
		t.mismatches[sum]++
		return fault{
			error: fmt.Errorf("checksum mismatch: the file's SHA-256 is %s, not %s", sum, strings.Join(t.request.SHA256, " or ")),
			fatal: isLocal || t.isAnotherFile(sum),
		}
	}
	if err := t.use(sum); err != nil {
		return fault{error: err, fatal: !errors.Is(err, ErrDamaged), final: isLocal}
	}
	t.unpacking = nil // The folder is the caller's now.
	return nil
}

func (t *transfer) use(sum string) error {
	if t.unpacking != nil {
		if err := t.unpacking.finish(t.path); err != nil {
			return err
		}
	}
	if t.request.Use == nil {
		return nil
	}
	return t.request.Use(t.path, sum)
}

// isAnotherFile reports whether a wrong checksum is that of the host's file, and not the result of a bad transfer.
// It is if the same bytes keep arriving, or if a sound archive has arrived in one piece.
func (t *transfer) isAnotherFile(sum string) bool {
	if t.mismatches[sum] >= sameBytes {
		return true
	}
	if t.resumed {
		return false
	}
	return !errors.Is(Check(t.path), ErrDamaged)
}

// isHTML recognises the error page that a proxy may send with the status 200.
func isHTML(path string) bool {
	head := bytes.TrimPrefix(firstBytes(path), []byte("\uFEFF"))
	return strings.HasPrefix(http.DetectContentType(head), "text/html")
}

func firstBytes(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 512))
	return head
}
