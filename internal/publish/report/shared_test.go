package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

// tagged is the preview of a new tag on three resources of each of some stacks.
func tagged(stackCount int) (results []*result.Result) {
	for i := range stackCount {
		project := fmt.Sprint("service-", i/2)
		r := previewOf(project, 0, 0)
		r.Stack = []string{"staging", "prod"}[i%2]
		r.Job.SelectedBecause = "lib/tags.ts changed"
		r.HasChanges = new(true)
		r.Counts = map[string]int{result.Update: 3}
		r.Outputs = map[string]any{"url": "https://example.com"}
		for _, name := range []string{"assets", "logs", project + "-data"} {
			tag := []result.Property{{Path: "tags.budget", New: "cc-42"}}
			r.Changes = append(r.Changes, result.Change{URN: "urn:pulumi:s::p::aws:s3/bucket:Bucket::" + name, Op: result.Update, Progress: result.Planned, Properties: tag})
		}
		results = append(results, r)
	}
	return results
}

func deepestFold(markdown string) (deepest int) {
	depth := 0
	for line := range strings.Lines(markdown) {
		depth += strings.Count(line, "<details") - strings.Count(line, "</details>")
		deepest = max(deepest, depth)
	}
	return deepest
}

func TestCommentsShowASharedEditOnce(t *testing.T) {
	options := Options{Limit: commentLimit, IsComment: true, Log: "the log", SourceURL: "https://example.com/stackhand"}
	one := tagged(1)[0]
	one.Job = nil
	one.Changes[2].Properties = append(one.Changes[2].Properties, result.Property{Path: "versioning", Old: false, New: true})

	// Among sixty, one is behind, one has an edit of its own, one is refused and one fails.
	sixty := tagged(60)
	sixty[1].Behind = "1a2b3c4d5e6f"
	sixty[2].Changes[2].Properties = one.Changes[2].Properties
	sixty[3].Changes[1] = result.Change{URN: one.Changes[1].URN, Op: result.Delete, Progress: result.Planned}
	sixty[3].Counts = map[string]int{result.Update: 2, result.Delete: 1}
	sixty[3].AddFailure(result.Fail(result.ReasonForbiddenChange, "The rule \"delete\" forbids:\n  delete "+one.Changes[1].URN, "Nothing was changed."))
	sixty[3].Failure.AcceptCode = "f-0123456789abcdef"
	sixty[4].AddFailure(result.Fail(result.ReasonProgram, "index.ts(4,7): Cannot find name 'budget'.", ""))
	large := manyOf(sixty...)
	large.Step.Status = result.Failed
	large.Step.WayOut = &result.WayOut{Advice: "Set the repository variable, and re-run the job:", Line: "gh variable set STACKHAND_ACCEPT --body f-0123456789abcdef"}
	large.Stacks[4].LogSize = len(options.Log)
	large.Stacks[4].ReadLog = func(int) (string, bool) { return options.Log, false }

	comments := map[string]string{"1": Render(one, options), "8": RenderMany(manyOf(tagged(8)...), options), "60": RenderMany(large, options)}
	for count, comment := range comments {
		testlab.Golden(t, "testdata/comment-"+count+".md", comment)
		unfolded, _, _ := strings.Cut(comment, "<details")
		assert.Contains(t, unfolded, "cc-42", count)
		assert.Equal(t, 1, strings.Count(comment, "cc-42"), count)
		assert.LessOrEqual(t, deepestFold(comment), 1, count)
		assert.NotContains(t, comment, "Too long", count)
	}
	assert.Less(t, strings.Count(comments["8"], "\n"), 30)
}
