//go:build long

package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestGoHoldsToItsModuleFiles(t *testing.T) {
	job := newJob(t)
	job.InstallGo()
	testlab.WriteAll(t, job.Workspace, map[string]string{
		"Pulumi.yaml": "name: shop\nruntime: go\n",
		"go.mod":      "module example.com/infra\n\ngo 1.26\n\nrequire example.com/lib v1.0.0\n\nreplace example.com/lib => ./lib\n",
		"main.go":     "package main\n\nimport _ \"example.com/lib\"\n\nfunc main() {}\n",
		"lib/go.mod":  "module example.com/lib\n\ngo 1.26\n",
		"lib/lib.go":  "package lib\n",
	})
	assert.Contains(t, job.Pass("", installing).Log(), "Running go mod download")

	job.Write("go.mod", regexp.MustCompile("require .*\n").ReplaceAllString(testlab.Read(t, job.Workspace+"/go.mod"), ""))
	testlab.Commit(t, job.Workspace)
	assert.Contains(t, job.Fail("dependencies", "", installing).Said("error"), "example.com/lib")
	job.Env["GOFLAGS"] = "-mod=mod" // Go now mends go.mod by itself.
	assert.Contains(t, job.Fail("dependencies", "", installing).Said("error"), "go.mod is stale")
	assertCheckoutIsClean(job)
}
