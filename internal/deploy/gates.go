package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

const savePlanAgain = "Save the plan again from this commit, with the same inputs."

func (g Gates) usesRecords() bool { return g.WriteRecord || g.NeedRecord }

func (g Gates) areSet() bool { return g.usesRecords() || len(g.Forbid) > 0 }

// refuseUnread is for a preview of which some events are missing.
func (g Gates) refuseUnread() error {
	reason := result.ReasonForbiddenChange
	if g.usesRecords() {
		reason = result.ReasonNotPreviewed
	}
	return result.Fail(reason, "The preview's events could not all be read, so its changes cannot be checked.", "Run again.")
}

// gatekeeper judges the previews of one attempt.
type gatekeeper struct {
	spec          Spec
	clock         *phase.Clock
	executor      *executor
	before        *pulumi.State
	recorder      *recorder
	recordChecker *recordChecker
	// resources are those of the state, and of each preview so far.
	resources forbid.Resources
	// accepted are the forbidden changes that a code has let through.
	accepted []result.Change
}

func newGatekeeper(request Request, clock *phase.Clock, x *executor, turn *Turn, before *pulumi.State) *gatekeeper {
	recorder := &recorder{spec: request.Spec, log: request.Log, records: request.Records, executor: x, before: before}
	search := &recordSearch{
		records: request.Records, dir: request.WorkDir, target: x.outcome.Target,
		history: request.Refactoring.historyOf(turn), isChangedBy: request.IsChangedBy,
	}
	request.IdleRules.See(before.Tree)
	return &gatekeeper{
		spec:          request.Spec,
		clock:         clock,
		executor:      x,
		before:        before,
		recorder:      recorder,
		recordChecker: &recordChecker{recorder: recorder, search: search, log: request.Log, result: &x.outcome.Result, unchanged: map[string]bool{}},
		resources:     forbid.Resources{before.Tree},
	}
}

// pass previews an operation and judges that preview. A refusal is the preview's error.
// If the operation is an up without a plan of the user's, the returned plan holds it to what was judged.
func (g *gatekeeper) pass(ctx context.Context, operation pulumi.Operation, hasChangedSomething bool) (preview processOutcome, plan string) {
	isUp := operation.Verb == pulumi.Up
	command := engine.Command{Operation: operation, SavePlan: isUp || g.before.HasSecretOutputs()}
	title := g.spec.operationTitle()
	if operation.Writes() {
		command.Operation = operation.Previewed()
		title = "Preview before " + title
	}
	g.clock.Start(pulumi.Preview, title)
	preview = g.executor.execute(ctx, command)
	if preview.err == nil {
		preview.err = g.executor.secrets.AwaitEarlier() // The preview may have ended before it could be stopped for this.
	}
	if preview.err != nil {
		return preview, ""
	}
	varying, err := g.judgePreview(ctx, preview.Execution)
	switch {
	case err != nil || !isUp || g.executor.cannotPlan:
		preview.err = withWhatWasChanged(err, hasChangedSomething)
	case operation.Plan != "":
		preview.err = withWhatWasChanged(g.judgeUsersPlan(operation.Plan, preview.Operation.Plan, varying), hasChangedSomething)
	default:
		plan = preview.Operation.Plan
		preview.err = pulumi.RelaxPlan(plan, varying)
	}
	return preview, plan
}

func (g *gatekeeper) judgePreview(ctx context.Context, preview *engine.Execution) (mayVary, error) {
	if !preview.Events.Complete() {
		return nil, g.spec.Gates.refuseUnread()
	}
	g.see(preview.Events.Tree())
	return g.judge(ctx, &previews{first: preview})
}

func (g *gatekeeper) judge(ctx context.Context, seen *previews) (mayVary, error) {
	if g.spec.Gates.WriteRecord { // A forbidden preview is recorded too: its change may be accepted after the merge.
		if err := g.recorder.keepRecord(ctx, seen); err != nil {
			return nil, err
		}
	}
	if !g.spec.Gates.NeedRecord {
		return anyValue, g.lift(ctx, seen, g.refusalByForbid(seen))
	}
	comparison, err := g.recordChecker.judge(ctx, seen)
	if err == nil {
		err = g.lift(ctx, seen, g.refusalByForbid(seen), g.refusalByRecords(seen, comparison))
	}
	if err != nil {
		return nil, err
	}
	return g.recordChecker.notePassed(*seen, comparison), nil
}

func (g *gatekeeper) see(tree result.Tree) {
	g.resources = append(g.resources, tree)
	g.executor.request.IdleRules.See(tree)
}

// judgeUsersPlan is needed beside the preview, because that plan is all that holds the up: whatever it allows may happen.
func (g *gatekeeper) judgeUsersPlan(path, pathOfPreview string, varying mayVary) error {
	users, err := pulumi.OpenPlan(path)
	if err != nil {
		return result.Because(result.ReasonInput, err)
	}
	g.see(users.Tree())
	// A plan has no ids. The state is the one that the preview has seen.
	unaccepted := slices.DeleteFunc(users.Changes(), func(change result.Change) bool {
		return slices.ContainsFunc(g.accepted, func(accepted result.Change) bool { return accepted.URN == change.URN && accepted.Op == change.Op })
	})
	violation := forbid.CheckRules(g.spec.Gates.Forbid, unaccepted, g.resources)
	if violation != nil {
		violation.NextStep = savePlanAgain
		return violation
	}
	if !g.spec.Gates.NeedRecord {
		return nil
	}
	passed, err := pulumi.OpenPlan(pathOfPreview)
	if err != nil {
		return err
	}
	beyond := users.Beyond(passed, varying)
	if len(beyond) == 0 {
		return nil
	}
	return notPreviewed("The plan allows changes that were not previewed:\n  "+strings.Join(beyond, "\n  "), savePlanAgain)
}

// withWhatWasChanged makes a gate's refusal say whether it has come before all changes. It leaves other errors alone.
func withWhatWasChanged(err error, hasChangedSomething bool) error {
	refusal, isFailure := errors.AsType[*result.Failure](err)
	isRefusal := isFailure && (refusal.Reason == result.ReasonForbiddenChange || refusal.Reason == result.ReasonNotPreviewed)
	if !isRefusal {
		return err
	}
	extent := "Nothing was changed."
	if hasChangedSomething {
		extent = "This came to light only during the update, so the changes that are listed as done have been made."
	}
	refusal.NextStep = strings.TrimSpace(extent + " " + refusal.NextStep)
	return refusal
}
