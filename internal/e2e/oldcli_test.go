//go:build oldcli

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func newOldJob(t *testing.T) *testlab.Job {
	job := newPassphraseJob(t)
	job.Env["PATH"] = job.Root + "/bin:" + testlab.Tool(t, "old-pulumi") + ":/usr/bin:/bin"
	job.Script(`{"boxes": [{"name": "a", "inputs": {"content": 1, "leakPassword": true}}], "outputs": {"k": "v"}}`)
	return job
}

func TestOldCLILifeOfAStack(t *testing.T) {
	job := newOldJob(t)
	assert.Equal(t, "255", job.Fail("stack-not-found", "up", with{"upsert": "false"}).Outputs["exit-code"])
	job.Fail("unexpected-changes", "preview", with{"expect-no-changes": "true"})
	step := job.Pass("up", with{"forbid": "delete", "config-map": `{v: 1.10, tags: {ids: [1, "2"]}, pw: {value: "line\n", secret: true}}`})
	assert.Equal(t, "3.125.0", step.Outputs["pulumi-version"])
	assert.Equal(t, "v", step.Outputs["k"])
	assert.Equal(t, `{"create":2}`, step.Outputs["change-counts"])
	assert.NotContains(t, published(job, step), passwordOfA)
	got := config(job)
	assert.Equal(t, "1.10", got["shop:v"].Value)
	assert.Equal(t, `{"ids":[1,"2"]}`, got["shop:tags"].Value)
	assert.Equal(t, "line\n", got["shop:pw"].Value)
	assert.Equal(t, "v", job.Shell("pulumi stack output k"))

	assert.Contains(t, job.Fail("input", "up", with{"exclude": urn("a")}).Said("error"), "Pulumi 3.125.0 has no --exclude")
	testlab.Write(t, job.Cloud+"/a.box", "2")
	assert.Contains(t, job.Pass("drift").Summary, "+ content: 2")
	job.Fail("forbidden-change", "destroy", with{"forbid": "delete"})
	holdLock(job)
	job.Fail("locked", "destroy")
	job.Pass("cancel")
	job.Pass("destroy", with{"remove": "true"})
	assert.NoFileExists(t, stateFile(job))
}

func TestOldCLIKeepsAVaultStack(t *testing.T) {
	job := newOldJob(t)
	job.Env = job.Env.With(testlab.Vault(t))
	job.Pass("up", with{"secrets-provider": "hashivault://key"})
	require.NoError(t, os.Remove(filepath.Join(job.Workspace, "Pulumi.dev.yaml")))
	job.Pass("up")
	assert.Contains(t, testlab.Read(t, stateFile(job)), "hashivault://key")
}

func TestOldCLIWithAMirror(t *testing.T) {
	job := newOldJob(t)
	origin := providerHost(t)
	mirror := with{"plugin-mirror": providerHost(t, "502").URL}
	job.RemovePlugins()
	job.Script(fmt.Sprintf(`{"server": %q, "boxes": [{"name": "a"}]}`, origin.URL))
	assert.Contains(t, job.Fail("plugin", "up", mirror).Said("error"), "Pin the plugin")
	job.Pass("up", mirror, with{"plugins": "testbed 1.0.0"})
	job.RemovePlugins()
	job.Pass("destroy", mirror)
	assert.Empty(t, origin.Requests())
}

func TestOldCLICancelAndCrash(t *testing.T) {
	job := newOldJob(t)
	job.Script(`{"boxes": [{"name": "a", "inputs": {"seconds": 2}}, {"name": "b", "inputs": {"seconds": 600}}]}`)
	step := job.Start("up")
	awaitStart(job, "a")
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	job.Finish()
	requireSound(t, job)

	job.Env["STACKHAND_POST_TIMEOUT"] = "1s"
	step = job.Start("up")
	awaitStart(job, "b")
	killStep(job, step)
	assert.Contains(t, job.Finish()[0].Log(), "Removed the lock")
	assert.Empty(t, job.Locks())
}

// This CLI says on stdout that it has created the stack.
func TestOldCLILeavesNoStackWithoutItsConfig(t *testing.T) {
	job := newOldJob(t)
	assert.Contains(t, job.Start("up", with{"config-from": "gone"}).Wait().Said("error"), "config-from")
	assert.NoFileExists(t, stateFile(job))
}

func TestOldCLIFailure(t *testing.T) {
	job := newOldJob(t)
	job.Script(`{"boxes": [{"name": "a", "inputs": {"fail": "over quota"}}]}`)
	assert.Equal(t, "a (testbed:index:Box): over quota", job.Fail("resource", "up").Outputs["error-message"])
}

func TestOldCLIHasNoTagsForReviewStacks(t *testing.T) {
	job := newOldJob(t)
	job.Script("{}")
	job.OnOtherPullRequest(7)
	assert.Contains(t, job.Fail("input", "review", with{"stack-name": ""}).Outputs["error-message"], "review: Pulumi 3.125.0 has no stack tags")
}
