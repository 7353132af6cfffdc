package actions

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// queuedPull finds the number in the name of a merge queue's branch, such as gh-readonly-queue/main/pr-12-0a1b2c.
var queuedPull = regexp.MustCompile(`/pr-(\d+)-[0-9a-f]+$`)

// Trigger is what a run is about. It is resolved once: from the event, or for a comment from what GitHub says of its
// pull request.
type Trigger struct {
	// Event is the name of the one that has started the run.
	Event string
	// Commit is the one that is run. For the event of a pull request, that is its test merge.
	Commit string
	// Ref is the full name of the run's branch or tag, and DefaultBranch the short one of the repository's. Each may be "".
	Ref, DefaultBranch string
	IsRerun            bool
	// Pull is nil unless the run is for a pull request's last commit.
	Pull *Pull
	// IsClosing marks the event of that pull request's closing.
	IsClosing bool
	// Base is the commit that the run's changes are made to: that before a push, or a pull request's or a merge queue's base.
	Base string
	// IsQueued marks a merge queue's run. QueuedPull is the pull request that it is trying, or 0.
	IsQueued   bool
	QueuedPull int
}

// Pull is the pull request of a trigger.
type Pull struct {
	Number int
	Head   string
	// HeadRepository is "owner/name", or "" if that is not known.
	HeadRepository string
}

// IsNewPush reports whether the run is the first attempt for a push to a branch, for which nobody has chosen its commit.
func (t Trigger) IsNewPush() bool { return t.Event == "push" && t.IsOnBranch() && !t.IsRerun }

// IsManual reports whether somebody has started the run by hand.
func (t Trigger) IsManual() bool { return t.Event == "workflow_dispatch" }

// IsOnBranch is false for a tag, a pull request's test merge and a merge queue's entry.
func (t Trigger) IsOnBranch() bool { return strings.HasPrefix(t.Ref, "refs/heads/") && !t.IsQueued }

// Trigger resolves the event.
func (e Event) Trigger(env environ.Env) Trigger {
	attempt, _ := strconv.Atoi(env["GITHUB_RUN_ATTEMPT"])
	trigger := Trigger{
		Event:         e.Name,
		Commit:        env["GITHUB_SHA"],
		Ref:           env["GITHUB_REF"],
		DefaultBranch: e.Repository.DefaultBranch,
		IsRerun:       attempt > 1,
		Base:          e.Before,
	}
	switch {
	case e.PullRequest != nil:
		head := e.PullRequest.Head
		trigger.Pull = &Pull{Number: e.PullRequest.Number, Head: head.SHA, HeadRepository: head.Repo.FullName}
		trigger.Base = e.PullRequest.Base.SHA
		trigger.IsClosing = e.Action == "closed"
	case e.MergeGroup != nil:
		trigger.IsQueued = true
		trigger.Base = e.MergeGroup.BaseSHA
		found := queuedPull.FindStringSubmatch(e.MergeGroup.HeadRef)
		if found != nil {
			trigger.QueuedPull, _ = strconv.Atoi(found[1]) // A number that is too large is no pull request's.
		}
	}
	return trigger
}
