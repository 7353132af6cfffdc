// Package rundir gives a run one private folder, and removes those that killed runs have left.
package rundir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/stackhand/stackhand/internal/proc"
)

const (
	prefix = "stackhand-run-"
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

func at(path string) *Dir { return &Dir{path, flock.New(filepath.Join(path, "lock"))} }

// Create makes a folder in parent that only our user can enter.
func Create(parent string, owner Owner) (*Dir, error) {
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	d := at(path)
	data, _ := json.Marshal(owner)
	if err := errors.Join(d.lock.Lock(), os.WriteFile(d.file("owner"), data, 0o600)); err != nil {
		d.Remove()
		return nil, fmt.Errorf("cannot write to the temporary folder: %w", err)
	}
	return d, nil
}

// Adopt takes over an earlier step's folder, once that step has ended or ctx has. It returns nil if it is not ours.
func Adopt(ctx context.Context, path string) *Dir {
	d := at(path)
	if !strings.HasPrefix(filepath.Base(path), prefix) || !d.has("owner") {
		return nil
	}
	_, _ = d.lock.TryLockContext(ctx, 20*time.Millisecond) // A step that hangs must not keep us from cleaning up.
	return d
}

func (d *Dir) file(name string) string { return filepath.Join(d.Path, name) }

func (d *Dir) has(name string) bool {
	_, err := os.Stat(d.file(name))
	return err == nil
}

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
		if d := at(filepath.Join(parent, entry.Name())); d.abandoned(own) {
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
	if data, _ := os.ReadFile(d.file("owner")); json.Unmarshal(data, &owner) != nil {
		files, _ := os.ReadDir(d.Path)
		return age > longestStart && (len(files) == 0 || d.has("lock"))
	}
	if free, _ := d.lock.TryLock(); !free {
		return false
	}
	if d.has("kept") && age < longestJob && (owner.Job == own.Job || proc.Exists(owner.PID)) {
		return false
	}
	// Pulumi outlives a killed step, and its arguments name the folder.
	return proc.Handle{Marker: d.Path + string(filepath.Separator)}.Worker() == 0
}
