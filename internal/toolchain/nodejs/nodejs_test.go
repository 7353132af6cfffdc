package nodejs

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestFindInstall(t *testing.T) {
	type files = map[string]string
	const workspace = `{"workspaces": {"packages": ["./apps/*", "!apps/out"]}}`
	for _, c := range []struct {
		name      string
		files     files // besides the program's own apps/a/package.json
		command   string
		complaint string
	}{
		{
			name:    "a member is installed from the root",
			files:   files{"package.json": workspace, "package-lock.json": ""},
			command: "npm ci in .",
		},
		{
			name:    "a package by itself",
			files:   files{"apps/a/bun.lock": ""},
			command: "bun install --frozen-lockfile in apps/a",
		},
		{
			name:    "below a workspace but no member",
			files:   files{"pnpm-workspace.yaml": "packages: [libs/*]", "pnpm-lock.yaml": "", "apps/a/pnpm-lock.yaml": ""},
			command: "pnpm install --frozen-lockfile --ignore-workspace in apps/a",
		},
		{
			name:    "packageManager chooses between lock files",
			files:   files{"package.json": `{"workspaces": ["apps/*"], "packageManager": "yarn@4.1.0"}`, "yarn.lock": "__metadata:\r\n", "package-lock.json": ""},
			command: "yarn install --immutable in .",
		},
		{
			name:    "Yarn 1 ignores a member without a version",
			files:   files{"package.json": workspace, "yarn.lock": "", "apps/unversioned/package.json": `{"dependencies": {"x": "1"}}`},
			command: "yarn install --frozen-lockfile in .",
		},
		{
			name:      "a stale lock file of Yarn 1",
			files:     files{"package.json": workspace, "yarn.lock": "", "apps/b/package.json": `{"name": "b", "version": "1.0.0", "dependencies": {"x": "file:../x"}}`},
			complaint: "asks for x@file:../x",
		},
		{
			name:      "only another workspace has a lock file",
			files:     files{"package.json": `{"workspaces": ["libs/*"]}`, "package-lock.json": ""},
			complaint: "has no lock file",
		},
		{
			name:      "two managers' lock files",
			files:     files{"apps/a/package-lock.json": "", "apps/a/yarn.lock": ""},
			complaint: "has package-lock.json and yarn.lock",
		},
		{
			name:      "the declared manager has no lock file",
			files:     files{"package.json": `{"workspaces": ["apps/*"], "packageManager": "pnpm@9"}`, "yarn.lock": ""},
			complaint: "names pnpm as its package manager",
		},
		{
			name:      "a malformed manifest",
			files:     files{"package.json": "{\n,}"},
			complaint: "package.json: line 2",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			testlab.Write(t, root+"/apps/a/package.json", "{}")
			testlab.WriteAll(t, root, c.files)
			install, err := FindInstall(root+"/apps/a", "")
			if c.complaint != "" {
				require.ErrorContains(t, err, c.complaint)
				return
			}
			require.NoError(t, err)
			dir, err := filepath.Rel(root, install.Dir)
			require.NoError(t, err)
			assert.Equal(t, c.command, install.Manager+" "+strings.Join(install.Args, " ")+" in "+dir)
		})
	}
}

func TestLocalPath(t *testing.T) {
	for name, c := range map[string]struct{ wanted, path string }{
		"file":              {"file:lib", "lib"},
		"link":              {"link:../lib", "../lib"},
		"portal":            {"portal:../lib", "../lib"},
		"a bare path":       {"./lib", "./lib"},
		"a workspace path":  {"workspace:../lib", "../lib"},
		"a workspace range": {"workspace:^", ""},
		"a version":         {"^1.0.0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			path, isLocal := LocalPath(c.wanted)
			require.Equal(t, c.path != "", isLocal)
			if isLocal {
				assert.Equal(t, c.path, path)
			}
		})
	}
}

func TestProviderVersionLosesItsV(t *testing.T) {
	root := t.TempDir()
	testlab.WriteAll(t, root, map[string]string{
		"package.json": `{"devDependencies": {"@pulumi/random": "*", "@pulumi/pulumi": "*"}}`,
		"node_modules/@pulumi/random/package.json": `{"name": "@pulumi/random", "version": "v4.16.0", "pulumi": {"resource": true}}`,
		"node_modules/@pulumi/pulumi/package.json": `{"version": "3.0.0", "pulumi": {"comment": "x"}}`,
	})
	providers := Providers(root)
	require.Len(t, providers, 1)
	assert.Equal(t, "random 4.16.0", providers[0].Pin())
}
