// Package gate refuses an operation for what GitHub and git say: missing approvals, another pull request's hold on the stack, a
// later deploy, a twin of the project, or a branch that is behind its base. These are a job's guards. The packages below it judge a preview,
// for the gatekeeper in package deploy.
package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

const (
	// maxCommits bounds the search since the last deploy.
	maxCommits = 1000

	approvalAdvice = "Nothing was changed. Have the last commit approved by someone with write permission, and run again."
)

// Approvals is the deploy.Guard of require-approvals. The jobs of a step share one, so that each question is asked once.
type Approvals struct {
	// Budget is shared by all of a step's Approvals.
	Budget *Budget

	workflow github.Workflow
	needed   int
	// dir lies in the checkout.
	dir         string
	ignoresFrom string
	// gates has the codes that can lift a refusal, and who has started the run.
	gates deploy.Gates

	// mu is held while GitHub or git is asked, and guards what follows.
	mu sync.Mutex
	// ownPulls are those of the run's commit. own is the one among them that is approved, or nil.
	ownPulls []github.Pull
	own      *github.Details
	history  *history
	// byPull and byCommit say why each is not approved. That is "" for one that is.
	byPull   map[int]string
	byCommit map[string]unapproved
	details  map[int]github.Details
	// mayWrite is by login, and forcePushed by merged pull request.
	mayWrite    map[string]bool
	forcePushed map[int]time.Time
}

// NewApprovals takes ignoresFrom as a stacks.Query does.
func NewApprovals(workflow github.Workflow, needed int, dir, ignoresFrom string, gates deploy.Gates) *Approvals {
	return &Approvals{
		Budget: &Budget{}, workflow: workflow, needed: needed, dir: dir, ignoresFrom: ignoresFrom, gates: gates,
		byPull: map[int]string{}, byCommit: map[string]unapproved{}, details: map[int]github.Details{},
		mayWrite: map[string]bool{}, forcePushed: map[int]time.Time{},
	}
}

// Admit refuses a stack to which the run would deploy anything that is not approved.
func (a *Approvals) Admit(ctx context.Context, turn *deploy.Turn) error {
	history, err := turn.History()
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forget(turn.HasWaited)
	own, err := a.judgeOwn(ctx)
	isOpen := func(pull github.Pull) bool { return a.details[pull.Number].IsOpen }
	if err == nil && own.why != "" && slices.ContainsFunc(a.ownPulls, isOpen) {
		return result.Fail(result.ReasonNotApproved, own.why, approvalAdvice)
	}
	refused := refusedCommits{own: own}
	last, isDeployed := history.LastDeploy()
	if err == nil && isDeployed {
		refused.earlier, err = a.judgeSince(ctx, turn, last.Commit())
	}
	if errors.Is(err, errEarlierUnknown) {
		refused.whyUnknown = err
		err = nil
	}
	if err == nil && !refused.isEmpty() {
		err = a.lift(ctx, turn, refused)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil || result.ReasonOf(err) == result.ReasonNotApproved:
		return err
	}
	message := strings.TrimSpace(fmt.Sprintf("%s\nThe approvals cannot be checked: %v", own.why, err))
	return result.Fail(result.ReasonNotApproved, message, "Nothing was changed. Mend that, and run again.")
}

// BeforeChanges has nothing to add to Admit.
func (a *Approvals) BeforeChanges(context.Context, *deploy.Turn) error { return nil }

// forget has each turn ask again about the run's own pull request, whose approval may have been withdrawn. After a wait for
// a lock, which can be long, that goes for the earlier ones too, as far as the token's calls allow.
func (a *Approvals) forget(hasWaited bool) {
	for _, pull := range a.ownPulls {
		delete(a.byPull, pull.Number)
	}
	if !hasWaited {
		return
	}
	clear(a.mayWrite)
	if a.Budget.askAgain(len(a.byCommit)) {
		clear(a.byPull)
		clear(a.byCommit)
	}
}

func (a *Approvals) judgeOwn(ctx context.Context) (own unapproved, err error) {
	if len(a.ownPulls) == 0 {
		a.ownPulls, err = a.findOwn(ctx)
		if err != nil {
			return unapproved{}, err
		}
	}
	a.own = nil
	approved, own, err := a.judgeAny(ctx, a.workflow.Trigger.Commit, a.ownPulls)
	if own.why == "" && err == nil {
		a.own = new(a.details[approved])
	}
	return own, err
}

func (a *Approvals) findOwn(ctx context.Context) ([]github.Pull, error) {
	pulls, err := a.workflow.OwnPulls(ctx)
	// Naming an approved pull request in an input must not approve whatever is checked out.
	if err == nil && a.workflow.PullNumber != 0 && !a.isCheckedOut(ctx, pulls[0].Head) {
		a.workflow.PullNumber = 0
		return a.workflow.OwnPulls(ctx)
	}
	return pulls, err
}

// isCheckedOut also holds for GitHub's test merge of the commit.
func (a *Approvals) isCheckedOut(ctx context.Context, commit string) bool {
	repository, err := git.Open(ctx, a.dir, a.workflow.Git())
	if err != nil {
		return false
	}
	return repository.BaseOfTestMerge(ctx, commit) != "" || repository.Resolve(ctx, "HEAD") == commit
}

// judgeAny is for a commit that several pull requests may have brought in. One approved one is enough.
func (a *Approvals) judgeAny(ctx context.Context, commit string, pulls []github.Pull) (approved int, found unapproved, err error) {
	found = unapproved{commit: commit, why: fmt.Sprintf("Commit %.7s comes from no pull request, so nobody has approved it.", commit)}
	for _, pull := range pulls {
		found.why, err = a.judgePull(ctx, pull)
		if found.why == "" || err != nil {
			return pull.Number, unapproved{}, err
		}
		found.authors = append(found.authors, a.details[pull.Number].Author)
	}
	return 0, found, nil
}

func (a *Approvals) judgePull(ctx context.Context, pull github.Pull) (string, error) {
	why, isKnown := a.byPull[pull.Number]
	if isKnown {
		return why, nil
	}
	client, err := a.workflow.Client()
	if err != nil {
		return "", err
	}
	details := github.Details{Number: pull.Number, Author: pull.Author}
	if !pull.IsMerged {
		details, err = client.Details(ctx, pull.Number)
	}
	if err != nil {
		return "", err
	}
	details.Head = pull.Head // An approval of a commit that has been pushed meanwhile is none of this run's.
	ballot, err := a.ballotOf(ctx, client, details)
	if err != nil {
		return "", err
	}
	a.details[pull.Number] = details
	a.byPull[pull.Number] = whyNotApproved(ballot, a.needed)
	return a.byPull[pull.Number], nil
}

// judgeSince keeps what nobody has approved from riding in with the run's own pull request.
func (a *Approvals) judgeSince(ctx context.Context, turn *deploy.Turn, deployed string) (refused []unapproved, err error) {
	stack := turn.Stack
	commits, err := a.commitsSince(ctx, deployed)
	if err != nil {
		return nil, err
	}
	if len(commits) > maxCommits {
		return nil, fmt.Errorf("%w: there are more than %d", errEarlierUnknown, maxCommits)
	}
	deployedFrom := []stacks.Located{{ProjectDir: stack.Dir, Name: stack.Name}}
	hasOtherConfig := sync.OnceValue(func() bool { return turn.HasOtherConfig(ctx) })
	isUntouched := func(from, to string) bool {
		found := a.history.effectOf(ctx, from, to)
		if found.touchesWorkflows && hasOtherConfig() {
			return false
		}
		return !slices.ContainsFunc(deployedFrom, func(one stacks.Located) bool { return found.affected(one.ProjectDir, one.Name, true) })
	}
	isOfOthers := func(commit string) bool { return isUntouched(commit+"^", commit) }
	if len(commits) > 0 && (isUntouched(deployed, "HEAD") || slices.ContainsFunc(commits, isOfOthers)) {
		upstreams, err := a.history.upstreamsOf(ctx, stack)
		if err != nil {
			return nil, err
		}
		deployedFrom = append(deployedFrom, upstreams...)
	}
	if isUntouched(deployed, "HEAD") { // Whatever those commits have changed has been taken back.
		return nil, nil
	}
	commits = slices.DeleteFunc(commits, isOfOthers)
	if err := a.Budget.reserve(commits, a.needed, a.gates.NeedRecord); err != nil {
		return nil, err
	}
	for _, commit := range commits {
		found, err := a.judgeCommit(ctx, commit)
		if err != nil {
			return nil, err
		}
		if found.why != "" {
			refused = append(refused, found)
		}
	}
	return refused, nil
}

func (a *Approvals) judgeCommit(ctx context.Context, commit string) (unapproved, error) {
	found, isKnown := a.byCommit[commit]
	if isKnown {
		return found, nil
	}
	pulls, err := a.workflow.MergedPullsOf(ctx, commit)
	if err != nil {
		return unapproved{}, err
	}
	_, found, err = a.judgeAny(ctx, commit, pulls)
	if err == nil {
		a.byCommit[commit] = found
	}
	return found, err
}

var errEarlierUnknown = errors.New("the commits since the last deploy are not known")

// commitsSince leaves out the commits of the run's own pull request, while that is open: its approval is of them all.
func (a *Approvals) commitsSince(ctx context.Context, deployed string) (commits []string, err error) {
	if a.history == nil {
		a.history, err = openHistory(ctx, a.dir, a.workflow.Git(), a.ignoresFrom)
	}
	if errors.Is(err, git.ErrNoRepository) {
		return nil, fmt.Errorf("the commits since the last deploy are not known, because %w. Install git before actions/checkout runs", err)
	}
	if err == nil {
		err = a.history.ObtainCommit(ctx, deployed)
	}
	if errors.Is(err, git.ErrUnknownRevision) {
		return nil, fmt.Errorf("%w: it names no commit that the repository has", errEarlierUnknown)
	}
	if err != nil {
		return nil, err
	}
	tip, err := a.lastCommitBeforeOwn(ctx)
	if err != nil {
		return nil, err
	}
	return a.history.CommitsBetween(ctx, deployed, tip, maxCommits+1)
}

func (a *Approvals) lastCommitBeforeOwn(ctx context.Context) (string, error) {
	head := a.history.Resolve(ctx, "HEAD")
	if a.own == nil || !a.own.IsOpen {
		return head, nil
	}
	baseOfTestMerge := a.history.BaseOfTestMerge(ctx, a.own.Head)
	switch {
	case a.workflow.Trigger.IsQueued: // A queue that rebases has a commit for each of the pull request's.
		return a.history.Obtain(ctx, a.workflow.Trigger.Base)
	case baseOfTestMerge != "":
		return a.history.Obtain(ctx, baseOfTestMerge)
	case head != a.own.Head:
		return head, nil
	}
	base := a.own.Base
	if a.workflow.Trigger.Pull != nil {
		base = a.workflow.Trigger.Base
	}
	base, err := a.history.Obtain(ctx, base)
	if err != nil {
		return "", err
	}
	return a.history.MergeBase(ctx, base, head)
}
