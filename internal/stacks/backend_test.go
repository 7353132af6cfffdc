package stacks

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
)

// stored is what a pretend backend has of one stack.
type stored struct {
	references []string
	updates    []pulumi.Update
	err        error
	isSilent   bool
	reads      *atomic.Int64
}

func (s stored) Place() string { return "backend" }

func (s stored) EncryptedState(ctx context.Context) (*pulumi.State, error) {
	if s.reads != nil {
		s.reads.Add(1)
	}
	if s.isSilent {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &pulumi.State{URNs: []string{"a resource"}, References: s.references}, s.err
}

func (s stored) SinceLastDeploy(context.Context) ([]pulumi.Update, error) { return s.updates, s.err }

func backendWith(all map[string]stored) Backend {
	return Backend{Open: func(p *project.Project, name string) (Reader, bool) {
		one, exists := all[KeyOf(p.Name, name)]
		if !exists {
			one.err = result.Fail(result.ReasonStackNotFound, "no such stack", "")
		}
		return one, true
	}}
}

func reading(names ...string) stored { return stored{references: names} }

func TestOrderFromStates(t *testing.T) {
	c := newCheckout(t, projects(nil, "app go prod", "db go prod global", "net go prod", "self go prod"))
	c.backend = backendWith(map[string]stored{
		"app/prod": reading("acme/db/prod", "acme/elsewhere/prod"), "db/prod": reading("net/global"), "db/global": reading("acme/net/prod"),
		"net/prod": {}, "self/prod": reading("prod"),
	})
	assert.Equal(t, "net/prod self/prod | db/global | db/prod | app/prod", c.waves(Query{All: true}), "two parts are organization/stack")
	c.expect(map[string]string{"db/Pulumi.prod.yaml": "db/prod | app/prod"})

	selection, err := c.query(Query{All: true, Pattern: "acme/{net,app}/prod"})
	require.NoError(t, err)
	require.Len(t, selection.Stacks, 2)
	assert.Equal(t, "acme/app/prod", selection.Stacks[1].StackName)
	assert.Equal(t, []int{0}, selection.Stacks[1].After, "the order holds through two stacks that are not selected")
	assert.Empty(t, selection.Stacks[1].ChangedElsewhere)

	selection, err = c.query(Query{Since: "HEAD~1", WorkDir: "app"})
	require.NoError(t, err)
	assert.Equal(t, []string{"db/prod"}, selection.Stacks[0].ChangedElsewhere)
}

func TestStatesThatContradictTheCheckoutOnlyWarn(t *testing.T) {
	c := newCheckout(t, projects(files{"a/stackhand.yaml": "after: b"}, "a go dev", "b go dev"))
	c.backend = backendWith(map[string]stored{"a/dev": {}, "b/dev": reading("o/a/dev")})
	selection, err := c.query(Query{All: true})
	require.NoError(t, err)
	assert.Equal(t, "b/dev | a/dev", c.waves(Query{All: true}))
	assert.Contains(t, selection.Warnings[0], "b/dev has read a/dev, which comes after it")
}

func TestBackendThatFailsIsAskedOnlyAFewTimes(t *testing.T) {
	content := files{}
	for i := range 50 {
		content = projects(content, fmt.Sprintf("p%d go dev", i))
	}
	c := newCheckout(t, content)
	for name, fault := range map[string]stored{"no credentials": {err: result.Fail(result.ReasonAuth, "no credentials", "")}, "did not answer": {isSilent: true}} {
		fault.reads = &atomic.Int64{}
		c.backend = Backend{Limit: time.Millisecond, Open: func(*project.Project, string) (Reader, bool) { return fault, true }}
		selection, err := c.query(Query{All: true, IsForOtherJobs: true})
		require.NoError(t, err)
		assert.Len(t, selection.Stacks, 50)
		assert.LessOrEqual(t, fault.reads.Load(), int64(parallelReads))
		require.Len(t, selection.Warnings, 1)
		assert.Contains(t, selection.Warnings[0], name)
		_, err = c.query(Query{Since: LastDeploy, IsForOtherJobs: true})
		require.ErrorContains(t, err, name, "a guess could roll a stack back")
	}
}

func TestUnknownOrderWarns(t *testing.T) {
	mention := "new pulumi.StackReference(name());"
	c := newCheckout(t, projects(files{"a/index.ts": `import "../lib";`, "lib/index.ts": mention, "b/index.ts": mention, "b/stackhand.yaml": "after: c"},
		"a nodejs dev", "b nodejs dev", "c nodejs dev"))
	warnings := func(q Query) string {
		q.IsForOtherJobs = true
		selection, err := c.query(q)
		require.NoError(t, err)
		return strings.Join(selection.Warnings, "\n")
	}
	assert.Contains(t, warnings(Query{All: true}), "the program of a/dev (lib/index.ts) mentions a stack reference")
	c.backend = backendWith(map[string]stored{"a/dev": {}})
	assert.Empty(t, warnings(Query{All: true}), "it has been deployed without reading any")
	c.touch("lib/index.ts")
	assert.Contains(t, warnings(Query{Since: c.base}), "a/dev", "the reference may be new")
}

func TestStacksThatADestroyWouldStrand(t *testing.T) {
	c := newCheckout(t, projects(files{"new/stackhand.yaml": "after: net"}, "net go dev", "app go dev prod", "new go prod", "odd go prod"))
	c.backend = backendWith(map[string]stored{
		"net/dev": {}, "app/dev": reading("o/net/dev"), "app/prod": reading("o/net/dev"), "odd/prod": {err: result.Fail(result.ReasonOther, "damaged", "")},
	})
	c.backend.ReadsEveryState = true
	selection, err := c.query(Query{All: true, Pattern: "dev"})
	require.NoError(t, err)
	assert.Equal(t, []string{"app/prod depends on net/dev", "odd/prod may depend on one, and cannot be read: damaged"}, selection.Stranded)

	c = newCheckout(t, projects(nil, "net go dev", "db go dev"))
	stranded := func(pattern string, net, db stored) string {
		c.backend = backendWith(map[string]stored{"net/dev": net, "db/dev": db})
		c.backend.ReadsEveryState = true
		selection, err := c.query(Query{All: true, Pattern: pattern})
		require.NoError(t, err)
		return strings.Join(selection.Stranded, "\n")
	}
	damaged := stored{err: result.Fail(result.ReasonOther, "damaged", "")}
	assert.Empty(t, stranded("dev", stored{}, reading("o/net/dev")))
	assert.Contains(t, stranded("dev", stored{}, damaged), "db/dev may depend on one", "it is selected, and will not be destroyed")
	assert.Contains(t, stranded("db/dev", reading("o/db/dev"), reading("o/net/dev")), "net/dev depends on db/dev")
	assert.Contains(t, stranded("net/dev", reading("o/db/dev"), reading("o/net/dev")), "db/dev depends on net/dev")
	testlab.Write(t, c.dir+"/db/Pulumi.yaml", "name: [")
	assert.Contains(t, stranded("net/dev", stored{}, stored{}), "db/dev may depend on one")
}

func update(kind apitype.UpdateKind, outcome apitype.UpdateResult, commit string, more ...string) pulumi.Update {
	environment := map[string]string{"git.head": commit, "git.dirty": "true"}
	for _, entry := range more {
		name, value, _ := strings.Cut(entry, "=")
		environment[name] = value
	}
	return pulumi.Update{Kind: kind, Result: outcome, Environment: environment}
}

func deployedFrom(commit string, since ...pulumi.Update) stored {
	return stored{updates: append(since, update("update", "succeeded", commit))}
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
		"refreshed since":     {deployedFrom(head, update("refresh", "failed", head)), ""},
		"failed":              {deployedFrom(head, update("update", "failed", head)), "its last up did not succeed"},
		"targeted":            {deployedFrom(head, update("update", "succeeded", head, "pulumi.flag.target=a")), "its last up left some resources out"},
		"with exclude":        {deployedFrom(head, update("update", "succeeded", head, "pulumi.flag.exclude=a")), "its last up left some resources out"},
		"destroyed":           {deployedFrom(head, update("destroy", "succeeded", head)), "it has had a destroy since its last deploy"},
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
		assert.Equal(t, map[string]string{"down/dev": "depends on up/dev", "own/dev": "own/x changed", "x/dev": tc.want}, reasons, name)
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
		"b/dev": deployedFrom(later, update("update", "failed", later)),
		"c/dev": {updates: []pulumi.Update{update("update", "succeeded", unmerged, "git.headName=refs/heads/topic")}},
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
	for _, c := range []*checkout{rerun, withoutServer} {
		assert.Equal(t, "a/dev c/dev", c.waves(Query{Since: LastDeploy}))
		selection, _ := c.query(Query{Since: LastDeploy})
		assert.Equal(t, []string{"b/dev is left alone: it is already deployed from " + later[:7] + ", a later commit of this branch."}, selection.LeftAlone)
	}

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
