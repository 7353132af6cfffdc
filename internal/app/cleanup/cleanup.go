package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
	"github.com/stackhand/stackhand/internal/toolchain/oidc"
)

// leastTimeToCheck is for the lock and the state once Pulumi has used up the timeout.
const leastTimeToCheck = 30 * time.Second

// Run does all that the journal leaves to do. One stack's failure does not keep it from the others.
func Run(ctx context.Context, request Request) error {
	waiting, cancel := context.WithTimeout(ctx, request.WaitForMain)
	mainDir := rundir.Adopt(waiting, request.Left.Dir)
	cancel()
	request.Left = request.Left.Latest()
	publishing := task.Run(func() error {
		request.Publish(request.Left)
		return nil
	})
	// A Pulumi that is still running reads the main step's tokens.
	mainTokens := oidc.NewFiles(request.Host.Issuer(), request.Left.Dir)
	if mainDir != nil && request.Left.HasRuns() {
		mainTokens.TakeOver()
	}

	entries := slices.Clone(request.Left.Entries)
	// Later stacks read earlier ones, so they go first. So does a later run of one stack.
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b journal.Entry) int { return b.Turn - a.Turn })

	// Every Pulumi is seen to at once, because each may need its interrupt. They share the time: it is the job's.
	deadline := time.Now().Add(request.Timeout)
	toUndo := make([]journal.Temporary, len(entries))
	problems := []error{task.Each(len(entries), len(entries), func(i int) (err error) {
		toUndo[i], err = finishInSection(ctx, request, entries[i], deadline)
		return err
	})}
	if mainDir != nil {
		mainTokens.Remove()
	}
	for i, entry := range entries {
		if toUndo[i] != (journal.Temporary{}) {
			problems = append(problems, reopen(ctx, request, entry, func(stack reopened) error { return stack.undo(ctx, toUndo[i]) }))
		}
	}
	problems = append(problems, publishing.Err())
	if request.KeepFiles && mainDir != nil {
		mainDir.Keep()
		return errors.Join(problems...)
	}
	// Only other actions' post steps are left to use these variables, so a failure to restore them harms little.
	_ = actions.ExportAll(request.Host.Env, request.Left.Replaced)
	if mainDir != nil {
		mainDir.Remove()
	}
	return errors.Join(problems...)
}

// finishInSection keeps the lines of several stacks apart.
func finishInSection(ctx context.Context, request Request, entry journal.Entry, deadline time.Time) (journal.Temporary, error) {
	if len(request.Left.Entries) == 1 {
		return finishRun(ctx, request, entry, deadline)
	}
	name := pulumi.FullName(entry.Stack.Project, entry.Stack.Name)
	if entry.Run != nil {
		request.Host.Log.Infof("%s: seeing Pulumi to its end.", name)
	}
	section, err := request.Host.Log.NewSection(name, request.TempDir)
	if err == nil { // Mixed lines are better than a lock that is left.
		defer section.End(name)
		request.Host.Log = section.Log
	}
	return finishRun(ctx, request, entry, deadline)
}

// finishRun waits for a stack's Pulumi, and frees its lock. It returns what is left to undo.
func finishRun(ctx context.Context, request Request, entry journal.Entry, deadline time.Time) (temporary journal.Temporary, err error) {
	if entry.Temporary != nil {
		temporary = *entry.Temporary
	}
	var run engine.Run
	if entry.Run != nil {
		run = entry.Run.Finish(ctx, request.Host.Log, max(time.Until(deadline).Round(time.Second), 0))
	}
	if run.Writes && !run.IsShort && entry.Temporary != nil {
		temporary = afterUnseenEnd(run, temporary)
	}
	holders := entry.Holders
	if run.Writes {
		holders = append(holders, run.Holder())
	}
	if len(holders) == 0 {
		return temporary, nil
	}
	return temporary, reopen(ctx, request, entry, func(stack reopened) error {
		// Our own lock has to be freed even if the post step is cancelled.
		checking, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(time.Until(deadline), leastTimeToCheck))
		defer cancel()
		if !fspath.Exists(stack.at.Dir) { // A retired stack may have had none but a stand-in of the main step's.
			standIn, err := project.NewStandIn(stack.Host.Scratch, stack.at.Project)
			if err != nil {
				return err
			}
			stack.at.Dir = standIn.Dir
		}
		checkAfter(checking, stack, holders)
		return nil
	})
}

// reopen gives use the tools for a stack of the journal.
func reopen(ctx context.Context, request Request, entry journal.Entry, use func(reopened) error) error {
	dir, err := rundir.Create(request.TempDir, request.Owner)
	if err != nil {
		return err
	}
	defer dir.Remove()
	request.Host.Scratch = dir.Path
	request.Host.Journal = journal.New(nil) // No step follows this one.
	request.Host = request.Host.WithTokens()
	defer request.Host.Tokens.Stop()
	settings, main := request.SettingsOf(entry.Stack)
	tools, err := toolchain.Reopen(ctx, request.Host, settings, entry.Stack)
	if err != nil {
		return fmt.Errorf("cannot check the stack %s: %w", pulumi.FullName(entry.Stack.Project, entry.Stack.Name), err)
	}
	defer tools.Close()
	return use(reopened{Request: request, main: main, tools: tools, at: toolchain.Location{
		Dir:        entry.Stack.Dir,
		Name:       entry.Stack.Name,
		Project:    entry.Stack.Project,
		ConfigFile: entry.Stack.ConfigFile,
	}})
}

// afterUnseenEnd calls off the destroy if an up, whose end the main step did not see, never had the stack to itself.
func afterUnseenEnd(run engine.Run, temporary journal.Temporary) journal.Temporary {
	if !fspath.Exists(run.Dir) {
		return temporary
	}
	events := result.NewCollector(false)
	for line := range run.Events() {
		events.Add(line)
	}
	return temporary.After(events, false)
}

// checkAfter frees the locks that our processes have left, and warns of what they have left undone.
func checkAfter(ctx context.Context, r reopened, holders []engine.Holder) {
	lockOwner := r.lockOwner(engine.Grace{Waiting: context.WithoutCancel(ctx), Ending: context.WithoutCancel(ctx)})
	lockOwner.Suspect(holders...)
	_ = lockOwner.Release(ctx) // It has warned.
	state, err := r.stack().EncryptedState(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		r.Host.Log.Warnf("The state may have pending operations, which the next run will name. It could not be read: %v", err)
	}
	if err != nil || len(state.Pending) == 0 {
		return
	}
	others, _ := lockOwner.OthersLocks(ctx) // Without an answer, they are taken to be ours.
	if len(others) > 0 {
		r.Host.Log.Infof("%s", result.DescribeRunning(state.Pending))
		return
	}
	r.Host.Log.Warnf("%s", result.DescribePending(state.Pending))
}
