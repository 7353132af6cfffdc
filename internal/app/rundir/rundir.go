// Package rundir gives a run one private folder, and removes those that killed runs have left.
package rundir

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/proc"
)

const (
	prefix       = "stackhand-run-"
	stopFile     = "stop"
	adoptionPoll = 200 * time.Millisecond
	// No job lasts this long: GitHub ends one on a self-hosted runner after five days.
	longestJob = 6 * 24 * time.Hour
	// A folder gets its owner file at once, unless its run was killed just then.
	longestStart = time.Minute
)

// Owner is the job that a folder's files are kept for, between its step and its post step.
type Owner struct {
	Job string `json:"job"`
	PID int    `json:"pid"` // of the process that runs the job's steps
}

// Dir is a run's folder. The run holds its lock for as long as it lives.
type Dir struct {
	Path string
	lock *flock.Flock
}

func at(path string) *Dir {
	return &Dir{Path: path, lock: flock.New(filepath.Join(path, "lock"))}
}

// Create makes a folder in parent that only our user can enter.
func Create(parent string, owner Owner) (*Dir, error) {
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	d := at(path)
	if err := d.claim(owner); err != nil {
		d.Remove()
		return nil, fmt.Errorf("cannot write to the temporary folder: %w", err)
	}
	return d, nil
}

// Adopt takes over an earlier step's folder. It asks that step to stop, and waits until it has ended or ctx is done.
// It returns nil for a folder that Create did not make.
func Adopt(ctx context.Context, path string) *Dir {
	d := at(path)
	if !strings.HasPrefix(filepath.Base(path), prefix) || !d.has("owner") {
		return nil
	}
	_ = os.WriteFile(d.file(stopFile), nil, 0o600)
	_, _ = d.lock.TryLockContext(ctx, 20*time.Millisecond) // A step that hangs must not keep us from cleaning up.
	return d
}

// AwaitAdoption returns once the post step has begun. A step is still running then if the runner's signals have missed
// it, as they do in a container job.
func (d *Dir) AwaitAdoption() {
	for !d.has(stopFile) {
		time.Sleep(adoptionPoll)
	}
}

// IsAdopted reports whether the post step has begun for a folder.
func IsAdopted(path string) bool { return at(path).has(stopFile) }

func (d *Dir) file(name string) string { return filepath.Join(d.Path, name) }

func (d *Dir) has(name string) bool { return fspath.Exists(d.Path, name) }

// Keep leaves the folder for the job's later steps.
func (d *Dir) Keep() {
	_ = os.WriteFile(d.file("kept"), nil, 0o600)
	_ = d.lock.Close()
}

// Remove deletes the folder.
func (d *Dir) Remove() {
	_ = d.lock.Close() // Windows cannot delete an open file.
	_ = os.RemoveAll(d.Path)
}

// Sweep removes the folders in parent that no live run or job needs.
func Sweep(parent string, own Owner) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		d := at(filepath.Join(parent, entry.Name()))
		if d.abandoned(own) {
			d.Remove()
		} else {
			_ = d.lock.Close()
		}
	}
}

func (d *Dir) abandoned(own Owner) bool {
	info, err := os.Stat(d.Path)
	if err != nil {
		return false
	}
	age := time.Since(info.ModTime())
	var owner Owner
	data, _ := os.ReadFile(d.file("owner"))
	if err := json.Unmarshal(data, &owner); err != nil {
		return age > longestStart && d.looksHalfMade()
	}
	runHasEnded, _ := d.lock.TryLock()
	if !runHasEnded {
		return false
	}
	isKept := d.has("kept") && age < longestJob
	jobIsAlive := owner.Job == own.Job || proc.Exists(owner.PID)
	if isKept && jobIsAlive {
		return false
	}
	return !proc.HasChildIn(d.Path) // Pulumi outlives a killed step.
}

// looksHalfMade tells a folder whose run was killed during Create from somebody else's folder with a name like ours.
func (d *Dir) looksHalfMade() bool {
	files, _ := os.ReadDir(d.Path)
	return len(files) == 0 || d.has("lock")
}

// claim locks the folder before it names the owner, so that a sweep never takes it for that of an ended run.
func (d *Dir) claim(owner Owner) error {
	if err := d.lock.Lock(); err != nil {
		return err
	}
	data, _ := json.Marshal(owner) // A string and a number always encode.
	return os.WriteFile(d.file("owner"), data, 0o600)
}
