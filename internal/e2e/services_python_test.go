//go:build services

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestServicesUVHoldsToItsLockFile(t *testing.T) {
	job := newJob(t)
	job.Env["PATH"] += ":" + testlab.Tool(t, "uv")
	job.Env["UV_OFFLINE"] = "1"
	job.Env["UV_PYTHON_DOWNLOADS"] = "never"
	job.Write("Pulumi.yaml", "name: shop\nruntime: {name: python, options: {toolchain: uv, virtualenv: venv}}\n")
	project := func(version string) {
		job.Write("pyproject.toml", "[project]\nname = 'shop'\nversion = '"+version+"'\nrequires-python = '>=3.9'\n")
	}
	project("1.0")
	job.Shell("uv lock")
	job.Pass("", installing)
	assert.FileExists(t, job.Workspace+"/venv/pyvenv.cfg")

	project("2.0")
	testlab.Commit(t, job.Workspace)
	assert.Contains(t, job.Fail("dependencies", "", installing).Said("error"), "needs to be updated")
	assertCheckoutIsClean(job)
}
