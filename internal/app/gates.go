package app

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

var queuedPull = regexp.MustCompile(`/pr-(\d+)-[0-9a-f]+$`)

// passGates previews an operation where forbid or require-previewed asks for it.
// It returns the operation to apply, or else the preview that is the run's last word.
func (d *deployment) passGates(ctx context.Context, operation pulumi.Operation) (pulumi.Operation, *outcome, error) {
	records := d.cfg.RequirePreviewed && (operation.Verb == pulumi.Up || operation.Verb == pulumi.Preview)
	if !records && (len(d.cfg.Forbid) == 0 || operation.Verb == pulumi.Refresh) {
		return operation, nil, nil
	}
	var recorded []recordedPreview
	preview, title := operation, fmt.Sprintf("pulumi %s on %s", operation.Verb, d.stack.Name)
	if operation.Writes() {
		preview, title = operation.Previewed(), "Preview before "+title
	}
	if records && operation.Writes() {
		var err error
		if recorded, err = d.recordedPreviews(ctx); err != nil {
			return operation, nil, err
		}
	}
	d.phase(pulumi.Preview, title)
	seen, err := d.execute(ctx, d.withPlan(preview, operation.Writes() || d.hasSecretOutputs), true)
	d.isFree = func(string, string) bool { return true } // Rules are about steps, not values.
	if err == nil {
		err = d.judge(ctx, seen, records, recorded)
	}
	if err != nil || !operation.Writes() {
		return operation, seen, err
	}
	if operation.Verb == pulumi.Up && operation.Plan == "" {
		operation.Plan = seen.operation.Plan // The program runs again, and is held to what was judged.
		err = pulumi.RelaxPlan(operation.Plan, d.isFree)
	}
	return operation, nil, err
}

func (d *deployment) judge(ctx context.Context, seen *outcome, records bool, recorded []recordedPreview) error {
	if !seen.events.Complete() {
		reason := map[bool]result.Reason{true: result.ReasonNotPreviewed, false: result.ReasonForbiddenChange}[records]
		return result.Fail(reason, "The preview's events could not all be read, so its changes cannot be checked.", "Nothing was changed.")
	}
	if failure := gate.CheckRules(d.cfg.Forbid, seen.events.Changes()); failure != nil {
		return failure
	}
	if !records {
		return nil
	}
	present, err := d.newRecords(ctx, seen)
	if err != nil {
		return err
	}
	if recorded == nil {
		return d.keepRecord(ctx, present[gate.Version])
	}
	var differences []string
	for _, earlier := range recorded {
		differences = gate.Differences(earlier.Record, present[earlier.Version])
		if len(differences) == 0 {
			d.log.Infof("The changes are those that pull request #%d previewed.", earlier.pull)
			return nil
		}
	}
	return notPreviewed(fmt.Sprintf("The changes are not those that pull request #%d previewed:\n  %s",
		recorded[len(recorded)-1].pull, strings.Join(differences, "\n  ")))
}

func notPreviewed(message string) error {
	return result.Fail(result.ReasonNotPreviewed, message,
		"Nothing was changed. Preview the pull request's last commit with require-previewed, or open a new one to review these changes.")
}

// newRecords makes a record of each version. It previews a second time, to learn which values differ between any two previews.
func (d *deployment) newRecords(ctx context.Context, seen *outcome) (map[int]gate.Record, error) {
	again := seen
	if seen.inputs(ctx).HasValues() || seen.shown().HasValues() {
		d.log.Infof("Previewing again, to tell auto-names and other passing values from real ones.")
		operation := seen.operation
		operation.Plan = ""
		var err error
		again, err = d.execute(ctx, operation, false)
		if err != nil {
			return nil, err
		}
		if !again.events.Complete() || !seen.shown().SameSteps(again.shown()) {
			return nil, notPreviewed("Two previews in a row showed different steps, so there is nothing to hold a deploy to.")
		}
	}
	first, second := seen.inputs(ctx), again.inputs(ctx)
	d.isFree = gate.Volatile(first, second)
	return map[int]gate.Record{
		gate.InputsVersion: gate.NewRecord(gate.InputsVersion, first, second, d.cfg.Workspace, d.secrets),
		gate.Version:       gate.NewRecord(gate.Version, seen.shown(), again.shown(), d.cfg.Workspace, d.secrets),
	}, ctx.Err()
}

func (o *outcome) shown() gate.Preview {
	return gate.Shown(o.events.Changes(), o.events.OutputChanges())
}

func (o *outcome) inputs(ctx context.Context) gate.Preview {
	reader := &gate.InputReader{}
	(&pulumi.EventFollower{Path: o.run.EventLog(), Collector: reader}).Drain(ctx)
	return reader.Preview()
}

func (s *step) target() string { return gate.Target(s.stack.BackendIdentity(), s.fullStackName()) }

// keepRecord binds a preview's record, for its comment to carry.
func (d *deployment) keepRecord(ctx context.Context, record gate.Record) error {
	record.Target, record.Commit = d.target(), d.result.Commit
	number := d.pullNumber()
	if number == 0 {
		d.log.Warnf("require-previewed: this run has no pull request, so its preview is not recorded.")
		return nil
	}
	if !d.isEventOf(number) {
		client, err := d.github()
		if err == nil {
			record.Commit, err = client.Head(ctx, number)
		}
		if err != nil {
			d.log.Warnf("require-previewed: the preview is not recorded: %v", err)
			return ctx.Err()
		}
	}
	d.record = record.Encode()
	return nil
}

type recordedPreview struct {
	gate.Record
	pull int
}

// recordedPreviews finds at least one record that is bound to this backend, stack and commit, or says why not.
func (d *deployment) recordedPreviews(ctx context.Context) ([]recordedPreview, error) {
	client, err := d.github()
	var pulls []forge.Pull
	if err == nil {
		pulls, err = d.pullsOfThisRun(ctx, client)
	}
	if err == nil && len(pulls) == 0 {
		err = fmt.Errorf("commit %s comes from no pull request", d.env["GITHUB_SHA"])
	}
	var found []recordedPreview
	for _, pull := range pulls {
		var record gate.Record
		if record, err = d.recordOf(ctx, client, pull); err == nil {
			found = append(found, recordedPreview{record, pull.Number})
		} else {
			err = fmt.Errorf("pull request #%d: %w", pull.Number, err)
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, forge.ErrForbidden):
		err = fmt.Errorf(`%w; the job needs "pull-requests: read"`, err)
	}
	return nil, notPreviewed("No preview of these changes was found: " + err.Error())
}

func (s *step) pullsOfThisRun(ctx context.Context, client *forge.Client) ([]forge.Pull, error) {
	number := s.pullNumber()
	if queue := s.event.MergeGroup; queue != nil && number == 0 {
		if found := queuedPull.FindStringSubmatch(queue.HeadRef); found != nil {
			number, _ = strconv.Atoi(found[1])
		}
	}
	if number == 0 {
		return client.PullsOf(ctx, s.env["GITHUB_SHA"])
	}
	head, err := client.Head(ctx, number)
	if err != nil {
		return nil, err
	}
	if s.isEventOf(number) && s.event.PullRequest.Head.SHA != head {
		return nil, fmt.Errorf("pull request #%d has moved on to commit %s since this run began", number, head)
	}
	return []forge.Pull{{Number: number, Head: head}}, nil
}

func (s *step) recordOf(ctx context.Context, client *forge.Client, pull forge.Pull) (record gate.Record, err error) {
	text, err := client.Record(ctx, pull.Number, s.marker(pulumi.Preview).ID)
	if err != nil {
		return record, err
	}
	if text == "" {
		return record, errors.New("no comment of ours records a preview of this stack (with this comment-key)")
	}
	switch record, err = gate.DecodeRecord(text); {
	case err != nil:
	case record.Target != s.target():
		err = errors.New("its preview was of another backend or stack")
	case record.Commit != pull.Head || pull.Head == "":
		err = fmt.Errorf("its preview was of commit %s, and its last commit is %s", record.Commit, pull.Head)
	}
	return record, err
}
