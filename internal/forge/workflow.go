package forge

import (
	"net/http"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/runner"
)

// Settings is what the inputs say about GitHub.
type Settings struct {
	Token string
	// PullNumber names the pull request, where it is not the event's.
	PullNumber int
	// CommentKey tells apart the comments of several runs on one stack.
	CommentKey string
}

// Workflow is the run that we are a step of.
type Workflow struct {
	Settings
	Env   environ.Env
	Event runner.Event
	// HTTP makes the client on first use.
	HTTP func() *http.Client

	memory *memory // may be nil
}

func (w Workflow) client() (*Client, error) { return New(w.Env, w.Token, w.HTTP().Transport) }

// Pull is the pull request that the run is about, or 0.
func (w Workflow) Pull() int {
	if w.PullNumber == 0 && w.Event.PullRequest != nil {
		return w.Event.PullRequest.Number
	}
	return w.PullNumber
}

func (w Workflow) isEventOf(pull int) bool {
	return w.Event.PullRequest != nil && w.Event.PullRequest.Number == pull
}

// Commit is the one that a report is about. For a pull request that is its head, where GITHUB_SHA is the test merge.
func (w Workflow) Commit() string {
	if w.Event.PullRequest != nil && w.Event.PullRequest.Head.SHA != "" {
		return w.Event.PullRequest.Head.SHA
	}
	return w.Env["GITHUB_SHA"]
}
