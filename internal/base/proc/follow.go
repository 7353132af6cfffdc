package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// PollInterval is how often a growing file is read.
const PollInterval = 20 * time.Millisecond

// Follower copies what a child appends to a file. Unlike a pipe, a file never blocks the child,
// and a descendant that keeps it open cannot block us.
type Follower struct {
	file   *os.File
	out    io.Writer
	offset int64
	buffer []byte
}

// Follow opens a file for copying to out.
func Follow(path string, out io.Writer) (*Follower, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &Follower{file: file, out: out, buffer: make([]byte, 128<<10)}, nil
}

// Drain copies what is there now, and no more, so that it ends even if the writer does not.
// It stops early when ctx ends.
func (f *Follower) Drain(ctx context.Context) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	for f.offset < info.Size() && ctx.Err() == nil {
		wanted := min(int64(len(f.buffer)), info.Size()-f.offset)
		n, readErr := f.file.ReadAt(f.buffer[:wanted], f.offset)
		f.offset += int64(n)
		_, writeErr := f.out.Write(f.buffer[:n])
		if err := errors.Join(readErr, writeErr); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the file.
func (f *Follower) Close() error { return f.file.Close() }

// Run runs a child to its end and copies both its streams to out. When ctx ends, the child is killed.
func Run(ctx context.Context, spec Spec, out io.Writer) (exitCode int, err error) {
	spec.Stderr = spec.Stdout
	process, err := Start(spec)
	if err != nil {
		return 0, err
	}
	defer os.Remove(spec.Stdout)
	follower, err := Follow(spec.Stdout, out)
	if err != nil {
		process.KillAll()
		return 0, err
	}
	defer follower.Close()
	for err == nil {
		select {
		case <-process.Done:
			return process.ExitCode(), follower.Drain(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(PollInterval):
			err = follower.Drain(ctx)
		}
	}
	process.KillAll()
	return 0, err
}
