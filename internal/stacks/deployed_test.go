package stacks

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

func up(outcome apitype.UpdateResult, commit string, more ...string) pulumi.Update {
	environment := map[string]string{"git.head": commit}
	for _, entry := range more {
		name, value, _ := strings.Cut(entry, "=")
		environment[name] = value
	}
	return pulumi.Update{Kind: apitype.UpdateUpdate, Result: outcome, Environment: environment}
}

func deployedFrom(commit string, since ...pulumi.Update) stored {
	return stored{updates: append(since, up("succeeded", commit))}
}

func TestEachStackIsComparedWithItsLastDeploy(t *testing.T) {
	c := newCheckout(t, projects(files{"down/stackhand.yaml": "after: up"}, "up go dev", "down go dev", "own go dev", "x go dev"))
	c.touch("up/x")
	c.touch("own/x")
	head := c.touch("README.md")
	for name, tc := range map[string]struct {
		x    stored
		want string
	}{
		"unchanged":           {deployedFrom(c.base), ""},
		"failed":              {deployedFrom(head, up("failed", head)), "its last up did not succeed"},
		"never deployed":      {stored{}, "it has not been deployed"},
		"from a lost commit":  {deployedFrom(strings.Repeat("f", 40)), "the commit of its last deploy, fffffff, cannot be fetched"},
		"from an option":      {deployedFrom("--all"), "the commit of its last deploy, --all, cannot be fetched"},
		"from outside of git": {deployedFrom(""), "its last deploy names no commit"},
	} {
		c.backend = backendWith(map[string]stored{"up/dev": deployedFrom(head), "down/dev": deployedFrom(c.base), "own/dev": deployedFrom(c.base), "x/dev": tc.x})
		selection, err := c.query(Query{Since: LastDeploy})
		require.NoError(t, err)
		reasons := map[string]string{"x/dev": ""}
		for _, s := range selection.Stacks {
			reasons[s.Key()] = s.Reason
		}
		assert.Equal(t, map[string]string{"own/dev": "own/x changed", "x/dev": tc.want}, reasons, name)
		assert.Empty(t, selection.Unclaimed, "README.md came before the newest deploy")
	}
}

func TestOldWorkflowRollsNothingBack(t *testing.T) {
	origin := newCheckout(t, projects(files{"b/stackhand.yaml": "after: a"}, "a go dev", "b go dev", "c go dev"))
	testlab.WriteAll(t, origin.dir, files{"a/x": "", "b/x": "", "c/x": ""})
	old := testlab.Commit(t, origin.dir)
	testlab.Git(t, origin.dir, "switch", "--create", "topic")
	unmerged := origin.touch("c/x")
	testlab.Git(t, origin.dir, "switch", "main")
	later := origin.touch("b/x")
	backend := backendWith(map[string]stored{
		"a/dev": deployedFrom(origin.base),
		"b/dev": deployedFrom(later, up("failed", later)),
		"c/dev": {updates: []pulumi.Update{up("succeeded", unmerged, "git.headName=refs/heads/topic")}},
	})

	// This is what actions/checkout leaves: one commit, at which the branch stands.
	rerun := &checkout{TB: t, dir: t.TempDir(), backend: backend, ref: "refs/heads/main"}
	testlab.Git(t, rerun.dir, "init")
	testlab.Git(t, rerun.dir, "remote", "add", "origin", "file://"+origin.dir)
	testlab.Git(t, rerun.dir, "fetch", "--depth=1", "origin", old+":refs/remotes/origin/main")
	testlab.Git(t, rerun.dir, "checkout", "-B", "main", old)
	testlab.Git(t, origin.dir, "branch", "kept", later)
	withoutServer := &checkout{TB: t, dir: t.TempDir(), backend: backend}
	testlab.Git(t, withoutServer.dir, "clone", origin.dir, ".")
	testlab.Git(t, withoutServer.dir, "reset", "--hard", old)
	testlab.Git(t, withoutServer.dir, "remote", "set-url", "origin", t.TempDir())
	assert.Equal(t, "a/dev c/dev", rerun.waves(Query{Since: LastDeploy}))
	selection, _ := rerun.query(Query{Since: LastDeploy})
	assert.Contains(t, selection.LeftAlone[0], "b/dev is left alone: it already runs "+later[:7]+", a later commit of this branch.")

	selection, err := withoutServer.query(Query{Since: LastDeploy})
	require.NoError(t, err)
	reasons := map[string]result.Reason{}
	for _, s := range selection.Stacks {
		reasons[s.Key()] = result.ReasonOf(s.Problem)
	}
	assert.Equal(t, map[string]result.Reason{"a/dev": "", "b/dev": "unknown-history", "c/dev": "unknown-history"}, reasons)

	merged := actions.Trigger{Event: "pull_request", Pull: &actions.Pull{Number: 1}}
	assert.Equal(t, "a/dev c/dev", rerun.waves(Query{Since: LastDeploy, Trigger: merged}), "a merged pull request's run is on its base branch")
	rerun.ref = "refs/tags/v1"
	assert.Equal(t, "a/dev c/dev", rerun.waves(Query{Since: LastDeploy}), "for a tag too, only what was merged is later")
	rerun.ref = "refs/heads/main"

	testlab.Git(t, origin.dir, "reset", "--hard", old)
	assert.Equal(t, "a/dev c/dev | b/dev", rerun.waves(Query{Since: LastDeploy}), "a force push has taken the later commit back")
}

func TestTagNamedLastDeployDoesNotOverruleTheKeyword(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	testlab.Git(t, c.dir, "tag", LastDeploy)
	c.touch("a/x")
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: LastDeploy, IsForOtherJobs: true}))
	assert.Equal(t, "a/dev", c.waves(Query{Since: "refs/tags/" + LastDeploy, IsForOtherJobs: true}))
}

func TestOvertakenPushDoesNotUndoItsRevert(t *testing.T) {
	origin := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	testlab.WriteAll(t, origin.dir, files{"a/bad": "", "b/good": ""})
	bad := testlab.Commit(t, origin.dir)
	testlab.Git(t, origin.dir, "rm", "a/bad")
	testlab.Commit(t, origin.dir)
	c := &checkout{TB: t, dir: t.TempDir(), ref: "refs/heads/main"}
	testlab.Git(t, c.dir, "clone", origin.dir, ".")
	testlab.Git(t, c.dir, "reset", "--hard", bad)
	c.backend = backendWith(map[string]stored{"a/dev": deployedFrom(origin.base), "b/dev": deployedFrom(origin.base)})
	assert.Equal(t, "b/dev", c.waves(Query{Since: LastDeploy, Trigger: actions.Trigger{Event: "push"}}))

	testlab.Git(t, c.dir, "reset", "--hard", "origin/main")
	assert.Equal(t, "b/dev", c.waves(Query{Since: LastDeploy}))
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: LastDeploy, Trigger: actions.Trigger{Event: "push", Base: bad}}), "the bad commit's run may have the lock")

	testlab.Git(t, c.dir, "remote", "set-url", "origin", t.TempDir())
	unfetched := actions.Trigger{Event: "push", Base: strings.Repeat("f", 40)}
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: LastDeploy, Trigger: unfetched}), "the commit before the push may be a bad one")

	testlab.Git(t, c.dir, "reset", "--hard", bad)
	selection, err := c.query(Query{Since: LastDeploy, Trigger: actions.Trigger{Event: "push", IsRerun: true}})
	require.NoError(t, err)
	assert.Equal(t, result.ReasonUnknownHistory, result.ReasonOf(selection.Stacks[0].Problem), "a re-run cannot see the revert")
}

func TestRunThatCannotAskOriginUndoesNothingThatALaterOneCalledDeployed(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	c.ref = "refs/heads/main"
	push := func(before string) Query {
		return Query{Since: LastDeploy, Trigger: actions.Trigger{Event: "push", Base: before}}
	}
	commit := func(added files) string {
		testlab.WriteAll(t, c.dir, added)
		return testlab.Commit(t, c.dir)
	}
	testlab.Git(t, c.dir, "switch", "--create", "topic")
	proposed := commit(files{"b/proposed": ""})
	testlab.Git(t, c.dir, "switch", "main")
	bad := commit(files{"a/bad": ""})
	testlab.Git(t, c.dir, "rm", "a/bad")
	commit(nil)
	testlab.Git(t, c.dir, "merge", "--no-ff", "--no-edit", "topic")
	beforeLast := commit(files{"notes": "1"})
	commit(files{"notes": "2"})
	c.backend = backendWith(map[string]stored{"a/dev": deployedFrom(c.base), "b/dev": deployedFrom(proposed)})
	assert.Equal(t, "a/dev", c.waves(push(beforeLast)), "the revert's run was dropped, so this one leaves the entry")

	testlab.Git(t, c.dir, "remote", "add", "origin", t.TempDir())
	testlab.Git(t, c.dir, "reset", "--hard", bad)
	selection, err := c.query(push(c.base))
	require.NoError(t, err)
	require.Len(t, selection.Stacks, 2)
	require.NoError(t, selection.Stacks[0].Problem, "no later run has left an entry")
	assert.Equal(t, result.ReasonUnknownHistory, result.ReasonOf(selection.Stacks[1].Problem), "the pull request may have been merged since")
}

func TestWhichEditsAnUpNotes(t *testing.T) {
	own, err := stackconfig.ParseMap("{tag: v2, db.size: {value: large, path: true}}")
	require.NoError(t, err)
	const committed = "config:\n  a:db: {size: small, zone: eu}\n  count: 3\n"
	for name, c := range map[string]struct {
		edits    files
		hasEdits bool
	}{
		"none":                          {},
		"another project's":             {edits: files{"b/main.go": "", "notes.txt": ""}},
		"another stack's file":          {edits: files{"a/Pulumi.prod.yaml": "config: {size: 2}"}},
		"dependencies and a plan":       {edits: files{"a/node_modules/x/index.js": "", "a/plan.json": ""}},
		"what an earlier step has set":  {edits: files{"a/Pulumi.dev.yaml": "encryptionsalt: x\r\nconfig:\r\n  a:tag: v1\r\n  a:db: {size: {secure: x}, zone: eu}\r\n  a:count: '3'"}},
		"a setting beside those":        {files{"a/Pulumi.dev.yaml": "config: {tag: v2, db: {size: large, zone: us}, count: 3}"}, true},
		"a stack file that is broken":   {files{"a/Pulumi.dev.yaml": "config: ["}, true},
		"a new file":                    {files{"a/main.go": ""}, true},
		"a file that the program names": {files{"lib/x": "edited"}, true},
	} {
		checkout := newCheckout(t, projects(files{"a/Pulumi.dev.yaml": committed, "a/stackhand.yaml": "watch: ../lib", "lib/x": ""}, "a go prod", "b go dev"))
		testlab.WriteAll(t, checkout.dir, c.edits)
		read, err := checkout.read(Query{Pattern: "a/dev", Since: LastDeploy, Deploys: true, Config: func(Named) stackconfig.Map { return own }, Plan: checkout.dir + "/a/plan.json"})
		require.NoError(t, err)
		note, _ := read.Note(t.Context(), read.Projects()[0], "dev")
		assert.Equal(t, pulumi.Note{Commit: checkout.base, HasEdits: c.hasEdits, ConfigKeys: own.KeysDigest(), Folder: pulumi.FolderID("a")}, note, name)
	}
}

func TestProjectInASubmoduleIsNotedWithTheOuterCommit(t *testing.T) {
	library := newCheckout(t, projects(nil, "inside go dev"))
	c := newCheckout(t, files{"README.md": ""})
	testlab.Git(t, c.dir, "submodule", "add", library.dir, "sub")
	outer := testlab.Commit(t, c.dir)
	noteOf := func() pulumi.Note {
		read, err := c.read(Query{WorkDir: "sub/inside", Deploys: true})
		require.NoError(t, err)
		note, _ := read.Note(t.Context(), read.Projects()[0], "dev")
		return note
	}
	testlab.Write(t, c.dir+"/sub/beside", "")
	assert.Equal(t, pulumi.Note{Commit: outer, Folder: pulumi.FolderID("sub/inside")}, noteOf())
	testlab.Write(t, c.dir+"/sub/inside/main.go", "")
	assert.True(t, noteOf().HasEdits)
}

func TestWhichStacksAreOrphans(t *testing.T) {
	c := newCheckout(t, projects(files{"stackhand.yaml": "skip: bootstrap"}, "bootstrap go dev", "kept go dev prod", "gone go dev", "renamed go dev", "old/moved go dev", "unfiled go"))
	testlab.Git(t, c.dir, "switch", "--create", "topic")
	testlab.WriteAll(t, c.dir, projects(nil, "proposed go dev"))
	topic := testlab.Commit(t, c.dir)
	testlab.Git(t, c.dir, "switch", "main")
	testlab.Git(t, c.dir, "rm", "-r", "gone", "kept/Pulumi.prod.yaml", "unfiled")
	testlab.Git(t, c.dir, "mv", "old", "new")
	testlab.Write(t, c.dir+"/renamed/Pulumi.yaml", "name: fresh\nruntime: go")
	testlab.Write(t, c.dir+"/bootstrap/Pulumi.yaml", "name: bootstrap\nruntime: yaml")
	testlab.Commit(t, c.dir)
	backend := map[string]stored{"proposed/dev": deployedFrom(topic), "gone/pr-7": deployedFrom(topic), "theirs/dev": deployedFrom(strings.Repeat("f", 40))}
	for _, key := range []string{"bootstrap/dev", "kept/dev", "kept/prod", "kept/laptop", "gone/dev", "renamed/dev", "moved/dev", "unfiled/dev"} {
		backend[key] = deployedFrom(c.base)
	}
	c.backend = backendWith(backend)
	states := func(q Query) (found []string) {
		q.Since = LastDeploy
		read, err := c.read(q)
		require.NoError(t, err)
		statuses, _, err := read.Statuses(t.Context(), c.backend)
		require.NoError(t, err)
		for _, one := range statuses {
			found = append(found, KeyOf(one.Source.Name, one.StackName)+" "+string(one.State))
		}
		return found
	}
	assert.Equal(t, []string{
		"fresh/dev never-deployed", "gone/dev orphaned", "kept/dev current", "kept/prod orphaned", "moved/dev pending", "renamed/dev orphaned", "unfiled/dev orphaned",
	}, states(Query{}))
	assert.Equal(t, []string{"kept/dev current", "kept/prod orphaned"}, states(Query{WorkDir: "kept"}))
	assert.Equal(t, []string{"kept/prod orphaned"}, states(Query{Pattern: "prod"}))
}

func TestPreviewForeseesWhatConfigMapWillDeploy(t *testing.T) {
	c := newCheckout(t, projects(nil, "deployed go dev", "new go dev"))
	configOf := func(text string) stackconfig.Map {
		config, err := stackconfig.ParseMap(text)
		require.NoError(t, err)
		return config
	}
	deploy := up("succeeded", c.base)
	deploy.Config = stackconfig.Recorded{"deployed:size": {Value: new("small")}}
	deploy.Environment = testlab.Recorded(pulumi.Note{Commit: c.base, ConfigKeys: configOf("size: small").KeysDigest()}.Variables())
	c.backend = backendWith(map[string]stored{"deployed/dev": {updates: []pulumi.Update{deploy}}})
	for _, one := range [][3]string{
		{"README.md", "size: small", ""},
		{"README.md", "size: large", "deployed/dev"},
		{"README.md", "", ""},
		{".github/workflows/up.yml", "size: small", ""},
		{".github/workflows/up.yml", "", "deployed/dev"},
	} {
		c.touch(one[0])
		config := func(Named) stackconfig.Map { return configOf(one[1]) }
		assert.Equal(t, one[2], c.waves(Query{Since: "HEAD~1", ForeseesConfig: true, Config: config}), one)
	}

	c.backend = backendWith(map[string]stored{"deployed/dev": {historyErr: result.Fail(result.ReasonOther, "damaged", "")}})
	assert.Equal(t, "deployed/dev", c.waves(Query{Since: "HEAD~1", ForeseesConfig: true}), "its config-map may have changed")
}
