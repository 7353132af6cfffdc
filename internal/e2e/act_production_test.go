//go:build act

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var (
	roleOfPage = regexp.MustCompile(`arn:aws:iam::\d+:role/.*`)
	ghLine     = regexp.MustCompile(`gh (?:variable set|workflow run) .*`)
)

// team is a repository that has followed docs/production.md. Each account is a MinIO server that only a role opens.
type team struct {
	*testlab.Job
	t *testing.T
	// createStacks are the page's commands, with this team's buckets.
	createStacks []string
	// backends are the buckets, by their accounts.
	backends map[string]string
	// accepted is the repository's variable STACKHAND_ACCEPT.
	accepted string
	// writes counts the requests that have changed a bucket.
	writes atomic.Int64
}

func newTeam(t *testing.T, job *testlab.Job) *team {
	team := &team{Job: job, t: t, backends: map[string]string{}}
	issuer := testlab.NewIssuer(team.Job, time.Hour)
	var buckets []string
	for _, account := range []string{"staging", "production"} {
		bucket := testlab.NewS3(team.Job, issuer.Trust()...)
		bucket.SetFault(func(r *http.Request) testlab.S3Fault {
			if r.Method == http.MethodPut || r.Method == http.MethodDelete {
				team.writes.Add(1)
			}
			return nil
		})
		team.backends[account] = bucket.BackendOf(testlab.S3Bucket)
		buckets = append(buckets, "s3://"+account+"-state", team.backends[account])
	}
	putIn := strings.NewReplacer(buckets...)
	for file, name := range map[string]string{"deploy.yml": "Deploy", "watch.yml": "Watch"} {
		team.Write(".github/workflows/"+file, roleOfPage.ReplaceAllString(putIn.Replace(recipe(t, team.Job, name)), issuer.Role))
	}
	copyLauncher(t, team.Workspace)
	page := putIn.Replace(testlab.Read(t, testlab.Root()+"/docs/production.md"))
	team.createStacks = strings.Split(strings.TrimSpace(shellBlock.FindStringSubmatch(page)[1]), "\n")
	pushMain(team.Job)
	testlab.Git(t, team.Workspace, "remote", "add", "origin", team.Root+"/origin.git")
	return team
}

// program writes a project, and creates its stacks if it is new. Its boxes are named like "name@stack".
func (team *team) program(name string, lines ...string) {
	team.Write(name+"/Pulumi.yaml", testlab.Program(name, "version: 1.0.0", lines...))
	if !testlab.Exists(team.Workspace + "/" + name + "/Pulumi.staging.yaml") {
		team.createStacksIn(name)
	}
}

func (team *team) createStacksIn(dir string) {
	for i, account := range []string{"staging", "production"} {
		command := team.createStacks[i]
		if team.SecretsProvider != "" {
			command += " --secrets-provider=" + team.SecretsProvider
		}
		team.Shell("cd " + dir + " && PULUMI_CONFIG_PASSPHRASE='the phrase of " + account + "' " + command)
	}
}

func (team *team) run(event, file string, payload map[string]any, flags ...string) (log string, passed bool) {
	team.On(event, "", payload)
	flags = append(flags, "--var", "STACKHAND_ACCEPT="+team.accepted, "--actor", "writer",
		"--secret", "STAGING_PASSPHRASE=the phrase of staging", "--secret", "PRODUCTION_PASSPHRASE=the phrase of production",
		"--env", "GITHUB_WORKFLOW_REF=octo/infra/.github/workflows/"+file+"@refs/heads/main")
	return actOnFile(team.t, team.Job, event, file, flags...)
}

// onlyReads stands in for the role that may not write.
func (team *team) onlyReads(event, file string, payload map[string]any) (log string, passed bool) {
	before := team.writes.Load()
	log, passed = team.run(event, file, payload)
	assert.Equal(team.t, before, team.writes.Load(), log)
	return log, passed
}

func (team *team) passes(log string, passed bool) {
	team.t.Helper()
	require.True(team.t, passed, log)
	assert.NotContains(team.t, log, "::warning")
}

func (team *team) fails(log string, passed bool) string {
	team.t.Helper()
	require.False(team.t, passed, log)
	return log
}

func (team *team) git(args ...string) string { return testlab.Git(team.t, team.Workspace, args...) }

// preview commits the workspace's edits, if there are any, as the last commit of a pull request.
func (team *team) preview(number int) (log string, passed bool) {
	if team.git("status", "--porcelain") != "" {
		testlab.Commit(team.t, team.Workspace)
	}
	head := team.git("rev-parse", "HEAD")
	base := testlab.Git(team.t, team.Root+"/origin.git", "rev-parse", "main")
	team.GitHub.ChangePull(number, func(pull *testlab.Pull) { pull.Head = head })
	pull := map[string]any{"number": number, "head": map[string]any{"sha": head}, "base": map[string]any{"sha": base}}
	return team.onlyReads("pull_request", "deploy.yml", map[string]any{"number": number, "pull_request": pull})
}

func (team *team) merge(number int) {
	team.GitHub.ChangePull(number, func(pull *testlab.Pull) { pull.MergedAs = pull.Head })
	team.git("push", "origin", "HEAD:refs/heads/main")
}

// deploy runs the jobs up to the given one. To stop after staging is to leave production waiting for its approval.
func (team *team) deploy(job string) (log string, passed bool) {
	return team.run("push", "deploy.yml", map[string]any{"ref": "refs/heads/main"}, "--job", job)
}

func (team *team) watchAtNight() {
	team.t.Helper()
	team.passes(team.onlyReads("schedule", "watch.yml", map[string]any{"schedule": "47 3 * * *"}))
}

// gh does what the first command of GitHub's CLI in a text would. Only a manual run has a log.
func (team *team) gh(text string) (log string, passed bool) {
	words, err := shellquote.Split(ghLine.FindString(text))
	require.NoError(team.t, err)
	require.NotEmpty(team.t, words, text)
	ref := "main"
	inputs := map[string]any{}
	for i, word := range words {
		switch word {
		case "--body":
			team.accepted = words[i+1]
			return "", true
		case "--ref":
			ref = words[i+1]
		case "-f":
			name, value, _ := strings.Cut(words[i+1], "=")
			inputs[name] = value
		}
	}
	return team.run("workflow_dispatch", words[3], map[string]any{"ref": "refs/heads/" + ref, "inputs": inputs})
}

func (team *team) commentsOn(number int) (bodies []string) {
	for _, comment := range team.GitHub.Comments {
		if comment.Pull == number {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func (team *team) issueAbout(title string) *testlab.Post {
	team.t.Helper()
	i := slices.IndexFunc(team.GitHub.Issues, func(issue *testlab.Post) bool { return strings.Contains(issue.Title, title) })
	require.GreaterOrEqual(team.t, i, 0, title)
	return team.GitHub.Issues[i]
}

func (team *team) box(name string) string { return testlab.Read(team.t, team.Cloud+"/"+name+".box") }

func ownBox(name, more string) string { return name + `: {zone: "${pulumi.stack}", ` + more + "}" }

func TestProductionPageFromPullRequestToAcceptUnderAct(t *testing.T) {
	team := newTeam(t, newPassphraseJob(t))
	team.program("shop", ownBox("main-database", ""), ownBox("web", "content: v1"))
	team.passes(team.preview(1))
	require.Len(t, team.commentsOn(1), 1)
	assert.Contains(t, team.commentsOn(1)[0], "preview of 2 stacks")
	team.merge(1)
	team.passes(team.deploy("production"))
	assert.Equal(t, []string{"main-database@production", "main-database@staging", "web@production", "web@staging"}, team.Boxes())

	team.program("shop", ownBox("web", "content: v1"))
	team.fails(team.preview(2))
	refusal := team.commentsOn(2)[0]
	team.merge(2)
	team.fails(team.deploy("production"))
	require.Len(t, team.commentsOn(2), 2, "the refused deploy reaches its pull request, and production does not start")
	assert.Contains(t, team.commentsOn(2)[1], "forbidden-change")
	assert.Len(t, team.Boxes(), 4)

	team.gh(refusal)
	team.passes(team.deploy("production"))
	assert.Equal(t, []string{"web@production", "web@staging"}, team.Boxes())
	require.Len(t, team.commentsOn(2), 3)
	assert.Contains(t, team.commentsOn(2)[1], "against `forbid`, by `writer`")

	team.program("shop", ownBox("web", "content: v2, fail: the quota is used up"))
	team.preview(3)
	team.merge(3)
	team.fails(team.deploy("production"))
	assert.Contains(t, team.commentsOn(3)[1], "the quota is used up")
}

func TestProductionPageWhileProductionLagsUnderAct(t *testing.T) {
	team := newTeam(t, newJob(t))
	team.program("shop", ownBox("main-database", ""), ownBox("web", "content: v1"))
	inProduction := testlab.Commit(t, team.Workspace)
	team.git("push", "origin", "main")
	for account, backend := range team.backends {
		team.Shell(fmt.Sprintf("PULUMI_BACKEND_URL='%s' PULUMI_CONFIG_PASSPHRASE='the phrase of %s' pulumi up -fy -C shop -s %[2]s", backend, account))
	}

	team.Shell("mkdir search && touch search/Pulumi.{staging,production}.yaml")
	team.program("search", ownBox("index", ""))
	team.passes(team.preview(2))
	team.merge(2)
	team.passes(team.deploy("staging"))
	testlab.Write(t, team.Cloud+"/web@production.box", `"edited"`)
	team.watchAtNight()
	assert.Regexp(t, "`search` . ⚪ never-deployed . ✅ current", team.issueAbout("What is deployed").Body)
	assert.Contains(t, team.issueAbout("What is deployed").Body, inProduction[:7])
	assert.Contains(t, team.issueAbout("shop/production").Body, "edited")
	assert.Len(t, team.GitHub.Issues, 2)

	page := testlab.Read(t, testlab.Root()+"/docs/production.md")
	team.git("switch", "--detach", inProduction)
	team.program("shop", ownBox("main-database", "content: patched"), ownBox("web", "content: v1"))
	testlab.Commit(t, team.Workspace)
	hotfix := shellBlock.FindAllStringSubmatch(page, -1)[1][1]
	push, _, _ := strings.Cut(hotfix, "\n")
	team.Shell(push)
	team.passes(team.gh(team.fails(team.gh(hotfix))))
	assert.Contains(t, team.box("main-database@production"), "patched")
	assert.NotContains(t, team.box("main-database@staging"), "patched")
	assert.NotContains(t, team.Boxes(), "index@production")

	fix := team.git("rev-parse", "HEAD")
	team.git("switch", "main")
	team.git("cherry-pick", fix)
	team.passes(team.preview(3))
	team.merge(3)
	repair := regexp.MustCompile("`(gh workflow run .*?)`").FindStringSubmatch(page)[1]
	team.passes(team.gh(team.fails(team.gh(repair))))
	assert.Contains(t, team.box("web@production"), "v1")
	assert.Contains(t, team.Boxes(), "index@production")
	team.watchAtNight()
	assert.Equal(t, "closed", team.issueAbout("shop/production").State)
	assert.NotContains(t, team.issueAbout("What is deployed").Body, "pending")
}

// typeScriptMonorepo is an npm workspace. Its projects share a library, and db reads an output of net.
func typeScriptMonorepo(t *testing.T, job *testlab.Job) {
	// There is no registry to install the SDK from. Node finds it here, above each checkout that act makes.
	require.NoError(t, os.Symlink(testlab.Tool(t, "node-sdk")+"/node_modules", job.Root+"/node_modules"))
	tools := testlab.Root() + "/testdata/tools/node-sdk/"
	testlab.WriteAll(t, job.Workspace, map[string]string{
		".gitignore":         "node_modules\n",
		".npmrc":             "offline=true\naudit=false\nfund=false\nignore-scripts=true\nupdate-notifier=false\n",
		"package.json":       `{"name": "root", "workspaces": ["infra/*", "lib"]}`,
		"lib/package.json":   `{"name": "lib", "version": "1.0.0", "main": "index.ts"}`,
		"lib/box.ts":         testlab.Read(t, tools+"box.ts"),
		"lib/index.ts":       `export * from "./box"; export const region = "eu";`,
		"infra/net/index.ts": `import { region } from "lib"; export const zone = region + "-1";`,
		"infra/db/index.ts": `import * as pulumi from "@pulumi/pulumi"; import { Box } from "lib";
const net = new pulumi.StackReference(["organization", "net", pulumi.getStack()].join("/"));
new Box(pulumi.getStack(), {zone: net.requireOutput("zone")});`,
	})
	for _, name := range []string{"net", "db"} {
		testlab.WriteAll(t, job.Workspace+"/infra/"+name, map[string]string{
			"Pulumi.yaml": "name: " + name + "\nruntime: nodejs\n", "Pulumi.staging.yaml": "", "Pulumi.production.yaml": "",
			"package.json":  fmt.Sprintf(`{"name": %q, "version": "1.0.0", "dependencies": {"lib": "*"}}`, name),
			"tsconfig.json": testlab.Read(t, tools+"tsconfig.json"),
		})
	}
	addNpm(t, job, "")
	job.Shell("npm install --package-lock-only")
}

func TestProductionPageWithTypeScriptUnderAct(t *testing.T) {
	team := newTeam(t, newJob(t))
	team.Env["PULUMI_NODEJS_TRANSPILE_ONLY"] = "true"
	typeScriptMonorepo(t, team.Job)
	team.createStacksIn("infra/net")
	log, passed := team.preview(1)
	require.True(t, passed, log)
	assert.Contains(t, team.commentsOn(1)[0], "preview of 4 stacks")
	team.merge(1)
	log, passed = team.deploy("staging")
	require.True(t, passed, log)
	assert.Equal(t, []string{"staging@eu-1"}, team.Boxes())
	assert.Equal(t, 1, strings.Count(log, "Running npm ci"), "once for the workspace")
}
