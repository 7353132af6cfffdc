package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

func manyOf(results ...*result.Result) Many {
	m := Many{Step: &result.Result{Command: "preview", Preview: true, Status: result.Succeeded}, FirstToFail: -1}
	m.Step.AddTotals(results)
	log := strings.Repeat("a line of the log\nanother line of the log\n", 5000)
	for _, r := range results {
		readLog := func(limit int) (string, bool) { return textfile.Head(log, limit), limit < len(log) }
		m.Stacks = append(m.Stacks, Stack{Result: r, LogSize: len(log), ReadLog: readLog})
	}
	return m
}

func manyWith(text string, said stacks.Remarks) Many {
	failed := resultWith(text)
	failed.Phases = []result.Phase{{Name: "up"}}
	failed.Job = &result.Job{
		SelectedBecause: text, RanAgainAfter: []string{text}, ReadTooEarly: []string{text}, View: result.ProvisionalView,
		Pending: []result.PendingOutputs{{Stack: text, Outputs: []string{text}}},
	}
	failed.Possible = &result.Possible{Changes: failed.Changes, HangsOn: failed.Job.Pending}
	skipped := &result.Result{Project: text, Stack: text, Status: result.Skipped, Job: &result.Job{SkippedFor: text}}
	unchanged := previewOf(text, 0, 0)
	unchanged.Job.SelectedBecause = text
	edited := previewOf(text, 2, 0)
	edited.Changes[0].Properties = failed.Changes[0].Properties
	edited.Changes[1].Properties = failed.Changes[0].Properties
	m := manyOf(failed, skipped, unchanged, edited)
	m.Stacks[3].LogSize = 0
	m.Stacks[0].LogSize = 0
	m.Remarks = said
	return m
}

func previewOf(project string, updates, deletions int) *result.Result {
	r := &result.Result{
		Command: "preview", Project: project, Stack: "prod", Status: result.Succeeded, Preview: true, Job: &result.Job{},
		HasChanges: new(updates+deletions > 0), Counts: map[string]int{result.Update: updates, result.Delete: deletions},
		Phases: []result.Phase{{Name: "preview"}},
	}
	add := func(op string, i int) {
		urn := fmt.Sprintf("urn:pulumi:prod::p::aws:s3/bucket:Bucket::%s-%s-%d", project, op, i)
		properties := []result.Property{{Path: "policy", Old: "a", New: strings.Repeat("b", 200)}}
		r.Changes = append(r.Changes, result.Change{URN: urn, Op: op, Progress: result.Planned, Properties: properties})
	}
	for i := range updates {
		add(result.Update, i)
	}
	for i := range deletions {
		add(result.Delete, i)
	}
	return r
}

func TestManyIsInTheOrderOfUrgency(t *testing.T) {
	failed := previewOf("failing", 0, 0)
	failed.AddFailure(result.Fail(result.ReasonProgram, "the cause", "The next step."))
	text := RenderMany(manyOf(previewOf("same", 0, 0), previewOf("also", 0, 0), previewOf("edit", 1, 0), previewOf("drop", 0, 1), failed), Options{Limit: 65_000})
	assert.Regexp(t, "(?s)\\| `failing/prod` .*\\| `drop/prod` .*\\| `edit/prod` .*the cause.*The next step.*drop-delete-0.*<code>edit/prod</code>.*edit-update-0", text)
	assert.Contains(t, text, "\n**No changes:** `same/prod`, `also/prod`\n")
	assert.Equal(t, 1, strings.Count(text, "same/prod"))
}

func TestStacksShareTheLimitFairly(t *testing.T) {
	// What is left of a comment that is full of records.
	const limit = 33_000
	for _, count := range []int{2, 20, 200} {
		var results []*result.Result
		for i := range count - 1 {
			results = append(results, previewOf(fmt.Sprint("project", i), 2000/count, i%2*2000/count))
		}
		results = append(results, previewOf("last", 1, 1))
		text := RenderMany(manyOf(results...), Options{Limit: limit})
		assert.LessOrEqual(t, len(text), limit)
		assert.Contains(t, text, "`last-delete-0`", count)
		for _, r := range results {
			assert.Contains(t, text, "| `"+r.Key()+"` |", count)
			assert.Equal(t, r.Counts[result.Delete] > 0, strings.Contains(text, "`"+r.Project+"-delete-0`"), r.Key())
		}
		assert.Equal(t, strings.Count(text, "<details>"), strings.Count(text, "</details>"))
		assert.Contains(t, text, "Too long to show whole")
		if count <= 20 {
			assert.Contains(t, text, "`last-update-0`", "the first stacks' logs have taken its room")
		}
	}
}

func TestManyNeverExceedsItsLimit(t *testing.T) {
	var results []*result.Result
	for i := range 1500 {
		r := previewOf(fmt.Sprint("a-project-with-a-long-name-", i), i%3, i%2)
		if i%5 == 0 {
			r.AddFailure(result.Fail(result.ReasonProgram, strings.Repeat(fmt.Sprintln("cause", i), 100), "Do that."))
		}
		results = append(results, r)
	}
	for _, limit := range []int{33_000, 65_000, SummaryLimit} {
		for _, isComment := range []bool{false, true} {
			text := RenderMany(manyOf(results...), Options{Limit: limit, IsComment: isComment})
			assert.LessOrEqual(t, len(text), limit)
			assert.Contains(t, text, "cause 0")
		}
	}
}
