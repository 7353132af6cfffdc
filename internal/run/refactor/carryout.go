package refactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// FinishRenames completes those that were interrupted. It reports whether there were any, which outdates the plan.
func (p *Plan) FinishRenames(ctx context.Context) (wereAny bool, err error) {
	for _, m := range p.Members {
		if m.unfinished == nil || !m.isInStep {
			continue
		}
		m.present.request.Log.Infof("Making sure that the rename of %s to %s is complete.", m.unfinished.key(), m.Key())
		r := &renamer{earlier: open(m.unfinished.request), present: open(m.present.request), mustGoBack: true}
		if err := r.rename(ctx); err != nil {
			return true, unfinished(err)
		}
		wereAny = true
	}
	return wereAny, nil
}

// Rehearse makes the renames and moves on a private copy of the states, for the previews. It does nothing where no copy can
// stand in for the backend.
func (p *Plan) Rehearse(ctx context.Context) error {
	edited := p.edited()
	if len(edited) == 0 || slices.ContainsFunc(edited, func(m *Member) bool { return pulumi.IsCloud(m.stored.stack.Backend) }) {
		return nil
	}
	copied, err := pulumi.NewCopy(edited[0].present.request.Scratch)
	if err != nil {
		return err
	}
	onCopy := func(at *location) *editor {
		request := at.request
		request.Tools = request.Tools.OnCopy(copied)
		request.Guards = nil
		return open(request)
	}
	editors := map[*Member]*editor{}
	for _, m := range edited {
		editors[m] = onCopy(m.present)
		err := m.putOnCopy(ctx, copied, onCopy(m.stored), editors[m])
		if errors.Is(err, pulumi.ErrOtherBackend) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.entry, err)
		}
	}
	for _, one := range p.moves {
		if err := one.rehearse(ctx, editors); err != nil {
			return fmt.Errorf("%s: %w", one.destination.entry, err)
		}
	}
	for _, m := range edited {
		if m.rehearsed != nil {
			continue
		}
		if m.rehearsed, err = editors[m].look(ctx); err != nil {
			return err
		}
	}
	return nil
}

// rehearse notes the states that the move has made on the copy.
func (v *move) rehearse(ctx context.Context, editors map[*Member]*editor) error {
	onCopy := &mover{move: v, from: editors[v.source], to: editors[v.destination]}
	first, last, err := onCopy.makeMove(ctx)
	if err != nil {
		return err
	}
	v.writes = []write{
		{member: v.destination, before: first.destination, after: last.destination},
		{member: v.source, before: first.source, after: last.source},
	}
	v.destination.rehearsed = last.destination
	v.source.rehearsed = last.source
	return nil
}

// putOnCopy leaves the stack there under its present name.
func (m *Member) putOnCopy(ctx context.Context, copied pulumi.Copy, stored, present *editor) error {
	state, _ := m.stored.state()
	if state != nil && state.HasPending { // The edits on the copy would drop them.
		return pendingOperations(stored)
	}
	if err := present.stack.CheckBackend(ctx); err != nil {
		return err
	}
	if state == nil {
		return present.session.Create(ctx)
	}
	err := copied.Put(stored.stack.Project, stored.stack.Name, state.Export)
	if err != nil || !m.IsRenamed() {
		return err
	}
	return stored.stack.Rename(ctx, stored.run, present.fullName(stored))
}

// Rehearsed is the state after the edits, or nil if they were not made on a copy.
func (m *Member) Rehearsed() *pulumi.Export {
	if m.rehearsed == nil {
		return nil
	}
	return m.rehearsed.Export
}

// Admit asks a stack's guards, under the name that its state has.
func (m *Member) Admit(ctx context.Context) error {
	if m.IsEdited() {
		return open(m.stored.request).admit(ctx)
	}
	return deploy.Open(m.stored.request).Admit(ctx)
}

// CheckIdle refuses to start on stacks of which one is locked, or has pending operations.
func (p *Plan) CheckIdle(ctx context.Context) error {
	for _, m := range p.edited() {
		state, _ := m.stored.state()
		if err := open(m.stored.request).checkIdle(ctx, state); err != nil {
			return err
		}
	}
	return nil
}

// CarryOut makes the renames and moves on the real backend.
func (p *Plan) CarryOut(ctx context.Context) error {
	stored := map[*Member]*editor{}
	for _, m := range p.edited() {
		stored[m] = open(m.stored.request)
		if err := m.checkUnchanged(ctx, stored[m]); err != nil {
			return err
		}
	}
	return unfinished(p.edit(ctx, stored))
}

func (m *Member) checkUnchanged(ctx context.Context, at *editor) error {
	if err := at.admit(ctx); err != nil {
		return err
	}
	planned, _ := m.stored.state()
	state, err := at.look(ctx)
	if err == nil && !state.IsAsItWas(planned) {
		err = changedMeanwhile(at)
	}
	return cmp.Or(err, at.checkIdle(ctx, state))
}

func (p *Plan) edit(ctx context.Context, editors map[*Member]*editor) error {
	for _, m := range p.edited() {
		if state, _ := m.stored.state(); state == nil {
			if err := editors[m].session.Create(ctx); err != nil {
				return fmt.Errorf("cannot create %s: %w", m.Key(), err)
			}
		}
		if err := editors[m].session.Announce(ctx); err != nil {
			return err
		}
	}
	for _, m := range p.edited() {
		if !m.IsRenamed() {
			continue
		}
		r := &renamer{earlier: editors[m], present: open(m.present.request)}
		if err := r.rename(ctx); err != nil {
			return err
		}
		editors[m] = r.present
		m.done = append(m.done, m.renaming())
		m.present.request.Log.Infof("Renamed %s to %s.", m.stored.key(), m.Key())
	}
	for _, one := range p.moves {
		if err := one.carryOut(ctx, editors); err != nil {
			return err
		}
		out, in := one.changes()
		one.source.done = append(one.source.done, out...)
		one.destination.done = append(one.destination.done, in...)
		one.source.present.request.Log.Infof("Moved %s from %s to %s.", labelsOf(urnsOf(one.before)), one.source.Key(), one.destination.Key())
	}
	return nil
}

func (v *move) carryOut(ctx context.Context, editors map[*Member]*editor) error {
	if v.writes == nil {
		inPlace := &mover{move: v, from: editors[v.source], to: editors[v.destination]}
		_, _, err := inPlace.makeMove(ctx)
		return err
	}
	for _, w := range v.writes {
		if err := w.carryOut(ctx, editors[w.member]); err != nil {
			return err
		}
	}
	return nil
}

// unfinished says what a failure among the edits means. It leaves nil alone.
func unfinished(err error) error {
	if err == nil {
		return nil
	}
	failure := *result.Explain(err, result.ReasonOther)
	failure.NextStep = strings.TrimSpace(strings.TrimPrefix(failure.NextStep, nothingChanged) +
		" No stack was deployed with its edits half made, and the next up finishes them.")
	return &failure
}

// Describe adds the warnings, and the edits that have been made, to the stack's result.
func (m *Member) Describe(own *result.Result) {
	for _, warning := range slices.Backward(m.warnings) {
		m.present.request.Log.Warnf("%s", warning)
		own.Warnings = slices.Insert(own.Warnings, 0, result.Notice{Message: warning, Count: 1, IsOurs: true})
	}
	if len(m.done) == 0 {
		return
	}
	if own.Failure != nil {
		own.Failure.NextStep = strings.Replace(own.Failure.NextStep, "Nothing was changed.", "Nothing but the state was changed.", 1)
	}
	var changes []result.Change
	var edits []string
	for _, change := range m.done {
		change.Progress = result.Done
		changes = append(changes, change)
		edits = append(edits, change.Op+" "+result.Label(change.URN))
	}
	if own.Preview || own.Status == result.Skipped {
		own.Remark = "The state has been edited all the same: " + result.Few(edits) + "."
		return
	}
	own.Restate(slices.Concat(own.Changes, changes))
}
