//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// mergeAs returns the commit.
func mergeAs(job *testlab.Job, number int) string {
	job.Merge(number)
	return job.Env["GITHUB_SHA"]
}

// takeTurn starts the run for a merge in another workspace. Origin shows no later one, or the run would leave the stacks alone.
func takeTurn(job *testlab.Job, written, merge string) {
	testlab.Git(job.T, written, "push", job.Root+"/origin.git", merge+":refs/heads/main")
	checkOut(job, merge)
}

func TestRevertIsPreviewedBeforeTheBadMergeIsDeployed(t *testing.T) {
	job := newJob(t)
	const ssh = "{port: 22, from: office}"
	write := func(cidr, rules string) {
		addProject(job, "net", "vpc: {content: "+cidr+"}", "outputs: {cidr: "+cidr+"}")
		addProject(job, "app", reads("net"), `web: {content: '${net.outputs["cidr"]}'}`)
		addProject(job, "firewall", "peer: {autoName: true}", "rules: {content: ["+rules+"]}")
	}
	write("good", ssh)
	addProject(job, "firewall", "rules: {content: ["+ssh+"]}")
	deployMain(job, "net", "app", "firewall")

	write("bad", `{port: 8, from: "${peer.name}"}, `+ssh)
	assert.NotContains(t, propose(job, 1).Summary, "behind the base branch")
	bad := mergeAs(job, 1)
	write("good", ssh)
	assert.Contains(t, propose(job, 2).Summary, "behind the base branch")
	reverted := mergeAs(job, 2)

	written := job.Workspace
	takeTurn(job, written, bad)
	job.Pass("up", changedStacks, gated)
	assert.Contains(t, web(job), "bad")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/rules.box"), "box-")
	takeTurn(job, written, reverted)
	job.Pass("up", changedStacks, gated)
	assert.Contains(t, web(job), "good")
	assert.NotContains(t, testlab.Read(t, job.Cloud+"/rules.box"), "box-")
}

func TestRevertBringsBackOnlyTheValueThatWasUnknown(t *testing.T) {
	job := newJob(t)
	point := func(at string) { addProject(job, "app", "peer: {autoName: true}", "web: {content: "+at+"}") }
	const reference = `"${peer.name}"`
	addProject(job, "app", "web: {content: first}")
	deployMain(job, "app")
	point(reference)
	propose(job, 1)
	good := mergeAs(job, 1)
	point("bad")
	propose(job, 2)
	bad := mergeAs(job, 2)

	written := job.Workspace
	takeTurn(job, written, good)
	job.Pass("up", changedStacks, gated)
	deployed := web(job)
	takeTurn(job, written, bad)
	point(reference)
	propose(job, 3)
	reverted := mergeAs(job, 3)
	written = job.Workspace
	takeTurn(job, written, bad)
	job.Pass("up", changedStacks, gated)
	assert.Contains(t, web(job), "bad")

	takeTurn(job, written, reverted)
	point("other")
	job.Fail("not-previewed", "up", changedStacks, gated)
	point(reference)
	job.Pass("up", changedStacks, gated)
	assert.Equal(t, deployed, web(job))
}

func TestRevertOfAConfigMapIsPreviewedBeforeTheBadMergeIsDeployed(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "config: {size: {type: string}}", `web: {content: "${size}"}`)
	initStacks(job, "app")
	size := func(value string) with {
		job.Write(".github/workflows/deploy.yml", "# config-map:\n#   size: "+value)
		return with{"config-map": "size: " + value}
	}
	good := size("good")
	pushMain(job)
	job.Pass("up", changedStacks, good)
	var merges []string
	for i, value := range []string{"bad", "good"} {
		testlab.Git(t, job.Workspace, "restore", "app")
		step := proposeWith(job, 1+i, gated, size(value)).Passes()
		assert.Equal(t, map[string]string{"app": "succeeded"}, statuses(t, step))
		testlab.Git(t, job.Workspace, "restore", "app")
		merges = append(merges, mergeAs(job, 1+i))
	}
	written := job.Workspace
	for i, value := range []string{"bad", "good"} {
		takeTurn(job, written, merges[i])
		job.Pass("up", changedStacks, gated, with{"config-map": "size: " + value})
		assert.Contains(t, web(job), value)
	}
}

func TestEditOfARuleThatAnotherPullRequestHasShifted(t *testing.T) {
	job := newJob(t)
	rules := func(list string) { addProject(job, "app", "web: {content: ["+list+"]}") }
	const ssh = "{port: 22, from: office}, "
	rules(ssh + "{port: 443, from: office}")
	base := deployMain(job, "app")
	rules(ssh + "{port: 443, from: anywhere}")
	propose(job, 2)
	testlab.Git(t, job.Workspace, "reset", "--hard", base)
	const added = "{port: 8, from: vpn}, "
	rules(added + ssh + "{port: 443, from: office}")
	propose(job, 1)
	job.Merge(1)
	job.Pass("up", changedStacks, gated)

	rules(added + ssh + "{port: 443, from: anywhere}")
	job.Merge(2)
	rules(added + "{port: 22, from: anywhere}, {port: 443, from: office}")
	assert.Contains(t, job.Fail("not-previewed", "up", changedStacks, gated).Said("error"), "differs from the preview in content[1].from")
	testlab.Git(t, job.Workspace, "restore", "app")
	job.Pass("up", changedStacks, gated)
	assert.Contains(t, web(job), "anywhere")
}

func TestFirstDeploysFindTheirPreviewsBehindLaterMerges(t *testing.T) {
	job := newJob(t)
	pushMain(job)
	addProject(job, "search", "index: {content: previewed}", "outputs: {url: first, old: first}")
	initStacks(job, "search")
	proposeWith(job, 1, gated).Passes()
	job.Merge(1)
	job.OnOtherPullRequest(2)
	job.Write("README.md", "")
	job.Merge(2)
	first := pushMain(job)
	addProject(job, "search", "index: {}", "outputs: {url: second}")
	proposeWith(job, 3, gated).Passes()
	job.Merge(3)
	second := job.Env["GITHUB_SHA"]
	written := job.Workspace
	checkOut(job, first)
	assert.Contains(t, job.Pass("up", changedStacks, gated).Log(), "those that pull request #1 previewed")
	assert.Equal(t, []string{"index"}, job.Boxes())

	testlab.Git(t, written, "push", job.Root+"/origin.git", "main")
	checkOut(job, second)
	assert.Equal(t, 1, stackResults(t, job.Pass("up", changedStacks, gated))["search/dev"].ChangeCounts["update"])
}

func TestRefusalNamesAnEarlierDirectPush(t *testing.T) {
	job := newJob(t)
	addProject(job, "app", "web: {content: v1}")
	deployMain(job, "app")
	addProject(job, "app", "web: {content: v2}")
	propose(job, 1)
	job.Merge(1)
	addProject(job, "app", "web: {content: v2}", "extra: {}")
	pushed := pushMain(job)
	job.Write("README.md", "news")
	propose(job, 2)
	job.Merge(2)
	refused := job.Fail("not-previewed", "up", changedStacks, gated)
	assert.Contains(t, refused.Said("error"), "Commit "+pushed+" has changed the stack's files without a preview.")
	job.Pass("up", changedStacks, gated, paste(job, refused.Summary))
}

func TestPolicyThatGitHasMergedFromTwoPullRequests(t *testing.T) {
	job := newJob(t)
	policy := func(read, write string) {
		statements := `{"Action": [` + read + `], "Resource": "logs"}, {"Action": [` + write + `], "Resource": "data"}`
		addProject(job, "app", `web: {content: '{"Statement": [`+statements+`]}'}`)
	}
	policy(`"get"`, `"get"`)
	base := deployMain(job, "app")
	policy(`"get"`, `"get", "put"`)
	propose(job, 2)
	testlab.Git(t, job.Workspace, "reset", "--hard", base)
	policy(`"get", "list"`, `"get"`)
	propose(job, 1)
	job.Merge(1)
	job.Pass("up", changedStacks, gated)

	policy(`"get", "list"`, `"get", "put"`)
	job.Merge(2)
	policy(`"get", "list", "put"`, `"get"`)
	assert.Contains(t, job.Fail("not-previewed", "up", changedStacks, gated).Said("error"), "differs from the preview in content")
	testlab.Git(t, job.Workspace, "restore", "app")
	job.Pass("up", changedStacks, gated)
	assert.Contains(t, web(job), "put")
}
