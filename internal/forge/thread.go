package forge

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/runner"
)

// Subject names a stack and a command. It only finds their posts, and is never shown, so that it needs no redacting.
type Subject struct {
	// FullName is the same for every spelling of the stack's name.
	FullName string
	// The other three are as the user wrote them, which is how pulumi/actions put them in its comment.
	Command, Project, Stack string
}

// Thread is what one stack has on GitHub: a comment for each command, and a drift issue.
type Thread struct {
	workflow Workflow
	subject  Subject
}

// Thread finds the posts about a subject.
func (w Workflow) Thread(subject Subject) *Thread { return &Thread{workflow: w, subject: subject} }

// Pull is the pull request that the run is about, or 0.
func (t *Thread) Pull() int { return t.workflow.Pull() }

// MergedPull is the pull request that has brought the run's commit in, or 0.
func (t *Thread) MergedPull(ctx context.Context) (int, error) {
	commit := t.workflow.Env["GITHUB_SHA"]
	// A scheduled run would report on whichever pull request happens to be the last, night after night.
	if commit == "" || t.workflow.Event.Name == "schedule" {
		return 0, nil
	}
	client, err := t.workflow.client()
	if err != nil {
		return 0, err
	}
	pulls, err := client.MergedPullsOf(ctx, commit)
	if len(pulls) == 0 {
		return 0, err
	}
	// A commit that went through several branches has a pull request for each.
	mergedAsIt := slices.IndexFunc(pulls, func(pull Pull) bool { return pull.Merge == commit })
	return pulls[max(mergedAsIt, 0)].Number, nil
}

func (t *Thread) marker(purpose string) Marker {
	return Marker{
		ID:     MarkerID(t.subject.FullName, purpose, t.workflow.CommentKey),
		Commit: t.workflow.Commit(),
		Run:    runner.RunID(t.workflow.Env),
	}
}

// Comment posts or updates a command's comment. It fills in all that finds the earlier one.
func (t *Thread) Comment(ctx context.Context, pull int, command string, comment Comment) error {
	client, err := t.workflow.client()
	if err != nil {
		return err
	}
	comment.Marker = t.marker(command)
	comment.OfHead = t.workflow.isEventOf(pull)
	// With a key, several comments would compete for the one that pulumi/actions left.
	if t.workflow.CommentKey == "" {
		comment.LegacyHeading = fmt.Sprintf("#### :tropical_drink: `%s` on %s/%s", t.subject.Command, t.subject.Project, t.subject.Stack)
	}
	return client.Comment(ctx, pull, comment)
}

// SyncDriftIssue opens, updates or closes the issue of a target, which is a digest of the backend and the stack.
func (t *Thread) SyncDriftIssue(ctx context.Context, target string, issue Issue) error {
	client, err := t.workflow.client()
	if err != nil {
		return err
	}
	issue.Marker = t.marker("drift issue " + target)
	return client.SyncIssue(ctx, issue)
}
