//go:build long

package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// backendFiles leaves out the file that the CLI puts into an empty backend even to read from it.
func backendFiles(job *testlab.Job) string {
	return job.Shell("cd '" + job.State + "' && find . -type f ! -name 'meta.yaml*' -exec cksum {} + | sort")
}

// previewAll previews all stacks in a new pull request, and checks that the backend is left as it was.
func previewAll(job *testlab.Job, number int, more ...with) *testlab.Step {
	job.T.Helper()
	job.OnOtherPullRequest(number)
	before := backendFiles(job)
	step := job.Pass("preview", append(more, allStacks, gated)...)
	assert.Equal(job.T, before, backendFiles(job))
	return step
}

func TestNewStacksArePreviewedWithoutBeingCreatedAndThenDeployed(t *testing.T) {
	job := newPassphraseJob(t)
	// The auto-name differs in every run, so the one of the preview must not be held against the deploy.
	addProject(job, "net", "a: {autoName: true}", `outputs: {cidr: known, name: "${a.name}", key: {"fn::secret": a-secret-of-the-network}}`)
	addProject(job, "db", reads("net"), `store: {content: '${net.outputs["name"]}'}`, `keyed: {content: '${net.outputs["key"]}'}`, `outputs: {host: "${store.id}"}`)
	addProject(job, "app", reads("db"), `web: {content: '${db.outputs["host"]}'}`)
	step := previewAll(job, 11, with{"upsert": "false"})
	assert.JSONEq(t, `{"create": 7}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Summary, "| `db/dev` | 📝 new, worst case | 3 |")
	assert.NotContains(t, published(job, step)+step.Log(), "a-secret-of-the-network")
	require.Len(t, job.GitHub.Comments, 1)

	job.Merge(11)
	deployed := job.Pass("up", changedStacks, gated)
	assert.Equal(t, []string{"a", "keyed", "store", "web"}, job.Boxes())
	assert.Contains(t, deployed.Summary, "not known in the preview")
}

func TestPreviewSeesWhatItsUpstreamWillChange(t *testing.T) {
	job := newJob(t)
	backend := fmt.Sprintf("backend: {url: '%s'}", job.Backend)
	const store = `store: {zone: '${net.outputs["zone"]}'}`
	addProject(job, "net", "outputs: {zone: a}", backend)
	addProject(job, "db", reads("net"), store, backend)
	addProject(job, "dns", "outputs: {domain: example}", backend)
	deployMain(job, "net", "dns", "db")

	require.NoError(t, os.Remove(job.Home+"/credentials.json")) // Only the projects are to name the backend.
	byProject := with{"cloud-url": ""}
	addProject(job, "net", "outputs: {zone: b}", backend)
	addProject(job, "db", reads("net"), store, reads("dns"), `record: {content: '${dns.outputs["domain"]}'}`, backend)
	step := previewAll(job, 11, byProject)
	assert.Equal(t, map[string]int{"replace": 1, "create": 1, "read": 1, "same": 1}, stackResults(t, step)["db/dev"].ChangeCounts)
	assert.Contains(t, step.Summary, "Previewed with the pending outputs of `net/dev` (`zone`).")
	job.Merge(11)
	// The record of a step with many stacks also serves a matrix of single ones.
	job.Pass("up", gated, byProject, with{"work-dir": "net"})
	job.Pass("up", changedStacks, gated, byProject)
}

func TestProgramThatNeedsAnUnknownOutputAtOnceIsPreviewedProvisionally(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "outputs: {zone: b}")
	// From an async export, the SDK would spin for a minute.
	job.TypeScriptAt("db", "db", `new pulumi.StackReference("organization/net/dev").getOutputValue("zone")
  .then(zone => new Box("record", {content: zone.toUpperCase()}));`)
	deployMain(job, "net", "db")
	job.TypeScriptAt("net", "net", `export const zone = pulumi.unsecret(new Box("a").password.apply(() => "c"));`)
	assert.Contains(t, previewAll(job, 12).Summary, "Provisional: previewed with the present outputs of `net/dev` (`zone`)")
	job.Merge(12)
	assert.Contains(t, job.Pass("up", changedStacks, gated).Summary, "allowed because that was provisional")
}

func TestProvisionalPreviewAllowsNoReplacement(t *testing.T) {
	job := newJob(t)
	addProject(job, "net", "outputs: {zone: a}")
	addProject(job, "db", reads("net"), `store: {zone: '${net.outputs["zone"]}'}`)
	deployMain(job, "net", "db")
	// Behind this wrapper no copy can be used, as on Pulumi Cloud.
	job.Wrap(`PULUMI_BACKEND_URL='` + job.Backend + `' exec "$REAL" "$@"`)
	addProject(job, "net", "outputs: {zone: b}")
	assert.Contains(t, previewAll(job, 11).Summary, "| `db/dev` | ✅ provisional |")

	job.Merge(11)
	step := job.Fail("not-previewed", "up", changedStacks, gated)
	assert.Equal(t, map[string]string{"net": "succeeded", "db": "failed"}, statuses(t, step))
	assert.Contains(t, step.Outputs["error-message"], "store (testbed:index:Box): replace was not previewed")
}
