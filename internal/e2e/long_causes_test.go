//go:build long

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestCauseInTypeScript(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, reason, headline, place string }{
		"type error": {`const size: number = "large";`, "program", `^index.ts\(2,7\): error TS2322`, "file=index.ts,line=2"},
		"error that refers to itself": {
			`const error: any = new Error("no such region");` + "\nerror.self = error;\nthrow error;", "program", "^no such region$", "file=index.ts,line=2",
		},
		"AggregateError": {
			`throw new (globalThis as any).AggregateError([new Error("east is down"), new Error("west is down")]);`,
			"program", "^AggregateError: east is down$", "file=index.ts,line=2",
		},
		"thrown object":   {`throw { code: 42 };`, "program", "threw an object that is not an Error", ""},
		"missing package": {`require("no-such-package");`, "dependencies", "^Cannot find module 'no-such-package'$", "file=index.ts,line=2"},
		"exit code":       {`process.exit(7);`, "program", "exit code:? 7", ""},
		"killed":          {`process.kill(process.pid, "SIGKILL");`, "program", "killed by a signal, which often means .* out of memory", ""},
		"full heap": {
			`const all: number[][] = []; for (;;) all.push(new Array(1e6).fill(0.5));`,
			"program", "^The program ran out of memory: .*JavaScript heap", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.TypeScript(c.source)
			if name == "type error" {
				job.CheckTypes()
			}
			job.Env["NODE_OPTIONS"] = "--max-old-space-size=400"
			annotation := onlyCause(t, job.Fail(c.reason, "preview"))
			assert.Regexp(t, c.headline, headline(annotation))
			assert.Contains(t, annotation.Properties, c.place)
		})
	}
}

func TestBrokenPolicyPackGivesItsOwnError(t *testing.T) {
	const checks = `import { PolicyPack } from "@pulumi/policy";
new PolicyPack("house-rules", { policies: [{ name: "tags", description: "Tags.", validateResource: () => { %s } }] });
`
	t.Parallel()
	for name, c := range map[string]struct{ source, reason, headline string }{
		"at its start":      {`throw new Error("rules.json is missing");`, "policy", "rules.json is missing"},
		"without a package": {`require("no-such-package");`, "dependencies", "Cannot find module 'no-such-package'"},
		"in a check":        {fmt.Sprintf(checks, `throw new Error("no tags to check");`), "policy", "no tags to check"},
		"by exiting":        {fmt.Sprintf(checks, `console.error("Error: no licence"); process.exit(3);`), "policy", "no licence"},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {}")
			pack := job.PolicyPack("rules", c.source)
			annotation := onlyCause(t, job.Fail(c.reason, "preview", with{"policyPacks": pack}))
			assert.Contains(t, headline(annotation), c.headline)
			assert.Contains(t, annotation.Data, "policy pack")
		})
	}
}

func TestBackendThatIsNotThere(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	missing := onlyCause(t, job.Fail("backend", "up", with{"cloud-url": "file://" + filepath.Join(job.Root, "no", "such")}))
	assert.Contains(t, headline(missing), "does not exist")

	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	away := onlyCause(t, job.Fail("backend", "up", with{"cloud-url": "http://" + closedPort(t)}))
	assert.Regexp(t, "^Pulumi could not reach the backend: .*connection refused", headline(away))
}

func TestDynamicProviderWithoutItsPackages(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`class Table extends pulumi.dynamic.Resource {}
export const booking = new Table({ async create() { return { id: "table-for-4", outs: {} }; } }, "dinner", {}).id;
`)
	step := job.Pass("up")
	assert.Equal(t, "table-for-4", step.Outputs["booking"])
	assert.Contains(t, step.Summary, "`dinner`")
	require.NoError(t, os.Remove(filepath.Join(job.Workspace, "node_modules")))
	annotation := onlyCause(t, job.Fail("dependencies", "destroy"))
	assert.Contains(t, headline(annotation), "@pulumi/pulumi")
	assert.Contains(t, annotation.Data, "Next step: Set install-dependencies")
}

func TestCrashedDynamicProviderGivesItsOwnError(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`class Table extends pulumi.dynamic.Resource {}
new Table({ async create() { console.error(new Error("the kitchen is closed")); process.exit(1); } }, "dinner", {});
`)
	annotation := onlyCause(t, job.Fail("resource", "up"))
	assert.Regexp(t, `^dinner .*: the kitchen is closed$`, headline(annotation))
}
