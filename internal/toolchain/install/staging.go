// Package install provides what a run needs: the CLI, plugins and the program's dependencies.
package install

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"
)

const (
	stagingFolder = ".stackhand"
	workSuffix    = ".work"
	sharedSuffix  = ".shared"
	// sharedLifetime is how long a sweep spares an archive that a relay has left for the relays of other jobs.
	sharedLifetime = time.Minute
	lockPoll       = 50 * time.Millisecond
)

// staging is a private place beside a destination, so that a rename can put a finished folder there.
// Its lock makes jobs that share a runner download each file once, and the system frees it if a job is killed.
type staging struct {
	dir  string
	lock *flock.Flock
}

func stagingAt(base string) *staging {
	return &staging{dir: base + workSuffix, lock: flock.New(base + ".lock")}
}

// stage waits until nobody else works on name, and returns an empty place for it.
func stage(ctx context.Context, parent, name string) (*staging, error) {
	base := filepath.Join(parent, stagingFolder, name)
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return nil, err
	}
	s := stagingAt(base)
	if _, err := s.lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(s.dir) // An install that was killed may have left files here.
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *staging) path(name string) string { return filepath.Join(s.dir, name) }

// publish moves a finished folder to its destination, in place of an unusable one.
// On Windows a rename fails for as long as a virus scanner has a new file open, and is tried again.
func (s *staging) publish(finished, destination string) error {
	_, err := os.Lstat(destination)
	if err == nil {
		if err := robustio.Rename(destination, s.path("replaced")); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	err = robustio.Rename(finished, destination)
	if err == nil || runtime.GOOS != "windows" {
		return err
	}
	return copyIntoPlace(finished, destination)
}

// copyIntoPlace is for a scanner that outlasts the retries: it lets us read. Until the copy is whole, a ".partial" file
// marks the folder as unfinished, as with the CLI's own installs.
func copyIntoPlace(finished, destination string) error {
	if err := os.WriteFile(destination+".partial", nil, 0o644); err != nil {
		return err
	}
	if err := os.CopyFS(destination, os.DirFS(finished)); err != nil {
		return err
	}
	return os.Remove(destination + ".partial")
}

func (s *staging) close() {
	_ = os.RemoveAll(s.dir)
	_ = s.lock.Close()
}

// sweep removes what killed installs left beside parent.
func sweep(parent string) {
	folder := filepath.Join(parent, stagingFolder)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch filepath.Ext(path) {
		case sharedSuffix:
			removeIfExpired(path)
		case workSuffix:
			removeIfAbandoned(stagingAt(strings.TrimSuffix(path, workSuffix)))
		}
	}
}

func removeIfExpired(archive string) {
	info, err := os.Lstat(archive)
	if err == nil && time.Since(info.ModTime()) > sharedLifetime {
		_ = os.Remove(archive)
	}
}

// removeIfAbandoned relies on the lock: an install that is still running holds it.
func removeIfAbandoned(s *staging) {
	abandoned, _ := s.lock.TryLock()
	if abandoned {
		s.close()
	}
}
