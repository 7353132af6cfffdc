package app

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

var narrowing = regexp.MustCompile(`^(?:--target|--exclude)(?:=|$)|^-t`)

func (s *step) github() (*forge.Client, error) {
	return forge.New(s.env, s.cfg.GitHubToken, s.http().Transport)
}

// pullNumber is the pull request that this run is about, or 0.
func (s *step) pullNumber() int {
	if s.cfg.PRNumber == 0 && s.event.PullRequest != nil {
		return s.event.PullRequest.Number
	}
	return s.cfg.PRNumber
}

func (s *step) isEventOf(pull int) bool {
	return s.event.PullRequest != nil && s.event.PullRequest.Number == pull
}

func (s *step) fullStackName() string { return pulumi.FullName(s.cfg.ProjectName, s.cfg.StackName) }

func (s *step) marker(purpose string) forge.Marker {
	return forge.Marker{ID: forge.MarkerID(s.fullStackName(), purpose, s.cfg.CommentKey), Commit: s.result.Commit, Run: runner.RunID(s.env)}
}

// publishOnGitHub only warns when it fails: the step keeps Pulumi's result.
func (s *step) publishOnGitHub(ctx context.Context, r *result.Result, options report.Options) {
	cfg := s.cfg
	if !cfg.RunsEngine() || cfg.ProjectName == "" || cfg.StackName == "" {
		return
	}
	options.Limit = forge.MaxBody - forge.MarkerSize - len(s.record)
	records := cfg.RequirePreviewed && cfg.Command == pulumi.Preview
	if s.pullNumber() != 0 && (cfg.CommentOnPR || cfg.PRNumber != 0 || records) {
		s.warnOfGitHub(s.comment(ctx, r, report.Render(r, options), records), "comment on the pull request", "pull-requests: write")
	}
	isKnown := r.HasChanges != nil && (r.Failure == nil || r.Failure.Reason == result.ReasonUnexpectedChanges)
	// A look at a part of the stack cannot show that the drift is gone.
	isPartial := slices.ContainsFunc(cfg.Operation.Args(), narrowing.MatchString)
	if cfg.Command == inputs.Drift && cfg.DriftIssue && isKnown && (r.Changed() || !isPartial) {
		s.warnOfGitHub(s.syncDriftIssue(ctx, r, report.Render(r, options)), "update the drift issue", "issues: write")
	}
}

func (s *step) warnOfGitHub(err error, action, permission string) {
	switch {
	case errors.Is(err, forge.ErrOutdated):
		s.log.Infof("The comment is left as it is: %v.", err)
	case errors.Is(err, forge.ErrForbidden):
		s.log.Warnf("Could not %s. Give the job the permission \"%s\"; runs for forks and Dependabot never have it. (%v)", action, permission, err)
	case err != nil:
		s.log.Warnf("Could not %s: %v", action, err)
	}
}

func (s *step) comment(ctx context.Context, r *result.Result, text string, records bool) error {
	client, err := s.github()
	if err != nil {
		return err
	}
	comment := forge.Comment{
		Marker: s.marker(s.cfg.Command), Text: text, Edit: s.cfg.EditPRComment, OfHead: s.isEventOf(s.pullNumber()),
		OnlyUpdate: s.cfg.CommentWhen == "changes" && !r.Changed() && r.Failure == nil && !records,
	}
	if r.Failure == nil {
		comment.Record = s.record
	}
	if s.cfg.CommentKey == "" {
		comment.LegacyHeading = fmt.Sprintf("#### :tropical_drink: `%s` on %s/%s", s.cfg.Given, s.cfg.ProjectName, s.cfg.StackName)
	}
	return client.Comment(ctx, s.pullNumber(), comment)
}

func (s *step) syncDriftIssue(ctx context.Context, r *result.Result, text string) error {
	client, err := s.github()
	if err != nil {
		return err
	}
	title := fmt.Sprintf("Drift in %s/%s", r.Project, r.Stack)
	return client.SyncIssue(ctx, forge.Issue{Marker: s.marker("drift issue " + s.target()), Title: title, Text: text, Open: r.Changed()})
}
