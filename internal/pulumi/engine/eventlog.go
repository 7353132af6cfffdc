package engine

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"

	"github.com/stackhand/stackhand/internal/result"
)

const (
	// maxEventSize is far above real events: updating a 1 MB value gives a line of 4 MB.
	maxEventSize = 128 << 20
	readSize     = 256 << 10
	// overlapSize is how much is read again each time, to notice that the file has been overwritten.
	overlapSize = 256
)

// Events yields the lines of the run's event log so far. Each is valid only until the next.
func (r Run) Events() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file, err := os.Open(r.EventLog())
		if err != nil {
			return // An early failure leaves no log.
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxEventSize)
		for lines.Scan() {
			if !yield(lines.Bytes()) {
				return
			}
		}
	}
}

// eventFollower feeds a growing event log to a collector.
type eventFollower struct {
	path      string
	collector *result.Collector
	buffer    []byte

	offset    int64
	overlap   []byte // the bytes just before offset
	line      []byte // the start of a line whose end has not been written yet
	isTooLong bool   // that line is over the limit, and is being skipped
}

// drain reads what has been added. It stops early when ctx ends.
func (f *eventFollower) drain(ctx context.Context) {
	file, err := os.Open(f.path)
	if err != nil {
		return // An early failure leaves no log.
	}
	defer file.Close()
	if f.buffer == nil {
		f.buffer = make([]byte, readSize)
		_ = file.Chmod(0o600) // Pulumi makes it readable by all, though our folder is not.
	}
	for ctx.Err() == nil {
		n, err := file.ReadAt(f.buffer, f.offset-int64(len(f.overlap)))
		if err != nil && !errors.Is(err, io.EOF) {
			return
		}
		added, continues := bytes.CutPrefix(f.buffer[:n], f.overlap)
		if !continues {
			f.restart()
			continue
		}
		if len(added) == 0 {
			return
		}
		f.offset += int64(len(added))
		f.overlap = bytes.Clone(f.buffer[max(n-overlapSize, 0):n])
		f.split(added)
	}
}

// restart is for an up that runs its own preview: the update writes over the preview's log.
func (f *eventFollower) restart() {
	*f = eventFollower{path: f.path, collector: f.collector, buffer: f.buffer}
	f.collector.Reset()
}

func (f *eventFollower) split(text []byte) {
	for part := range bytes.Lines(text) {
		if len(f.line)+len(part) > maxEventSize {
			f.isTooLong = true
			f.line = nil
		}
		if !f.isTooLong {
			f.line = append(f.line, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			f.collector.Add(f.line) // A skipped line is empty, which the collector counts as unreadable.
			f.line = f.line[:0]
			f.isTooLong = false
		}
	}
}
