package batch

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/toolchain"
)

func newTeam(r Request, selected []stacks.Selected, tools *toolchain.Toolchain, installs map[*project.Project]installed) *team {
	t := &team{Request: r, byKey: map[string]*member{}, startingUp: make(chan struct{}, max(runtime.NumCPU(), 2))}
	var folders []string
	after := make([][]int, len(selected))
	for i, s := range selected {
		m := &member{Selected: s, index: i, among: result.Among{WorkDir: s.WorkDir, SelectedBecause: s.Reason}}
		if r.Command.RunsProgram {
			m.among.ChangedElsewhere = s.ChangedElsewhere
		}
		m.request = r.requestFor(s, tools)
		m.request.RelayEverything = installs[s.Source].relayEverything
		m.stack = m.request.Tools.Stack(m.request.Stack)
		m.place = m.stack.Place()
		if m.Problem == nil {
			m.Problem = installs[s.Source].err
		}
		t.members = append(t.members, m)
		t.byKey[s.Key()] = m
		folders = append(folders, s.Source.ProgramDir)
		for _, upstream := range s.After {
			switch r.Command.Order {
			case command.UpstreamFirst:
				after[i] = append(after[i], upstream)
			case command.DownstreamFirst:
				after[upstream] = append(after[upstream], i)
			}
		}
	}
	t.schedule = newSchedule(r.Parallel, folders, after)
	t.progress = newProgress(r.Host.Log, r.Command.Title(), r.Host.Log.ScreenHeight(r.Host.Env), keysOf(t.members))
	return t
}

// requestFor still lacks the stack's own log.
func (r Request) requestFor(s stacks.Selected, tools *toolchain.Toolchain) deploy.Request {
	spec := r.Spec
	spec.Stack = locate(s.Source, s.StackName)
	spec.Project = s.Source
	return deploy.Request{
		Spec:    spec,
		Tools:   tools.ForProject(s.Source),
		Reviews: r.Reviews(spec.Stack),
		Guard:   r.Guard,
		Journal: r.Host.Journal,
		Secrets: r.Host.Secrets,
		Scratch: r.Scratch,
		Grace:   r.Grace,
	}
}

// runAll gives every member an outcome.
func (t *team) runAll(ctx context.Context) error {
	ctx, stopLookingAhead := context.WithCancel(ctx)
	defer stopLookingAhead()
	showing, stopShowing := context.WithCancel(context.WithoutCancel(ctx))
	shower := task.Run(func() error {
		t.progress.keepShowing(showing)
		return nil
	})
	err := task.Each(len(t.members), len(t.members), func(i int) error {
		m := t.members[i]
		// Whatever happens to this stack, those that wait for it must get their answer.
		defer func() { t.schedule.end(i, m.outcome.Result.Status == result.Succeeded && m.blockedBy == nil) }()
		m.outcome.AddFailure(task.Catch(func() error { return t.run(ctx, m) }))
		t.conclude(m)
		t.progress.end(i, &m.outcome.Result)
		return nil
	})
	stopShowing()
	_, showErr := shower.Wait()
	return errors.Join(err, showErr)
}

func (t *team) run(ctx context.Context, m *member) error {
	if err := t.awaitTurn(ctx, m); err != nil {
		return err
	}
	if m.Problem != nil || t.Work == nil {
		return m.Problem
	}
	startUp, err := t.beginStartUp(ctx, m)
	if err != nil {
		return err
	}
	defer startUp.End()
	m.request.StartUp = startUp
	section, err := t.Host.Log.NewSection(m.Key(), t.Scratch)
	if err != nil {
		return err
	}
	defer section.End(m.Key() + ": " + t.Command.Title())
	m.request.Log = section.Log
	m.request.Tools = m.request.Tools.WithLog(section.Log)
	m.request.AfterOperation = func() { t.schedule.windDown(m.index) }
	t.progress.start(m.index, section)
	switch {
	case !t.Command.RunsProgram:
		m.outcome = t.Work(ctx, m.request)
	case t.Spec.Operation.Writes():
		m.outcome = t.update(ctx, m)
	default:
		m.outcome = t.preview(ctx, m)
	}
	return nil
}

// conclude names the stack in its result. One that has waited in vain counts as skipped, unless it had already changed
// something.
func (t *team) conclude(m *member) {
	if m.blockedBy != nil && !m.outcome.Result.HasChangedSomething() {
		m.outcome = deploy.Outcome{Result: result.Result{Status: result.Skipped}}
		m.among = result.Among{WorkDir: m.WorkDir, SelectedBecause: m.Reason}
		// The reader is led to the stack that has failed, and not to one that has waited in vain too.
		cause := m.blockedBy
		for cause.blockedBy != nil {
			cause = cause.blockedBy
		}
		m.among.SkippedFor = cause.Key()
	}
	r := &m.outcome.Result
	r.Command = t.Command.Name
	r.Project = m.Project
	r.Stack = m.StackName
	r.Among = &m.among
	r.Status = cmp.Or(r.Status, result.Succeeded)
}

// firstToFail prefers a failure to a cancellation, which says nothing about any one stack.
func (t *team) firstToFail() int {
	for _, status := range []result.Status{result.Failed, result.Cancelled} {
		for _, i := range t.schedule.ended {
			if t.members[i].outcome.Result.Status == status {
				return i
			}
		}
	}
	return -1
}
