package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// reportOf is the summary without its copy of Pulumi's log.
func reportOf(step *testlab.Step) string {
	report, _, _ := strings.Cut(step.Summary, "<details><summary>Log")
	return report
}

func boxWith(name, properties, options string) string {
	return fmt.Sprintf("%s: {type: testbed:index:Box, properties: %s, options: {version: 1.0.0, %s}}", name, properties, options)
}

func TestEveryEditIsShownAndNothingElse(t *testing.T) {
	job := newJob(t)
	program := func(action, first, last string) {
		statements := strings.Repeat(`{"Effect": "Allow", "Action": ["unchanged:Get"]}, `, 10)
		job.Write("policy.json", fmt.Sprintf(`{"Statement": [%s{"Action": [%q]}, %s{}]}`, statements, action, statements))
		job.Write("script.sh", first+"\n"+strings.Repeat("echo unchanged\n", 60)+last+"\n")
		job.Write("values.yaml", "note: unchanged\nimage:\n  tag: "+first+"\n")
		job.Program("a: {content: {policy: {fn::readFile: policy.json}, script: {fn::readFile: script.sh}, values: {fn::readFile: values.yaml}}}")
	}
	program("sqs:Receive", "v1", "deny")
	assert.Contains(t, job.Pass("up").Summary, "+ content.script:\n+     v1\n+     echo unchanged\n")
	program("sqs:*", "v2", "allow")
	assert.Contains(t, reportOf(job.Pass("preview")), `@@ update a (testbed:index:Box) @@
  content.policy:
-     Statement[10].Action[0]: "sqs:Receive"
+     Statement[10].Action[0]: "sqs:*"
  content.script, line 1:
-     v1
+     v2
  content.script, line 62:
-     deny
+     allow
  content.values:
-     image.tag: "v1"
+     image.tag: "v2"
`+"```")
}

func TestOptionsAndRenamesAreChanges(t *testing.T) {
	job := newJob(t)
	job.Program(boxWith("db", "{}", "protect: true, retainOnDelete: true"), "old: {}")
	job.Deploy()
	job.Program(boxWith("db", "{}", ""), boxWith("new", "{}", fmt.Sprintf("aliases: [%q]", urn("old"))))
	for _, command := range []string{"preview", "up"} {
		step := job.Pass(command)
		assert.Equal(t, "true", step.Outputs["has-changes"])
		assert.Equal(t, `{"rename":1,"same":1,"update":1}`, step.Outputs["change-counts"])
		assert.Contains(t, step.Summary, "`db` (`testbed:index:Box`), **loses `protect`**, **loses `retainOnDelete`**")
		assert.Contains(t, step.Summary, "`new` (`testbed:index:Box`), renamed from `old`")
	}
	assert.Equal(t, "false", job.Pass("preview").Outputs["has-changes"])
}

func TestCountsAgreeWithTheListsAfterAFailure(t *testing.T) {
	job := newJob(t)
	job.Program(boxWith("db", "{zone: a}", "deleteBeforeReplace: true"))
	job.Deploy()
	job.Program("first: {}", boxWith("db", `{zone: b, content: "${first.id}", fail: "no room"}`, "deleteBeforeReplace: true"))
	step := job.Fail("resource", "up")
	assert.Equal(t, []string{"first"}, job.Boxes())
	assert.Contains(t, step.Summary, "| partly replaced | created | unchanged |\n| ---: | ---: | ---: |\n| 1 | 1 | 1 |")
	assert.Contains(t, step.Summary, "> - partly replaced: `db` (`testbed:index:Box`), forced by `zone`; **the old one is deleted first**")
	assert.Contains(t, step.Log(), "Already changed: replace db")
}

func TestUpWithoutChangesKeepsItsOutputsInTheComment(t *testing.T) {
	job := newJob(t)
	job.OnPullRequest("abc1234")
	job.Program("outputs: {url: pr-12.shop.example}")
	job.Pass("up")
	commenting := with{"comment-on-pr": "true"}
	job.Pass("up", commenting)
	require.Len(t, job.GitHub.Comments, 1)
	assert.Regexp(t, "(?s)found no changes.*- `url`: `pr-12.shop.example`", job.GitHub.Comments[0].Body)

	job.Program("outputs: {url: new.shop.example}")
	job.Pass("up", commenting)
	job.Pass("up", commenting)
	assert.Regexp(t, "(?s)succeeded.*- `url`: `new.shop.example`", job.GitHub.Comments[0].Body, "the report of the deploy stays")
}

func TestRecordCoversWhatTheReportShows(t *testing.T) {
	job := newJob(t)
	job.Program(boxWith("db", "{content: 1}", "protect: true"))
	job.Deploy()
	job.OnPullRequest("abc1234")
	gated := with{"require-previewed": "true"}
	job.Program(boxWith("db", "{content: 2}", "protect: true"))
	job.Pass("preview", gated)
	job.Program(boxWith("db", "{content: 2}", ""))
	assert.Contains(t, job.Fail("not-previewed", "up", gated).Said("error"), "option protect")
}
