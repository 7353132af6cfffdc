// Package e2e drives the action from outside, through action.yml and the launcher, with the real Pulumi CLI.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

type with = testlab.With

// passwordOfA is the secret that the provider gives the box named "a".
const passwordOfA = "pw-a-5c1e77b09d"

var binary string

func TestMain(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) (exitCode int) {
	dir, err := os.MkdirTemp("", "stackhand-e2e-")
	if err != nil {
		fmt.Println("cannot make a folder for the binary:", err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "stackhand")
	if err := buildBinary(); err != nil {
		fmt.Println("cannot build the binary:", err)
		return 1
	}
	return m.Run()
}

func buildBinary() error {
	flag := "-ldflags=-s -w"
	cgo := "CGO_ENABLED=0"
	if withRaceDetector {
		flag = "-race"
		cgo = "CGO_ENABLED=1"
	}
	build := exec.Command("go", "build", "-tags=grpcnotrace", flag, "-o", binary, ".")
	build.Dir = testlab.Root()
	build.Env = append(os.Environ(), cgo)
	build.Stderr = os.Stderr
	return build.Run()
}

// newJob has its stacks' keys in a key service. With a passphrase, each Pulumi process that opens a stack spends as long on
// deriving the key as on a small preview. It is logged in, as after an earlier step.
func newJob(t *testing.T) *testlab.Job {
	t.Helper()
	job := newPassphraseJob(t)
	job.UseKeyService()
	testlab.Write(t, job.Home+"/credentials.json", fmt.Sprintf(`{"current": %q}`, job.Backend))
	return job
}

// newPassphraseJob is for the tests of secrets and of passphrases, and for at least one story of each feature.
func newPassphraseJob(t *testing.T) *testlab.Job {
	t.Helper()
	t.Parallel()
	return newSerialJob(t)
}

// newSerialJob is newPassphraseJob for a test that is not to be marked as parallel.
func newSerialJob(t *testing.T) *testlab.Job {
	t.Helper()
	job := testlab.NewJob(t, binary)
	// These only save time: the jobs share what is known of the CLI and what Node.js has compiled, and seldom collect garbage.
	require.NoError(t, os.MkdirAll(job.Env["RUNNER_TOOL_CACHE"], 0o755))
	require.NoError(t, os.Symlink(filepath.Dir(binary), filepath.Join(job.Env["RUNNER_TOOL_CACHE"], pulumi.VersionsFolder)))
	job.Env["NODE_COMPILE_CACHE"] = filepath.Join(filepath.Dir(binary), "node")
	job.Env["GOGC"] = "off"
	job.Env["GOMEMLIMIT"] = "1536MiB"
	if withRaceDetector {
		failOnRace(t, job)
	} else {
		// The tests run side by side, so a second thread finds no free core, and waking it costs a fifth of a preview.
		job.Env["GOMAXPROCS"] = "1"
	}
	return job
}

// failOnRace has the binary write each data race to a file. Its exit code would not do,
// because many tests expect the step to fail, or kill it.
func failOnRace(t *testing.T, job *testlab.Job) {
	prefix := filepath.Join(job.Root, "race-report")
	job.Env["GORACE"] = fmt.Sprintf("log_path='%s' atexit_sleep_ms=0", prefix)
	t.Cleanup(func() {
		reports, err := filepath.Glob(prefix + ".*")
		require.NoError(t, err)
		for _, report := range reports {
			t.Errorf("the binary has a data race:\n%s", testlab.Read(t, report))
		}
	})
}

func urn(name string) string { return "urn:pulumi:dev::shop::testbed:index:Box::" + name }

func decoded[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func archiveName(version string) string { return plugin.Provider("testbed", version, "").Archive() }

func providerHost(t *testing.T, faults ...testlab.Fault) *testlab.Host {
	archive := testlab.ProviderArchive(t)
	return testlab.NewHost(t, map[string][]byte{archiveName("1.0.0"): archive, archiveName("2.0.0"): archive}, faults...)
}

// programFrom writes a program whose provider has to be downloaded.
func programFrom(job *testlab.Job, server string, lines ...string) {
	job.RemovePlugins()
	job.Write("Pulumi.yaml", testlab.Program("shop", fmt.Sprintf("version: 1.0.0, pluginDownloadURL: %q", server), lines...))
}

// cliArchiveName is that of the tests' CLI for this machine.
func cliArchiveName() string {
	return fmt.Sprintf("pulumi-v3.277.0-%s-%s.tar.gz", runtime.GOOS, strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
}

// npmScript is the program that this machine's npm links to.
func npmScript(t *testing.T) string {
	script, err := filepath.EvalSymlinks(testlab.Run(t, "", nil, "which", "npm"))
	require.NoError(t, err)
	return script
}

// addNpm puts npm on the job's PATH, behind some lines of shell.
func addNpm(t *testing.T, job *testlab.Job, first string) {
	testlab.Write(t, filepath.Join(job.Root, "bin", "npm"), fmt.Sprintf("#!/bin/sh\n%s\nexec node %s \"$@\"\n", first, npmScript(t)))
}

func stateFile(job *testlab.Job) string {
	return filepath.Join(job.State, ".pulumi/stacks/shop/dev.json")
}

// published joins all the text that the runner's masks do not cover: outputs, files and comments.
func published(job *testlab.Job, step *testlab.Step) string {
	text := step.Outputs["output"] + step.Outputs["stack-outputs"] + step.Outputs["error-message"]
	for _, output := range []string{"stdout-file", "stderr-file", "report-file", "result-file"} {
		text += step.File(output)
	}
	for _, comment := range job.GitHub.Comments {
		text += comment.Body
	}
	return text
}

func holdLock(job *testlab.Job) string {
	path := filepath.Join(job.State, ".pulumi/locks/organization/shop/dev/theirs.json")
	testlab.Write(job.T, path, `{"pid":77,"username":"ci","hostname":"runner-two","timestamp":"2020-02-02T00:00:00Z"}`)
	return path
}

func awaitStart(job *testlab.Job, box string) {
	testlab.Until(job.T, func() bool { return hasStarted(job, box) })
}

// hasStarted reports whether the provider has begun to create a box that has the input "seconds".
func hasStarted(job *testlab.Job, box string) bool {
	return testlab.Exists(filepath.Join(job.Cloud, box+".box.started"))
}

func entries(t testing.TB, dir string) []os.DirEntry {
	found, err := os.ReadDir(dir)
	require.NoError(t, err)
	return found
}
