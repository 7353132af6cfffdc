package github

import (
	"context"
	"slices"
	"sync"
)

// memory has answers that each stack and each gate of a step would ask for again. A token has only a thousand calls an hour.
type memory[K comparable, V any] struct {
	// mu is held during a call too. GitHub asks that calls are not made side by side.
	mu    sync.Mutex
	known map[K]V
}

// recall does not remember a failure. A nil memory always asks.
func (m *memory[K, V]) recall(key K, ask func() (V, error)) (V, error) {
	if m == nil {
		return ask()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	answer, isKnown := m.known[key]
	if isKnown {
		return answer, nil
	}
	answer, err := ask()
	if err != nil {
		return answer, err
	}
	if m.known == nil {
		m.known = map[K]V{}
	}
	m.known[key] = answer
	return answer, nil
}

// Remembering returns a workflow that asks only once for a pull request's records.
func (w Workflow) Remembering() Workflow {
	w.records = &memory[int, Posted]{}
	return w
}

func (w Workflow) postedOn(ctx context.Context, client *Client, pull int) (Posted, error) {
	return w.records.recall(pull, func() (Posted, error) { return client.Posted(ctx, pull, w.CommentKey) })
}

func (w Workflow) pullsOf(ctx context.Context, client *Client, commit string) ([]Pull, error) {
	pulls, err := client.connection.pulls.recall(commit, func() ([]Pull, error) {
		if commit == w.Trigger.Commit && w.Trigger.Event == "push" && !w.Trigger.IsRerun {
			return client.pullsOfNewCommit(ctx, commit)
		}
		return client.PullsOf(ctx, commit)
	})
	return slices.Clone(pulls), err
}

// MergedPullsOf lists the merged pull requests that have brought a commit in.
func (w Workflow) MergedPullsOf(ctx context.Context, commit string) ([]Pull, error) {
	client, err := w.Client()
	if err != nil {
		return nil, err
	}
	pulls, err := w.pullsOf(ctx, client, commit)
	return slices.DeleteFunc(pulls, func(pull Pull) bool { return !pull.IsMerged }), err
}
