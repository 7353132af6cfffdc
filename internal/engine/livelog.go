package engine

import (
	"bytes"
	"context"
	"io"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// liveLog copies a run's two streams into the log. The zero value copies nothing.
type liveLog struct {
	streams []liveStream
}

type liveStream struct {
	follower *proc.Follower
	toLog    io.WriteCloser
}

func (l *liveLog) open(log *runner.Log, run Run, keepColour bool) {
	ourPlan := []byte(run.plan())
	isNoise := func(line []byte) bool { return isProgress(line) || bytes.Contains(line, ourPlan) }
	options := runner.StreamOptions{KeepColour: keepColour, Skip: isNoise}
	for _, path := range []string{run.Stdout(), run.Stderr()} {
		toLog := log.Stream(options)
		follower, err := proc.Follow(path, toLog)
		if err == nil { // The same fault shows when the published files are written.
			l.streams = append(l.streams, liveStream{follower: follower, toLog: toLog})
		}
	}
}

func (l *liveLog) isOpen() bool { return len(l.streams) > 0 }

// isProgress looks at the first byte before anything else, because it sees every line.
func isProgress(line []byte) bool {
	return bytes.ContainsAny(line[:1], "@.\x1b") && result.IsProgress(string(line))
}

// measure fixes how much text the next drain copies.
func (l *liveLog) measure() {
	for _, stream := range l.streams {
		_ = stream.follower.Measure()
	}
}

func (l *liveLog) drain(ctx context.Context) {
	for _, stream := range l.streams {
		_ = stream.follower.DrainMeasured(ctx)
	}
}

// close logs what the streams hold back only if they were read to their end. Otherwise it may be half a secret.
func (l *liveLog) close(isComplete bool) {
	for _, stream := range l.streams {
		_ = stream.follower.Close()
		if isComplete {
			_ = stream.toLog.Close()
		}
	}
}
