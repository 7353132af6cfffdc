package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

func TestLocks(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("preview")
	lock := holdLock(job)
	step := job.Fail("locked", "up", with{"lock-timeout": "1s"})
	assert.Regexp(t, `locked by ci@runner-two \(pid 77\) since 2020-02-02T00:00:00Z, \d+ days ago`, step.Said("error"))
	job.Finish()
	assert.FileExists(t, lock)
	job.Pass("cancel")
	assert.Empty(t, job.Locks())
}

func TestGatesRunAgainAfterALock(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pass("up")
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
	job.Pass("up")
	job.Program("db: {}", "cache: {}")
	job.Wrap(`if [ "$1" = up ]; then sed -i.bak '/db:/d' Pulumi.yaml; fi; exec "$REAL" "$@"`)
	step := job.Fail("unexpected-changes", "up", with{"forbid": "delete"})
	assert.Contains(t, step.Said("error"), "delete is not allowed by the plan")
	assert.Equal(t, []string{"db"}, job.Boxes())
}

func TestRequirePreviewed(t *testing.T) {
	job := newJob(t)
	gated := with{"require-previewed": "true"}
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
	refused("comes from no pull request")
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
	assert.Contains(t, job.Pass("preview", with{"require-previewed": "true"}).Summary, "1 to replace")
	assert.Contains(t, job.Pass("up", with{"require-previewed": "true"}).Said("warning"), "did not need it")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/a.box"), "two")
}

func TestGuardsWithoutAPlanLookAgain(t *testing.T) {
	job := newJob(t)
	job.Program("db: {}")
	job.Pulumi("stack", "init", "dev")
	// Another run deploys the stack right after each preview.
	job.Wrap(`"$REAL" "$@"; code=$?; if [[ "$*" = *--preview-only* || $1 = preview ]]; then "$REAL" up -fy -s dev >/dev/null; fi; exit $code`)
	job.Fail("locked", "destroy", with{"forbid": "delete **::db"})
	assert.Equal(t, []string{"db"}, job.Boxes())

	job.Pulumi("destroy", "--yes", "--skip-preview", "--stack=dev")
	job.Fail("locked", "up", temporary, with{"forbid": "update"})
	job.Finish()
	assert.Equal(t, []string{"db"}, job.Boxes())
}

func TestRequirePreviewedInAMergeQueue(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.OnPullRequest("aaaaaaa")
	job.Pass("preview", with{"require-previewed": "true"})
	job.On("merge_group", "ddddddd", map[string]any{"merge_group": map[string]string{
		"head_ref": fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-0123abc", testlab.PullNumber),
	}})
	job.Pass("up", with{"require-previewed": "true"})
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestDrift(t *testing.T) {
	job := newJob(t)
	job.Program("a: {content: {size: 1}}", "b: {}")
	job.Pass("up")
	state := testlab.Read(t, stateFile(job))
	issue := with{"drift-issue": "true"}
	assert.Equal(t, "false", job.Pass("drift", issue).Outputs["has-changes"])
	assert.Empty(t, job.GitHub.Issues)

	testlab.Write(t, job.Cloud+"/a.box", `{"size": 9}`)
	require.NoError(t, os.Remove(job.Cloud+"/b.box"))
	step := job.Pass("drift", issue)
	assert.Equal(t, "true", step.Outputs["has-changes"])
	assert.Regexp(t, "(?s)deleted outside Pulumi: `b`.*- content.size: 1\n\\+ content.size: 9", step.Summary)
	job.Pass("drift", issue, with{"target": "**::shop-dev"})
	assert.Equal(t, "open", job.GitHub.Issues[0].State)

	testlab.WriteAll(t, job.Cloud, map[string]string{"a.box": `{"size": 1}`, "b.box": "null"})
	job.Pass("drift", issue)
	assert.Equal(t, "closed", job.GitHub.Issues[0].State)

	testlab.Write(t, job.Cloud+"/a.box", `{"size": 7}`)
	job.Fail("unexpected-changes", "drift", issue, with{"expect-no-changes": "true"})
	require.Len(t, job.GitHub.Issues, 1)
	assert.Equal(t, "open", job.GitHub.Issues[0].State)
	assert.Contains(t, job.GitHub.Issues[0].Body, "content.size: 7")
	assert.Equal(t, state, testlab.Read(t, stateFile(job)))
}

var temporary = with{"destroy-on-exit": "true"}

func TestDestroyOnExitUsesOnlyWhatWasSaved(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", "b: {}", `c: {content: "${a.id}${b.id}", fail: "no"}`, "d: {}", "e: {}")
	job.Fail("resource", "up", temporary, with{"exclude": urn("d"), "args": "--exclude " + urn("e"), "forbid": "delete"})
	assert.Equal(t, []string{"a", "b"}, job.Boxes())
	job.Env["PULUMI_BACKEND_URL"] = "file://" + job.Cloud
	post := job.Finish()[0]
	assert.Zero(t, post.Code, post.Log())
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, stateFile(job))
	assert.Empty(t, entries(t, job.Temp))
}

func TestDestroyOnExitKeepsAStackThatWasThere(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pulumi("stack", "init", "dev")
	job.Pass("up", temporary)
	job.Finish()
	assert.Empty(t, job.Boxes())
	assert.FileExists(t, stateFile(job))

	lock := holdLock(job)
	job.Fail("locked", "up", temporary)
	require.NoError(t, os.Remove(lock))
	job.Pulumi("up", "--yes", "--skip-preview", "--stack=dev")
	assert.Contains(t, job.Fail("input", "up", temporary).Said("error"), "already has resources")
	job.Finish()
	assert.Equal(t, []string{"a"}, job.Boxes(), "they are another run's")
}

func TestDestroyOnExitFailsLoudly(t *testing.T) {
	job := newJob(t)
	job.Program("a: {failDelete: still in use}")
	job.Pass("up", temporary)
	post := job.Finish()[0]
	assert.Equal(t, 1, post.Code)
	assert.Regexp(t, `(?s)the stack dev is left.*still in use`, post.Said("error"))
	assert.FileExists(t, stateFile(job))
}
