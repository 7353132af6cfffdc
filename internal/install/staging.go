// Package install provides what a run needs: the CLI, plugins and the program's dependencies.
package install

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	stagingFolder = ".stackhand"
	workSuffix    = ".work"
	sharedSuffix  = ".shared"
	// A relay shares an archive with the jobs that asked at about the same time.
	sharedLifetime = time.Minute
	lockPoll       = 50 * time.Millisecond
)

// staging is a private place beside a destination, so that a rename can put a finished folder there.
// Its lock makes jobs that share a runner download each file once, and the system frees it if a job is killed.
type staging struct {
	dir  string
	lock *flock.Flock
}

func stage(ctx context.Context, parent, name string) (*staging, error) {
	base := filepath.Join(parent, stagingFolder, name)
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return nil, err
	}
	s := &staging{dir: base + workSuffix, lock: flock.New(base + ".lock")}
	if _, err := s.lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(s.dir) // What a killed install left.
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *staging) path(name string) string { return filepath.Join(s.dir, name) }

// publish moves a finished folder to its destination, in place of an unusable one.
func (s *staging) publish(finished, destination string) error {
	if err := os.Rename(destination, s.path("replaced")); err != nil && !os.IsNotExist(err) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	return os.Rename(finished, destination)
}

func (s *staging) close() {
	_ = os.RemoveAll(s.dir)
	_ = s.lock.Close()
}

// sweep removes what killed installs left beside parent.
func sweep(parent string) {
	entries, _ := os.ReadDir(filepath.Join(parent, stagingFolder))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), sharedSuffix) && time.Since(info.ModTime()) > sharedLifetime {
			_ = os.Remove(filepath.Join(parent, stagingFolder, entry.Name()))
		}
		if base, isWork := strings.CutSuffix(filepath.Join(parent, stagingFolder, entry.Name()), workSuffix); isWork {
			s := &staging{dir: base + workSuffix, lock: flock.New(base + ".lock")}
			if abandoned, _ := s.lock.TryLock(); abandoned {
				s.close()
			}
		}
	}
}
