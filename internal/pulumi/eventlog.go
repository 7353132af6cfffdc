package pulumi

import (
	"bytes"
	"context"
	"io"
	"os"
)

const (
	// maxEventSize is far above real events: updating a 1 MB value gives a line of 4 MB.
	maxEventSize = 128 << 20
	overlapSize  = 256
)

// Collector takes the lines of an event log.
type Collector interface {
	Add(line []byte)
	// Reset forgets the lines so far.
	Reset()
}

// EventFollower feeds a growing event log to a collector.
type EventFollower struct {
	Path      string
	Collector Collector

	offset   int64
	overlap  []byte // the bytes just before offset
	line     []byte
	skipping bool
	buffer   []byte
}

// Drain reads what has been added. It stops early when ctx ends.
func (f *EventFollower) Drain(ctx context.Context) {
	file, err := os.Open(f.Path)
	if err != nil {
		return // An early failure leaves no log.
	}
	defer file.Close()
	if f.buffer == nil {
		f.buffer = make([]byte, 256<<10)
		_ = file.Chmod(0o600) // Pulumi makes it readable by all, though our folder is not.
	}
	for ctx.Err() == nil {
		n, err := file.ReadAt(f.buffer, f.offset-int64(len(f.overlap)))
		added, continues := bytes.CutPrefix(f.buffer[:n], f.overlap)
		if !continues && (err == nil || err == io.EOF) { // The update has overwritten its preview.
			*f = EventFollower{Path: f.Path, Collector: f.Collector, buffer: f.buffer}
			f.Collector.Reset()
			continue
		}
		if !continues || len(added) == 0 {
			return
		}
		f.offset += int64(len(added))
		f.overlap = append(f.overlap[:0], f.buffer[max(n-overlapSize, 0):n]...)
		f.split(added)
	}
}

func (f *EventFollower) split(text []byte) {
	for part := range bytes.Lines(text) {
		if f.skipping = f.skipping || len(f.line)+len(part) > maxEventSize; f.skipping {
			f.line = nil
		} else {
			f.line = append(f.line, part...)
		}
		if part[len(part)-1] == '\n' {
			f.Collector.Add(f.line) // A skipped line counts as unreadable.
			f.line, f.skipping = f.line[:0], false
		}
	}
}
