package deploy

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

// plannedFrom is the preview that has made a gate's plan, and the state that was read for it.
type plannedFrom struct {
	preview *engine.Execution
	state   *pulumi.State
}

// isStillCurrent reports whether the program, and all the states that its preview has read, are as they were. Looking at them
// again takes far less time than the run of the program with which Pulumi would check the plan.
func (o *operator) isStillCurrent(ctx context.Context, planned plannedFrom) bool {
	// After a refresh, a plan also rests on what was in the cloud. A wrapper can change anything once we have looked.
	if planned.preview.Events.HasRefreshed() || o.stack.CLI.Wrapped {
		return false
	}
	for _, dir := range slices.Compact([]string{o.spec.Project.Dir, o.spec.Project.ProgramDir}) {
		if hasChangedSince(dir, planned.preview.Run.Started) {
			return false
		}
	}
	o.clock.Start("prepare", "Check that the state is still the previewed one")
	// The stack's own state is read last of all, so that another run has the least time to come between.
	return o.areUpstreamsAsRead(ctx, planned.preview) && o.isOwnStateAsPlanned(ctx, planned)
}

// areUpstreamsAsRead compares the outputs, because an import can change them and keep the state's time. It compares the
// times too, because events do not show what a secret output is.
func (o *operator) areUpstreamsAsRead(ctx context.Context, preview *engine.Execution) bool {
	names := slices.Compact(slices.Sorted(slices.Values(preview.Events.References())))
	isAsRead := make([]bool, len(names))
	err := task.Each(len(names), upstreamReaders, func(i int) error {
		upstream := o.stack
		upstream.Name = names[i]
		now, err := upstream.EncryptedState(ctx)
		if err != nil {
			return err
		}
		hasOtherOutputs := slices.ContainsFunc(preview.Events.OutputsReadFrom(names[i]), now.Contradicts)
		isAsRead[i] = !hasOtherOutputs && isSettledBefore(now, preview.Run.Started)
		return nil
	})
	return err == nil && !slices.Contains(isAsRead, false)
}

// isOwnStateAsPlanned compares the whole text: "pulumi stack import" and "pulumi state" need not change a state's time.
func (o *operator) isOwnStateAsPlanned(ctx context.Context, planned plannedFrom) bool {
	if !isSettledBefore(planned.state, planned.preview.Run.Started) {
		return false
	}
	isUnchanged, err := o.stack.IsUnchanged(ctx, planned.state)
	return err == nil && isUnchanged
}

// isSettledBefore is false with a pending operation, which may be that of a run that is about to write.
func isSettledBefore(state *pulumi.State, moment time.Time) bool {
	return len(state.Pending) == 0 && state.Written.Before(moment)
}

// notSources are the folders of git, of package managers and of compilers. They are large, or written to by every run.
var notSources = []string{".git", "node_modules", "venv", ".venv", "__pycache__", "obj"}

// hasChangedSince reports whether a file in dir has been written. One that cannot be looked at counts as changed.
func hasChangedSince(dir string, since time.Time) bool {
	errChanged := errors.New("changed")
	err := fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(notSources, entry.Name()) {
			return fs.SkipDir
		}
		// A folder's own time shows that a file in it was deleted.
		info, err := entry.Info()
		if err == nil && info.ModTime().After(since) {
			return errChanged
		}
		return err
	})
	return err != nil
}
