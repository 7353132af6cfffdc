package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var installing = with{"install-dependencies": "true"}

func assertCheckoutIsClean(job *testlab.Job) {
	job.T.Helper()
	assert.Empty(job.T, testlab.Git(job.T, job.Workspace, "status", "--porcelain", "--untracked-files=no"))
}

// Poetry cannot be pinned as one program, so a script stands in for it.
func TestPoetryChecksItsLockFileFirst(t *testing.T) {
	job := newJob(t)
	job.Write("Pulumi.yaml", "name: shop\nruntime: python\n")
	job.Write("poetry.lock", "")
	assert.Contains(t, job.Fail("dependencies", "", installing).Said("error"), "poetry.lock needs poetry")
	poetry := func(complaint string) {
		testlab.Write(t, filepath.Join(job.Root, "bin", "poetry"), "#!/bin/sh\nif [ $1 = check ]; then echo '"+complaint+"'; exit 1; fi\necho installed\n")
	}
	poetry("Error: pyproject.toml changed significantly since poetry.lock was last generated.")
	assert.NotContains(t, job.Fail("dependencies", "", installing).Log(), "installed")
	poetry("Error: Declared README file does not exist: README.md")
	assert.Contains(t, job.Pass("", installing).Log(), "installed")
}

const npmOffline = "export npm_config_offline=true npm_config_audit=false"

// The tests' Node.js host generates no code, so a script writes the SDK in its place.
func TestSDKsOfPackagesAreGeneratedBeforeNpmRuns(t *testing.T) {
	job := newJob(t)
	addNpm(t, job, npmOffline)
	const generate = `mkdir -p sdks/box && echo '{"name": "box", "version": "1.0.0"}' >sdks/box/package.json`
	job.Write("Pulumi.yaml", "name: shop\nruntime: nodejs\npackages: {box: ./provider}\n")
	job.Write("package.json", `{"name": "shop", "dependencies": {"box": "file:sdks/box"}}`)
	job.Shell(generate + " && npm install && rm -r sdks node_modules")
	testlab.Commit(t, job.Workspace)
	job.Wrap(`if [[ $* = "install --no-plugins --no-dependencies "* ]]; then ` + generate + `; echo >>package.json; else exec "$REAL" "$@"; fi`)
	job.Pass("", installing)
	assert.FileExists(t, job.Workspace+"/node_modules/box/package.json")
	assertCheckoutIsClean(job)
	assert.NotContains(t, job.Pass("", installing).Log(), "pulumi install", "SDKs that are there stay as they are")
}
