package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// spareOthersResources calls off the destroy if an up whose end the main step did not see never had the stack to itself.
func (s *step) spareOthersResources(run pulumi.Run) {
	if _, err := os.Stat(run.Dir); err != nil || s.saved.Temporary == nil || !s.saved.RunWrites {
		return
	}
	events := result.NewCollector(false)
	(&pulumi.EventFollower{Path: run.EventLog(), Collector: events}).Drain(context.Background())
	s.saved.Temporary = new(s.saved.Temporary.after(events, false))
}

// destroyTemporary is the end of destroy-on-exit.
func (s *step) destroyTemporary(ctx context.Context, t temporary) error {
	err := s.destroyAndRemove(ctx, t)
	s.end()
	if err != nil {
		return fmt.Errorf("destroy-on-exit: the stack %s is left, and may still have resources that cost money. Destroy it with command: destroy.\n%w", s.stack.Name, err)
	}
	return nil
}

func (s *step) destroyAndRemove(ctx context.Context, t temporary) error {
	if !t.Destroy && !t.Remove && !t.Shared {
		return nil
	}
	if t.Destroy {
		if err := s.destroyEverything(ctx); err != nil {
			return err
		}
	}
	state, err := s.stack.State(ctx)
	switch {
	case err != nil || state == nil:
		return err
	case state.Resources() > 0 && !t.Destroy:
		return errors.New("it has resources that another run made, so it was not destroyed")
	case state.Resources() > 0:
		return fmt.Errorf("%d resources or pending operations are still in its state", state.Resources())
	case !t.Remove:
		return nil
	}
	if err := s.stack.Remove(ctx, true); err != nil {
		return err
	}
	s.log.Infof("Removed the stack %s", s.stack.Name)
	return nil
}

// destroyEverything is a plain destroy: no target, exclude, args or gate of the main step narrows it.
func (s *step) destroyEverything(ctx context.Context) error {
	own, err := project.Load(s.stack.Dir)
	if err != nil {
		return err
	}
	// The CLI takes the project's name from the folder, which later steps may have filled with another.
	if own.Name != s.stack.Project {
		return fmt.Errorf("%s now holds the project %s, and not %s", s.stack.Dir, own.Name, s.stack.Project)
	}
	maps.DeleteFunc(s.childEnv, func(name, _ string) bool { return strings.HasPrefix(name, "PULUMI_OPTION_") })
	given := s.cfg
	s.cfg = &inputs.Config{
		Command: pulumi.Destroy, StackName: s.stack.Name, WorkDir: s.stack.Dir, Project: own, ConfigFile: s.stack.ConfigFile,
		Operation:          pulumi.Operation{Verb: pulumi.Destroy, Color: given.Operation.Color, Parallel: given.Operation.Parallel, SuppressOutputs: given.Operation.SuppressOutputs},
		IgnoreMissingStack: true, LockTimeout: given.LockTimeout, Workspace: given.Workspace, GitHubToken: given.GitHubToken,
		Pins: given.Pins, PluginMirror: given.PluginMirror, PluginOverrides: given.PluginOverrides,
		DownloadAttempts: given.DownloadAttempts, DownloadStallTimeout: given.DownloadStallTimeout,
	}
	s.plugins = s.newPlugins(s.downloads(), func() (*pulumi.CLI, error) { return s.cli, nil })
	if err := s.guardPins(); err != nil {
		return err
	}
	return s.deploy(ctx)
}
