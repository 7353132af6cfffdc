package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/textfile"
)

// transcript is the raw text of the step's Pulumi runs. It may hold secrets, so it lives only until it is published.
type transcript struct {
	dir        string
	runs       []pulumi.Run
	stderrText string // of a short command that failed
}

// folder holds everything raw: streams, events and plans.
func (t *transcript) folder(parent *rundir.Dir) string {
	if t.dir == "" {
		t.dir = filepath.Join(parent.Path, "raw")
		_ = os.Mkdir(t.dir, 0o700) // Whatever uses it reports the fault.
	}
	return t.dir
}

func (t *transcript) discardText() { t.runs = nil }

func (t *transcript) discard() {
	if t.dir != "" {
		_ = os.RemoveAll(t.dir)
	}
	t.dir, t.runs = "", nil
}

// writeRedacted joins one stream of all runs into a file. It returns where the last run's text starts.
func (t *transcript) writeRedacted(ctx context.Context, path string, secrets *redact.Set, stream func(pulumi.Run) string, trailer string) (last int64, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, run := range t.runs {
		last, _ = file.Seek(0, io.SeekCurrent)
		filter := secrets.Filter(file)
		raw, err := proc.Follow(stream(run), filter)
		if err != nil {
			return 0, err
		}
		if err := errors.Join(raw.Drain(ctx), raw.Close()); err != nil || ctx.Err() != nil {
			return last, err // What the filter holds back may be half a secret.
		}
		if err := filter.Close(); err != nil {
			return 0, err
		}
	}
	_, err = file.WriteString(secrets.Text(trailer))
	return last, err
}

// readEdge reads whole lines from the start or the end of a file.
func readEdge(path string, limit int64, fromEnd bool) (text string, cut bool) {
	text, size := readSection(path, 0, limit, fromEnd)
	switch {
	case size <= limit:
		return text, false
	case fromEnd:
		_, text, _ = strings.Cut(text, "\n")
		return text, true
	}
	return text[:strings.LastIndexByte(text, '\n')+1], true
}

// readSection reads up to limit bytes from either end of what follows offset, and says how much that is in all.
func readSection(path string, offset, limit int64, fromEnd bool) (text string, size int64) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	if size = end - offset; fromEnd {
		offset = max(offset, end-limit)
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return string(data), size
}

// readForOutput reads a redacted file from offset on, cut so that a later step can take it through "env:".
func readForOutput(path string, offset int64) string {
	limit := 120 << 10
	if runtime.GOOS == "windows" {
		limit = 30 << 10
	}
	// No variable can hold a NUL, and the runner would grow each stray byte to three.
	clean := func(text string) string { return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?") }
	head, size := readSection(path, offset, int64(limit), false)
	if size <= int64(limit) {
		return clean(head)
	}
	tail, _ := readSection(path, offset, int64(limit), true)
	marker := fmt.Sprintf("\n[… %s cut here; stdout-file has the whole text …]\n", textfile.Size(size-int64(limit)))
	return textfile.Head(clean(head), limit/2) + marker + textfile.Tail(clean(tail), limit/2)
}
