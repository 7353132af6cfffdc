package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/git"
)

// recordingCommand is the one whose comment carries the record.
const recordingCommand = "preview"

// CommitToRecord is the last commit of the pull request that the run is about.
func (t *Thread) CommitToRecord(ctx context.Context) (string, error) {
	pull := t.workflow.Pull()
	if pull == 0 {
		return "", errors.New("this run has no pull request")
	}
	if t.workflow.isForHeadOf(pull) {
		return t.workflow.Commit(), nil
	}
	client, err := t.workflow.Client()
	if err != nil {
		return "", err
	}
	return client.Head(ctx, pull)
}

// RunCommit is the commit that the run is for. For a pull request that is its test merge.
func (t *Thread) RunCommit() string { return t.workflow.Trigger.Commit }

// ReportedCommit is the last one of the run's pull request, or else RunCommit.
func (t *Thread) ReportedCommit() string { return t.workflow.Commit() }

// OpenPullBase is the commit after which all are those of the run's own pull request, or "" if that has been merged.
func (t *Thread) OpenPullBase() string {
	if t.workflow.OwnPull() == 0 || t.workflow.Trigger.IsOnBranch() {
		return ""
	}
	return t.workflow.Trigger.Base
}

// CommitsSince lists, newest first, up to limit commits that the checkout in dir has gained since a commit, or ever for "".
func (t *Thread) CommitsSince(ctx context.Context, dir, commit string, limit int) ([]string, error) {
	repository, err := git.Open(ctx, dir, t.workflow.Git())
	if err != nil {
		return nil, err
	}
	if commit == "" {
		return repository.LastCommits(ctx, repository.Resolve(ctx, "HEAD"), limit)
	}
	return repository.CommitsBetween(ctx, commit, repository.Resolve(ctx, "HEAD"), limit)
}

// OwnRecords searches the pull requests that the run is about, or that have brought its commit in.
func (t *Thread) OwnRecords(ctx context.Context, target string) (record.Search, error) {
	client, err := t.workflow.Client()
	if err != nil {
		return record.Search{}, err
	}
	pulls, err := t.workflow.pullsOfThisRun(ctx, client)
	if err != nil {
		return record.Search{}, namePermission(err)
	}
	if len(pulls) == 0 {
		return record.Search{WhyNone: []string{fmt.Sprintf("commit %s comes from no pull request", t.RunCommit())}}, nil
	}
	return t.search(ctx, client, pulls, target), nil
}

// MergedRecords searches the merged pull requests that have brought a commit in, but for those that are known.
func (t *Thread) MergedRecords(ctx context.Context, target, commit string, known []int) (record.Search, error) {
	client, err := t.workflow.Client()
	if err != nil {
		return record.Search{}, err
	}
	pulls, err := t.workflow.pullsOf(ctx, client, commit)
	if err != nil {
		return record.Search{}, namePermission(err)
	}
	var unknown []Pull
	var met []int
	for _, pull := range pulls {
		if slices.Contains(known, pull.Number) {
			met = append(met, pull.Number)
		} else if pull.IsMerged {
			unknown = append(unknown, pull)
		}
	}
	found := t.search(ctx, client, unknown, target)
	found.Known = met
	return found, nil
}

// Ledger is what the thread's comment for a purpose carries, with each record's time. It is empty if that is damaged.
func (t *Thread) Ledger(ctx context.Context, purpose string) (record.Ledger, error) {
	client, err := t.workflow.Client()
	if err != nil {
		return record.Ledger{}, err
	}
	posted, err := client.Posted(ctx, t.Pull(), t.workflow.CommentKey)
	if err != nil {
		return record.Ledger{}, err
	}
	id := t.marker(purpose).ID
	ledger, _ := record.DecodeBundle(posted.Bundles[id])
	ledger.Stamp(posted.Edited[id])
	return ledger, nil
}

// OwnPulls are the pull requests that the run is about, or that have brought its commit in.
func (w Workflow) OwnPulls(ctx context.Context) ([]Pull, error) {
	client, err := w.Client()
	if err != nil {
		return nil, err
	}
	pulls, err := w.pullsOfThisRun(ctx, client)
	return pulls, namePermission(err)
}

// Explain words the failure of a write. It names the permission only where that is the cause.
func Explain(err error, action, permission string) string {
	if errors.Is(err, ErrForbidden) {
		return fmt.Sprintf(`Could not %s. Give the job the permission "%s"; runs for forks never have it. (%v)`, action, permission, err)
	}
	return fmt.Sprintf("Could not %s: %v", action, err)
}

func namePermission(err error) error {
	if errors.Is(err, ErrForbidden) {
		return fmt.Errorf(`%w; the job needs "pull-requests: read"`, err)
	}
	return err
}

// search takes only a record that is bound to the target and to its pull request's last commit.
func (t *Thread) search(ctx context.Context, client *Client, pulls []Pull, target string) record.Search {
	var found record.Search
	for _, pull := range pulls {
		found.Pulls = append(found.Pulls, pull.Number)
		found.Commits = append(found.Commits, pull.Head, pull.Merge)
		records, err := t.recordsOf(ctx, client, pull, target)
		if err != nil {
			found.WhyNone = append(found.WhyNone, fmt.Sprintf("pull request #%d: %v", pull.Number, namePermission(err)))
			continue
		}
		for _, one := range records {
			found.Records = append(found.Records, record.Reviewed{Record: one, Pull: pull.Number})
			found.Commits = append(found.Commits, one.Merge)
		}
	}
	return found
}

func (w Workflow) pullsOfThisRun(ctx context.Context, client *Client) ([]Pull, error) {
	number := w.OwnPull()
	if number == 0 {
		return w.pullsOf(ctx, client, w.Trigger.Commit)
	}
	head, err := client.Head(ctx, number)
	if err != nil {
		return nil, err
	}
	if w.isForHeadOf(number) && w.Trigger.Pull.Head != head {
		return nil, fmt.Errorf("pull request #%d has moved on to commit %s since this run began", number, head)
	}
	return []Pull{{Number: number, Head: head}}, nil
}

// recordsOf looks in the stack's own comment, and in those about many stacks. If it finds none, its error says why.
func (t *Thread) recordsOf(ctx context.Context, client *Client, pull Pull, target string) (records []record.Record, err error) {
	posted, err := t.workflow.postedOn(ctx, client, pull.Number)
	if err != nil {
		return nil, err
	}
	whyNone := errors.New("no comment of ours records a preview of this stack (with this comment-key)")
	consider := func(id string, one record.Record, err error) {
		postedAt := cmp.Or(one.Posted, posted.Edited[id])
		isKnownToBeEarlier := postedAt > 0 && postedAt < t.workflow.RecordsBefore
		isInTime := t.workflow.RecordsBefore == 0 || isKnownToBeEarlier
		switch {
		case err != nil:
			whyNone = err
		case one.Target != target:
			whyNone = errors.New("its preview was of another backend or stack")
		case one.Commit != pull.Head || pull.Head == "":
			whyNone = fmt.Errorf("its preview was of commit %s, and its last commit is %s", one.Commit, pull.Head)
		case !isInTime:
			whyNone = errors.New("its preview was not posted before the comment that asks for this run")
		default:
			records = append(records, one)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(posted.Bundles)) {
		if posted.Bundles[id] == "" {
			continue
		}
		ledger, err := record.DecodeBundle(posted.Bundles[id])
		one, isThere := ledger.RecordOf(target)
		if isThere || err != nil {
			consider(id, one, err)
		}
	}
	own := t.marker(recordingCommand).ID
	if posted.Records[own] != "" {
		one, err := record.DecodeRecord(posted.Records[own])
		consider(own, one, err)
	}
	if len(records) == 0 {
		return nil, whyNone
	}
	return records, nil
}
