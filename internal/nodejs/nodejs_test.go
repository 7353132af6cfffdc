package nodejs

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/testlab"
)

func TestFindInstall(t *testing.T) {
	const workspace = `{"workspaces": {"packages": ["./apps/*", "!apps/out"]}}`
	for want, files := range map[string]map[string]string{
		"npm ci in .": {"package.json": workspace, "package-lock.json": ""},
		"bun install --frozen-lockfile in apps/a":                     {"apps/a/bun.lock": ""},
		"pnpm install --frozen-lockfile --ignore-workspace in apps/a": {"pnpm-workspace.yaml": "packages: [libs/*]", "pnpm-lock.yaml": "", "apps/a/pnpm-lock.yaml": ""},
		"yarn install --immutable in .":                               {"package.json": `{"workspaces": ["apps/*"], "packageManager": "yarn@4.1.0"}`, "yarn.lock": "__metadata:\r\n", "package-lock.json": ""},
		"yarn install --frozen-lockfile in .":                         {"package.json": workspace, "yarn.lock": "", "apps/unversioned/package.json": `{"dependencies": {"x": "1"}}`},
		"asks for x@file:../x":                                        {"package.json": workspace, "yarn.lock": "", "apps/b/package.json": `{"name": "b", "version": "1.0.0", "dependencies": {"x": "file:../x"}}`},
		"has no lock file":                                            {"package.json": `{"workspaces": ["libs/*"]}`, "package-lock.json": ""},
		"has package-lock.json and yarn.lock":                         {"apps/a/package-lock.json": "", "apps/a/yarn.lock": ""},
		"names pnpm as its package manager":                           {"package.json": `{"workspaces": ["apps/*"], "packageManager": "pnpm@9"}`, "yarn.lock": ""},
		"package.json: line 2":                                        {"package.json": "{\n,}"},
	} {
		root := t.TempDir()
		testlab.Write(t, root+"/apps/a/package.json", "{}")
		testlab.WriteAll(t, root, files)
		install, err := FindInstall(root+"/apps/a", "")
		if err != nil {
			assert.ErrorContains(t, err, want)
			continue
		}
		dir, _ := filepath.Rel(root, install.Dir)
		assert.Equal(t, want, install.Manager+" "+strings.Join(install.Args, " ")+" in "+dir)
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
	if assert.Len(t, providers, 1) {
		assert.Equal(t, "random 4.16.0", providers[0].Pin())
	}
}
