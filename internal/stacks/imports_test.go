package stacks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/git"
)

// expectEach is expect without a commit for each file, which has to exist.
func (c *checkout) expectEach(selected map[string]string) {
	c.Helper()
	read, err := Read(c.Context(), Query{WorkDir: c.dir})
	require.NoError(c, err)
	in, err := read.tree.interests(nil)
	require.NoError(c, err)
	for _, u := range read.tree.projects {
		require.NoError(c, u.unreadable)
	}
	for file, want := range selected {
		require.FileExists(c, filepath.Join(c.dir, file))
		found := read.tree.impactOf([]git.Change{{Path: file}}, in)
		var names []string
		for _, s := range read.tree.stacks {
			if found.reasons[s] != "" {
				names = append(names, s.String())
			}
		}
		assert.Equal(c, want, strings.Join(names, " "), file)
	}
}

// expectUses adds each file that the content lacks, and checks what a change to each selects.
func expectUses(t *testing.T, content files, selected map[string]string) {
	t.Helper()
	for file := range selected {
		_, isThere := content[file]
		if !isThere {
			content[file] = ""
		}
	}
	newCheckout(t, content).expectEach(selected)
}

func TestTypeScriptImports(t *testing.T) {
	expectUses(t, projects(files{
		"infra/a/index.ts": "\uFEFFimport {\r\n  x,\r\n} from '../common/x.js';\r\nimport '../common/effect';\r\nexport * from \"../folder\";\r\n" +
			"const late = await import('../common/late');\r\nconst data = require('../common/data.json');\r\n" +
			"const env = require(`../envs/${stack}`);\r\nimport { y } from '../b/exported';\r\n",
		"infra/a/index.test.ts": `import "../common/unused";`,
		"infra/common/x.ts":     `import { deep } from "../../lib/deep"; const policy = fs.readFileSync(__dirname + "/policy.json");`,
		"infra/folder/index.ts": `export * from "./inner"; export * from "../common/x";`,
		"lib/deep.tsx":          `import "../infra/common/x";`,
		"lib/package.json":      "{}",
	}, "infra/a nodejs dev", "infra/b nodejs dev"), map[string]string{
		"infra/common/x.ts": "a/dev", "infra/common/effect.mts": "a/dev", "infra/common/late.js": "a/dev", "infra/common/data.json": "a/dev",
		"infra/folder/inner.ts": "a/dev", "lib/deep.tsx": "a/dev", "lib/package.json": "a/dev", "infra/common/policy.json": "a/dev",
		"infra/envs/prod.ts": "a/dev", "infra/b/exported.ts": "a/dev b/dev",
		"infra/b/index.ts": "b/dev", "infra/common/unused.ts": "", "infra/folder/unused.ts": "", "lib/other.ts": "",
	})
}

func TestTSConfigAndOtherAliases(t *testing.T) {
	expectUses(t, projects(files{
		"tsconfig.base.json": "// shared\n{\"extends\": [\"./config/strict\", \"@acme/config/node.json\"],\n" +
			`"compilerOptions": {"paths": {"@lib/*": ["libs/*/src"], "exact": ["libs/exact.ts"],},}}`,
		"config/strict.json":           `{"extends": "../tsconfig.base.json"}`,
		"package.json":                 `{"workspaces": ["packages/*"], "imports": {"#util/*": {"node": "./util/*.ts"}}}`,
		"packages/config/package.json": `{"name": "@acme/config"}`,
		"packages/loose/package.json":  `{"name": "@acme/loose"}`,
		"a/tsconfig.json":              `{"extends": "../tsconfig.base.json"}`,
		"a/index.ts":                   `import "@lib/net"; import "exact"; import "@acme/loose/sub"; import "#util/tags";`,
		"libs/net/src/index.ts":        `import "@lib/deep";`,
		"b/tsconfig.json":              `{"compilerOptions": {"baseUrl": ".."}}`,
		"b/index.ts":                   `import "shared/names";`,
	}, "a nodejs dev", "b nodejs dev"), map[string]string{
		"tsconfig.base.json": "a/dev", "config/strict.json": "a/dev", "packages/config/node.json": "a/dev", "libs/net/src/index.ts": "a/dev",
		"libs/deep/src/index.ts": "a/dev", "libs/exact.ts": "a/dev", "packages/loose/x.ts": "a/dev", "util/tags.ts": "a/dev",
		"shared/names.ts": "b/dev", "shared/other.ts": "", "libs/unused/src/index.ts": "", "util/other.ts": "",
	})
}

func TestPythonImports(t *testing.T) {
	expectUses(t, projects(files{
		"pyproject.toml": "[project]\nname = \"acme\"\n",
		"src/acme/apps/a/__main__.py": "import os, acme.lib.plain as p\nfrom acme.lib import (\n    one,  # (the first)\n    two as second,\n)\n" +
			"from ..sibling import x\nif x: import acme.lib.inline\nimportlib.import_module(f\"acme.envs.{stack}\")\n",
		"src/acme/lib/one.py":         "from . import deep\nfrom .sub.leaf import y\nVALUES = Path(__file__).parent / \"values.yaml\"\n",
		"src/acme/apps/b/__main__.py": "import pulumi\nsys.path.append(os.path.join(os.path.dirname(__file__), \"..\", \"..\", \"..\", \"..\", \"tools\"))\nimport helper\n",
	}, "src/acme/apps/a python dev", "src/acme/apps/b python dev"), map[string]string{
		"src/acme/__init__.py": "a/dev", "src/acme/lib/__init__.py": "a/dev", "src/acme/lib/plain.py": "a/dev", "src/acme/lib/two.py": "a/dev",
		"src/acme/lib/deep.py": "a/dev", "src/acme/lib/sub/leaf.py": "a/dev", "src/acme/lib/values.yaml": "a/dev", "src/acme/lib/inline.py": "a/dev",
		"src/acme/apps/sibling.py": "a/dev", "src/acme/envs/prod.py": "a/dev", "tools/helper.py": "b/dev", "pyproject.toml": "a/dev b/dev",
		"src/acme/lib/unused.py": "", "tools/unused.py": "",
	})
}

func TestUVWorkspace(t *testing.T) {
	expectUses(t, projects(files{
		"pyproject.toml":            "\uFEFF[tool.uv.workspace]\r\nmembers = [\"infra/*\", \"libs/*\"]\r\n",
		"infra/a/pyproject.toml":    "[project]\nname = \"a\"\ndependencies = [\"Acme_Net[aws]>=1\"]\n",
		"infra/b/pyproject.toml":    "[project]\nname = \"b\"\n",
		"infra/b/__main__.py":       "from undeclared import thing\n",
		"libs/net/pyproject.toml":   "[project]\nname = \"acme-net\"\ndependencies = [\"deep\"]\n",
		"libs/deep/pyproject.toml":  "[project]\nname = \"deep\"\n",
		"libs/other/pyproject.toml": "[project]\nname = \"other\"\n",
	}, "infra/a python dev", "infra/b python dev"), map[string]string{
		"libs/net/src/net/x.py": "a/dev", "libs/deep/data.txt": "a/dev", "libs/other/src/undeclared/thing.py": "b/dev",
		"libs/other/src/undeclared/unused.py": "", "uv.lock": "a/dev b/dev",
	})
}

func TestNamedPaths(t *testing.T) {
	expectUses(t, projects(files{
		"infra/ts/index.ts": "const a = path.join(__dirname, '..', '..',\n 'apps', 'api');\nconst b = `${__dirname}/../../values/base-${stack}.yaml`;\n" +
			"const c = '../../my charts/web'; const d = '../../apps/web/dist'; const e = join(root, 'scripts/run.sh'); const f = 'infra/ts';\n" +
			"const g = '../../k8s/overlay'; const h = [...list]; const url = 'https://host/docs/x.md';",
		"k8s/overlay/kustomization.yaml": "resources:\n- ../base\n",
		"infra/py/__main__.py": "A = Path(__file__).resolve().parents[2] / \"sql\" / \"a.sql\"\nB = Path(__file__).parent.parent / 'beside.txt'\n" +
			"C = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), \"nested.txt\")\n",
		"infra/go/main.go":         `var a = filepath.Join("..", "..", "policies"); var b = "../../globbed/*.json"`,
		"infra/cs/Program.cs":      `var a = "..\\..\\assets";`,
		"infra/y/Pulumi.yaml":      "name: y\nruntime: yaml\nvariables:\n  a:\n    fn::readFile: ../../texts/a.txt\n",
		"infra/y/Pulumi.prod.yaml": "config:\n  y:values: ../../values/prod.yaml\n",
		"infra/y/stackhand.yaml":   "after: ../go\n",
		"docker/whole/index.ts":    `const image = {context: ".."};`,
	}, "infra/ts nodejs dev", "infra/py python dev", "infra/go go dev", "infra/cs dotnet dev", "infra/y yaml dev", "docker/whole nodejs dev"), map[string]string{
		"apps/api/server.js": "ts/dev", "values/base-dev.yaml": "ts/dev", "my charts/web/a.yaml": "ts/dev", "apps/web/src/page.html": "ts/dev",
		"scripts/run.sh": "ts/dev", "k8s/base/app.yaml": "ts/dev", "sql/a.sql": "py/dev", "infra/beside.txt": "py/dev", "infra/nested.txt": "py/dev",
		"policies/a.rego": "go/dev", "globbed/a.json": "go/dev", "assets/logo.png": "cs/dev", "texts/a.txt": "y/dev y/prod", "values/prod.yaml": "y/prod",
		"docker/Dockerfile": "whole/dev", "infra/go/other.go": "go/dev",
		"apps/other/x": "", "values/other.yaml": "", "sql/b.sql": "", "docs/x.md": "", "infra/README.md": "",
	})
}

func TestPathsWithAComputedStart(t *testing.T) {
	for file, lines := range map[string][]string{
		"index.ts": {
			"`${root}/charts/web`", "pulumi.interpolate`${config.require('root')}/charts/web/values.yaml`", "`${root}/charts/${name}`", "`${root}/charts`",
			`root + "/charts/web"`, `root + '/charts' + '/web'`, `root + "/" + "charts"`, `root + "/charts/" + name`, `root + path.sep + "charts"`,
			`root.concat("/charts/web")`, `[root, "charts", "web"].join("/")`, `[root, "charts"].join(path.sep)`, `path.join(root, "charts")`,
			`path.resolve(process.env["ROOT"], "charts", "web")`, "path.join(\n  findRoot(a, b),\n  'charts',\n  name,\n)", `join(root, "/charts/web")`,
			"`${root}/charts/web/dist`", "`file://` + root + `/charts/web`", "dir += '/charts/web'",
		},
		"__main__.py": {
			`f"{root}/charts/web"`, `"{}/charts/web".format(root)`, `"%s/charts/web" % root`, `"%(root)s/charts/web" % names`, `root / "charts"`,
			`Path(os.environ["ROOT"]) / "charts" / "web"`, `Path(root, "charts")`, `root.joinpath("charts")`, `"/".join([root, "charts"])`,
			`os.path.join(root, "charts", f"{name}")`, `root + os.sep + "charts" + os.sep + "web"`,
		},
		"main.go": {
			`fmt.Sprintf("%s/charts/web", root)`, `pulumi.Sprintf("%v/charts/%s", root, name)`, `filepath.Join(os.Getenv("ROOT"), "charts")`,
			`strings.Join([]string{root, "charts"}, "/")`, `root + string(os.PathSeparator) + "charts"`,
		},
		"Program.cs": {`$"{root}/charts/web"`, `$@"{root}\charts\web"`, `root + "\\charts\\web"`, `Path.Combine(root, "charts")`, `string.Format("{0}/charts", root)`},
		"App.java":   {`Paths.get(root, "charts")`, `root.resolve("charts")`},
		"build.sh":   {`helm package "$ROOT/charts/web"`, `cd $(git rev-parse --show-toplevel)/charts/web`},
		"Main.yaml": {
			"path: ${root}/charts/web", `path: {fn::join: ["/", ["${root}", charts, web]]}`, "fn::join:\n- ''\n- - ${root}\n  - /charts/web",
		},
	} {
		content := files{"charts/web/values.yaml": "", "docs/x": ""}
		var want []string
		for i, line := range lines {
			dir := fmt.Sprintf("infra/p%02d", i)
			content = projects(content, dir+" other dev")
			content[dir+"/"+file] = line
			want = append(want, fmt.Sprintf("p%02d/dev", i))
		}
		expectUses(t, content, map[string]string{"charts/web/values.yaml": strings.Join(want, " "), "docs/x": ""})
	}
}

func TestTextsThatAreNoPaths(t *testing.T) {
	expectUses(t, projects(files{"infra/a/index.ts": "const a = `https://${host}/docs`; const b = `${bucket.arn}/docs/*`; route(app, '/docs');\n" +
		"new Bucket(name, 'docs'); const c = name + 'docs'; const d = join(__dirname, 'docs'); const e = `${__dirname}/docs`; const f = `${root}/dist`;",
	}, "infra/a nodejs dev"), map[string]string{"docs/x": "", "README.md": ""})
}

func TestDeletedFileSelectsWhatNamedIt(t *testing.T) {
	c := newCheckout(t, projects(files{
		"a/index.ts": `import "../lib/x";`, "b/__main__.py": "import shared", "c/main.go": `var a = "../data.txt"`,
		"lib/x.ts": "", "shared.py": "", "data.txt": "",
	}, "a nodejs dev", "b python dev", "c go dev", "d go dev"))
	testlab.Git(t, c.dir, "rm", "-r", "lib", "shared.py", "data.txt")
	testlab.Commit(t, c.dir)
	assert.Equal(t, "a/dev b/dev c/dev", c.waves(Query{Since: c.base}))
}

func TestIgnore(t *testing.T) {
	expectUses(t, projects(files{
		"stackhand.yaml":   "ignore: ['**/*.md', .github]",
		"a/stackhand.yaml": "\uFEFFIgnore:\r\n- tests\r\n- '*.yaml'\r\n- ../charts/**/ci/*\r\nwatch: [../charts, ../docs/used.md]",
		"b/main.go":        `var text = "../NOTICE.md"`,
	}, "a go dev", "b go dev"), map[string]string{
		"a/tests/x.go": "", "a/README.md": "", "charts/web/ci/x": "", "b/README.md": "", "a/data.yaml": "",
		"charts/web/x": "a/dev", "docs/used.md": "a/dev", "NOTICE.md": "b/dev", "b/tests/x.go": "b/dev",
		"a/Pulumi.dev.yaml": "a/dev", "a/Pulumi.yaml": "a/dev", "a/stackhand.yaml": "a/dev",
	})
}

func TestUnclaimedFilesAreListed(t *testing.T) {
	c := newCheckout(t, projects(files{"stackhand.yaml": "ignore: docs", "a/stackhand.yaml": "ignore: ../notes.txt"}, "a go dev"))
	testlab.WriteAll(t, c.dir, files{"docs/x": "", "notes.txt": "", "charts/values.yaml": "", "a/x": ""})
	testlab.Commit(t, c.dir)
	selection, err := c.query(Query{Since: c.base})
	require.NoError(t, err)
	assert.Equal(t, []string{"charts/values.yaml"}, selection.Unclaimed)
	assert.Empty(t, selection.Warnings)
}

func TestUnreadableManifestSelectsOnlyItsProject(t *testing.T) {
	for file, content := range (files{
		"p/a/package.json": "{", "p/a/tsconfig.json": "{ a", "p/a/Pulumi.yaml": "name: a\nruntime: a: b",
		"p/go/go.mod": "module a\nrequire example.com/sdk v2.1.1\n", "p/py/pyproject.toml": "[project",
	}) {
		c := newCheckout(t, projects(files{
			"package.json": `{"workspaces": ["p/*"]}`, "p/a/package.json": `{"name": "a"}`, "p/b/package.json": `{"name": "b"}`,
		}, "p/a nodejs dev", "p/b nodejs dev", "p/go go dev", "p/py python dev", "z go dev"))
		require.NoError(t, os.WriteFile(filepath.Join(c.dir, file), []byte(content), 0o644))
		base := testlab.Commit(t, c.dir)
		c.touch("z/x")
		assert.Equal(t, strings.Split(file, "/")[1]+"/dev z/dev", c.waves(Query{Since: base}), file)
		selection, _ := c.query(Query{Since: base})
		require.Len(t, selection.Warnings, 1, file)
		assert.Contains(t, selection.Warnings[0], file)
		assert.Equal(t, file == "p/a/Pulumi.yaml", selection.Stacks[0].Problem != nil, file)
	}
}

func TestBuiltAndEnclosingFolders(t *testing.T) {
	expectUses(t, projects(files{
		"package.json":                 `{"workspaces": ["apps/*", "packages/*"]}`,
		"apps/web/site/index.ts":       `const site = "../dist";`,
		"apps/api/package.json":        `{"name": "api", "dependencies": {"db": "*"}}`,
		"apps/api/deploy/package.json": "{}",
		"apps/api/deploy/index.ts":     `new FileArchive("..");`,
		"packages/db/package.json":     `{"name": "db"}`,
		"packages/db/tsconfig.json":    `{"extends": "../../base.json"}`,
		"infra/nx/index.ts":            `import "@a/x"; const a = "../../dist/services/mail/main.js"; const b = join(repo, "charts", "web");`,
		"infra/nx/tsconfig.json":       `{"compilerOptions": {"paths": {"@a/x": ["../../libs/x/dist"]}}}`,
	}, "apps/web/site nodejs dev", "apps/api/deploy nodejs dev", "infra/nx nodejs dev"), map[string]string{
		"apps/web/src/a.ts": "site/dev", "packages/db/a.ts": "deploy/dev", "base.json": "deploy/dev",
		"services/mail/a.ts": "nx/dev", "libs/x/src/a.ts": "nx/dev", "charts/web/a": "nx/dev", "charts/other/a": "", "services/other/a.ts": "",
	})
}

func TestPythonFoldersAndRequirements(t *testing.T) {
	expectUses(t, projects(files{
		"infra/a/__main__.py": "HERE = Path(__file__).resolve().parent\nA = HERE.parent / \"lambda\"\nB = Path.cwd().parent / \"charts\"\n" +
			"C = os.path.join(os.path.dirname(__file__), os.pardir, \"policy.json\")\n",
		"infra/a/requirements.txt": "-r ../../requirements/base.txt\n",
		"requirements/base.txt":    "-r common.txt\n-e ../libs/acme\n",
		"infra/b/__main__.py":      "ROOT = Path(__file__).resolve().parents[2]\nsys.path.insert(0, str(ROOT))\nimport shared\nD = ROOT / \"data\"\n",
	}, "infra/a python dev", "infra/b python dev"), map[string]string{
		"infra/lambda/x": "a/dev", "infra/charts/x": "a/dev", "infra/policy.json": "a/dev", "requirements/common.txt": "a/dev", "libs/acme/x.py": "a/dev",
		"shared.py": "b/dev", "data/x": "b/dev", "README.md": "", "infra/README.md": "", "requirements/other.txt": "",
	})
}

func TestDotsThatMeanNoNeighbour(t *testing.T) {
	expectUses(t, projects(files{
		"infra/ts/src/index.ts": `const root = path.resolve(__dirname, "..");`,
		"infra/py/__main__.py":  "import lib.inner.paths", "lib/inner/paths.py": "TOP = Path(__file__).parent.parent",
		"go.mod": "module m", "infra/go/main.go": `package main; import ("m"; "m/pkg/safe")`,
		"pkg/safe/safe.go": "package safe\nvar bad = strings.Contains(s, \"..\")", "root.go": "package m\n//go:embed policies/*.json\nvar f embed.FS",
	}, "infra/ts nodejs dev", "infra/py python dev", "infra/go go dev", "infra/other yaml dev"), map[string]string{
		"infra/other/x": "other/dev", "lib/x": "py/dev", "pkg/other/x.go": "", "policies/a.json": "go/dev",
	})
}
