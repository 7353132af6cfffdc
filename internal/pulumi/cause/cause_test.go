package cause

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClean(t *testing.T) {
	const (
		running = "Running program '/repo/index.ts' failed with an unhandled exception:\n"
		own     = "    at Object.<anonymous> (/repo/index.ts:2:16)"
		loader  = "    at Module._compile (node:internal/modules/cjs/loader:1521:14)\n" +
			"    at Object.runProgram [as init] (/repo/node_modules/@pulumi/cmd/run/run.ts:541:33)"
	)
	for name, c := range map[string]struct{ given, want string }{
		"TypeScript compiler": {
			running + "TSError: ⨯ Unable to compile TypeScript:\nindex.ts(2,7): error TS2322: no\nindex.ts(3,7): error TS2304: never",
			"index.ts(2,7): error TS2322: no\nindex.ts(3,7): error TS2304: never",
		},
		"error that refers to itself": {
			running + "<ref *1> Error: no region\n" + own + "\n" + loader + " {\n  promise: Promise { <rejected> [Circular *1] }\n}",
			"no region\n" + own,
		},
		"error with properties": {
			running + "Error: no region\n" + own + "\n" + loader + " {\n  code: 7\n}",
			"no region\n" + own + " {\n  code: 7\n}",
		},
		"missing module": {
			"Error: Cannot find module 'pg'\nRequire stack:\n- /repo/index.ts\n- /repo/node_modules/run.js\n" + own + "\n" + loader +
				" {\n  code: 'MODULE_NOT_FOUND',\n  requireStack: [\n    '/repo/index.ts'\n  ]\n}",
			"Cannot find module 'pg'\n" + own,
		},
		"syntax error": {
			running + "/repo/b.js:1\nconst a = {;\n           ^\n\nSyntaxError: Unexpected token ';'",
			"SyntaxError: Unexpected token ';'\n/repo/b.js:1\nconst a = {;\n           ^",
		},
		"AggregateError without a message": {
			running + "AggregateError: \n" + loader + " {\n  [errors]: [\n    Error: east is down\n" + loader + ",\n    Error: west is down\n  ]\n}",
			"AggregateError: east is down\n  [errors]: [\n    Error: east is down,\n    Error: west is down\n  ]\n}",
		},
		"object that is printed whole": {
			running + "{\n  stack: 'none',\n  message: 'no quota'\n}",
			"no quota\n{\n  stack: 'none',\n  message: 'no quota'\n}",
		},
		"object without a message": {
			running + "[object Object]",
			"The program threw an object that is not an Error and has no message, so Pulumi shows it only as [object Object].",
		},
		"thrown undefined": {
			running + "TypeError: Cannot read properties of undefined (reading 'name')\n    at process.uncaughtHandler (/repo/node_modules/run.ts:421:24)",
			"The program threw undefined, or rejected a promise with it, in place of an Error.",
		},
		"error without a message":         {running + "Error\n" + own + "\n" + loader, "Error\n" + own},
		"sentence that begins as a frame": {"bad subnets\n    at least two are needed (node: a)", "bad subnets\n    at least two are needed (node: a)"},
		"multierror":                      {"3 errors occurred:\n\t* one\n\t* two\n\t* three\n\n", "one\n\t* two\n\t* three"},
		"nested multierror":               {"updating: 2 errors occurred:\n\t* 1 error occurred:\n\t* one\n\n\n\t* two", "updating: one\n\t* two"},
		"numbered multierror":             {"2 errors occurred:\n    0) one\n    1) two", "one\n    1) two"},
		"multierror with a consequence": {
			"an unhandled error occurred: program failed: \n2 errors occurred:\n\t* rpc error: code = Unavailable desc = resource monitor shut down\n\t* no zone",
			"no zone",
		},
		"line that announces the next": {"validation failed:\n  size is too large\n  zone is missing", "validation failed: size is too large\n  zone is missing"},
		"Go panic": {
			"panic: nil map\n\ngoroutine 9 [running]:\npanic({0x1})\n\truntime/panic.go:7 +0x1\ninfra/app.Labels(...)\n\tinfra/app/app.go:5\n" +
				"github.com/pulumi/pulumi/sdk/v3/go/pulumi.Run(0x1)\n\tgithub.com/pulumi/pulumi/sdk/v3@v3.277.0/go/pulumi/run.go:53 +0x28\n" +
				"main.main()\n\tinfra/main.go:15 +0x25\n\ngoroutine 2 [select]:\nmain.idle()\n\tinfra/main.go:30 +0x1\nexit status 2",
			"panic: nil map\ninfra/app.Labels(...)\n\tinfra/app/app.go:5\nmain.main()\n\tinfra/main.go:15",
		},
		"missing go.sum entry": {"/go/pkg/mod/a@v1.0.0/a.go:27:2: missing go.sum entry for b", "missing go.sum entry for b"},
		".NET wrapper": {
			"Running program '/repo/bin/shop.dll' failed with an unhandled exception:\n" +
				"System.Reflection.TargetInvocationException: Exception has been thrown by the target of an invocation.\n ---> System.Exception: no zone\n" +
				"   at Shop.Stack..ctor() in /repo/Stack.cs:line 21\n   --- End of inner exception stack trace ---\n" +
				"   at async Task<int> Pulumi.Deployment.RunAsync(Func<Task> func) in /_/sdk/Pulumi/Deployment.cs:line 9\n   at System.Activator.CreateInstance[T]()",
			"System.Exception: no zone\n   at Shop.Stack..ctor() in /repo/Stack.cs:line 21",
		},
		"broken state": {
			"The Pulumi CLI encountered a snapshot integrity error. This is a bug!\n\nGo Version:        go1.26\nEnv Vars:          A=b\n" +
				"Error:             a refers to missing resource\n\nStack Trace:\n\ngoroutine 1 [running]:",
			"The stack's state is inconsistent: a refers to missing resource",
		},
		"login that blames our variable": {
			"could not log in\n\nThis backend comes from the PULUMI_BACKEND_URL environment variable, which takes precedence.",
			"could not log in",
		},
		"nothing but wrapping": {"program failed:", "program failed:"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, Clean(c.given)) })
	}
}

func TestIsEcho(t *testing.T) {
	for message, want := range map[string]bool{
		"update failed": true,
		"an unhandled error occurred: Program exited with non-zero exit code: 1":           true,
		"Resource monitor has terminated, shutting down":                                   true,
		"program failed: \n1 error occurred:\n\t* resource monitor shut down":              true,
		"program failed: \n2 errors occurred:\n\t* resource monitor shut down\n\t* no vpc": false,
		"update failed: the disk is full":                                                  false,
	} {
		assert.Equal(t, want, IsEcho(message), message)
	}
}

func TestEndOfAProcess(t *testing.T) {
	const exited = "an unhandled error occurred: program exited with non-zero exit code: "
	for name, c := range map[string]struct {
		evidence Evidence
		want     string
	}{
		"silent": {Evidence{Error: exited + "3"}, "The program ended with exit code 3."},
		"one line that is not marked": {
			Evidence{Error: exited + "3", Printed: "go: downloading a v1\nset REGION first"},
			"The program ended with exit code 3, after printing: set REGION first",
		},
		"several lines that are not marked": {
			Evidence{Error: exited + "3", Printed: "reading\nREGION is not set\nbye"},
			"The program ended with exit code 3, after printing: REGION is not set\nIts last output:\nreading\nREGION is not set\nbye",
		},
		"killed after a logged error": {
			Evidence{Error: exited + "137", Printed: "Error: retrying"},
			"The program was killed (exit code 137), which often means that the runner ran out of memory.\nIts last output:\nError: retrying",
		},
		"Go without memory": {
			Evidence{Error: exited + "2", Printed: "fatal error: runtime: out of memory\nruntime stack:\nruntime.throw({0x4})\n\truntime/panic.go:1229 +0x48 fp=0x7\n" +
				"goroutine 1 gp=0x3 m=0 [running]:\nmain.main()\n\tinfra/main.go:3 +0x1 fp=0x7"},
			"The program ran out of memory: fatal error: runtime: out of memory\nmain.main()\n\tinfra/main.go:3",
		},
		"only the language host's guess": {
			Evidence{Error: exited + "-1. Detected a possible out of memory error. Consider increasing the memory."},
			"The program was stopped, and Pulumi suspects that it ran out of memory.",
		},
		"killed compiler": {
			Evidence{Error: "error in compiling Go: unable to run `go build`: signal: killed"},
			"The compiler was killed, which often means that the runner ran out of memory.",
		},
		"a cloud's own lack of memory": {Evidence{Error: "the function ran out of memory"}, "the function ran out of memory"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, c.evidence.Message()) })
	}
}

func TestOfInstaller(t *testing.T) {
	const failed = "\ninstall failed with exit code 1."
	for name, c := range map[string]struct{ printed, want string }{
		"npm": {
			"npm warn deprecated a@1\nnpm error code EUSAGE\nnpm error\nnpm error `npm ci` needs a lock file in sync.\nnpm error\n" +
				"npm error Missing: a@1 from lock file\nnpm error\nnpm error Clean install a project\nnpm error Usage:\nnpm error npm ci",
			"`npm ci` needs a lock file in sync.\nMissing: a@1 from lock file" + failed,
		},
		"pip under Pulumi": {
			"Installing dependencies...\n\nCreating virtual environment...\nCollecting a\n  Using cached a.whl\nRequirement already satisfied: pip\n" +
				"ERROR: No matching distribution found for b\n[notice] A new release of pip is available\n" +
				"error: installing dependencies: pip install: exit status 1\npip install: exit status 1",
			"ERROR: No matching distribution found for b" + failed,
		},
		"uv": {
			"Using Python 3.12.15 environment at: venv\nerror: No solution found when resolving dependencies\n  cause: b was not found",
			"No solution found when resolving dependencies\n  cause: b was not found" + failed,
		},
		"go": {
			"go: downloading a v1.0.0\ngo: b@v9.0.0: unknown revision\nerror: installing dependencies: go mod tidy: exit status 1",
			"go: b@v9.0.0: unknown revision" + failed,
		},
		"only Pulumi's word": {
			"Installing dependencies...\nerror: installing dependencies: poetry: exit status 1",
			"installing dependencies: poetry: exit status 1" + failed,
		},
		"script": {"sh: pnpm: command not found", "install failed with exit code 1, after printing: sh: pnpm: command not found"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, OfInstaller("install", 1, c.printed)) })
	}
}

func TestInnermostPlace(t *testing.T) {
	for name, c := range map[string]struct {
		message string
		want    Place
	}{
		"Node.js":             {"no\n    at f (/repo/node_modules/a.js:1:2)\n    at g (/repo/index.ts:12:5)", Place{"/repo/index.ts", 12}},
		"folder with a space": {"no\n    at g (/my repo/index.ts:12:5)", Place{"/my repo/index.ts", 12}},
		"Python":              {"E\n  File \"/repo/a.py\", line 4\n  File \"/repo/b.py\", line 9", Place{"/repo/b.py", 9}},
		".NET":                {"E\n   at Shop.Stack..ctor() in /repo/Stack.cs:line 21", Place{"/repo/Stack.cs", 21}},
		"YAML":                {"no\n  on Pulumi.yaml line 4:", Place{"Pulumi.yaml", 4}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, Places(c.message)[0]) })
	}
}
