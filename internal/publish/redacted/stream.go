package redacted

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/redact"
)

// Stream is one of the two streams of all of a run's Pulumi processes. It can be too large for memory, so it is redacted
// while it is copied.
type Stream struct {
	secrets *redact.Set
	files   []string
	trailer string
}

// IsEmpty reports whether there is no text at all.
func (s Stream) IsEmpty() bool {
	hasText := func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() > 0 // CopyTo reports a file that cannot be read.
	}
	return s.trailer == "" && !slices.ContainsFunc(s.files, hasText)
}

// CopyTo writes the stream without secrets and colour. It returns where the last process's text starts.
// When ctx ends, it stops early without an error.
func (s Stream) CopyTo(ctx context.Context, out io.WriteSeeker) (lastStart int64, err error) {
	for _, path := range s.files {
		lastStart, err = out.Seek(0, io.SeekCurrent)
		if err != nil {
			return 0, err
		}
		if err := copyRedacted(ctx, path, s.secrets.Filter(out)); err != nil {
			return 0, err
		}
		if ctx.Err() != nil {
			return lastStart, nil //nolint:nilerr // A step that has run out of time still publishes what it has.
		}
	}
	if s.trailer == "" {
		return lastStart, nil
	}
	_, err = io.WriteString(out, s.secrets.Text(s.trailer))
	return lastStart, err
}

func copyRedacted(ctx context.Context, path string, filter *redact.Filter) error {
	raw, err := proc.Follow(path, filter)
	if err != nil {
		return err
	}
	defer raw.Close()
	err = raw.Drain(ctx)
	if err != nil || ctx.Err() != nil {
		return err // What the filter holds back may be half a secret, so it is not flushed.
	}
	return filter.Close()
}
