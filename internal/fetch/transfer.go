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

	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	progressInterval = 10 * time.Second
	realProgress     = 1 << 20
	sameBytes        = 3
)

var errStalled = errors.New("stalled")

// transfer is one file on its way to disk, over as many tries as it takes.
type transfer struct {
	client  *Client
	request Request
	path    string

	from       string // the URL that the bytes so far came from
	validator  string // its ETag or date
	size       int64
	digest     hash.Hash
	resumed    bool
	mismatches map[string]int // by checksum
}

func (t *transfer) discard() {
	t.from, t.size, t.resumed = "", 0, false
	_ = os.Remove(t.path)
}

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
		var cut fault
		errors.As(err, &cut)
		return fault{error: fmt.Errorf("the transfer stalled for %s", t.client.Stall), progressed: cut.progressed}
	}
	return err
}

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
	limit, start, reported := cmp.Or(t.request.MaxSize, maxFileSize), t.size, time.Now()
	for buffer := make([]byte, 128<<10); ; {
		watchdog.Reset(t.client.Stall)
		n, readErr := body.Read(buffer)
		if _, err := io.MultiWriter(file, t.digest).Write(buffer[:n]); err != nil {
			return fault{error: err, fatal: true}
		}
		switch t.size += int64(n); {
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
		file, err := os.Open(source.URL)
		if errors.Is(err, fs.ErrNotExist) {
			err = ErrNotFound
		}
		if err != nil {
			return nil, fault{error: err, final: true}
		}
		t.restart("", "")
		return file, nil
	}
	header := http.Header{}
	if t.size > 0 && t.from == source.URL {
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
		t.restart(source.URL, cmp.Or(reply.Header.Get("ETag"), reply.Header.Get("Last-Modified")))
		return reply.Body, nil
	case http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		if header.Get("Range") != "" && strings.HasPrefix(reply.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.size)) {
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

func (t *transfer) restart(from, validator string) {
	t.discard()
	t.from, t.validator, t.digest = from, validator, sha256.New()
}

func (t *transfer) verifyAndUse() error {
	if isHTML(t.path) {
		return fault{error: errors.New("it sent an HTML page in place of the file"), final: t.from == ""}
	}
	sum := hex.EncodeToString(t.digest.Sum(nil))
	if len(t.request.SHA256) > 0 && !slices.Contains(t.request.SHA256, sum) {
		mismatch := fmt.Errorf("checksum mismatch: the file's SHA-256 is %s, not %s", sum, strings.Join(t.request.SHA256, " or "))
		// The transfer is not to blame if it brought a sound archive in one piece, or keeps bringing the same bytes.
		t.mismatches[sum]++
		isAnotherFile := t.mismatches[sum] >= sameBytes || !t.resumed && !errors.Is(Check(t.path), ErrDamaged)
		return fault{error: mismatch, fatal: t.from == "" || isAnotherFile}
	}
	if err := t.request.Use(t.path, sum); err != nil {
		return fault{error: err, fatal: !errors.Is(err, ErrDamaged), final: t.from == ""}
	}
	return nil
}

func isHTML(path string) bool {
	return strings.HasPrefix(http.DetectContentType(bytes.TrimPrefix(firstBytes(path), []byte("\uFEFF"))), "text/html")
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
