package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/stackhand/stackhand/internal/gate"
)

// recordingCommand is the one whose comment carries the record.
const recordingCommand = "preview"

// queuedPull finds the number in the name of a merge queue's branch, such as gh-readonly-queue/main/pr-12-0a1b2c.
var queuedPull = regexp.MustCompile(`/pr-(\d+)-[0-9a-f]+$`)

// CommitToRecord is the last commit of the pull request that the run is about.
func (t *Thread) CommitToRecord(ctx context.Context) (string, error) {
	pull := t.workflow.Pull()
	if pull == 0 {
		return "", errors.New("this run has no pull request")
	}
	if t.workflow.isEventOf(pull) {
		return t.workflow.Commit(), nil
	}
	client, err := t.workflow.client()
	if err != nil {
		return "", err
	}
	return client.Head(ctx, pull)
}

// RunCommit is the commit that the run is for. For a pull request that is its test merge.
func (t *Thread) RunCommit() string { return t.workflow.Env["GITHUB_SHA"] }

// OwnRecords searches the pull requests that the run is about, or that have brought its commit in.
func (t *Thread) OwnRecords(ctx context.Context, target string) (gate.Search, error) {
	client, err := t.workflow.client()
	if err != nil {
		return gate.Search{}, err
	}
	pulls, err := t.workflow.pullsOfThisRun(ctx, client)
	if err != nil {
		return gate.Search{}, namePermission(err)
	}
	if len(pulls) == 0 {
		return gate.Search{WhyNone: []string{fmt.Sprintf("commit %s comes from no pull request", t.RunCommit())}}, nil
	}
	return t.search(ctx, client, pulls, target), nil
}

// MergedRecords searches the merged pull requests that have brought a commit in, but for those that are known.
func (t *Thread) MergedRecords(ctx context.Context, target, commit string, known []int) (gate.Search, error) {
	client, err := t.workflow.client()
	if err != nil {
		return gate.Search{}, err
	}
	pulls, err := t.workflow.pullsOf(ctx, client, commit)
	if err != nil {
		return gate.Search{}, namePermission(err)
	}
	pulls = slices.DeleteFunc(pulls, func(pull Pull) bool { return !pull.IsMerged || slices.Contains(known, pull.Number) })
	return t.search(ctx, client, pulls, target), nil
}

func namePermission(err error) error {
	if errors.Is(err, ErrForbidden) {
		return fmt.Errorf(`%w; the job needs "pull-requests: read"`, err)
	}
	return err
}

// search takes only a record that is bound to the target and to its pull request's last commit.
func (t *Thread) search(ctx context.Context, client *Client, pulls []Pull, target string) gate.Search {
	var found gate.Search
	for _, pull := range pulls {
		found.Pulls = append(found.Pulls, pull.Number)
		found.Commits = append(found.Commits, pull.Head, pull.Merge)
		records, err := t.recordsOf(ctx, client, pull, target)
		if err != nil {
			found.WhyNone = append(found.WhyNone, fmt.Sprintf("pull request #%d: %v", pull.Number, namePermission(err)))
			continue
		}
		for _, record := range records {
			found.Records = append(found.Records, gate.Reviewed{Record: record, Pull: pull.Number})
			found.Commits = append(found.Commits, record.Merge)
		}
	}
	return found
}

func (w Workflow) pullsOfThisRun(ctx context.Context, client *Client) ([]Pull, error) {
	number := w.Pull()
	if number == 0 {
		number = w.queuedPull()
	}
	if number == 0 {
		return w.pullsOf(ctx, client, w.Env["GITHUB_SHA"])
	}
	head, err := client.Head(ctx, number)
	if err != nil {
		return nil, err
	}
	if w.isEventOf(number) && w.Event.PullRequest.Head.SHA != head {
		return nil, fmt.Errorf("pull request #%d has moved on to commit %s since this run began", number, head)
	}
	return []Pull{{Number: number, Head: head}}, nil
}

// queuedPull is the pull request that a merge queue is trying, or 0.
func (w Workflow) queuedPull() int {
	if w.Event.MergeGroup == nil {
		return 0
	}
	match := queuedPull.FindStringSubmatch(w.Event.MergeGroup.HeadRef)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // A number that is too large is no pull request's.
	return number
}

// recordsOf looks in the stack's own comment, and in those about many stacks. If it finds none, its error says why.
func (t *Thread) recordsOf(ctx context.Context, client *Client, pull Pull, target string) (records []gate.Record, err error) {
	posted, err := t.workflow.postedOn(ctx, client, pull.Number)
	if err != nil {
		return nil, err
	}
	whyNone := errors.New("no comment of ours records a preview of this stack (with this comment-key)")
	consider := func(record gate.Record, err error) {
		switch {
		case err != nil:
			whyNone = err
		case record.Target != target:
			whyNone = errors.New("its preview was of another backend or stack")
		case record.Commit != pull.Head || pull.Head == "":
			whyNone = fmt.Errorf("its preview was of commit %s, and its last commit is %s", record.Commit, pull.Head)
		default:
			records = append(records, record)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(posted.Bundles)) {
		if posted.Bundles[id] == "" {
			continue
		}
		bundled, err := gate.DecodeBundle(posted.Bundles[id])
		record, isThere := bundled[target]
		if isThere || err != nil {
			consider(record, err)
		}
	}
	own := posted.Records[t.marker(recordingCommand).ID]
	if own != "" {
		consider(gate.DecodeRecord(own))
	}
	if len(records) == 0 {
		return nil, whyNone
	}
	return records, nil
}
