//go:build long

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var lineToPaste = regexp.MustCompile("(?s)To accept what was refused:.*?```sh\n(.*?)\n```")

// paste does what the line in a refusal's report would, and returns the input that the next run then gets.
func paste(job *testlab.Job, report string) with {
	job.T.Helper()
	found := lineToPaste.FindStringSubmatch(report)
	require.NotNil(job.T, found, report)
	words, err := shellquote.Split(found[1])
	require.NoError(job.T, err)
	last := len(words) - 1
	if strings.Join(words[:last], " ") == "gh variable set STACKHAND_ACCEPT --repo octo/infra --body" {
		return with{"accept": words[last]}
	}
	require.Equal(job.T, "gh workflow run deploy.yml --repo octo/infra --ref main -f", strings.Join(words[:last], " "))
	job.On("workflow_dispatch", job.Env["GITHUB_SHA"], nil)
	return with{"accept": strings.TrimPrefix(words[last], "accept=")}
}

func lastComment(job *testlab.Job) string {
	return job.GitHub.Comments[len(job.GitHub.Comments)-1].Body
}

func TestForbiddenChangeIsAcceptedOnceForThePullRequestAndItsDeploy(t *testing.T) {
	job := newJob(t)
	gates := with{"forbid": "delete", "require-previewed": "true", "comment-on-pr": "true"}
	addProject(job, "net", "old: {}", "db: {zone: a, autoName: true}", `outputs: {cidr: one, name: "${db.name}"}`)
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["cidr"]}'}`, `user: {zone: '${net.outputs["name"]}'}`)
	deployMain(job, "net", "app")

	// The new name is unknown in the preview, and known when app is deployed.
	addProject(job, "net", "db: {zone: b, autoName: true}", `outputs: {cidr: two, name: "${db.name}"}`)
	job.OnOtherPullRequest(1)
	refused := job.Fail("forbidden-change", "preview", allStacks, gates)
	assert.Equal(t, map[string]string{"net": "failed", "app": "failed"}, statuses(t, refused))
	accept := paste(job, lastComment(job))
	assert.Equal(t, refused.Outputs["accept-code"], accept["accept"])

	job.Merge(1)
	job.Env["GITHUB_TRIGGERING_ACTOR"] = "writer"
	job.Pass("up", changedStacks, gates, accept, with{"args": "--message=mine"})
	assert.Regexp(t, `^db@b user@box-\w+ web$`, strings.Join(job.Boxes(), " "))
	assert.Contains(t, lastComment(job), "- `net/dev`: against `forbid`, by `writer`: ")
	assert.Regexp(t, `mine\\nAccepted by writer against forbid: .*delete old`, job.Pulumi("stack", "history", "--json", "--stack", "organization/net/dev"))

	job.Pass("up", changedStacks, gates, accept)
	assert.Contains(t, lastComment(job), "up of 2 stacks succeeded", "a re-run with nothing to do leaves the report")

	addProject(job, "net", "db: {zone: c, autoName: true}", "outputs: {cidr: two}")
	job.Fail("forbidden-change", "up", with{"work-dir": "net", "forbid": "delete"}, accept)
	assert.Empty(t, job.Fail("input", "up", changedStacks, with{"accept": "yes"}).Outputs["pulumi-version"], "nothing has run")
}

func TestDirectPushGetsPastAllGatesByTheirNextSteps(t *testing.T) {
	job := newJob(t)
	gates := with{"forbid": "delete", "require-previewed": "true", "require-approvals": "1"}
	job.Env["GITHUB_WORKFLOW_REF"] = "octo/infra/.github/workflows/deploy.yml@refs/heads/main"
	job.Write(".github/workflows/deploy.yml", "jobs: {}")
	job.GitHub.ChangePull(99, func(*testlab.Pull) {})
	job.Program("old: {}", "web: {content: v1}")
	pushMain(job)
	job.Pass("up")

	job.Program("web: {content: hotfix}", "named: {autoName: true}")
	job.GitHub.Authors[pushMain(job)] = testlab.Author
	unapproved := job.Fail("not-approved", "up", gates)
	assert.Contains(t, unapproved.Summary, "needs the trigger workflow_dispatch, with an input accept")
	accept := paste(job, unapproved.Summary)
	job.Env["GITHUB_TRIGGERING_ACTOR"] = "writer"
	refused := job.Fail("forbidden-change", "up", gates, accept)
	assert.Contains(t, refused.Summary, `"hotfix"`)
	assert.Contains(t, refused.Summary, "update was not previewed")
	accept = paste(job, refused.Summary)
	assert.Len(t, resultOf(t, job.Pass("up", gates, accept)).Accepted, 3)
	assert.Equal(t, []string{"named", "web"}, job.Boxes())

	// The same drift is repaired twice. Each time takes a code of its own.
	repair := with{"require-previewed": "true", "refresh": "true"}
	for range 2 {
		testlab.Write(t, job.Cloud+"/web.box", `"edited"`)
		accept = paste(job, job.Fail("not-previewed", "up", repair, accept).Summary)
		job.Pass("up", repair, accept)
		assert.Contains(t, web(job), "hotfix")
	}
}

// propose previews the workspace as a pull request on top of the last commit.
func propose(job *testlab.Job, number int) *testlab.Step {
	job.T.Helper()
	return proposeWith(job, number, gated).Passes()
}

func TestIDOfAnImportIsShownAndCompared(t *testing.T) {
	job := newJob(t)
	program := func(id string) {
		testlab.Write(t, job.Cloud+"/"+id+".box", "1")
		job.Write("Pulumi.yaml", testlab.Program("shop", "version: 1.0.0, import: "+id, "db: {content: 1}"))
	}
	program("ours")
	review(job, 1)
	assert.Contains(t, lastComment(job), "taken over with the id `ours`")
	program("theirs")
	assert.Contains(t, job.Fail("not-previewed", "up", gated).Said("error"), "the id to import")
	program("ours")
	job.Pass("up", gated)
}

func TestReplacementThatIsOnlyPossible(t *testing.T) {
	job := newJob(t)
	network := func(tag string) {
		job.TypeScriptAt("net", "net", `const vpc = new Box("vpc", {content: "`+tag+`"});
export const key = pulumi.secret({value: vpc.password.apply(() => "`+tag+`")});`)
	}
	network("one")
	job.Write("net/Pulumi.dev.yaml", "")
	addProject(job, "db", reads("net"), `orders: {zone: '${net.outputs["key"]["value"]}'}`)
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["key"]["value"]}'}`)
	deployMain(job, "net", "db", "app")

	network("two")
	step := previewAll(job, 1, with{"forbid": "delete **::orders"})
	assert.Zero(t, stackResults(t, step)["db/dev"].ChangeCounts["replace"])
	assert.Regexp(t, "only if `net/dev` \\(`key`\\) turns out to change\n  - to replace: `orders`", lastComment(job))
	assert.Contains(t, lastComment(job), "! key: [secret] may have changed")
	assert.Contains(t, lastComment(job), "| `app/dev` | 📝 worst case |")
	assert.Empty(t, step.Said("warning"))

	job.Merge(1)
	assert.Contains(t, job.Fail("not-previewed", "up", changedStacks, gated).Said("error"), "orders (testbed:index:Box): replace was not previewed")
}

func TestNewOutputDoesNotMakeAReplacementCertain(t *testing.T) {
	job := newJob(t)
	const database = `const net = new pulumi.StackReference("organization/net/dev"); new Box("orders", {zone: net.getOutput("id")});`
	addProject(job, "net", "vpc: {}", `outputs: {id: "${vpc.id}"}`)
	for _, reader := range []string{"db", "app"} {
		job.TypeScriptAt(reader, reader, strings.Replace(database, "orders", reader+"-orders", 1))
		job.Write(reader+"/stackhand.yaml", "after: net")
	}
	deployMain(job, "net", "db", "app")

	// One reader stays as it is, and the other uses the new output.
	addProject(job, "net", "vpc: {}", "subnet: {}", `outputs: {id: "${vpc.id}", subnet: "${subnet.password}"}`)
	job.TypeScriptAt("app", "app", strings.Replace(database, "orders", "app-orders", 1)+
		`new Box("web", {content: net.getOutput("subnet").apply(id => id.toUpperCase())});`)
	step := proposeWith(job, 1, allGates).Passes()
	assert.Zero(t, stackResults(t, step)["db/dev"].ChangeCounts["replace"])
	assert.Zero(t, stackResults(t, step)["app/dev"].ChangeCounts["replace"])
	assert.Regexp(t, "(?s)to replace: `app-orders`.*to replace: `db-orders`", lastComment(job))
	assert.NotContains(t, strings.ToLower(lastComment(job)), "known-after-deploy")
	job.Merge(1)
	job.Pass("up", changedStacks, allGates)
	assert.Contains(t, web(job), strings.ToUpper(passwordOf("subnet")))
}

func TestCodeForAReplacementByAnUnknownValueServesOnlyThatReplacement(t *testing.T) {
	job := newJob(t)
	// The volume keeps its id when it is replaced.
	program := func(zone, size, tag string) {
		volume := boxWith("volume", `{content: {size: `+size+`, key: "${db.password}"}, warn: `+tag+`}`, "replaceOnChanges: [content]")
		addProject(job, "app", "db: {zone: "+zone+"}", volume)
	}
	program("a", "1", "old")
	deployMain(job, "app")
	rule := with{"forbid": "delete **::volume"}
	program("b", "1", "old")
	accept := paste(job, proposeWith(job, 1, rule).Summary)

	program("b", "2", "old")
	job.Fail("forbidden-change", "up", with{"work-dir": "app"}, rule, accept)
	program("a", "1", "new")
	deployBare(job, "app")
	program("b", "1", "new")
	job.Pass("up", with{"work-dir": "app"}, rule, accept)
	program("c", "1", "new")
	again := job.Fail("forbidden-change", "up", with{"work-dir": "app"}, rule, accept).Outputs["accept-code"]
	assert.Regexp(t, `^f-\w+-\w{4}$`, again, "the code of an up has the gap too, and so ends with its replacement")
}

func TestForbiddenChangeIsAcceptedBesideAResourceThatIsNewInEveryRun(t *testing.T) {
	job := newJob(t)
	job.Program("db: {zone: a}")
	job.Deploy()
	job.Program("db: {zone: b}", "migration0: {}")
	job.Wrap(`if [ "$1" = preview ]; then sed -i.bak "s/migration[0-9]*/migration$$/" Pulumi.yaml; fi; exec "$REAL" "$@"`)
	rule := with{"forbid": "delete **::db"}
	job.Pass("preview", rule, paste(job, job.Fail("forbidden-change", "preview", rule).Summary))
}

func TestRefusalWhoseTextIsWithheldHasACode(t *testing.T) {
	job := newPassphraseJob(t)
	deployUpstream(job, "{login: {fn::secret: of-the-upstream}}")
	job.Program("db: {type: pulumi:pulumi:StackReference, properties: {name: organization/db/prod}}", `web: {content: "${db.outputs.login}"}`)
	job.Wrap(`if [[ "$*" = "stack output"*db/prod* ]]; then echo "error: access denied" >&2; exit 1; fi; exec "$REAL" "$@"`)
	rule := with{"forbid": "create **::web"}
	refused := job.Fail("forbidden-change", "up", rule)
	assert.Contains(t, refused.Summary, "The error is in the job's log.")
	job.Pass("up", rule, paste(job, refused.Summary))
	assert.Equal(t, []string{"web"}, job.Boxes())
}

func TestCodeForAnUpdateWithAnUpstreamsUnknownOutputServesOneDeploy(t *testing.T) {
	job := newJob(t)
	network := func(zone string) {
		addProject(job, "net", "db: {zone: "+zone+", autoName: true}", `outputs: {name: "${db.name}"}`)
	}
	network("a")
	addProject(job, "app", reads("net"), `web: {content: '${net.outputs["name"]}'}`)
	deployMain(job, "net", "app")
	rule := with{"forbid": "update **::web"}
	network("b")
	accept := paste(job, proposeWith(job, 1, rule).Summary)
	job.Merge(1)
	job.Pass("up", changedStacks, rule, accept)
	network("c")
	pushMain(job)
	job.Fail("forbidden-change", "up", changedStacks, rule, accept)
}

func TestSameSecretInConfigMapNeedsNoApprovalOfTheWorkflow(t *testing.T) {
	job := newPassphraseJob(t)
	addProject(job, "app", "web: {}")
	initStacks(job, "app")
	pushMain(job)
	password := func(value string) with {
		return with{"work-dir": "app", "config-map": "password: {value: " + value + ", secret: true}"}
	}
	job.Pass("up", password("the-first-one"))
	testlab.Git(t, job.Workspace, "restore", "app")
	job.Write(".github/workflows/deploy.yml", "")
	pushMain(job)
	job.OnOtherPullRequest(1)
	job.Merge(1)
	job.GitHub.Review(1, "writer", "APPROVED")
	approved := with{"require-approvals": "1"}
	assert.Contains(t, job.Fail("not-approved", "up", approved, password("the-second-one")).Said("error"), "comes from no pull request")
	job.Pass("up", approved, password("the-first-one"))
}

func TestDriftIsAdoptedAsItsIssueSays(t *testing.T) {
	job := newJob(t)
	job.Program("web: {content: planned}")
	pushMain(job)
	job.Pass("up")
	testlab.Write(t, job.Cloud+"/web.box", `"edited"`)
	job.Pass("drift", with{"drift-issue": "true"})
	assert.Contains(t, job.GitHub.Issues[0].Body, "give the program the new values in a pull request, and deploy that with `refresh: true`")

	job.Program("web: {content: edited}")
	review(job, 1)
	job.Pass("up", gated, with{"refresh": "true"})
	job.Pass("drift", with{"drift-issue": "true"})
	assert.Equal(t, "closed", job.GitHub.Issues[0].State)
	assert.Contains(t, web(job), "edited")
}

func TestRuleAboutAStackThatIsNotSelectedDoesNotWarn(t *testing.T) {
	job := newJob(t)
	addProject(job, "data", "orders: {}")
	addProject(job, "app", "web: {content: 1}")
	deployMain(job, "data", "app")
	addProject(job, "app", "web: {content: 2}")
	pushMain(job)
	step := job.Pass("up", changedStacks, with{"forbid": "delete **::orders\ndelete **::odrers"})
	assert.Equal(t, map[string]string{"app": "succeeded"}, statuses(t, step))
	require.Len(t, step.Commands("warning"), 1)
	assert.Contains(t, step.Said("warning"), "odrers")
}
