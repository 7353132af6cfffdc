package engine

import (
	"bytes"
	"context"
	"io"
	"os"
	"time"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
)

// longestJudgedLine is how much of a line is looked at. A longer one always waits.
const longestJudgedLine = 64 << 10

// verdict says when a line may be shown.
type verdict struct {
	waits bool
	// label and needs are as in a waitingRoom.
	label string
	needs int
}

// liveStream copies one of a run's files into the log: each line at once, or when its wait is over.
type liveStream struct {
	file   *os.File
	judge  func(line []byte, isWhole bool) verdict
	buffer []byte
	// size is how much of the file may be read now, and offset how much has been.
	size, offset int64
	// lineStart is where the line begins that has not ended yet, and lineHead is its first bytes.
	lineStart int64
	lineHead  []byte
	// ready are the lines of one read that need not wait.
	ready   []byte
	waiting waitingRoom

	exact, withoutRandomWords io.WriteCloser
	hasHiddenAWord            bool
	// inexact are the passages that have been shown with a word hidden.
	inexact []passage
	// wasCutShort means that a cancellation has stopped a copy within a line, and so perhaps within a secret.
	wasCutShort bool
}

func openLiveStream(path string, log *actions.Log, options actions.StreamOptions, judge func([]byte, bool) verdict) (*liveStream, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &liveStream{file: file, judge: judge, buffer: make([]byte, 128<<10), waiting: waitingRoom{}, exact: log.Stream(options)}
	s.withoutRandomWords = log.Stream(actions.StreamOptions{Skip: options.Skip, Rewrite: s.hideRandomWords})
	return s, nil
}

func (s *liveStream) hideRandomWords(line []byte) []byte {
	hidden := redact.HideRandomWords(string(line))
	if hidden != string(line) {
		s.hasHiddenAWord = true
	}
	return []byte(hidden)
}

// measure fixes how much the next read takes.
func (s *liveStream) measure() {
	info, err := s.file.Stat()
	if err == nil { // The same fault shows when the published files are written.
		s.size = info.Size()
	}
}

// read judges the lines that have been added. isLast says that one without an end will get none.
func (s *liveStream) read(ctx context.Context, now time.Time, isLast bool) {
	s.eachChunk(ctx, s.offset, s.size, func(chunk []byte) {
		for part := range bytes.Lines(chunk) {
			room := longestJudgedLine - len(s.lineHead)
			s.lineHead = append(s.lineHead, part[:min(len(part), room)]...)
			s.offset += int64(len(part))
			if bytes.HasSuffix(part, []byte("\n")) {
				s.endLine(now)
			}
		}
		s.showReady()
	})
	if isLast && s.offset == s.size && s.lineStart < s.offset {
		s.endLine(now)
	}
}

func (s *liveStream) endLine(now time.Time) {
	isWhole := bytes.HasSuffix(s.lineHead, []byte("\n"))
	judged := s.judge(s.lineHead, isWhole)
	if judged.waits {
		s.waiting.add(judged.label, passage{start: s.lineStart, end: s.offset, since: now, needs: judged.needs})
	} else {
		s.ready = append(s.ready, s.lineHead...)
	}
	s.lineStart = s.offset
	s.lineHead = s.lineHead[:0]
}

func (s *liveStream) showReady() {
	_, _ = s.exact.Write(s.ready) // The log reports no errors.
	s.ready = s.ready[:0]
}

func (s *liveStream) show(ctx context.Context, passages []passage) {
	for _, one := range passages {
		if !one.isOverdue {
			s.copyTo(ctx, s.exact, one)
			continue
		}
		s.hasHiddenAWord = false
		s.copyTo(ctx, s.withoutRandomWords, one)
		if s.hasHiddenAWord {
			s.inexact = append(s.inexact, one)
		}
	}
}

func (s *liveStream) repeatExactly(ctx context.Context) {
	for _, one := range inFileOrder(s.inexact) {
		s.copyTo(ctx, s.exact, one)
	}
}

func (s *liveStream) copyTo(ctx context.Context, out io.Writer, one passage) {
	endsLine := true
	s.eachChunk(ctx, one.start, one.end, func(chunk []byte) {
		_, _ = out.Write(chunk)
		endsLine = bytes.HasSuffix(chunk, []byte("\n"))
	})
	switch {
	case endsLine:
	case ctx.Err() != nil:
		s.wasCutShort = true
	default:
		_, _ = io.WriteString(out, "\n")
	}
}

// eachChunk stops early when ctx ends, or the file cannot be read.
func (s *liveStream) eachChunk(ctx context.Context, start, end int64, use func([]byte)) {
	for start < end && ctx.Err() == nil {
		chunk := s.buffer[:min(int64(len(s.buffer)), end-start)]
		if _, err := s.file.ReadAt(chunk, start); err != nil {
			return
		}
		use(chunk)
		start += int64(len(chunk))
	}
}

// close logs what the redaction holds back only if the stream was read to its end. Otherwise it may be half a secret.
func (s *liveStream) close(isComplete bool) {
	_ = s.file.Close()
	if isComplete && s.offset == s.size {
		_ = s.withoutRandomWords.Close()
		_ = s.exact.Close()
	}
}
