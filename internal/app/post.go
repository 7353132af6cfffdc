package app

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/rundir"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
)

const (
	// GitHub ends a cancelled job after five minutes. The rest is for forcing Pulumi and freeing the lock.
	defaultPatience = 4 * time.Minute
	waitAfterForce  = 10 * time.Second
	// A main step whose launcher was killed lives on for as long as a cancelled one.
	waitForMain = waitForPulumi + timeToPublish + 3*time.Second
)

func postPatience(env environ.Env) time.Duration {
	if patience, err := time.ParseDuration(env["STACKHAND_POST_TIMEOUT"]); err == nil {
		return patience
	}
	return defaultPatience
}

func (s *step) postStep() int {
	if json.Unmarshal([]byte(runner.SavedState(s.env)), &s.saved) != nil {
		return exitOK // The main step never began.
	}
	return s.cleanUp(inputs.FromEnv(s.env))
}

// cleanUp sees Pulumi to its end, undoes destroy-on-exit, and removes our files.
func (s *step) cleanUp(values inputs.Values) int {
	s.isPost = true
	waiting, cancel := context.WithTimeout(s.stop.work, waitForMain)
	mainDir := rundir.Adopt(waiting, s.saved.Dir)
	cancel()
	var err error
	if s.saved.Run != nil || s.saved.Temporary != nil {
		err = s.finishStack(values)
	}
	if s.saved.KeepDir && mainDir != nil {
		mainDir.Keep()
	} else {
		_ = s.export(s.saved.Replaced) // Only other actions' post steps are left to use them.
		if mainDir != nil {
			mainDir.Remove()
		}
	}
	if err != nil {
		s.log.Error(runner.Annotation{Title: "Pulumi clean-up failed", Message: err.Error()})
		return exitFailed
	}
	return exitOK
}

func (s *step) finishStack(values inputs.Values) (err error) {
	// Where and what come from the saved state alone. The inputs only say how: mirrors, pins, login, lock-timeout.
	_ = s.readInputs(values)
	s.result, s.transcript, s.relay, s.withhold = &result.Result{}, transcript{}, nil, false
	run := s.saved.Run
	if run != nil {
		s.waitForRun(*run)
		run.Process.KillAll()
		s.spareOthersResources(*run)
	}
	if s.saved.Temporary == nil && !s.saved.RunWrites {
		return nil
	}
	if s.dir, err = rundir.Create(s.tempDir(), s.owner); err != nil {
		return err
	}
	defer s.dir.Remove()
	ctx := context.WithoutCancel(s.stop.work)
	if err := s.reopenStack(ctx); err != nil {
		return fmt.Errorf("cannot check the stack %s: %w", s.saved.Stack.Name, err)
	}
	if run != nil && s.saved.RunWrites {
		s.releaseOwnLock(ctx)
		if state, err := s.stack.State(ctx); err == nil && state != nil {
			s.warnOfPending(state.Pending)
		}
	}
	if s.saved.Temporary == nil {
		return nil
	}
	return s.destroyTemporary(s.stop.work, *s.saved.Temporary)
}

func (s *step) reopenStack(ctx context.Context) (err error) {
	saved := s.saved.Stack
	s.useBackend(saved.Backend)
	if s.cli, err = pulumi.Open(ctx, saved.CLI, s.childEnv); err != nil {
		return err
	}
	if s.cfg.OIDCOrganization != "" { // The main step's token may have expired.
		if _, err := s.exchangeToken(ctx); err != nil {
			return err
		}
	}
	s.stack = &pulumi.Stack{CLI: s.cli, Env: s.childEnv, Dir: saved.Dir, Backend: saved.Backend, Name: saved.Name, Project: saved.Project, ConfigFile: saved.ConfigFile}
	return nil
}

// waitForRun gives Pulumi its one interrupt if the main step could not, and forces it only when time runs out.
func (s *step) waitForRun(run pulumi.Run) {
	if run.Process.Worker() == 0 {
		return
	}
	s.log.Infof("Pulumi is still running. Waiting up to %s for it to finish what it has begun and save the state.", s.patience)
	ended := func(ctx context.Context, limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		for worker := run.Process.Worker(); worker != 0; worker = run.Process.Worker() {
			if run.Interrupt(); worker != run.Process.PID || s.saved.LockPID == 0 {
				s.saved.LockPID = worker
			}
			if task.Sleep(ctx, 2*proc.PollInterval) != nil {
				return false
			}
		}
		return true
	}
	if ended(s.stop.work, s.patience) {
		s.log.Infof("Pulumi has stopped.")
		return
	}
	s.log.Warnf("Pulumi did not stop in time, and is being forced to. What it was changing may be missing from the state.")
	_ = run.Process.Terminate()
	ended(context.Background(), waitAfterForce)
	run.Process.KillAll()
	ended(context.Background(), waitAfterForce)
}

// releaseOwnLock removes a lock that our ended Pulumi has left. "pulumi cancel" removes all of a stack's locks,
// so it runs only if every one is provably ours. It reports whether the matter is settled.
func (s *step) releaseOwnLock(ctx context.Context) bool {
	locks, err := s.stack.Locks(ctx, s.dir.Path)
	switch {
	case err == nil && !slices.ContainsFunc(locks, s.isOwnLock):
		return true
	case err == nil && slices.ContainsFunc(locks, func(lock result.Lock) bool { return !s.isOwnLock(lock) }):
		s.log.Warnf("This run's lock is left in place, because another run holds one too. %s When that run is over, use command: cancel.", result.DescribeLocks(locks))
		return true
	case err == nil:
		err = s.stack.Cancel(ctx)
	}
	if err != nil {
		s.log.Warnf("This run may have left the stack locked; if so, use command: cancel. %v", err)
		return false
	}
	s.log.Infof("Removed the lock that this run's Pulumi had left.")
	return true
}

func (s *step) isOwnLock(lock result.Lock) bool {
	host, _ := os.Hostname()
	account, err := user.Current()
	// A lock's time is in whole seconds.
	isRecent := !lock.Since.Before(s.saved.Run.Started.Truncate(time.Second))
	return lock.PID != 0 && lock.PID == s.saved.LockPID && lock.Host == host && isRecent &&
		(err != nil || lock.User == account.Username) && s.saved.Run.Process.Worker() == 0
}
