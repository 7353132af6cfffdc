package github

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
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
	Env     environ.Env
	Trigger actions.Trigger
	// HTTP makes the client on first use.
	HTTP func() *http.Client

	// RecordsBefore, if it is not 0, rules out the records that were not posted before it, in Unix seconds.
	RecordsBefore int64

	// LateSince is set in the post step, to when the main step has tried a post, in Unix milliseconds.
	LateSince int64

	// Connection is shared by the workflow's clients. With nil, each has its own.
	Connection *Connection
	// FirstDelay, if it is not 0, is that of its clients.
	FirstDelay time.Duration

	records *memory[int, Posted] // may be nil
}

// Pull is the pull request that the run is about, or 0.
func (w Workflow) Pull() int {
	if w.PullNumber == 0 && w.Trigger.Pull != nil {
		return w.Trigger.Pull.Number
	}
	return w.PullNumber
}

// OwnPull is Pull, or the one that a merge queue is trying.
func (w Workflow) OwnPull() int { return cmp.Or(w.Pull(), w.Trigger.QueuedPull) }

// Repository is "owner/name".
func (w Workflow) Repository() string { return w.Env["GITHUB_REPOSITORY"] }

// RepositoryTag names the repository in a stack's tag, as "owner/name" or "owner/name@ID".
func (w Workflow) RepositoryTag() string {
	return strings.TrimSuffix(w.Repository()+"@"+w.Env["GITHUB_REPOSITORY_ID"], "@")
}

// IsRepository reads a RepositoryTag. The id decides where both have one: it survives a rename, and a name can be taken again.
func (w Workflow) IsRepository(tag string) bool {
	name, id, _ := strings.Cut(tag, "@")
	if id != "" && w.Env["GITHUB_REPOSITORY_ID"] != "" {
		return id == w.Env["GITHUB_REPOSITORY_ID"]
	}
	return strings.EqualFold(name, w.Repository())
}

// Client makes one for the workflow's repository. It is not safe for concurrent use.
func (w Workflow) Client() (*Client, error) {
	client, err := New(w.Env, w.Token, w.HTTP().Transport)
	if err == nil {
		client.connection = cmp.Or(w.Connection, client.connection)
		client.FirstDelay = cmp.Or(w.FirstDelay, client.FirstDelay)
	}
	return client, err
}

func (w Workflow) isForHeadOf(pull int) bool {
	return w.Trigger.Pull != nil && w.Trigger.Pull.Number == pull
}

// Commit is the one that a report is about. For a pull request that is its head, where GITHUB_SHA is the test merge.
func (w Workflow) Commit() string {
	if w.Trigger.Pull != nil && w.Trigger.Pull.Head != "" {
		return w.Trigger.Pull.Head
	}
	return w.Trigger.Commit
}

// Git is how the run's checkout is read and fetched into.
func (w Workflow) Git() git.Access {
	return git.Access{Env: actions.ForChildren(w.Env), Token: w.Token}
}
