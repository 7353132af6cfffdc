package deploy

import (
	"context"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// maxAcceptanceInMessage is how much of an update's message each acceptance may take.
const maxAcceptanceInMessage = 2000

// refusal is one gate's, of some changes of a preview.
type refusal struct {
	gate    accept.Gate
	failure *result.Failure
	changes []result.Change
	// exact is the code for the changes with their values, and loose that without. Both go by the secrets that are known.
	exact, loose func() string
	// withGaps, if it is set, is the code that an earlier preview with those gaps has given for the same changes.
	withGaps func(accept.Gaps) string
	// checked is what exact has given when the preview was judged.
	checked string
}

// code is for the end of the step. By then another stack may have shown a value to be secret, or the run may have failed to
// learn which are. An exact code would confirm a guess of that, or else never fit.
func (r *refusal) code(knowsSecrets bool) string {
	if !knowsSecrets || r.exact() != r.checked {
		return r.loose()
	}
	return r.checked
}

// codeAmong is "" if none of the codes fits.
func (r *refusal) codeAmong(codes accept.Codes) string {
	r.checked = r.exact()
	fitting := []string{r.checked, r.loose()}
	if r.withGaps != nil {
		for _, gaps := range append(codes.Gaps(), nil) {
			fitting = append(fitting, r.withGaps(gaps))
		}
	}
	for _, code := range fitting {
		if codes.Has(code) {
			return code
		}
	}
	return ""
}

// refusalByForbid is nil if no rule is broken, or only by what is left of the changes that an earlier round has accepted.
func (g *gatekeeper) refusalByForbid(seen *previews) *refusal {
	rules := g.spec.Gates.Forbid
	forbidden := forbid.Forbidden(rules, g.recorder.changesOf(seen.first), g.resources)
	if !slices.ContainsFunc(forbidden, func(change result.Change) bool { return !g.isAccepted(change) }) {
		return nil
	}
	target := g.executor.outcome.Target
	commits := []string{g.recorder.records.ReportedCommit(), g.recorder.records.RunCommit()}
	describe := func() record.Description { return g.recorder.describePreviews(*seen, commits) }
	// A code with gaps, or without values, must not serve a second update or replacement.
	lastChange := g.lastChangeOf(forbidden)
	loose := func() string { return accept.Forbid.Code(target, describe().FingerprintOfSteps(forbidden), lastChange) }
	withGaps := func(gaps accept.Gaps) string {
		harm := describe().FingerprintOfHarm(forbidden, gaps)
		if len(gaps) == 0 {
			return accept.Forbid.Code(target, harm)
		}
		return gaps.Code(target, harm, lastChange)
	}
	exact := func() string {
		if !slices.ContainsFunc(forbidden, record.IsForcedByUnknown) && !g.executor.request.ReadsUnknowns {
			return withGaps(nil)
		}
		gaps := describe().GapsOfHarm(forbidden)
		if len(gaps) > accept.MaxGaps {
			return loose()
		}
		return withGaps(gaps)
	}
	return &refusal{
		gate:     accept.Forbid,
		failure:  forbid.CheckRules(rules, forbidden, g.resources),
		changes:  forbidden,
		exact:    exact,
		withGaps: withGaps,
		loose:    loose,
	}
}

// lastChangeOf is when the state last had such a change of one of the resources, in Unix nanoseconds. It is 0 for new ones.
// So the code for a replacement outlasts an update that another pull request deploys first.
func (g *gatekeeper) lastChangeOf(changes []result.Change) (last int64) {
	for _, change := range changes {
		dates := g.before.ModifiedAt
		if change.Destructive() {
			dates = g.before.CreatedAt
		}
		date, isDated := dates[change.URN]
		if isDated {
			last = max(last, date.UnixNano())
		}
	}
	return last
}

func (g *gatekeeper) isAccepted(change result.Change) bool {
	return slices.ContainsFunc(g.accepted, func(accepted result.Change) bool {
		endsReplacement := change.OldCopy && accepted.Op == result.Replace
		return accepted.URN == change.URN && accepted.OldID == change.OldID && (accepted.Op == change.Op || endsReplacement)
	})
}

// refusalByRecords binds its code to the last deploy, so that the next one ends it.
func (g *gatekeeper) refusalByRecords(seen *previews, comparison *record.Comparison) *refusal {
	if comparison == nil || comparison.Passes() {
		return nil
	}
	target := g.executor.outcome.Target
	last := g.recordChecker.search.lastDeploy()
	refused := comparison.Refused()
	codeOf := func(fingerprint string) string {
		return accept.Previewed.Code(target, last.Commit(), last.StartTime.Unix(), last.EndTime.Unix(), fingerprint)
	}
	return &refusal{
		gate:    accept.Previewed,
		failure: g.recordChecker.refusal(comparison),
		changes: refused,
		exact:   func() string { return codeOf(g.recordChecker.describe(*seen).Fingerprint(refused)) },
		loose:   func() string { return codeOf(g.recordChecker.describe(*seen).FingerprintOfSteps(refused)) },
	}
}

// lift returns nil if the step has a code for each refusal. Otherwise it returns one failure with one code for them all, so
// that nobody has to get past the gates one run at a time.
func (g *gatekeeper) lift(ctx context.Context, seen *previews, refusals ...*refusal) error {
	refusals = slices.DeleteFunc(refusals, func(one *refusal) bool { return one == nil })
	hasValues := func(one *refusal) bool { return record.Preview{Changes: one.changes}.HasValues() }
	if slices.ContainsFunc(refusals, hasValues) { // With an auto-name in it, no code would fit twice.
		if err := g.recorder.previewAgain(ctx, seen); err != nil {
			return err
		}
	}
	var standing result.Result
	codes := make([]string, len(refusals))
	for i, one := range refusals {
		codes[i] = one.codeAmong(g.spec.Gates.Accept)
		if codes[i] == "" {
			standing.AddFailure(one.failure)
		}
	}
	if standing.Failure != nil {
		g.executor.outcome.acceptCode = codeOfAll(refusals)
		standing.Failure.NextStep = g.nextStep(standing.Failure.Reason)
		return standing.Failure
	}
	for i, one := range refusals {
		acceptance := result.Acceptance{Gate: string(one.gate), Code: codes[i], By: g.spec.Gates.Actor}
		for _, change := range one.changes {
			acceptance.Refused = append(acceptance.Refused, change.Op+" "+result.Label(change.URN))
		}
		g.executor.outcome.accept(acceptance)
		if one.gate == accept.Forbid {
			g.accepted = append(g.accepted, one.changes...)
		}
	}
	return nil
}

func (g *gatekeeper) nextStep(reason result.Reason) string {
	isStillOpen := g.recorder.records.OpenPullBase() != ""
	if reason == result.ReasonNotPreviewed && isStillOpen {
		return "Preview the pull request's last commit, and deploy again. If no preview shows these changes and they are meant, accept them."
	}
	return "If these changes are meant, accept them."
}

func codeOfAll(refusals []*refusal) func(knowsSecrets bool) string {
	return func(knowsSecrets bool) string {
		var codes []string
		for _, one := range refusals {
			codes = append(codes, one.code(knowsSecrets))
		}
		return accept.Join(codes...)
	}
}

func (o *Outcome) accept(acceptance result.Acceptance) {
	isListed := slices.ContainsFunc(o.Result.Accepted, func(other result.Acceptance) bool { return other.Code == acceptance.Code })
	if !isListed {
		o.Result.Accepted = append(o.Result.Accepted, acceptance)
	}
}

// AddAcceptCode gives a gate's refusal its code, which also has the parts that the run has needed to get so far. It is for
// the end of the step, when all its secrets are known.
func (o *Outcome) AddAcceptCode() {
	if o.acceptCode == nil || o.Result.Failure == nil {
		return
	}
	var codes []string
	for _, acceptance := range o.Result.Accepted {
		if acceptance.Gate == string(accept.Approvals) {
			codes = append(codes, acceptance.Code)
		}
	}
	knowsSecrets := !o.Withhold && !o.Result.TextDropped
	o.Result.Failure.AcceptCode = accept.Join(append(codes, o.acceptCode(knowsSecrets))...)
}

// withAcceptances has an update's message say who has accepted what, for the stack's history.
func (x *executor) withAcceptances(operation pulumi.Operation) pulumi.Operation {
	if len(x.outcome.Result.Accepted) == 0 || !operation.Writes() {
		return operation
	}
	for _, flag := range []string{"-m", "--message"} {
		var ofArgs string
		operation.Extra, ofArgs = pulumi.TakeValue(operation.Extra, flag)
		if ofArgs != "" {
			operation.Message = ofArgs
		}
	}
	lines := []string{operation.Message}
	for _, acceptance := range x.outcome.Result.Accepted {
		lines = append(lines, textfile.Shorten(x.request.Log.Secrets().Text(acceptance.String()), maxAcceptanceInMessage))
	}
	operation.Message = strings.TrimSpace(strings.Join(lines, "\n"))
	return operation
}
