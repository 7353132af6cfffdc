//go:build long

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

// review previews the workspace in a pull request, and merges that.
func review(job *testlab.Job, number int) {
	job.T.Helper()
	job.OnOtherPullRequest(number)
	job.Pass("preview", gated)
	job.Merge(number)
}

func TestEveryMergeSinceTheLastDeployCounts(t *testing.T) {
	job := newJob(t)
	program := func(a, b, c int) {
		job.Program(fmt.Sprintf("a: {content: %d}", a), fmt.Sprintf("b: {content: %d}", b), fmt.Sprintf(`c: {content: "%d ${b.content}"}`, c))
	}
	commenting := with{"comment-on-pr": "true"}
	program(1, 1, 1)
	review(job, 1)
	job.Pass("up", gated)

	program(2, 1, 1)
	review(job, 2)
	program(2, 2, 1)
	job.OnOtherPullRequest(3)
	job.Pass("preview", gated, with{"exclude": urn("a")}) // Its branch lacks the change of a.
	job.Merge(3)

	// A shallow checkout, as actions/checkout makes it.
	origin := job.Workspace
	job.Workspace = filepath.Join(job.Root, "checkout")
	job.Env["GITHUB_WORKSPACE"] = job.Workspace
	testlab.Git(t, job.Root, "clone", "--quiet", "--depth=1", "file://"+origin, job.Workspace)

	program(2, 2, 9)
	refusal := job.Fail("not-previewed", "up", gated, commenting).Said("error")
	assert.Contains(t, refusal, "pull requests #2, #3 previewed:\n  c (testbed:index:Box): update differs from the preview in content\n")
	assert.Equal(t, 3, job.GitHub.Comments[len(job.GitHub.Comments)-1].Pull)
	assert.Contains(t, lastComment(job), "Nothing was changed.")

	program(2, 2, 1)
	require.NoError(t, os.Remove(job.Cloud+"/c.box"))
	require.NoError(t, os.Mkdir(job.Cloud+"/c.box", 0o755)) // The cloud fails for a while.
	job.Fail("resource", "up", gated)
	require.NoError(t, os.Remove(job.Cloud+"/c.box"))
	assert.Contains(t, job.Pass("up", gated, commenting).Summary, "previewed in #3")
	assert.Contains(t, lastComment(job), "1 updated")
	assert.Len(t, job.GitHub.Comments, 4)

	job.On("workflow_dispatch", testlab.Commit(t, job.Workspace), nil)
	assert.Equal(t, "false", job.Pass("up", gated, commenting).Outputs["has-changes"])

	// What an earlier deploy has used up does not count again.
	program(1, 2, 1)
	job.Pass("up")
	program(2, 2, 1)
	job.Fail("not-previewed", "up", gated)
}

func TestValuesThatAreNotCompared(t *testing.T) {
	job := newPassphraseJob(t)
	program := func(build int, image string) {
		job.Program("config: {tag: {type: string}, token: {type: string, secret: true}}",
			fmt.Sprintf(`a: {content: {build: %d, image: "%s:${tag}", token: "${token}"}}`, build, image), `outputs: {token: "${token}"}`)
	}
	inputs := func(token string) with {
		config := fmt.Sprintf("{tag: git-%s, token: {value: %s, secret: true}}", job.Env["GITHUB_SHA"][:8], token)
		return with{"config-map": config, "may-differ": "**::a content.build"}
	}
	program(1, "app")
	job.Pass("up", inputs("first-5b1f0c77"))
	program(2, "app")
	job.OnOtherPullRequest(1)
	job.Pass("preview", gated, inputs("second-9d3e41aa"))
	job.Merge(1)

	program(3, "other")
	assert.Contains(t, job.Fail("not-previewed", "up", gated, inputs("third-77c2b905")).Said("error"), "differs from the preview in content.image\n")
	program(3, "app")
	step := job.Pass("up", gated, inputs("third-77c2b905"))
	assert.Contains(t, step.Summary, "allowed by `may-differ`: `content.build`")
	assert.Contains(t, step.Summary, "`stack outputs`, secret: `token`")
}

const lateResources = `
const cert = new Box("cert", {content: 1});
export const url = cert.password.apply(() => new Box("validation").password.apply(() => new Box("site", {content: 3}).id));
`

func TestResourcesThatAreDeclaredDuringTheUpdate(t *testing.T) {
	job := newJob(t)
	job.TypeScript(lateResources)
	review(job, 1)

	step := job.Fail("forbidden-change", "up", gated, with{"forbid": "create **::site"})
	assert.Equal(t, []string{"cert", "validation"}, job.Boxes())
	assert.Contains(t, step.Log(), "Already changed: create cert (testbed:index:Box), create validation (testbed:index:Box)")
	assert.NotContains(t, step.Summary, "Nothing was changed")
	assert.JSONEq(t, `{"create": 3}`, step.Outputs["change-counts"])
	assert.Empty(t, step.Said("warning"))
	assert.Empty(t, job.Locks())

	job.Pass("up", gated, with{"forbid": "create **::site"}, paste(job, step.Summary))
	assert.Equal(t, []string{"cert", "site", "validation"}, job.Boxes())
}

func TestResourceThatAnotherRunDeletesBetweenRoundsIsNotLate(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`new Box("queue");`)
	job.Deploy()
	job.TypeScript(`new Box("queue"); new Box("cert").password.apply(() => new Box("validation"));`)
	review(job, 1)
	job.Env["PULUMI_BACKEND_URL"] = job.Backend
	job.Wrap(`[[ $1 = up ]] || exec "$REAL" "$@"
		"$REAL" "$@" && exit
		"$REAL" destroy -fy -s dev --target '**::queue' >/dev/null
		exit 1`)
	step := job.Fail("not-previewed", "up", gated)
	assert.Contains(t, step.Log(), "queue (testbed:index:Box): create was not previewed")
	assert.Equal(t, []string{"cert"}, job.Boxes())
}

func TestRerunFinishesALateResource(t *testing.T) {
	t.Parallel()
	for _, failing := range []string{"validation", "other"} {
		t.Run(failing, func(t *testing.T) {
			job := newJob(t)
			program := func(zone string) {
				job.TypeScript(`const cert = new Box("cert"); new Box("other", {seconds: 3});
cert.password.apply(() => new Box("validation", {content: 2` + zone + `}));`)
			}
			program("")
			review(job, 1)
			blocked := filepath.Join(job.Cloud, failing+".box")
			require.NoError(t, os.Mkdir(blocked, 0o755)) // The cloud fails for a while.
			failed := job.Fail("resource", "up", gated)
			assert.NotContains(t, failed.Said("error"), "plan")
			assert.NotContains(t, failed.Said("error")+failed.Summary, "expected resource operations")
			require.NoError(t, os.Remove(blocked))
			assert.Regexp(t, "no preview could show them(?s:.*)`validation`", job.Pass("up", gated).Summary)

			program(`, zone: "elsewhere"`)
			job.Fail("not-previewed", "up", gated)
		})
	}
}

func TestProviderThatIsConfiguredDuringTheUpdate(t *testing.T) {
	job := newJob(t)
	program := func(options string) {
		job.TypeScript(`const cluster = new Box("cluster", {content: 1});
const provider = new (class extends pulumi.ProviderResource {})("testbed", "k8s", {kubeconfig: cluster.id}, {version: "1.0.0"});
new Box("namespace", {autoName: true, content: new Box("slow", {content: cluster.id, seconds: 1}).id}, {` + options + `});
cluster.password.apply(() => new Box("chart"));`)
	}
	program("provider, protect: true")
	review(job, 1)
	for _, fewer := range []string{"provider", "protect: true"} {
		program(fewer)
		assert.Contains(t, job.Fail("not-previewed", "up", gated).Said("error"), "namespace (testbed:index:Box): create differs")
	}
	program("provider, protect: true")
	job.Pass("up", gated)
	assert.Len(t, job.Boxes(), 4)
}

func TestRoundsAreOneRun(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`new Box("cert");`)
	job.Deploy()
	job.TypeScript(`export const id = new Box("cert").password.apply(() => new Box("validation").id);`)
	step := job.Pass("up", with{"forbid": "delete **::databsae", "replace": "**::cert"})
	assert.JSONEq(t, `{"create": 1, "replace": 1, "same": 1}`, step.Outputs["change-counts"])
	assert.Equal(t, 2, strings.Count(step.Log(), "[group] pulumi up on dev"))
	assert.Contains(t, step.Outputs["id"], "validation")
	assert.Contains(t, step.Said("warning"), `"delete **::databsae" matches no resource`)
	assert.Contains(t, step.Summary, "databsae")
}

func TestTemporaryStackIsDestroyedAfterSeveralRounds(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`new Box("cert").password.apply(() => new Box("validation", {seconds: 1}));`)
	step := job.Start("up", temporary, with{"forbid": "delete"})
	awaitStart(job, "validation")
	killStep(job, step)
	post := job.Finish()[0]
	assert.Zero(t, post.Code, post.Log())
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, stateFile(job))
}

func TestTheUsersPlanIsJudged(t *testing.T) {
	job := newJob(t)
	plan := with{"plan": "plan.json"}
	job.Program("db: {}", "a: {content: 1}")
	job.Deploy()
	job.Program("a: {content: 3}")
	job.Pass("preview", plan)
	job.Program("db: {}", "a: {content: 2}")
	review(job, 1)

	assert.Contains(t, job.Fail("forbidden-change", "up", plan, with{"forbid": "delete"}).Said("error"), "delete "+urn("db"))
	refusal := job.Fail("not-previewed", "up", plan, gated).Said("error")
	assert.Contains(t, refusal, "a (testbed:index:Box): update differs from the preview in content\n  db (testbed:index:Box): delete was not previewed")
	job.Pass("preview", plan)
	job.Pass("up", plan, gated, with{"forbid": "delete"})
	assert.Equal(t, "2", testlab.Read(t, job.Cloud+"/a.box"))
}
