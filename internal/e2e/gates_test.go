package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var gated = with{"require-previewed": "true"}

func TestGatesRunAgainAfterALock(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Deploy()
	job.Program("a: {content: 2}")
	lock := holdLock(job)
	step := job.Start("up", with{"lock-timeout": "2m", "forbid": "delete"})
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "Waiting for up to") })
	job.Program()
	require.NoError(t, os.Remove(lock))
	assert.Equal(t, "forbidden-change", step.Wait().Outputs["failure-reason"])
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestForbid(t *testing.T) {
	job := newJob(t)
	job.Program("db: {zone: a}")
	job.Pass("up", with{"forbid": "delete", "args": "--continue-on-error"})
	job.Program("db: {zone: b}", "cache: {}")
	rule := with{"forbid": "# keep the data\nDelete **::db"}
	for _, command := range []string{"preview", "up", "destroy"} {
		step := job.Fail("forbidden-change", command, rule)
		assert.Regexp(t, `The rule "Delete \*\*::db" forbids:\n  (replace|delete) `+urn("db"), step.Said("error"))
	}
	assert.Equal(t, []string{"db@a"}, job.Boxes())
	job.Pass("up", rule, with{"target": urn("cache")})
	assert.Equal(t, []string{"cache", "db@a"}, job.Boxes())
}

func TestProgramThatChangesAfterItsGateAppliesNothing(t *testing.T) {
	job := newJob(t)
	job.Program("db: {}")
	job.Deploy()
	job.Program("db: {}", "cache: {}")
	job.Wrap(`if [ "$1" = up ]; then sed -i.bak '/db:/d' Pulumi.yaml; fi; exec "$REAL" "$@"`)
	step := job.Fail("unexpected-changes", "up", with{"forbid": "delete"})
	assert.Contains(t, step.Said("error"), "delete is not allowed by the plan")
	assert.Equal(t, []string{"db"}, job.Boxes())

	assert.Contains(t, step.Summary, "Run again")
	code := job.Fail("forbidden-change", "up", with{"forbid": "delete"}).Outputs["accept-code"]
	job.Pass("up", with{"forbid": "delete", "accept": code})
	assert.Equal(t, []string{"cache"}, job.Boxes())
}

func TestRequirePreviewed(t *testing.T) {
	job := newJob(t)
	program := func(content string) {
		job.Program("a: {autoName: true, content: "+content+"}", `b: {content: "arn:${a.name}:${pulumi.cwd}"}`, `outputs: {name: "${a.name}"}`)
	}
	refused := func(why string, more ...with) {
		t.Helper()
		more = append(more, gated)
		step := job.Fail("not-previewed", "up", more...)
		assert.Contains(t, step.Said("error"), why)
		assert.Empty(t, job.Boxes())
	}
	program("reviewed")
	job.Env["GITHUB_RUN_ATTEMPT"] = "2" // The first waits for GitHub to name a pull request.
	refused("comes from no pull request")
	delete(job.Env, "GITHUB_RUN_ATTEMPT")
	job.OnPullRequest("aaaaaaa")
	job.Pass("preview", gated)
	require.Len(t, job.GitHub.Comments, 1)

	job.OnPullRequest("bbbbbbb")
	refused("its last commit is bbbbbbb")
	job.OnPullRequest("aaaaaaa")
	refused("another backend", with{"cloud-url": "file://" + job.Temp})
	job.GitHub.Change(func() { job.GitHub.Comments[0].User.Login = "stranger" })
	refused("no comment of ours")

	job.GitHub.Change(func() {
		job.GitHub.Comments[0].User.Login = testlab.Bot
		job.GitHub.Merged = true
	})
	job.On("push", "ccccccc", nil)
	program("slipped in")
	refused("a (testbed:index:Box): create differs from the preview in content")

	program("reviewed")
	moved := filepath.Join(job.Root, "another checkout")
	require.NoError(t, os.Rename(job.Workspace, moved))
	job.Workspace = moved
	job.Env["GITHUB_WORKSPACE"] = moved
	job.Pass("up", gated, with{"stack-name": "organization/shop/dev"})
	assert.Equal(t, []string{"a", "b"}, job.Boxes())
}

func TestGatesLetVolatileValuesThrough(t *testing.T) {
	job := newJob(t)
	program := func(content string) {
		job.Program("variables: {random: {fn::readFile: /proc/sys/kernel/random/uuid}}", `a: {content: "`+content+` ${random}"}`,
			`b: {zone: "${a.password}"}`, `outputs: {random: "${random}"}`)
	}
	program("one")
	job.Pass("up", with{"forbid": "delete"})
	program("two")
	job.OnPullRequest("aaaaaaa")
	assert.Contains(t, job.Pass("preview", gated).Summary, "1 to replace")
	assert.Contains(t, job.Pass("up", gated).Said("warning"), "did not need it")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/a.box"), "two")
}

func TestGuardsWithoutAPlanLookAgain(t *testing.T) {
	job := newJob(t)
	job.Program("db: {}")
	job.Pulumi("stack", "init", "dev")
	// Another run deploys the stack right after each preview.
	job.Wrap(`"$REAL" "$@"; code=$?; if [[ "$*" = *--preview-only* || $1 = preview ]]; then "$REAL" up -fy -s dev >/dev/null; fi; exit $code`)
	rule := with{"forbid": "delete **::db"}
	assert.Contains(t, job.Fail("locked", "destroy", rule).Summary, "Run again")
	assert.Equal(t, []string{"db"}, job.Boxes())
	code := job.Fail("forbidden-change", "destroy", rule).Outputs["accept-code"]
	job.Pass("destroy", rule, with{"accept": code})
	assert.Empty(t, job.Boxes())

	job.Fail("locked", "up", temporary, with{"forbid": "update"})
	job.Finish()
	assert.Equal(t, []string{"db"}, job.Boxes())
}

func TestRequirePreviewedInAMergeQueue(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.OnPullRequest("aaaaaaa")
	job.Pass("preview", gated)
	job.On("merge_group", "ddddddd", map[string]any{"merge_group": map[string]string{
		"head_ref": fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-0123abc", testlab.PullNumber),
	}})
	job.Pass("up", gated)
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestGateWithoutEffectWarns(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	assert.Contains(t, job.Pass("destroy", gated).Said("warning"), "require-previewed has no effect on destroy")
	warnings := job.Pass("refresh", with{"forbid": "delete", "may-differ": "**::a content"}).Said("warning")
	assert.Contains(t, warnings, "forbid has no effect on refresh")
	assert.Contains(t, warnings, "may-differ has no effect")
}
