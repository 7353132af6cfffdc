// Package redacted is the one gate between a run and all that is published of it.
//
// A Run has only unexported fields and comes only from New, which passes every text through the run's secrets.
// The exceptions say so where they are declared: digests, names from the repository, and the outputs for later steps.
// Package publish accepts nothing else, so that the compiler keeps raw text from reaching it.
package redacted

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Raw is all that a step has found out. New takes it over: the caller must not use it afterwards.
type Raw struct {
	Result result.Result
	// Outputs are the stack's, with their secrets.
	Outputs map[string]any
	// Stdout and Stderr are the files with the text of each Pulumi process.
	Stdout, Stderr []string
	// CommandStderr is that of a short command that failed.
	CommandStderr string
	// Withhold says that the run may have made secrets which are not known, so that its text must stay in the job's log.
	Withhold bool
	Pins     []string
	// Target and Record are digests.
	Target, Record string
	Selection      *stacks.Selection
	// Many is set for a step with the stacks input, or a sweep. Record is then a bundle.
	Many   *RawMany
	GitHub GitHub
}

// GitHub is what GitHub is told of a run, besides its report. It has only numbers, and a commit id that GitHub has given.
type GitHub struct {
	// Pull is the pull request of one of many stacks, if it has one of its own.
	Pull int
	// OnlyUpdatesComment means that the run is not worth a new one, and LeavesCommentAlone that the old one says more.
	OnlyUpdatesComment, LeavesCommentAlone bool
	// IsAnswer means that a command has run nothing. Its report is a comment of its own, and changes no stack's status.
	IsAnswer bool
	// RequestedCommit is the one that a comment may have run.
	RequestedCommit string
	// Remaining counts the changed stacks that a comment's pattern has left out, and that are not yet done.
	Remaining int
}

// Run is a step's findings without their secrets.
type Run struct {
	secrets *redact.Set
	forLog  result.Result
	shared  result.Result

	stdout, stderr Stream
	outputs        StackOutputs
	pins           string
	target, record string
	selection      *stacks.Selection
	many           *Many
	gitHub         GitHub
}

// StackOutputs are a stack's outputs for later steps, which compute with them.
type StackOutputs struct {
	// JSON has "[secret]" for each secret, and nothing else hidden but a credential inside a plain output.
	// It is "" if the outputs are not known.
	JSON string
	// WithCredential names the plain outputs that have lost one.
	WithCredential []string
	// Real has the secrets too, all of which the runner has been told to mask. It is only for step outputs.
	Real map[string]any
}

// New redacts a step's findings.
func New(raw Raw, secrets *redact.Set) Run {
	credentials := sync.OnceValue(secrets.Credentials)
	run := newRun(raw, secrets, credentials)
	if raw.Many != nil {
		run.addMany(*raw.Many, credentials)
	}
	return run
}

func newRun(raw Raw, secrets *redact.Set, credentials func() *redact.Set) Run {
	run := Run{
		secrets:   secrets,
		outputs:   forLaterSteps(raw.Result.Outputs, raw.Outputs, secrets, credentials),
		stdout:    Stream{secrets: secrets, files: raw.Stdout},
		stderr:    Stream{secrets: secrets, files: raw.Stderr, trailer: raw.CommandStderr},
		pins:      secrets.Text(strings.Join(raw.Pins, "\n")),
		target:    raw.Target,
		record:    raw.Record,
		selection: raw.Selection,
		gitHub:    raw.GitHub,
	}
	raw.Result.Redact(secrets)
	run.forLog = raw.Result
	run.shared = raw.Result
	if raw.Withhold || raw.Result.TextDropped {
		run.shared.Changes = slices.Clone(run.shared.Changes) // WithholdText edits them.
		run.shared.WithholdText()
		run.forLog.Failure = run.forLog.Failure.WithoutRandomWords()
		run.stdout = Stream{secrets: secrets, trailer: run.shared.WhereTheTextIs() + "\n"}
		run.stderr = Stream{secrets: secrets}
	}
	if raw.Result.TextDropped {
		run.forLog = run.shared
	}
	return run
}

func forLaterSteps(public, withSecrets map[string]any, secrets *redact.Set, credentialsOf func() *redact.Set) StackOutputs {
	outputs := StackOutputs{Real: withSecrets}
	if public == nil {
		return outputs
	}
	credentials := credentialsOf()
	placeholders := func(value any) int { return strings.Count(jsontext.Compact(value), redact.Placeholder) }
	clean := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(public)) {
		value := credentials.Value(public[name])
		clean[credentials.Text(name)] = value
		if placeholders(value) > placeholders(public[name]) {
			outputs.WithCredential = append(outputs.WithCredential, secrets.Text(name))
		}
	}
	outputs.JSON = jsontext.Compact(clean)
	return outputs
}

// WithFailure returns the run with one more failure, which came up while it was being published.
func (r Run) WithFailure(err error) Run {
	var only result.Result
	only.AddFailure(err)
	only.Redact(r.secrets)
	r.forLog.AddFailure(only.Failure)
	r.shared.AddFailure(only.Failure)
	return r
}

// Result is the one for everything that leaves the runner.
func (r Run) Result() *result.Result { return &r.shared }

// ResultForLog may say more than Result. The job's log has Pulumi's text also where that is withheld, but for its random words.
func (r Run) ResultForLog() *result.Result { return &r.forLog }

// Stdout is Pulumi's.
func (r Run) Stdout() Stream { return r.stdout }

// Stderr is Pulumi's.
func (r Run) Stderr() Stream { return r.stderr }

// StackOutputs are the stack's.
func (r Run) StackOutputs() StackOutputs { return r.outputs }

// Pins are the run's plugins, one a line.
func (r Run) Pins() string { return r.pins }

// Target is a digest of the backend and the stack.
func (r Run) Target() string { return r.target }

// GitHub is as the step has given it.
func (r Run) GitHub() GitHub { return r.gitHub }

// Record is the preview's, or "".
func (r Run) Record() string { return r.record }

// Listing is what "stacks" has selected.
type Listing struct {
	// Shown is for people.
	Shown *stacks.Selection
	// Matrix and Waves are JSON for later jobs, which need the names as they are. They come from the repository alone.
	Matrix, Waves string
}

// Listing returns false for any other command.
func (r Run) Listing() (Listing, bool) {
	if r.selection == nil {
		return Listing{}, false
	}
	shown := &stacks.Selection{Stacks: slices.Clone(r.selection.Stacks)}
	for i := range shown.Stacks {
		stack := &shown.Stacks[i]
		for _, text := range []*string{&stack.WorkDir, &stack.StackName, &stack.Project, &stack.Reason} {
			*text = r.secrets.Text(*text)
		}
	}
	shown.Remarks = cleanRemarks(r.selection.Remarks, r.secrets)
	return Listing{Shown: shown, Matrix: jsontext.Compact(r.selection.Stacks), Waves: jsontext.Compact(r.selection.Waves())}, true
}

// RawMany is what a step has found out about each of its stacks.
type RawMany struct {
	Stacks []Raw
	// FirstToFail is the index of a stack, or -1.
	FirstToFail int
	Remarks     stacks.Remarks
}

// Many is the stacks of a step without their secrets. One set of secrets serves them all, because secrets cross stacks.
type Many struct {
	Stacks []Run
	// Keys and WorkDirs are for later steps, which need the names as they are. They come from the repository alone.
	Keys, WorkDirs []string
	FirstToFail    int
	Remarks        stacks.Remarks
}

// Many returns false for a step that is about one stack.
func (r Run) Many() (*Many, bool) { return r.many, r.many != nil }

// addMany also gives the step's own result the totals, and the status of the first stack to fail.
func (r *Run) addMany(raw RawMany, credentials func() *redact.Set) {
	r.many = &Many{FirstToFail: raw.FirstToFail, Remarks: cleanRemarks(raw.Remarks, r.secrets)}
	var results []*result.Result
	for _, stack := range raw.Stacks {
		r.many.Keys = append(r.many.Keys, stack.Result.Key())
		r.many.WorkDirs = append(r.many.WorkDirs, stack.Result.Job.WorkDir)
		run := newRun(stack, r.secrets, credentials)
		r.many.Stacks = append(r.many.Stacks, run)
		results = append(results, run.Result())
	}
	r.shared.AddTotals(results)
	if raw.FirstToFail >= 0 {
		r.shared.Status = results[raw.FirstToFail].Status
	}
	r.forLog = r.shared
}

func cleanRemarks(remarks stacks.Remarks, secrets *redact.Set) stacks.Remarks {
	clean := func(texts []string) (cleaned []string) {
		for _, text := range texts {
			cleaned = append(cleaned, secrets.Text(text))
		}
		return cleaned
	}
	return stacks.Remarks{
		Warnings:  clean(remarks.Warnings),
		Notes:     clean(remarks.Notes),
		LeftAlone: clean(remarks.LeftAlone),
		Unclaimed: clean(remarks.Unclaimed),
	}
}
