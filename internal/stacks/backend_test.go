package stacks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
	resources  result.Tree
	updates    []pulumi.Update
	err        error
	historyErr error
	isSilent   bool
	reads      *atomic.Int64
	// isDown gives the whole backend the stack's fault. place and listed are the backend's.
	isDown  bool
	place   string
	account string
	listed  []pulumi.Listed
}

func (s stored) Place() string { return "backend" + s.place }

func (s stored) Route() string { return s.Place() + s.account }

func (s stored) Reach(ctx context.Context) error {
	if !s.isDown {
		return nil
	}
	_, err := s.EncryptedState(ctx)
	return err
}

func (s stored) AllStacks(context.Context, string) ([]pulumi.Listed, error) { return s.listed, nil }

func (s stored) RevealedHistory(ctx context.Context, _ pulumi.Outline, _ string) (pulumi.History, error) {
	return s.History(ctx)
}

func (s stored) RevealOutputs(_ context.Context, outline pulumi.Outline) (pulumi.Outline, error) {
	return outline, nil
}

func (s stored) EncryptedState(ctx context.Context) (*pulumi.State, error) {
	if s.reads != nil {
		s.reads.Add(1)
	}
	if s.isSilent {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &pulumi.State{URNs: []string{"a resource"}, References: s.references, Tree: s.resources}, s.err
}

func (s stored) History(context.Context) (pulumi.History, error) {
	return pulumi.History{Updates: s.updates}, cmp.Or(s.err, s.historyErr)
}

func backendWith(all map[string]stored) Backend {
	beside := func(_ Reader, fullName string) Reader { return all[KeyOf("", fullName)] }
	return Backend{OpenBeside: beside, Open: func(p *project.Project, name string) (Reader, bool) {
		one, exists := all[KeyOf(p.Name, name)]
		if !exists {
			one.err = result.Fail(result.ReasonStackNotFound, "no such stack", "")
		}
		for key := range all {
			one.listed = append(one.listed, pulumi.Listed{Name: "organization/" + key, ResourceCount: 1})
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
		fault.isDown = true
		c.backend = Backend{Limit: time.Millisecond, Open: func(*project.Project, string) (Reader, bool) { return fault, true }}
		selection, err := c.query(Query{All: true, IsForOtherJobs: true})
		require.NoError(t, err)
		assert.Len(t, selection.Stacks, 50)
		assert.LessOrEqual(t, fault.reads.Load(), int64(parallelReads+1))
		require.Len(t, selection.Warnings, 1)
		assert.Contains(t, selection.Warnings[0], name)
		_, err = c.query(Query{Since: LastDeploy, IsForOtherJobs: true})
		require.ErrorContains(t, err, name, "a guess could roll a stack back")
	}
}

func TestOneStacksFailureIsNotAnothers(t *testing.T) {
	content := files{}
	backend := map[string]stored{}
	faults := []stored{{err: result.Fail(result.ReasonAuth, "denied", "")}, {isSilent: true}}
	const faulty = 14 // More than are read at once, so that no healthy one has answered before them.
	for i := range faulty + 5 {
		content = projects(content, fmt.Sprintf("p%02d go dev", i))
		backend[fmt.Sprintf("p%02d/dev", i)] = stored{}
		if i < faulty {
			backend[fmt.Sprintf("p%02d/dev", i)] = faults[i%2]
		}
	}
	c := newCheckout(t, content)
	c.backend = backendWith(backend)
	c.backend.Limit = time.Millisecond
	selection, err := c.query(Query{Since: LastDeploy})
	require.NoError(t, err)
	require.Len(t, selection.Stacks, len(backend))
	for i, s := range selection.Stacks {
		assert.Equal(t, i < faulty, s.Problem != nil, s.Key())
	}
}

func TestTwoProjectsOfOneName(t *testing.T) {
	c := newCheckout(t, projects(files{"copy/Pulumi.yaml": "name: shop\nruntime: go"}, "shop go dev", "copy go prod", "other go dev"))
	c.backend = backendWith(nil)
	c.touch("other/x")
	assert.Equal(t, "other/dev", c.waves(Query{Since: "HEAD~1"}), "neither is selected")
	c.touch("copy/x")
	_, err := c.query(Query{Since: "HEAD~1"})
	require.ErrorContains(t, err, "the projects in copy and shop are both named shop")
	assert.Equal(t, "shop/prod", c.waves(Query{Since: "HEAD~1", WorkDir: "copy"}))
	c.backend.Open = func(p *project.Project, _ string) (Reader, bool) { return stored{place: p.Dir}, true }
	assert.Equal(t, "shop/prod", c.waves(Query{Since: "HEAD~1"}), "each has a backend of its own")

	read, err := c.read(Query{WorkDir: "copy"})
	require.NoError(t, err)
	for folder, isRefused := range map[string]bool{"shop": true, "copy": false, "moved-away": false} {
		deploy := up("succeeded", c.base)
		deploy.Environment = testlab.Recorded(pulumi.Note{Folder: pulumi.FolderID(folder)}.Variables())
		err := read.CheckFolder(t.Context(), read.Projects()[0], pulumi.History{Updates: []pulumi.Update{deploy}})
		assert.Equal(t, isRefused, err != nil, folder)
	}
}

func TestStackWithoutAFile(t *testing.T) {
	c := newCheckout(t, projects(files{"app/stackhand.yaml": "after: net", "template/Pulumi.yaml": "name: ${PROJECT}\nruntime: go"}, "net go", "app go prod", "new go", "dropped go prod", "emptied go prod"))
	testlab.Git(t, c.dir, "rm", "dropped/Pulumi.prod.yaml", "emptied/Pulumi.prod.yaml")
	testlab.Commit(t, c.dir)
	c.backend = backendWith(map[string]stored{"net/prod": {}, "app/prod": {}, "dropped/prod": deployedFrom(c.base), "emptied/prod": {}, "${PROJECT}/prod": {}})
	for _, pattern := range []string{"prod", "*/prod", "organization/*/prod"} {
		assert.Equal(t, "net/prod | app/prod", c.waves(Query{Since: LastDeploy, Pattern: pattern}), pattern)
	}
	_, err := c.query(Query{All: true, Pattern: "pro*"})
	require.ErrorContains(t, err, "the project net has no stack file", "a pattern names no stack")

	c.backend = backendWith(map[string]stored{"net/prod": {err: result.Fail(result.ReasonAuth, "denied", "")}})
	selection, err := c.query(Query{All: true, Pattern: "net/prod"})
	require.NoError(t, err)
	assert.ErrorContains(t, selection.Stacks[0].Problem, "denied", "it may exist")
}

func TestDeletedStackFileStaysDeletedInAnotherFolder(t *testing.T) {
	c := newCheckout(t, projects(nil, "old/dropped go prod", "old/unfiled go"))
	testlab.Git(t, c.dir, "rm", "old/dropped/Pulumi.prod.yaml")
	testlab.Git(t, c.dir, "mv", "old", "new")
	testlab.Commit(t, c.dir)
	deployedIn := func(folder string) stored {
		return stored{updates: []pulumi.Update{up("succeeded", c.base, "vcs.root="+folder)}}
	}
	c.backend = backendWith(map[string]stored{"dropped/prod": deployedIn("old/dropped"), "unfiled/prod": deployedIn("old/unfiled")})
	assert.Equal(t, "unfiled/prod", c.waves(Query{Since: LastDeploy, Pattern: "prod"}))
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

func TestOneAccountsRefusalIsNotAnothersOnTheSameBackend(t *testing.T) {
	content := files{}
	backend := map[string]stored{}
	for i := range 20 {
		content = projects(content, fmt.Sprintf("p%02d go prod staging", i))
		backend[fmt.Sprintf("p%02d/prod", i)] = stored{err: result.Fail(result.ReasonAuth, "denied", ""), isDown: true, account: "prod"}
		backend[fmt.Sprintf("p%02d/staging", i)] = stored{}
	}
	c := newCheckout(t, content)
	c.backend = backendWith(backend)
	selection, err := c.query(Query{All: true})
	require.NoError(t, err)
	for _, one := range selection.Stacks {
		assert.Equal(t, one.StackName == "prod", one.Problem != nil, one.Key())
	}
}
