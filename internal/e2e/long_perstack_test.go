//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// withOwnBackend gives the project dns a backend and a passphrase of its own. more are further lines of its entry.
func withOwnBackend(job *testlab.Job, more ...string) with {
	require.NoError(job.T, os.MkdirAll(job.Root+"/other", 0o755))
	job.Env["OF_DNS"] = "the phrase of dns"
	entry := fmt.Sprintf("dns/*:\n  cloud-url: file://%s/other\n  env: {PULUMI_CONFIG_PASSPHRASE: {from: OF_DNS}}", job.Root)
	return with{"per-stack": strings.Join(append([]string{entry}, more...), "\n  ")}
}

func TestEachStackHasItsOwnConfigAndReports(t *testing.T) {
	job := newPassphraseJob(t)
	job.Env["DNS_KEY"] = "key-of-dns-7c1e"
	for _, name := range []string{"app", "dns"} {
		addProject(job, name, "config: {size: {type: string}}", name+`: {content: "${size}"}`, "outputs: {address: address-of-"+name+"}")
	}
	inputs := func(size string) with {
		own := withOwnBackend(job, "config-map: {size: "+size+", key: {from: DNS_KEY}}", "suppress-outputs: true", "drift-issue: true")
		own["config-map"] = "size: small"
		return own
	}
	pushMain(job)
	step := job.Pass("up", changedStacks, inputs("large"))
	assert.Contains(t, testlab.Read(t, job.Cloud+"/app.box"), "small")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/dns.box"), "large")
	assert.Contains(t, step.Summary, "address-of-app")
	assert.NotContains(t, step.Summary, "address-of-dns")
	assert.Empty(t, job.Shell("grep -rl key-of-dns . ../other || true"), "a value from a variable is stored as a secret")
	assert.Empty(t, statuses(t, job.Pass("up", changedStacks, inputs("large"))))
	assert.Equal(t, map[string]string{"dns": "succeeded"}, statuses(t, job.Pass("up", changedStacks, inputs("huge"))))

	job.Shell("rm " + job.Cloud + "/*.box")
	job.Pass("drift", allStacks, inputs("huge"))
	require.Len(t, job.GitHub.Issues, 1)
	assert.Contains(t, job.GitHub.Issues[0].Body, "dns")

	addProject(job, "gone", "left: {}")
	pushMain(job)
	job.Pass("up", with{"work-dir": "gone", "cloud-url": "file://" + job.Root + "/other"})
	job.Shell("rm -r gone")
	pushMain(job)
	standings := decoded[map[string]stackStanding](t, job.Pass("status", allStacks, inputs("huge")).Outputs["stack-results"])
	assert.Equal(t, "orphaned", standings["gone/dev"].State, "each backend is searched")
}

func TestOneStackHasItsOwnSettingsAlsoInThePostStepAndAsAFlag(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "app")
	addProject(job, "dns", "zone: {}")
	own := withOwnBackend(job, "destroy-on-exit: true")
	assert.Empty(t, job.Pass("preview", with{"work-dir": "app"}, own).Said("warning"), "the pattern fits a stack of the repository")
	job.Env["PULUMI_BACKEND_URL"] = job.Backend
	step := job.Pass("up", with{"work-dir": "dns"}, own)
	assert.Empty(t, step.Said("warning"))
	assert.FileExists(t, job.Root+"/other/.pulumi/stacks/dns/dev.json")
	require.Zero(t, job.Post(step).Code)
	assert.Empty(t, job.Boxes())
	assert.NoFileExists(t, job.Root+"/other/.pulumi/stacks/dns/dev.json")

	job.Env["OWN"] = withOwnBackend(job)["per-stack"]
	job.Shell(`GITHUB_ACTIONS= ` + binary + ` up --stacks all --upsert --per-stack "$OWN"`)
	assert.FileExists(t, job.Root+"/other/.pulumi/stacks/dns/dev.json")

	message := job.Fail("input", "up", with{"work-dir": "app", "per-stack": "dsn/*: {forbid: delete}"}).Outputs["error-message"]
	assert.Regexp(t, `dsn/\*.*app/dev, dns/dev`, message)
	addProject(job, "dns", "backend: {url: 'file:///elsewhere'}")
	assert.Contains(t, job.Fail("input", "up", allStacks, own).Outputs["error-message"], "is not the backend.url")
}

func TestCommentObeysEachStacksBackendAndApprovals(t *testing.T) {
	job := newPassphraseJob(t)
	own := withOwnBackend(job, "require-approvals: 0")
	own["stack-name"] = ""
	addProject(job, "app", "web: {content: main}")
	addProject(job, "dns", "zone: {content: main}")
	initStacks(job, "app")
	asDNS := "PULUMI_CONFIG_PASSPHRASE=$OF_DNS PULUMI_BACKEND_URL=file://" + job.Root + "/other pulumi --cwd dns "
	job.Shell(asDNS + "stack init dev")
	main := pushMain(job)
	deployBare(job, "app")
	job.Shell(asDNS + "up --yes --skip-preview")
	testlab.Git(t, job.Workspace, "remote", "add", "origin", job.Root+"/origin.git")
	pushTo(job, 7, main, func() { job.Shell("sed -i s/main/seven/ */Pulumi.yaml") })
	comment := func(text string) *testlab.Step {
		job.On("issue_comment", strings.Repeat("d", 40), job.GitHub.Say(7, testlab.Author, text))
		return job.Start("comment", own).Wait()
	}
	comment("/pulumi preview").Passes()
	assert.Equal(t, map[string]string{"app": "failed", "dns": "succeeded"}, statuses(t, comment("/pulumi up")))
	assert.Contains(t, testlab.Read(t, job.Cloud+"/zone.box"), "seven")
	assert.Contains(t, comment("/pulumi release").Summary, "dns/dev")
}

func TestStacksOwnTokenForPulumiCloudIsStoredNowhereElse(t *testing.T) {
	job := newPassphraseJob(t)
	cloud := testlab.NewCloud(t)
	job.Env = job.Env.With(cloud.OIDCEnv())
	job.Env["OF_SHOP"] = testlab.CloudToken
	addProject(job, "shop", "a: {}")
	addProject(job, "app", "b: {}")
	for _, login := range []string{"oidc-organization: octo", "env: {PULUMI_ACCESS_TOKEN: {from: OF_SHOP}}"} {
		job.Pass("up", allStacks, with{"per-stack": fmt.Sprintf("shop/*: {cloud-url: %q, %s}", cloud.URL, login)})
		assert.Equal(t, []string{"a", "b"}, job.Boxes())
		assert.Empty(t, job.Env["PULUMI_ACCESS_TOKEN"])
		assert.Empty(t, job.Shell("grep -rl "+testlab.CloudToken+" ../pulumi ../home ../temp ../tmp || true"))
	}
}

func TestReviewStackStaysBesideItsOriginal(t *testing.T) {
	job := newJob(t)
	addReviewed(job, "net")
	addProject(job, "bootstrap", "backend: {url: 'file:///nowhere'}")
	job.Write("dns/Pulumi.yaml", "name: dns\nruntime: yaml")
	job.Shell("mkdir ../other")
	entryFor := func(pattern string) with {
		return with{"per-stack": fmt.Sprintf("%q: {cloud-url: 'file://%s/other'}", pattern, job.Root)}
	}
	job.Pass("up", allStacks, with{"stack-name": "staging"}, entryFor("staging"))
	testlab.Commit(t, job.Workspace)
	job.OnOtherPullRequest(7)
	assert.Contains(t, startReview(job, with{"work-dir": "net"}, entryFor("staging")).Outputs["error-message"], "another backend than staging")
	ownKeys := with{"cloud-url": "file://" + job.Root + "/other", "per-stack": "staging: {env: {AWS_PROFILE: staging}}"}
	assert.Contains(t, startReview(job, with{"work-dir": "net"}, ownKeys).Outputs["error-message"], "other credentials than staging")
	ownKeys["per-stack"] += "\npr-*: {aws-role: 'arn:aws:iam::111111111111:role/review'}"
	assert.Contains(t, startReview(job, with{"work-dir": "net"}, ownKeys).Outputs["error-message"], "id-token: write", "it may have a login of its own")
	assert.Empty(t, boxesOf(job, "pr-7"))
	passReview(job, allStacks, entryFor("{staging,pr-*}"))
	assert.Equal(t, []string{"net"}, boxesOf(job, "pr-7"))

	closePull(job, 7)
	step := startReview(job, allStacks, entryFor("net/{staging,pr-*}"))
	assert.Equal(t, "backend", step.Outputs["failure-reason"], "that of bootstrap cannot be listed")
	assert.Empty(t, boxesOf(job, "pr-7"))
}

func TestInstallerNeedsNoLoginWithANewerCLI(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "dns", "zone: {}")
	job.Wrap(`[ "$1" = version ] && echo v3.999.0 || exec "$REAL" "$@"`)
	job.Pass("up", allStacks, withOwnBackend(job), with{"cloud-url": "", "install-command": "true"})
	assert.Equal(t, []string{"zone"}, job.Boxes())
}

func TestReaderWithAnotherPassphraseIsPreviewedAndDeployed(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "net", "vpc: {}", `outputs: {cidr: known, password: "${vpc.password}"}`)
	ownKey := with{"per-stack": "net/*: {env: {PULUMI_CONFIG_PASSPHRASE: that-of-the-network}}"}
	job.Pass("up", allStacks, ownKey)
	pushMain(job)
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["cidr"]}'}`)
	initStacks(job, "app")
	preview := proposeWith(job, 1, gated, ownKey).Passes()
	job.Merge(1)
	step := job.Pass("up", changedStacks, gated, ownKey)
	assert.Equal(t, `"known"`, web(job))
	assert.NotContains(t, published(job, preview)+published(job, step)+step.Log(), passwordOf("vpc"))
}
