package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

const commentLimit = 65_536

func toHTML(t testing.TB, markdown string) string {
	var page strings.Builder
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &page))
	return page.String()
}

// The .json files are version 1 result files of real runs. Later releases must keep reading them whole.
func TestGoldenReports(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.json")
	require.NotEmpty(t, files)
	for _, file := range files {
		var r result.Result
		require.NoError(t, jsontext.Decode([]byte(testlab.Read(t, file)), &r))
		again, err := json.Marshal(r)
		require.NoError(t, err)
		assert.JSONEq(t, testlab.Read(t, file), string(again))
		stem := strings.TrimSuffix(file, ".json")
		testlab.Golden(t, stem+".md", Render(&r, Options{Limit: commentLimit, Log: testlab.Read(t, stem+".log")}))
	}
}

func resultWith(text string) *result.Result {
	urn := "urn:pulumi:s::p::" + text + "::" + text
	return &result.Result{
		Command: "up", Project: text, Stack: text, Status: result.Failed, UpdateURL: "https://h/) " + text, Commit: text + "!", Counts: map[string]int{"delete": 1},
		Changes: []result.Change{{URN: urn, Op: result.Replace, ForcedBy: []string{text}, ImportID: text, Seconds: 9, Properties: []result.Property{{Path: text, Old: text + "\n", New: "\n" + text}}}},
		Outputs: map[string]any{text: text}, Pending: []string{text}, Warnings: []result.Notice{{URN: urn, Message: text}}, Policies: []result.Policy{{Name: text, Message: text}},
		Behind: text, Hold: text, Accepted: []result.Acceptance{{Gate: text, By: text, Refused: []string{text}}}, WayOut: &result.WayOut{Line: text, Input: text},
		Failure: &result.Failure{Causes: []result.Cause{{URN: urn, Message: text}}, NotRun: []string{text}},
	}
}

var literalText = regexp.MustCompile(`(?s)<code[^>]*>[^<]*</code>`)

// Whatever the text, the page outside its code elements is the same.
func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{"@octocat #1 https://h [a](b) <img src=x> **b**", "`", "```\n</details>\n# h", "a|b\\|c\\", "~~~\r````\r\n<!--", " ` `` ", "\x00\u202e"} {
		f.Add(text)
	}
	skeleton := func(t testing.TB, text string) string {
		said := stacks.Remarks{Warnings: []string{text}, LeftAlone: []string{text}, Unclaimed: []string{text}}
		selection := &stacks.Selection{Stacks: []stacks.Selected{{WorkDir: text, StackName: text, Project: text, Reason: text}}, Remarks: said}
		markdown := Render(resultWith(text), Options{Limit: SummaryLimit, Log: "log\n" + text}) + "\n" + Stacks(selection)
		markdown += "\n" + RenderMany(manyWith(text, said), Options{Limit: SummaryLimit})
		markdown += "\n" + RenderMany(manyWith(text, said), Options{Limit: SummaryLimit, IsComment: true})
		return literalText.ReplaceAllString(toHTML(t, markdown), "")
	}
	plain := skeleton(f, "plain")
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, plain, skeleton(t, cmp.Or(text[:min(len(text), 5000)], " ")))
	})
}

func manyChanges(deletions int) *result.Result {
	r := &result.Result{Command: "up", Status: result.Failed, HasChanges: new(true), Counts: map[string]int{"create": 5000 - deletions, "delete": deletions}}
	r.Failure = result.Fail(result.ReasonResource, "the start "+strings.Repeat("é", 200_000)+" the cause", "")
	for i := range 5000 {
		change := result.Change{URN: fmt.Sprintf("urn:pulumi:s::p::aws:s3/bucket:Bucket::bucket-%d", i), Op: result.Delete, Progress: result.Done}
		if i < 5000-deletions {
			change.Op, change.Properties = result.Create, []result.Property{{Path: "policy", New: strings.Repeat("é", 500)}}
		}
		r.Changes = append(r.Changes, change)
	}
	return r
}

func TestWhatMattersSurvivesTheLimit(t *testing.T) {
	for _, limit := range []int{commentLimit - 21_000, commentLimit, SummaryLimit} {
		for _, deletions := range []int{300, 5000} {
			text := Render(manyChanges(deletions), Options{Limit: limit, Log: strings.Repeat("one\ntwo\n", 200_000)})
			assert.LessOrEqual(t, len(text), limit)
			assert.Regexp(t, fmt.Sprintf("(?s)%d deleted.*the cause.*Deletes or replaces %[1]d resources.*Cut or left out: .*the log", deletions), text)
			assert.Equal(t, strings.Count(text, "<details>"), strings.Count(toHTML(t, text), "</details>"))
			if deletions == 300 {
				assert.Equal(t, 300, strings.Count(text, "> - deleted: "))
			}
		}
	}
}

func TestWhichEndOfALongLogIsKept(t *testing.T) {
	r := &result.Result{HasChanges: new(true)}
	log := "first\n" + strings.Repeat("one\ntwo\n", 10_000) + "last"
	assert.Regexp(t, `(?s)first.*more lines not shown`, Render(r, Options{Limit: 5000, Log: log}))
	assert.Regexp(t, `(?s)more lines not shown.*last`, Render(r, Options{Limit: 5000, Log: log, KeepLogEnd: true}))
}

func BenchmarkRender5000Changes(b *testing.B) {
	r := manyChanges(500)
	for b.Loop() {
		Render(r, Options{Limit: SummaryLimit})
	}
}
