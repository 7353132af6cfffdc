package github

import (
	"context"
	"slices"
	"sync"
)

// memory has the answers that every stack of a step would ask for again. A token has only a thousand calls an hour.
type memory struct {
	// mu is held during a call too. GitHub asks that calls are not made side by side.
	mu     sync.Mutex
	pulls  map[string][]Pull
	posted map[int]Posted
}

// Remembering returns a workflow that asks only once for a commit's pull requests, and for a pull request's records.
func (w Workflow) Remembering() Workflow {
	w.memory = &memory{pulls: map[string][]Pull{}, posted: map[int]Posted{}}
	return w
}

func (w Workflow) pullsOf(ctx context.Context, client *Client, commit string) ([]Pull, error) {
	ask := func() ([]Pull, error) {
		if commit == w.Trigger.Commit && w.Trigger.Event == "push" && !w.Trigger.IsRerun {
			return client.pullsOfNewCommit(ctx, commit)
		}
		return client.PullsOf(ctx, commit)
	}
	if w.memory == nil {
		return ask()
	}
	pulls, err := recall(&w.memory.mu, w.memory.pulls, commit, ask)
	return slices.Clone(pulls), err
}

func (w Workflow) postedOn(ctx context.Context, client *Client, pull int) (Posted, error) {
	ask := func() (Posted, error) { return client.Posted(ctx, pull, w.CommentKey) }
	if w.memory == nil {
		return ask()
	}
	return recall(&w.memory.mu, w.memory.posted, pull, ask)
}

// recall does not remember a failure.
func recall[K comparable, V any](mu *sync.Mutex, known map[K]V, key K, ask func() (V, error)) (V, error) {
	mu.Lock()
	defer mu.Unlock()
	answer, isKnown := known[key]
	if isKnown {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		known[key] = answer
	}
	return answer, err
}
