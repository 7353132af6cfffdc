package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

const (
	// handlerDelay is how long after creating its event log the CLI surely handles signals.
	handlerDelay = 100 * time.Millisecond
	// tailSize holds the few short events that end a log.
	tailSize = 16 << 10
)

// The main step and the post step may overlap. They agree on who has sent which signal through these files.
const (
	firstSignalMark  = "interrupted"
	previewGotItMark = "preview-interrupted"
	secondSignalMark = "update-interrupted"
)

// interrupt asks Pulumi to stop, if it can take that now and nobody has asked yet. It reports whether that is settled.
//
// A second signal would end Pulumi at once and orphan resources. Before the event log exists, and after its summary,
// even the first kills it with the lock held.
//
// An up with a plan runs the engine twice. It forgets a signal that comes late in its preview, so its update gets one too.
func (r Run) interrupt() (settled bool) {
	if r.hasMark(secondSignalMark) {
		return true
	}
	if r.hasMark(previewGotItMark) {
		return r.interruptUpdate()
	}
	if r.hasMark(firstSignalMark) {
		return true
	}
	if !r.engineIsRunning() {
		return false
	}
	sent := r.signalOnce(firstSignalMark)
	// Only a preview that is still in the log after the signal is sure to have been the one to get it.
	if !sent || !r.PreviewsFirst || !r.isPreviewing() {
		return true
	}
	err := os.WriteFile(filepath.Join(r.Dir, previewGotItMark), nil, 0o600)
	return err != nil // Without the mark, nobody would send the second signal anyway.
}

func (r Run) interruptUpdate() (settled bool) {
	if !r.engineIsRunning() || r.isPreviewing() {
		return false
	}
	r.signalOnce(secondSignalMark)
	return true
}

func (r Run) hasMark(mark string) bool { return fspath.Exists(r.Dir, mark) }

// signalOnce sends the signal unless another process has created the mark first.
func (r Run) signalOnce(mark string) (sent bool) {
	file, err := os.OpenFile(filepath.Join(r.Dir, mark), os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		return false
	}
	if err == nil {
		_ = file.Close()
	}
	return r.Process.Interrupt() == nil
}

// isPreviewing reports whether the log is that of a preview, which its first step tells.
func (r Run) isPreviewing() bool {
	for line := range r.Events() {
		step := decodeEvent(line).ResourcePreEvent
		if step != nil {
			return step.Planning
		}
	}
	return false
}

// engineIsRunning reports whether the log has begun and has not ended.
func (r Run) engineIsRunning() bool {
	file, err := os.Open(r.EventLog())
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	if info.Size() == 0 {
		return time.Since(info.ModTime()) >= handlerDelay
	}
	// Twice as much is asked for, because the log may have grown since its size was read.
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-tailSize, 0), 2*tailSize))
	for line := range bytes.Lines(tail) {
		event := decodeEvent(line)
		if event.SummaryEvent != nil || event.CancelEvent != nil {
			return false
		}
	}
	return true
}

// decodeEvent gives an empty event for a part of a line.
func decodeEvent(line []byte) apitype.EngineEvent {
	var event apitype.EngineEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return apitype.EngineEvent{}
	}
	return event
}
