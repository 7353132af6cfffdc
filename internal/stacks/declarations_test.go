package stacks

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/result"
)

func TestDeclarationsAreReadFromEveryFile(t *testing.T) {
	c := newCheckout(t, projects(files{
		"db/stackhand.yaml":       "\uFEFFRenamed-From: database\r\n\r\nmoved-from:\r\n  app: '**::orders'\r\nforget: ['**::a']\r\nretire: [dev, old/prod]\r\n",
		"stackhand.yaml":          "retire: gone/dev\nskip: examples",
		"examples/stackhand.yaml": "retire: db/prod",
		"other/stackhand.yaml":    "not: [for us",
	}, "db go dev", "app go dev"))
	one, err := Open(t.Context(), Query{WorkDir: c.dir + "/app", Workspace: c.dir})
	require.NoError(t, err)
	declared, err := one.Declared(t.Context())
	require.NoError(t, err)
	assert.Equal(t, `[retire: gone/dev (stackhand.yaml, line 1) renamed-from: database (db/stackhand.yaml, line 1) `+
		`moved-from: app: "**::orders" (db/stackhand.yaml, line 4) forget: "**::a" (db/stackhand.yaml, line 5) `+
		`retire: db/dev (db/stackhand.yaml, line 6) retire: old/prod (db/stackhand.yaml, line 6)]`, fmt.Sprint(declared))
}

func TestBadDeclarationsAreRefusedWhereverTheyAre(t *testing.T) {
	for _, one := range [][3]string{
		{"stackhand.yaml", "retire: prod", "write project/prod"},
		{"stackhand.yaml", "forget: '**'", "beside the project's Pulumi.yaml"},
		{"db/stackhand.yaml", "retire: '*/prod'", "spelt out"},
		{"db/stackhand.yaml", "retire: org/db/prod", "spelt out"},
		{"db/stackhand.yaml", "renamed-from: db", "own name"},
		{"db/stackhand.yaml", "moved-from: [app]", "takes a map"},
		{"db/stackhand.yaml", "moved-from: {app: }", "a project's name and its patterns"},
		{"db/stackhand.yaml", "forget: orders", "line 1: forget"},
		{"db/stackhand.yaml", "forget: [**::orders]", "db/stackhand.yaml"},
		{"db/stackhand.yaml", "moved_from: {app: '**'}", "is none of"},
	} {
		c := newCheckout(t, projects(files{one[0]: one[1]}, "db go dev", "app go dev"))
		_, err := c.read(Query{WorkDir: "app", ObeysDeclarations: true})
		assert.ErrorContains(t, err, one[2], one[1])
	}
}

func TestRetiredStacksComeAfterTheirReaders(t *testing.T) {
	c := newCheckout(t, projects(files{"stackhand.yaml": "retire: [db/dev, gone/dev]"}, "net go dev", "db go dev", "app go dev"))
	c.backend = backendWith(map[string]stored{
		"net/dev": {}, "db/dev": reading("organization/net/dev"), "app/dev": reading("organization/db/dev"), "gone/dev": reading("organization/db/dev"),
	})
	c.backend.Scratch = t.TempDir()
	assert.Equal(t, "gone/dev app/dev net/dev | db/dev", c.waves(Query{ObeysDeclarations: true}))
	assert.Equal(t, "net/dev | db/dev | app/dev", c.waves(Query{}))
	c.touch("net/main.go")
	assert.Equal(t, "net/dev", c.waves(Query{Since: "HEAD~1", ObeysDeclarations: true}))
	c.touch("app/main.go")
	assert.Equal(t, "app/dev | db/dev", c.waves(Query{Since: "HEAD~1", ObeysDeclarations: true}))
}

func TestEntriesThatWereTakenOutAreFoundSinceADeploy(t *testing.T) {
	c := newCheckout(t, projects(files{"db/stackhand.yaml": "forget: '**::obeyed'"}, "db go dev"))
	since := func() string {
		read, err := c.read(Query{})
		require.NoError(t, err)
		declared, err := read.DeclaredSince(t.Context(), c.base)
		require.NoError(t, err)
		return fmt.Sprint(declared)
	}
	testlab.Write(t, c.dir+"/db/stackhand.yaml", "forget: '**::brief'")
	testlab.Commit(t, c.dir)
	testlab.Git(t, c.dir, "rm", "db/stackhand.yaml")
	testlab.Commit(t, c.dir)
	assert.Contains(t, since(), "::brief")
	assert.NotContains(t, since(), "::obeyed")
}

func TestDependentBringsTheOtherStackOfItsMove(t *testing.T) {
	c := newCheckout(t, projects(files{"db/stackhand.yaml": `moved-from: {app: "**::orders"}`, "web/stackhand.yaml": "after: db"},
		"net go dev", "app go dev", "db go dev", "web go dev"))
	app := reading("organization/net/dev")
	app.resources = result.Tree{"urn:pulumi:dev::app::a:b:C::orders": {}}
	c.backend = backendWith(map[string]stored{"net/dev": {}, "app/dev": app})
	c.touch("net/main.go")
	assert.Equal(t, "db/dev net/dev | app/dev web/dev", c.waves(Query{Since: "HEAD~1", ObeysDeclarations: true}))
}

func TestEarlierNamesAreFoundHoweverTheirFileWasSaved(t *testing.T) {
	for _, file := range []string{"name: app\n", "\uFEFFname: app\r\n", "'name': 'app'\n", `{"name": "app"}`} {
		c := newCheckout(t, files{"Pulumi.yaml": file})
		testlab.Write(t, c.dir+"/Pulumi.yaml", strings.Replace(file, "app", "shop", 1))
		testlab.Commit(t, c.dir)
		read, err := Open(t.Context(), Query{WorkDir: c.dir, Git: git.Access{Env: environ.Parse(os.Environ())}})
		require.NoError(t, err)
		assert.False(t, read.HasNeverHad(t.Context(), "app"), file)
		assert.True(t, read.HasNeverHad(t.Context(), "ap"), file)
	}
}

func TestFileThatRetiresAStackAffectsIt(t *testing.T) {
	c := newCheckout(t, projects(files{"app/stackhand.yaml": "retire: db/prod"}, "app go prod", "db go dev prod"))
	read, err := c.read(Query{})
	require.NoError(t, err)
	affected := read.Affects([]git.Change{{Path: "app/stackhand.yaml"}})
	assert.True(t, affected(c.dir+"/db", "prod", false))
	assert.False(t, affected(c.dir+"/db", "dev", false))
}

func TestListingSaysWhichRetirementNoJobCanMake(t *testing.T) {
	c := newCheckout(t, projects(files{"stackhand.yaml": "retire: gone/prod"}, "app go prod"))
	selection, err := c.query(Query{All: true, ObeysDeclarations: true, IsForOtherJobs: true})
	require.NoError(t, err)
	require.Len(t, selection.Warnings, 1)
	assert.Contains(t, selection.Warnings[0], "retire: gone/prod (stackhand.yaml, line 1): no job can be given")
}
