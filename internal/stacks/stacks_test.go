package stacks

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
)

type files = map[string]string

// projects makes a project for each "folder runtime stack...".
func projects(more files, specs ...string) files {
	all := files{}
	for _, spec := range specs {
		words := strings.Fields(spec)
		all[words[0]+"/Pulumi.yaml"] = fmt.Sprintf("name: %s\nruntime: %s\n", filepath.Base(words[0]), words[1])
		for _, stack := range words[2:] {
			all[words[0]+"/Pulumi."+stack+".yaml"] = "config: {} # " + spec + "\n"
		}
	}
	maps.Copy(all, more)
	return all
}

type checkout struct {
	testing.TB
	dir, base, ref string
	backend        Backend
}

func newCheckout(t testing.TB, content files) *checkout {
	c := &checkout{TB: t, dir: t.TempDir()}
	testlab.WriteAll(t, c.dir, content)
	c.base = testlab.Commit(t, c.dir)
	return c
}

func (c *checkout) read(q Query) (*Checkout, error) {
	q.Workspace = c.dir
	q.WorkDir = filepath.Join(c.dir, q.WorkDir)
	q.Git.Env = environ.Parse(os.Environ()).With(environ.Env{"GITHUB_WORKSPACE": c.dir})
	q.Trigger.Ref = c.ref
	return Read(c.Context(), q)
}

func (c *checkout) query(q Query) (*Selection, error) {
	read, err := c.read(q)
	if err != nil {
		return nil, err
	}
	return read.Select(c.Context(), c.backend)
}

// waves spells a selection as "a/dev b/dev | c/dev".
func (c *checkout) waves(q Query) string {
	selection, err := c.query(q)
	require.NoError(c, err)
	var waves []string
	for _, wave := range selection.Waves() {
		var names []string
		for _, s := range wave {
			names = append(names, s.Project+"/"+s.StackName)
		}
		waves = append(waves, strings.Join(names, " "))
	}
	return strings.Join(waves, " | ")
}

func (c *checkout) touch(file string) string {
	earlier, _ := os.ReadFile(filepath.Join(c.dir, file))
	testlab.Write(c, filepath.Join(c.dir, file), string(earlier)+"\n")
	return testlab.Commit(c, c.dir)
}

// expect changes each file in turn, and checks which stacks that selects.
func (c *checkout) expect(selected map[string]string) {
	for file, want := range selected {
		c.touch(file)
		assert.Equal(c, want, c.waves(Query{Since: "HEAD~1"}), file)
	}
}

func TestDiscovery(t *testing.T) {
	c := newCheckout(t, projects(files{
		".gitignore": "ignored\n", "a/Pulumi.dev.deploy.yaml": "", "b/Pulumi.yml": "name: b\nstackConfigDir: ../stacks", "stacks/Pulumi.eu.prod.yml": "",
	}, "a go dev prod", "ignored/c go dev", "a/node_modules/d go dev", "vendor/e go dev"))
	assert.Equal(t, "a/dev a/prod b/eu.prod", c.waves(Query{}))
	assert.Equal(t, "a/prod b/eu.prod", c.waves(Query{Pattern: "*prod"}))
	assert.Equal(t, "b/eu.prod", c.waves(Query{WorkDir: "b"}))
	require.NoError(t, os.RemoveAll(c.dir+"/.git"))
	assert.Equal(t, "a/dev a/prod b/eu.prod c/dev", c.waves(Query{}))
}

func TestOwnFiles(t *testing.T) {
	c := newCheckout(t, projects(files{
		"m/Pulumi.yaml": "name: m\nmain: ../src\npackages: {p: ../component}\nplugins: {providers: [{name: x, path: ../provider}]}", "src/x": "",
		"w/stackhand.yaml": "\uFEFFWatch:\r\n- ../common/**/*.json\r\n- /docs\r\n", "linked/x": "",
	}, "a go dev prod", "a/inner go dev", "ab go dev", "m go dev", "w go dev"))
	require.NoError(t, os.Symlink("../linked", c.dir+"/ab/link"))
	testlab.Commit(t, c.dir)
	c.expect(map[string]string{
		"a/Pulumi.prod.yaml": "a/prod", "a/é x.go": "a/dev a/prod", "a/inner/main.go": "inner/dev", "README.md": "", "linked/x": "ab/dev",
		"src/x": "m/dev", "component/x": "m/dev", "provider/x": "m/dev", "common/a/b.json": "w/dev", "common/b.txt": "", "docs/a/b": "w/dev",
	})
	testlab.Git(t, c.dir, "mv", "a/inner/main.go", "w/main.go")
	testlab.Commit(t, c.dir)
	assert.Equal(t, "inner/dev w/dev", c.waves(Query{Since: "HEAD~1"}))
}

func TestSymlinksAreFollowedHopByHop(t *testing.T) {
	c := newCheckout(t, projects(files{
		"package.json": `{"workspaces": ["app", "members/*"]}`, "app/package.json": `{"dependencies": {"lib": "*"}}`, "libs/lib/package.json": `{"name": "lib"}`,
		"m/Pulumi.yaml": "name: m\nmain: ../current\nstackConfigDir: config", "envs/Pulumi.dev.yaml": "", "v1/x": "", "v2/x": "",
		"w/stackhand.yaml": "watch: ../current/**", "settings/prod.yaml": "",
	}, "app nodejs dev", "w go dev"))
	require.NoError(t, os.Mkdir(c.dir+"/members", 0o755))
	for link, target := range (files{"members/lib": "../libs/lib", "current": "v1", "m/config": "../envs", "app/Pulumi.prod.yaml": "../settings/prod.yaml"}) {
		require.NoError(t, os.Symlink(target, filepath.Join(c.dir, link)))
	}
	testlab.Commit(t, c.dir)
	c.expect(map[string]string{"libs/lib/x": "app/dev app/prod", "v1/x": "m/dev w/dev", "v2/x": "", "settings/prod.yaml": "app/prod"})
	testlab.Run(t, c.dir, nil, "ln", "-sfn", "v2", "current")
	testlab.Git(t, c.dir, "rm", "-r", "members")
	c.touch("README")
	assert.Equal(t, "app/dev app/prod m/dev w/dev", c.waves(Query{Since: "HEAD~1"}))
}

func TestNodeLibraries(t *testing.T) {
	for _, root := range []files{{"package.json": `{"workspaces": ["apps/*", "libs/*"]}`}, {"pnpm-workspace.yaml": "packages: [apps/*, libs/*]"}} {
		content := projects(files{
			"apps/a/package.json": `{"dependencies": {"mid": "*"}}`, "apps/b/package.json": `{"devDependencies": {"f": "file:../../loose", "alias": "workspace:other@*"}}`,
			"libs/mid/package.json": `{"name": "mid", "dependencies": {"deep": "workspace:^"}}`, "libs/deep/package.json": `{"name": "deep", "dependencies": {"mid": "*"}}`,
			"libs/other/package.json": `{"name": "other"}`, "alone/package.json": `{"dependencies": {"deep": "^1"}}`,
		}, "apps/a nodejs dev", "apps/b nodejs dev", "alone nodejs dev", "apps/y yaml dev")
		maps.Copy(content, root)
		newCheckout(t, content).expect(map[string]string{
			"libs/deep/index.ts": "a/dev", "loose/index.ts": "b/dev", "libs/other/x": "b/dev", "libs/unused/x": "", "yarn.lock": "a/dev b/dev",
		})
	}
}

func TestGoPythonAndDotnetLibraries(t *testing.T) {
	newCheckout(t, projects(files{
		"go.work": "go 1.22\nuse (\n./a\n./b\n./used\n./unused\n./mono\n)", "used/go.mod": "module x/used", "unused/go.mod": "module x/unused",
		"a/go.mod": "module x/a\nreplace y/lib => ../lib", "lib/go.mod": "module y/lib",
		"b/go.mod": "module x/b", "b/main.go": `package main; import "x/used/pkg"`,
		"mono/go.mod": "module x/mono", "mono/c/main.go": `package main; import ("x/mono"; "x/mono/pkg")`,
		"py/requirements.txt": "pulumi\n-e ../pylib\n", "cs/cs.csproj": `<ProjectReference Include="..\cslib\lib.csproj" />`,
	}, "a go dev", "b go dev", "mono/c go dev", "py python dev", "cs dotnet dev")).expect(map[string]string{
		"lib/x.go": "a/dev", "used/pkg/x.go": "b/dev", "unused/x.go": "", "mono/pkg/x.go": "c/dev", "mono/other/x.go": "", "mono/root.go": "c/dev", "mono/go.sum": "c/dev",
		"go.work": "a/dev b/dev c/dev", "pylib/x.py": "py/dev", "cslib/x.cs": "cs/dev",
	})
}

func TestWhatADotnetProjectUses(t *testing.T) {
	newCheckout(t, projects(files{
		"src/cs/cs.csproj": `<Project><ItemGroup>
			<ProjectReference Condition="'$(Level)' > '1'"
				Include="..\..\conditional\lib.csproj" />
			<ProjectReference Include = '../../quoted/lib.csproj' />
			<ProjectReference Update="../../updated/lib.csproj" /><Compile Include="Extra.cs" />
		</ItemGroup></Project>`,
		"Directory.Build.props": "<Project />", "src/Directory.Build.props": "<Project />",
	}, "src/cs dotnet dev", "src/other yaml dev")).expect(map[string]string{
		"conditional/x.cs": "cs/dev", "quoted/x.cs": "cs/dev", "updated/x.cs": "",
		"Directory.Build.props": "cs/dev", "src/Directory.Build.props": "cs/dev", "Directory.Packages.props": "cs/dev",
		"NuGet.Config": "cs/dev", "elsewhere/Directory.Build.props": "",
	})
}

func referring(project, name string) string {
	return fmt.Sprintf("name: %s\nruntime: yaml\nresources:\n  r: {type: pulumi:pulumi:StackReference, properties: {name: %q}}\n", project, name)
}

func TestOrder(t *testing.T) {
	c := newCheckout(t, projects(files{
		"db/Pulumi.yaml": referring("db", "org/net/${pulumi.stack}"), "app/stackhand.yaml": "after: [../db, dns]",
		"web/Pulumi.yaml": referring("web", "${upstream}"), "web/Pulumi.prod.yaml": "config: {web:upstream: org/app/prod}",
		"ext/Pulumi.yaml": referring("ext", "org/elsewhere/prod"),
	}, "net go dev prod", "db yaml dev prod", "app go prod", "dns go global", "web yaml prod", "ext yaml prod"))
	c.expect(map[string]string{
		"net/Pulumi.dev.yaml": "net/dev | db/dev", "dns/x": "dns/global | app/prod | web/prod",
		"net/x": "net/dev net/prod | db/dev db/prod | app/prod | web/prod",
	})
	c.touch("net/x")
	assert.Equal(t, "web/prod", c.waves(Query{Since: "HEAD~1", WorkDir: "web"}))
	assert.Equal(t, "net/prod | web/prod", c.waves(Query{Since: "HEAD~1", Pattern: "{net,web}/prod"}))
}

func TestErrorsNameTheirPlace(t *testing.T) {
	for complaint, content := range map[string]files{
		"cycle: a/dev → b/dev → a/dev":                                 {"a/stackhand.yaml": "after: b", "b/Pulumi.yaml": referring("b", "o/a/dev")},
		`a/stackhand.yaml: line 2: a/dev → c: there is no project "c"`: {"a/stackhand.yaml": "after:\n- c"},
		`has no stack file for "prod"`:                                 {"a/stackhand.yaml": "after: b/prod"},
		`a/stackhand.yaml: line 1: the key "wacth"`:                    {"a/stackhand.yaml": "wacth: x"},
		"cannot come after itself":                                     {"a/stackhand.yaml": "after: a"},
	} {
		_, err := newCheckout(t, projects(content, "a go dev", "b go dev")).query(Query{})
		assert.ErrorContains(t, err, complaint)
	}
}

func TestNothingIsSkippedSilently(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev prod", "b go dev", "nostacks go"))
	testlab.Git(t, c.dir, "rm", "-r", "a/Pulumi.prod.yaml", "b")
	c.touch("nostacks/main.go")
	selection, err := c.query(Query{Since: c.base})
	require.NoError(t, err)
	assert.Empty(t, selection.Stacks)
	assert.Regexp(t, `a/Pulumi.prod.yaml was deleted.*retire: \[a/prod\].*retire: \[b/dev\].*nostacks has changed`, strings.Join(selection.Warnings, " "))

	assert.Equal(t, "a/dev", c.waves(Query{Trigger: actions.Event{Before: strings.Repeat("0", 40)}.Trigger(nil)}))
	assert.Equal(t, "a/dev", c.waves(Query{Trigger: actions.Event{Before: strings.Repeat("f", 40)}.Trigger(nil)}), "a force push")
	_, err = c.query(Query{Since: "no-such-branch"})
	require.ErrorContains(t, err, "changed-since: no-such-branch is not in the repository")
	testlab.Git(t, c.dir, "sparse-checkout", "set", "nostacks")
	_, err = c.query(Query{})
	require.ErrorContains(t, err, "the sparse checkout lacks a/Pulumi")
}

func TestWhichEditsSelect(t *testing.T) {
	c := newCheckout(t, projects(files{"a/tracked": ""}, "a go dev", "b go dev"))
	testlab.WriteAll(t, c.dir, files{"a/tracked": "edited", "b/built": ""})
	assert.Empty(t, c.waves(Query{Trigger: actions.Trigger{Base: c.base}, Deploys: true}), "an event says what has changed")
	assert.Equal(t, "a/dev", c.waves(Query{Since: c.base}))
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: c.base, Uncommitted: true}))
}

func TestMovedProjectIsNotGone(t *testing.T) {
	c := newCheckout(t, projects(nil, "old/a go dev prod"))
	testlab.Git(t, c.dir, "mv", "old", "new")
	testlab.Git(t, c.dir, "rm", "--force", "new/a/Pulumi.prod.yaml")
	testlab.Commit(t, c.dir)
	selection, err := c.query(Query{Since: c.base})
	require.NoError(t, err)
	assert.Equal(t, []string{"old/a/Pulumi.prod.yaml was deleted, and the resources of a/prod are left running. To destroy them, add to a stackhand.yaml: retire: [a/prod]"}, selection.Warnings)
}

func TestSkippedFolders(t *testing.T) {
	c := newCheckout(t, projects(files{
		"stackhand.yaml":   "\uFEFFSkip:\r\n- examples/\r\n- templates/**\r\n- '**/testdata'\r\n",
		"a/stackhand.yaml": "skip: demo", "templates/x/Pulumi.yaml": "name: {{ name }}", "templates/x/stackhand.yaml": "{{ settings }}",
	}, "a go dev", "a/demo go dev", "demo go prod", "examples go dev", "examples/deep/e go dev", "examples-kept go dev", "a/x/testdata/t go dev"))
	assert.Equal(t, "a/dev demo/prod examples-kept/dev", c.waves(Query{All: true}))
	testlab.Git(t, c.dir, "rm", "-r", "examples/deep")
	c.touch("templates/x/Pulumi.yaml")
	selection, err := c.query(Query{Since: c.base})
	require.NoError(t, err)
	assert.Empty(t, selection.Stacks)
	assert.Equal(t, Remarks{}, selection.Remarks, "nothing is warned of or unclaimed")

	testlab.Write(t, c.dir+"/stackhand.yaml", "skip: [examples")
	_, err = c.query(Query{All: true, WorkDir: "examples"})
	require.ErrorContains(t, err, "stackhand.yaml", "without its list, an example would be deployed")
}

func TestBranchNamedLikeTheStartOfItsCommitIsStillABranch(t *testing.T) {
	c := newCheckout(t, projects(nil, "a go dev", "b go dev"))
	testlab.Git(t, c.dir, "branch", "topic")
	ahead := c.touch("b/x")
	testlab.Git(t, c.dir, "branch", ahead[:2])
	testlab.Git(t, c.dir, "branch", "0")
	testlab.Git(t, c.dir, "switch", "topic")
	c.touch("a/x")
	assert.Equal(t, "a/dev", c.waves(Query{Since: ahead[:2]}))
	assert.Equal(t, "a/dev", c.waves(Query{Since: "0"}), "that is not the commit of a first push")
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: ahead[:7]}), "a commit id is used as it is")
	assert.Equal(t, "a/dev b/dev", c.waves(Query{Since: strings.ToUpper(ahead)}))
}

func TestBasesInFullAndShallowCheckouts(t *testing.T) {
	origin := newCheckout(t, projects(nil, "a go dev", "b go dev", "c go dev"))
	testlab.Git(t, origin.dir, "switch", "--create", "topic")
	first := origin.touch("a/x")
	head := origin.touch("b/x")
	testlab.Git(t, origin.dir, "switch", "main")
	base := origin.touch("c/x")
	testlab.Git(t, origin.dir, "switch", "--create", "merge")
	testlab.Git(t, origin.dir, "merge", "--no-edit", "topic")
	pull := &actions.PullRequest{}
	pull.Head.SHA = head
	pull.Base.SHA = base
	clone := func(branch, depth string) *checkout {
		c := &checkout{TB: t, dir: t.TempDir()}
		testlab.Git(t, c.dir, "clone", "--branch", branch, depth, "file://"+origin.dir, ".")
		return c
	}
	for _, depth := range []string{"--no-single-branch", "--depth=1"} {
		for _, branch := range []string{"merge", "topic", "main"} {
			assert.Equal(t, "a/dev b/dev", clone(branch, depth).waves(Query{Trigger: actions.Event{PullRequest: pull}.Trigger(nil)}), branch+depth)
		}
		assert.Equal(t, "b/dev", clone("topic", depth).waves(Query{Trigger: actions.Event{Before: first}.Trigger(nil)}))
		assert.Equal(t, "b/dev", clone("topic", depth).waves(Query{Since: "HEAD~1"}))
		assert.Equal(t, "a/dev b/dev", clone("topic", depth).waves(Query{Since: "origin/main"}))
		assert.Equal(t, "a/dev b/dev", clone("merge", depth).waves(Query{Trigger: actions.Event{MergeGroup: &actions.MergeGroup{BaseSHA: base}}.Trigger(nil)}))
	}
	cutOff := clone("topic", "--depth=1")
	testlab.Git(t, cutOff.dir, "remote", "set-url", "origin", t.TempDir())
	_, err := cutOff.query(Query{Trigger: actions.Event{Before: first}.Trigger(nil)})
	require.ErrorContains(t, err, "fetch-depth: 0")
}

func TestSubmodule(t *testing.T) {
	library := newCheckout(t, projects(files{"lib/x": ""}, "inside go dev"))
	c := newCheckout(t, projects(files{"a/stackhand.yaml": "watch: ../sub/lib/*"}, "a go dev", "b go dev"))
	testlab.Git(t, c.dir, "submodule", "add", library.dir, "sub")
	testlab.Commit(t, c.dir)
	assert.Equal(t, "a/dev inside/dev", c.waves(Query{Since: c.base}))
}

// BenchmarkSelect has a hundred files a project, up to about 100,000 in all, and changes a library that they all use.
func BenchmarkSelect(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(count, "-projects"), func(b *testing.B) {
			content := files{"package.json": `{"workspaces": ["p/*", "lib"]}`, "lib/package.json": `{"name": "lib"}`}
			for i := range count {
				dir := fmt.Sprint("p/", i)
				maps.Copy(content, projects(files{dir + "/package.json": fmt.Sprintf(`{"name": "p%d", "dependencies": {"lib": "*", "@pulumi/aws": "*"}}`, i)}, dir+" nodejs prod"))
				if i > 0 {
					content[dir+"/stackhand.yaml"] = fmt.Sprint("after: '", i/2, "'")
				}
				for file := range min(96, 96_000/count) {
					content[fmt.Sprint(dir, "/src/", file, ".ts")] = ""
				}
				for file := range 5 {
					content[fmt.Sprint(dir, "/src/", file, ".ts")] = "import { a } from \"lib\";\nimport { b } from \"./1\";\n" + strings.Repeat("const x = new Thing(\"x\", { a: 1 });\n", 50)
				}
			}
			c := newCheckout(b, content)
			c.touch("lib/index.ts")
			for b.Loop() {
				selection, err := c.query(Query{Since: c.base})
				require.NoError(b, err)
				require.Len(b, selection.Stacks, count)
			}
		})
	}
}
