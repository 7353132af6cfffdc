package forge

import (
	"context"
	"errors"
	"fmt"
	"regexp"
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

// Records finds at least one record that is bound to the target and to its pull request's last commit, or says why not.
func (t *Thread) Records(ctx context.Context, target string) ([]gate.Reviewed, error) {
	found, err := t.findRecords(ctx, target)
	if errors.Is(err, ErrForbidden) {
		return nil, fmt.Errorf(`%w; the job needs "pull-requests: read"`, err)
	}
	return found, err
}

func (t *Thread) findRecords(ctx context.Context, target string) ([]gate.Reviewed, error) {
	client, err := t.workflow.client()
	if err != nil {
		return nil, err
	}
	pulls, err := t.workflow.pullsOfThisRun(ctx, client)
	if err != nil {
		return nil, err
	}
	var found []gate.Reviewed
	whyNot := fmt.Errorf("commit %s comes from no pull request", t.workflow.Env["GITHUB_SHA"])
	for _, pull := range pulls {
		record, err := t.recordOf(ctx, client, pull, target)
		if err != nil {
			whyNot = fmt.Errorf("pull request #%d: %w", pull.Number, err)
			continue
		}
		found = append(found, gate.Reviewed{Record: record, Pull: pull.Number})
	}
	if len(found) == 0 {
		return nil, whyNot
	}
	return found, nil
}

func (w Workflow) pullsOfThisRun(ctx context.Context, client *Client) ([]Pull, error) {
	number := w.Pull()
	if number == 0 {
		number = w.queuedPull()
	}
	if number == 0 {
		return client.PullsOf(ctx, w.Env["GITHUB_SHA"])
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

func (t *Thread) recordOf(ctx context.Context, client *Client, pull Pull, target string) (gate.Record, error) {
	text, err := client.Record(ctx, pull.Number, t.marker(recordingCommand).ID)
	if err != nil {
		return gate.Record{}, err
	}
	if text == "" {
		return gate.Record{}, errors.New("no comment of ours records a preview of this stack (with this comment-key)")
	}
	record, err := gate.DecodeRecord(text)
	switch {
	case err != nil:
		return gate.Record{}, err
	case record.Target != target:
		return gate.Record{}, errors.New("its preview was of another backend or stack")
	case record.Commit != pull.Head || pull.Head == "":
		return gate.Record{}, fmt.Errorf("its preview was of commit %s, and its last commit is %s", record.Commit, pull.Head)
	}
	return record, nil
}
