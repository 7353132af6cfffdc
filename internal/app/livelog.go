package app

import (
	"bytes"
	"context"
	"io"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// liveLog copies a run's two streams into the log. A nil one copies nothing.
type liveLog struct {
	followers []*proc.Follower
	streams   []io.WriteCloser
}

func (s *step) showLive(o *outcome) *liveLog {
	live := &liveLog{}
	options := runner.StreamOptions{
		KeepColour: o.operation.Color != "never",
		Skip: func(line []byte) bool {
			return bytes.ContainsAny(line[:1], "@.\x1b") && result.IsProgress(string(line))
		},
	}
	for _, path := range []string{o.run.Stdout(), o.run.Stderr()} {
		stream := s.log.Stream(options)
		if follower, err := proc.Follow(path, stream); err == nil {
			live.followers, live.streams = append(live.followers, follower), append(live.streams, stream)
		}
	}
	return live
}

// measure fixes how much text the next drain copies.
func (l *liveLog) measure() {
	if l == nil {
		return
	}
	for _, follower := range l.followers {
		_ = follower.Measure() // The same fault shows when the files are written.
	}
}

func (l *liveLog) drain(ctx context.Context) {
	if l == nil {
		return
	}
	for _, follower := range l.followers {
		_ = follower.DrainMeasured(ctx) // The same fault shows when the files are written.
	}
}

// close logs what the streams hold back only if they were read to their end. Otherwise it may be half a secret.
func (l *liveLog) close(complete bool) {
	for i, follower := range l.followers {
		if _ = follower.Close(); complete {
			_ = l.streams[i].Close()
		}
	}
}
