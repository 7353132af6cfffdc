package actions

import (
	"bytes"
	"io"

	"github.com/stackhand/stackhand/internal/redact"
)

// maxLogLine is where the log breaks a line that never ends.
const maxLogLine = 1 << 20

// StreamOptions says how a child's output appears in the log.
type StreamOptions struct {
	KeepColour bool
	Skip       func(line []byte) bool
	// Rewrite, if it is set, gets each line once the known secrets are out of it.
	Rewrite func(line []byte) []byte
}

type stream struct {
	*redact.Filter
	lines *lineWriter
}

// Stream returns a writer for one of a child's streams. Close it to log the last line.
func (l *Log) Stream(options StreamOptions) io.WriteCloser {
	lines := &lineWriter{log: l, skip: options.Skip, rewrite: options.Rewrite}
	if options.KeepColour {
		return stream{Filter: l.secrets.ColourFilter(lines), lines: lines}
	}
	return stream{Filter: l.secrets.Filter(lines), lines: lines}
}

func (s stream) Close() error {
	err := s.Filter.Close()
	s.lines.endLine()
	return err
}

// lineWriter passes on whole lines only, so that streams and workflow commands never share one.
type lineWriter struct {
	log     *Log
	skip    func(line []byte) bool
	rewrite func(line []byte) []byte
	pending []byte // the start of a line that has not ended yet
	kept    []byte // a buffer that each flush uses again
}

func (w *lineWriter) Write(text []byte) (int, error) {
	end := bytes.LastIndexByte(text, '\n') + 1
	if end > 0 {
		w.pending = append(w.pending, text[:end]...)
		w.flush()
	}
	w.pending = append(w.pending, text[end:]...)
	if len(w.pending) > maxLogLine {
		w.endLine()
	}
	return len(text), nil
}

func (w *lineWriter) endLine() {
	if len(w.pending) > 0 {
		w.pending = append(w.pending, '\n')
		w.flush()
	}
}

func (w *lineWriter) flush() {
	w.kept = w.kept[:0]
	for line := range bytes.Lines(w.pending) {
		if w.skip != nil && w.skip(line) {
			continue
		}
		if w.rewrite != nil {
			line = w.rewrite(line)
		}
		w.kept = append(w.kept, line...)
	}
	w.pending = w.pending[:0]
	if len(w.kept) > 0 {
		w.log.writeLines(w.kept)
	}
}
