package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestProgramDiesAfterChangingResources(t *testing.T) {
	job := newJob(t)
	box := func(name string, inputs map[string]int) any {
		return map[string]any{"name": name, "inputs": inputs}
	}
	script := func(problem string, boxes ...any) {
		text, err := json.Marshal(map[string]any{
			"stderr": "go: downloading k8s.io/api v0.30.0\n[resource plugin kubernetes-4.0.0] installing\n",
			"error":  problem,
			"boxes":  boxes,
		})
		require.NoError(t, err)
		job.Script(string(text))
	}
	script("",
		box("network", map[string]int{"content": 1}),
		box("cluster", map[string]int{"content": 1, "seconds": 1}),
		box("app", map[string]int{}),
	)
	job.Deploy()
	job.Write("main.go", "package main")
	problem := "program failed: rpc error: code = Unknown desc = invocation of kubernetes:kustomize:directory returned an error: " +
		strings.Repeat("accumulating resources: recursed accumulation of path 'overlays/prod': ", 12) +
		"GET https://exmaple.com/base.yaml: 404\n\t./main.go:41"
	script(problem,
		box("network", map[string]int{"content": 2}),
		box("cluster", map[string]int{"content": 2, "seconds": 2}),
	)
	step := job.Fail("program", "up")

	require.Len(t, step.Commands("error"), 1)
	first := step.Commands("error")[0]
	assert.True(t, strings.HasPrefix(first.Data, "invocation of kubernetes"), first.Data)
	assert.Equal(t, 1, strings.Count(first.Data, "exmaple.com"))
	assert.NotRegexp(t, "downloading|update failed|rpc error", first.Data+step.Outputs["error-message"])
	assert.Contains(t, first.Properties, "file=main.go,line=41")
	assert.Regexp(t, `(?s)\[endgroup\] \nAlready changed: update cluster .*update network .*\nDid not run: app [^\n]*\n\[error\] [^\[]*$`, step.Log())
	visible, _, _ := strings.Cut(step.Summary, "<details>")
	assert.Regexp(t, "(?s)exmaple.com.*updated \\(2\\).*`cluster`.*Did not run.*app", visible)
	assert.NotRegexp(t, `go: downloading|@ updating`, step.Summary)
	assert.NotContains(t, step.Log(), "@ updating")
	assert.Contains(t, step.File("stdout-file"), "@ updating")
}

func TestYAMLErrorPointsAtItsLine(t *testing.T) {
	job := newJob(t)
	job.Write("infra/Pulumi.yaml", testlab.Program("shop", "version: 1.0.0", "a: {}", "b: {colour: red}"))
	step := job.Fail("program", "preview", with{"work-dir": "infra"})
	first := step.Commands("error")[0]
	assert.True(t, strings.HasPrefix(first.Data, "Property colour does not exist"), first.Data)
	assert.Contains(t, first.Properties, "file=infra/Pulumi.yaml,line=5")

	job.OnPullRequest("abc1234")
	job.Write("infra/Pulumi.yaml", "name: shop\nruntime: yaml\nresources: [a\nb: }")
	step = job.Fail("input", "preview", with{"work-dir": "infra", "comment-on-pr": "true"})
	assert.Contains(t, step.Commands("error")[0].Properties, "file=infra/Pulumi.yaml,line=")
	assert.Regexp(t, "(?s)`shop/dev` failed.*',' or ']'", job.GitHub.Comments[0].Body)
}

func TestErrorOfASuccessfulRunIsShown(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", `b: {content: {fn::readFile: "${a.id}/missing.txt"}}`)
	step := job.Pass("up")
	assert.Contains(t, step.Said("warning"), "a/missing.txt")
	assert.Regexp(t, `(?s)\*\*Warnings.*error: .*a/missing.txt`, step.Summary)
}

func TestManyFailuresRespectTheAnnotationLimits(t *testing.T) {
	job := newJob(t)
	var boxes []string
	for i := range 12 {
		boxes = append(boxes, fmt.Sprintf("b%d: {fail: %s-end-%d}", i, strings.Repeat("x", 5000), i))
	}
	job.Program(boxes...)
	step := job.Fail("resource", "up", with{"continue-on-error": "true"})
	require.Len(t, step.Commands("error"), 10)
	for _, annotation := range step.Commands("error") {
		assert.LessOrEqual(t, len(annotation.Data), 4096)
		assert.Regexp(t, `-end-\d+$`, annotation.Data)
	}
}

func TestProtectedResource(t *testing.T) {
	job := newJob(t)
	job.Write("Pulumi.yaml", testlab.Program("shop", "version: 1.0.0, protect: true", "a: {}"))
	job.Deploy()
	assert.Contains(t, job.Fail("resource", "destroy").Said("error"), "Next step: If the deletion is meant")
	job.Pass("destroy", with{"exclude-protected": "true"})
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestPolicies(t *testing.T) {
	job := newJob(t)
	pack := filepath.Join(job.Workspace, "rules", "pulumi-analyzer-rules")
	testlab.Link(t, testlab.Testbed(t), pack)
	job.Program("a: {content: untagged}")
	assert.Contains(t, job.Pass("preview", with{"policyPacks": pack}).Summary, "[advisory] house-rules/no-untagged")
	job.Program("a: {content: public}")
	step := job.Fail("policy", "up", with{"policyPacks": pack})
	assert.Contains(t, step.Said("error"), "a (testbed:index:Box): violates the policy house-rules/no-public: A box must not be public.")
	assert.Empty(t, job.Boxes())
}

func TestReportOfAReplacement(t *testing.T) {
	job := newJob(t)
	job.Program("db: {zone: a, content: {size: 1, tags: [x]}}", "old: {}", "outputs: {endpoint: shown-output}")
	job.Deploy()
	job.Program("db: {zone: b, content: {size: 2, tags: [x]}}", "outputs: {endpoint: shown-output-2}")
	summary := job.Pass("preview").Summary
	assert.Regexp(t, "(?s)1 to delete, 1 to replace.*> - to delete: `old`.*> - to replace: `db` .*, forced by `zone`.*\n- content.size: 1\n\\+ content.size: 2\n", summary)
	assert.Contains(t, summary, "shown-output-2")
	assert.NotContains(t, job.Pass("up", with{"suppress-outputs": "true"}).Summary, "shown-output")
	assert.Empty(t, job.Pass("preview", with{"comment-on-summary": "false"}).Summary)
}

func TestComments(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("preview", with{"comment-on-pr": "true"})
	assert.Empty(t, job.GitHub.Comments, "a push has no pull request")

	job.GitHub.AddComment(testlab.Bot, "#### :tropical_drink: `preview` on shop/dev\n\n<details>\n<summary>Pulumi report</summary>")
	job.Pass("preview", with{"comment-on-pr-number": fmt.Sprint(testlab.PullNumber)})
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, "2 to create")

	job.OnPullRequest("abc1234")
	onChanges := with{"comment-on-pr": "true", "comment-when": "changes"}
	job.Pass("up", onChanges)
	job.Pass("preview", onChanges, with{"comment-key": "second"})
	job.Pass("preview", onChanges)
	require.Len(t, job.GitHub.Comments, 2)
	assert.Contains(t, job.GitHub.Comments[0].Body, "found no changes · `abc1234` · [run](")

	job.GitHub.Change(func() { job.GitHub.ReadOnly = true })
	assert.Contains(t, job.Pass("preview", onChanges).Said("warning"), "pull-requests: write")
}
