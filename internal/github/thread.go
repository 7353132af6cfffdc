package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Subject names a command, and one stack or a step on many. It only finds their posts, and is never shown, so that it needs no redacting.
type Subject struct {
	// FullName is the same for every spelling of the stack's name.
	FullName string
	// The other three are as the user wrote them, which is how pulumi/actions put them in its comment.
	Command, Project, Stack string
}

// StackSubject names one stack.
func StackSubject(command, project, stack string) Subject {
	return Subject{FullName: pulumi.FullName(project, stack), Command: command, Project: project, Stack: stack}
}

// ReviewSubject names a review stack in the same way for its pull request's runs and for a sweep.
func ReviewSubject(project, stack string) Subject {
	return Subject{FullName: "review: " + project + "/" + pulumi.ShortName(stack)}
}

// ManySubject names the stacks that a folder of the workspace and a pattern narrow a step to.
func ManySubject(dir, pattern string) Subject {
	return Subject{FullName: "stacks: " + dir + " " + pattern}
}

// Thread is what a subject has on GitHub: a comment for each command, and a drift issue.
type Thread struct {
	workflow Workflow
	subject  Subject
}

// Thread finds the posts about a subject.
func (w Workflow) Thread(subject Subject) *Thread { return &Thread{workflow: w, subject: subject} }

// Subject is what the thread is about.
func (t *Thread) Subject() Subject { return t.subject }

// Pull is the pull request that the run is about, or 0.
func (t *Thread) Pull() int { return t.workflow.Pull() }

// MergedPull is the pull request that has brought the run's commit in, or 0.
func (t *Thread) MergedPull(ctx context.Context) (int, error) {
	commit := t.workflow.Trigger.Commit
	// A scheduled run would report on whichever pull request happens to be the last, night after night.
	if commit == "" || t.workflow.Trigger.Event == "schedule" {
		return 0, nil
	}
	pulls, err := t.workflow.MergedPullsOf(ctx, commit)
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
		Run:    actions.RunID(t.workflow.Env),
	}
}

func (t *Thread) dated(marker Marker) Marker {
	marker.Written = cmp.Or(t.workflow.LateSince, time.Now().UnixMilli())
	marker.isLate = t.workflow.LateSince != 0
	return marker
}

// Comment posts or updates the comment for a purpose, such as "preview". It fills in all that finds the earlier one.
func (t *Thread) Comment(ctx context.Context, pull int, purpose string, comment Comment) error {
	client, err := t.workflow.Client()
	if err != nil {
		return err
	}
	comment.Marker = t.dated(t.marker(purpose))
	comment.Key = t.workflow.CommentKey
	comment.OfHead = t.workflow.isForHeadOf(pull)
	// With a key, several comments would compete for the one that pulumi/actions left.
	if t.workflow.CommentKey == "" && t.subject.Stack != "" {
		comment.LegacyHeading = fmt.Sprintf("#### :tropical_drink: `%s` on %s/%s", t.subject.Command, t.subject.Project, t.subject.Stack)
	}
	return client.Comment(ctx, pull, comment)
}

// Answer adds a comment that no later run edits.
func (t *Thread) Answer(ctx context.Context, pull int, text string) error {
	client, err := t.workflow.Client()
	if err != nil {
		return err
	}
	return client.Answer(ctx, pull, text)
}

// DriftMarker is that of the issue of a target, which is a digest of the backend and the stack.
func (t *Thread) DriftMarker(target string) Marker { return t.marker("drift issue " + target) }

// StatusMarker is that of the issue which says what is deployed.
func (t *Thread) StatusMarker() Marker { return t.marker("status issue") }

// SyncIssues opens, updates or closes issues.
func (t *Thread) SyncIssues(ctx context.Context, issues []Issue) error {
	client, err := t.workflow.Client()
	if err != nil {
		return err
	}
	for i := range issues {
		issues[i].Marker = t.dated(issues[i].Marker)
	}
	return client.SyncIssues(ctx, issues...)
}
