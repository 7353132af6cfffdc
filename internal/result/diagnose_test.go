package result

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	programExited = "an unhandled error occurred: Program exited with non-zero exit code: "
	dynamicShelf  = "urn:pulumi:dev::shop::pulumi-nodejs:dynamic:Resource::shelf"
	lostPlugin    = "error reading from server: EOF"
	providerDump  = "Detected that /home/.pulumi/plugins/resource-testbed-v1.0.0/pulumi-resource-testbed exited prematurely. \n" +
		"       This is *always* a bug in the provider. Please report the issue to the provider author as appropriate.\n" +
		"       To assist with debugging we have dumped the STDOUT and STDERR streams of the plugin:"
)

// failedRun is what a failed operation leaves behind.
type failedRun struct {
	printed  string
	warnings []Cause
	errors   []Cause
	stderr   string
	exitCode int
}

func (r failedRun) diagnose() *Failure {
	collector := NewCollector(false)
	for line := range strings.Lines(r.printed) {
		collector.Add(diagnosticLine("info#err", "", line))
	}
	for _, warning := range r.warnings {
		collector.Add(diagnosticLine("warning", warning.URN, warning.Message))
	}
	for _, one := range r.errors {
		collector.Add(diagnosticLine("error", one.URN, one.Message))
	}
	collector.Add(diagnosticLine("error", "", "update failed"))
	return collector.Diagnose(max(r.exitCode, 1), r.stderr, inWorkspace)
}

func ofProgram(messages ...string) []Cause {
	var causes []Cause
	for _, message := range messages {
		causes = append(causes, Cause{Message: message})
	}
	return causes
}

func on(urn string, messages ...string) []Cause {
	causes := ofProgram(messages...)
	for i := range causes {
		causes[i].URN = urn
	}
	return causes
}

func headline(one Cause) string {
	line, _, _ := strings.Cut(one.Message, "\n")
	return line
}

func place(one Cause) string {
	if one.File == "" {
		return ""
	}
	return fmt.Sprint(one.File, ":", one.Line)
}

func TestRecordedPythonFailures(t *testing.T) {
	cases := map[string]struct {
		reason          Reason
		headline, place string
		keeps           string
	}{
		"nested":    {ReasonProgram, "KeyError: 'huge'", "sizes.py:5", `sizes.memory("huge")`},
		"apply":     {ReasonProgram, "ValueError: invalid literal for int() with base 10: 'http'", "__main__.py:3", "int(text)"},
		"chained":   {ReasonProgram, "RuntimeError: settings.json is broken", "__main__.py:7", "JSONDecodeError: Expecting property name"},
		"group":     {ReasonProgram, "ExceptionGroup: checks: ValueError: no zone", "__main__.py:3", "KeyError: 'cidr'"},
		"sdk":       {ReasonProgram, "TypeError: Expected resource options to be a ResourceOptions instance", "__main__.py:3", `opts="protect"`},
		"multiline": {ReasonProgram, "ValueError: 2 settings are wrong", "__main__.py:3", "wrong\nzone\n  is missing\nsize\n  is too large"},
		"syntax":    {ReasonProgram, "SyntaxError: '[' was never closed", "network.py:1", `zones = ["a", "b"`},
		"module":    {ReasonDependencies, "ModuleNotFoundError: No module named 'pulumi_shop'", "__main__.py:2", "import pulumi_shop"},
		"nosdk":     {ReasonDependencies, "ModuleNotFoundError: No module named 'pulumi'", "", "Have you run pip install?"},
		"config":    {ReasonProgram, "Missing required configuration variable 'shop:zone'", "", "pulumi config set"},
		"memory":    {ReasonProgram, "Ran out of memory: MemoryError", "__main__.py:3", "bytearray"},
		"killed":    {ReasonProgram, "The program was killed by a signal, which often means that the runner ran out of memory.", "", "signal"},
		"dynamic":   {ReasonResource, "the warehouse is full", "", "warehouse"},
		"resource":  {ReasonResource, "quota exceeded", "", "quota"},
	}
	files, err := filepath.Glob("testdata/python/*.jsonl")
	require.NoError(t, err)
	require.Len(t, files, len(cases))
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			log, err := os.ReadFile("testdata/python/" + name + ".jsonl")
			require.NoError(t, err)
			collector := NewCollector(false)
			for line := range bytes.Lines(log) {
				collector.Add(line)
			}
			failure := collector.Diagnose(1, "", inWorkspace)
			require.Len(t, failure.Causes, 1)
			only := failure.Causes[0]
			assert.Equal(t, c.reason, failure.Reason)
			assert.Equal(t, c.headline, headline(only))
			assert.Equal(t, c.place, place(only))
			assert.Contains(t, only.Message, c.keeps)
			assert.NotRegexp(t, `site-packages|/usr/lib|python-exec|unhandled exception|monitor`, only.Message)
		})
	}
}

func TestRunWithOneCause(t *testing.T) {
	const nodeCrash = "/repo/rules/index.js:3\nbox.tags.length\n    ^\nTypeError: no tags\n    at check (/repo/rules/index.js:3:5)\nNode.js v20.20.2"
	for name, c := range map[string]struct {
		run             failedRun
		reason          Reason
		headline, place string
		advice          string
	}{
		"Go compiler": {
			run: failedRun{
				printed: "go: downloading a/b v1.0.0\n# shop\n./main.go:17:2: undefined: vpc",
				errors:  ofProgram("error in compiling Go: unable to run `go build`: exit status 1"),
			},
			reason: ReasonProgram, headline: "./main.go:17:2: undefined: vpc", place: "main.go:17",
		},
		"Go panic after a logged error": {
			run: failedRun{
				printed: "error: retrying\npanic: boom\ngoroutine 1 [running]:\nmain.main()\n\t/repo/main.go:8 +0x2",
				errors:  ofProgram(programExited + "2"),
			},
			reason: ReasonProgram, headline: "panic: boom", place: "main.go:8",
		},
		"Go module that the CLI itself misses": {
			run: failedRun{
				printed: "go: updates to go.mod needed; to update it:\n\tgo mod tidy",
				stderr:  "error: failed to discover package requirements: failed to get modules: exit status 1",
			},
			reason: ReasonDependencies, headline: "go: updates to go.mod needed; to update it: go mod tidy", advice: "install-dependencies",
		},
		"missing package": {
			run:    failedRun{errors: ofProgram("Error: Cannot find module '@pulumi/aws'")},
			reason: ReasonDependencies, headline: "Cannot find module '@pulumi/aws'", advice: "install-dependencies",
		},
		"missing file of the program": {
			run:    failedRun{errors: ofProgram("Error: Cannot find module './network'")},
			reason: ReasonProgram, headline: "Cannot find module './network'",
		},
		"missing package of a command that a provider ran": {
			run:    failedRun{errors: on(box, "running build.sh: Cannot find module 'webpack'")},
			reason: ReasonResource, headline: "running build.sh: Cannot find module 'webpack'",
		},
		"missing package of a dynamic provider": {
			run:    failedRun{errors: on(dynamicShelf, "Cannot find module 'pg'\nRequire stack:\n- \n- /repo/node_modules/@pulumi/pulumi/index.js")},
			reason: ReasonDependencies, headline: "Cannot find module 'pg'", advice: "install-dependencies",
		},
		"dynamic provider that dies": {
			run:    failedRun{printed: "Error: no token\n    at Object.<anonymous> (<anonymous>:9:36)", errors: on(dynamicShelf, lostPlugin)},
			reason: ReasonResource, headline: "no token",
		},
		"policy pack that dies": {
			run:    failedRun{printed: nodeCrash, errors: ofProgram("failed to run policy: " + lostPlugin)},
			reason: ReasonPolicy, headline: "TypeError: no tags", place: "rules/index.js:3", advice: "no violation",
		},
		"policy pack whose relative paths are not the program's": {
			run: failedRun{
				printed: "index.ts(2,7): error TS2322: no",
				stderr:  `error: policy pack "rules" failed to start: could not read plugin [rules]: exit status 1`,
			},
			reason: ReasonPolicy, headline: "index.ts(2,7): error TS2322: no", advice: "no violation",
		},
		"policy pack without its packages": {
			run: failedRun{
				printed: "node:internal/modules/cjs/loader:1210\n  throw err;\n  ^\nError: Cannot find module '@pulumi/policy'",
				stderr:  `error: policy pack "rules" failed to start: could not read plugin [rules]: exit status 1`,
			},
			reason: ReasonDependencies, headline: "Cannot find module '@pulumi/policy'", advice: "policy pack's own",
		},
		"policy pack that throws before it listens": {
			run: failedRun{
				printed: "error: [runtime] Running program '/repo/rules' failed with an unhandled exception:\n    Error: no rules\n    at f (/repo/rules/index.ts:1:7)",
				stderr:  "error: policy pack not started: could not read policy pack port: EOF",
			},
			reason: ReasonPolicy, headline: "no rules", place: "rules/index.ts:1", advice: "no violation",
		},
		"provider that panics": {
			run: failedRun{
				printed: "Error: something that the program logged",
				errors:  append(on(box, lostPlugin), ofProgram(providerDump+"starting\npanic: nil map\n\ngoroutine 7 [running]:\nmain.create()\n\t/build/main.go:4 +0x1")...),
			},
			reason: ReasonResource, headline: "panic: nil map",
		},
		"provider that does not start": {
			run: failedRun{errors: append(ofProgram(providerDump+"fatal: no libc"),
				on("urn:pulumi:dev::shop::pulumi:providers:testbed::default", "could not read plugin [/p/pulumi-resource-testbed]: exit status 127")...)},
			reason: ReasonPlugin, headline: "fatal: no libc",
		},
		"provider that vanishes": {
			run:    failedRun{errors: append(on(box, lostPlugin), ofProgram(providerDump)...)},
			reason: ReasonResource, headline: "The provider crashed or was killed while Pulumi was waiting for it.",
		},
		"provider that loses its own connection": {
			run:    failedRun{printed: "Error: unrelated", errors: on(box, "creating topic: rpc error: code = Unavailable desc = "+lostPlugin)},
			reason: ReasonResource, headline: "creating topic: " + lostPlugin,
		},
		"invocation that quotes a command": {
			run:    failedRun{printed: "Error: unrelated", errors: ofProgram("invocation of a:b:c returned an error: git fetch: exit status 128")},
			reason: ReasonProgram, headline: "invocation of a:b:c returned an error: git fetch: exit status 128",
		},
		"bridged provider that says it twice": {
			run: failedRun{errors: on(box,
				"  sdk-v2/provider2.go:566: sdk.helper_schema: creating Bucket (a): BucketAlreadyExists: provider=aws@6.66.2",
				"1 error occurred:\n\t* creating Bucket (a): BucketAlreadyExists\n\n")},
			reason: ReasonResource, headline: "creating Bucket (a): BucketAlreadyExists",
		},
		"program that passes a resource's error on": {
			run:    failedRun{printed: "panic: no quota", errors: append(ofProgram("program failed: no quota", programExited+"2"), on(box, "no quota")...)},
			reason: ReasonResource, headline: "no quota",
		},
		"provider's own 403": {
			run:    failedRun{errors: on(box, "operation error S3: CreateBucket, https response error StatusCode: 403, api error AccessDenied: Access Denied")},
			reason: ReasonResource, headline: "operation error S3: CreateBucket, https response error StatusCode: 403, api error AccessDenied: Access Denied",
		},
		"provider's words about a lock": {
			run:    failedRun{errors: on(box, "the stack is currently locked by 1 lock")},
			reason: ReasonResource, headline: "the stack is currently locked by 1 lock",
		},
		"program's own 401 and secrets": {
			run:    failedRun{errors: ofProgram("[401] failed to decrypt: stack web not found")},
			reason: ReasonProgram, headline: "[401] failed to decrypt: stack web not found",
		},
		"credentials that expire during the update": {
			run:    failedRun{errors: on(box, "post-step event returned an error: failed to save snapshot: blob (code=Unknown): ExpiredToken: gone")},
			reason: ReasonAuth, advice: "fresh credentials",
			headline: "This job's credentials for the backend have expired: failed to save snapshot: ExpiredToken: gone",
		},
		"V8 without memory": {
			run: failedRun{
				printed: "<--- Last few GCs --->\nFATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n 1: 0xb78db3 node::Abort() [node]",
				errors:  ofProgram(programExited + "-1. Detected a possible out of memory error. Consider increasing the memory"),
			},
			reason: ReasonProgram, advice: "max-old-space-size",
			headline: "The program ran out of memory: FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
		},
		"CLI that is killed": {
			run:    failedRun{printed: "Error: unrelated", exitCode: 137},
			reason: ReasonOther, advice: "more memory",
			headline: "Pulumi was killed (exit code 137), which often means that the runner ran out of memory.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			failure := c.run.diagnose()
			require.Len(t, failure.Causes, 1, failure.Error())
			assert.Equal(t, c.reason, failure.Reason)
			assert.Equal(t, c.headline, headline(failure.Causes[0]))
			assert.Equal(t, c.place, place(failure.Causes[0]))
			assert.Contains(t, failure.NextStep, c.advice)
			assert.Equal(t, c.advice == "", failure.NextStep == "", failure.NextStep)
		})
	}
}

func TestSecondCauseIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		run    failedRun
		second string
	}{
		"a panic": {
			failedRun{printed: "panic: index out of range", errors: append(on(box, "no quota"), ofProgram(programExited+"2")...)},
			"panic: index out of range",
		},
		"a state that was not saved": {
			failedRun{errors: on(box, "no quota"), stderr: "error: saving update info: blob (code=Unknown): dial tcp: connection refused"},
			"Pulumi could not reach the backend: saving update info: dial tcp: connection refused",
		},
	} {
		t.Run(name, func(t *testing.T) {
			failure := c.run.diagnose()
			require.Len(t, failure.Causes, 2)
			assert.Equal(t, "no quota", failure.Causes[0].Message)
			assert.Equal(t, c.second, headline(failure.Causes[1]))
		})
	}
}

func TestDotnetBuildErrorIsTakenFromStdout(t *testing.T) {
	collector := NewCollector(false)
	collector.Add(diagnosticLine("info", "", "  Determining projects to restore..."))
	collector.Add(diagnosticLine("info", "", "/repo/Program.cs(7,5): error CS1002: ; expected [/repo/shop.csproj]"))
	collector.Add(diagnosticLine("error", "", "'dotnet build -nologo .' exited with non-zero exit code: 1"))
	only := collector.Diagnose(1, "", inWorkspace).Causes[0]
	assert.Equal(t, "/repo/Program.cs(7,5): error CS1002: ; expected [/repo/shop.csproj]", headline(only))
	assert.Equal(t, "Program.cs:7", place(only))
}

func TestReasonOfACommand(t *testing.T) {
	const meta = `read ".pulumi/meta.yaml": blob (key ".pulumi/meta.yaml") (code=Unknown): `
	for name, c := range map[string]struct {
		exitCode int
		message  string
		reason   Reason
		advice   string
	}{
		"refused by S3":          {1, meta + "operation error S3: GetObject, api error SignatureDoesNotMatch", ReasonAuth, "AWS_ACCESS_KEY_ID"},
		"refused by GCS":         {1, meta + "googleapi: got HTTP response code 401", ReasonAuth, "GOOGLE_CREDENTIALS"},
		"no Azure account":       {1, `unable to open bucket "azblob://state": azureblob: Options.AccountName is required`, ReasonAuth, "AZURE_STORAGE_ACCOUNT"},
		"refused by Vault":       {1, "secrets (code=Unknown): Error making API request.\nCode: 403.", ReasonAuth, "VAULT_SERVER_TOKEN"},
		"unknown key":            {1, "secrets (code=NotFound): NotFoundException: Alias is not found.", ReasonAuth, "check the key"},
		"no token":               {255, "PULUMI_ACCESS_TOKEN must be set for login during non-interactive CLI sessions", ReasonAuth, "oidc-organization"},
		"missing bucket":         {1, "could not list bucket: blob (code=NotFound): NoSuchBucket", ReasonBackend, "create the bucket"},
		"unreachable bucket":     {1, meta + "dial tcp: connection refused", ReasonBackend, "can reach it"},
		"unreachable Vault":      {1, "secrets (code=Unknown): dial tcp: connection refused", ReasonBackend, "secrets provider's address"},
		"wrong passphrase":       {1, "constructing secrets manager of type \"passphrase\": incorrect passphrase", ReasonAuth, "passphrase is wrong"},
		"old CLI, missing stack": {255, "no stack named 'dev' found", ReasonStackNotFound, "upsert"},
		"old CLI, anything else": {255, "new words", ReasonOther, ""},
		"exit code 2":            {2, "new words", ReasonInput, ""},
		"exit code 3":            {3, "new words", ReasonAuth, "PULUMI_ACCESS_TOKEN"},
		"exit code 6":            {6, "new words", ReasonStackNotFound, "upsert"},
		"exit code 7":            {7, "new words", ReasonUnexpectedChanges, "expect-no-changes"},
		"exit code 8":            {8, "update cancelled", ReasonCancelled, ""},
	} {
		t.Run(name, func(t *testing.T) {
			failure := DiagnoseText(c.exitCode, "warning: something else\nerror: "+c.message)
			assert.Equal(t, c.reason, failure.Reason)
			assert.Contains(t, failure.NextStep, c.advice)
		})
	}
}

func TestPanicOfTheCLIIsNoBadInput(t *testing.T) {
	const frames = "\n\ngoroutine 1 [running]:\nruntime.main()\n\truntime/proc.go:1 +0x1"
	for name, stderr := range map[string]string{
		"bare":        "panic: boom" + frames,
		"in a banner": "=====\nThe Pulumi CLI encountered a fatal error. This is a bug!\n=====\nGo Compiler:      gc\nPanic:            boom" + frames,
	} {
		t.Run(name, func(t *testing.T) {
			failure := DiagnoseText(2, stderr)
			assert.Equal(t, ReasonOther, failure.Reason)
			assert.Equal(t, "panic: boom\nPulumi ended with exit code 2.", failure.Error())
		})
	}
}

func FuzzErrorText(f *testing.F) {
	f.Add("error: the stack is currently locked by 1 lock(s)\n x: created by a@b (pid 1) at 2026-01-01T00:00:00Z")
	f.Add("Traceback (most recent call last):\n  File \"a.py\", line 1\nE\n on Pulumi.yaml line 3")
	f.Add(providerDump + "panic: x\n\ngoroutine 1 [running]:\nmain.main()\n\ta.go:1")
	f.Add("a.js:1\nx\n^\nAggregateError: \n    at b (node:a:1:1) {\n  [errors]: [\n 2 errors occurred:\n\t* ---> a")
	f.Fuzz(func(t *testing.T, text string) {
		run := failedRun{printed: text, errors: append(ofProgram(text), on(box, text)...), stderr: text}
		for _, failure := range []*Failure{DiagnoseText(1, text), run.diagnose()} {
			require.NotEmpty(t, failure.Reason)
			require.NotEmpty(t, failure.Brief(100))
			require.NotContains(t, failure.Error(), "\x1b")
		}
	})
}
