// Package e2e drives the action from outside, through action.yml and the launcher, with the real Pulumi CLI.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/testlab"
)

type with = testlab.With

// passwordOfA is the secret that the provider gives the box named "a".
const passwordOfA = "pw-a-5c1e77b09d"

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stackhand-e2e-")
	if err == nil {
		binary = filepath.Join(dir, "stackhand")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")
		build.Dir, build.Env, build.Stderr = testlab.Root(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		err = build.Run()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Println("cannot build the binary:", err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func newJob(t *testing.T) *testlab.Job {
	t.Helper()
	t.Parallel()
	return testlab.NewJob(t, binary)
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

func stateFile(job *testlab.Job) string {
	return filepath.Join(job.State, ".pulumi/stacks/shop/dev.json")
}

// published is all that leaves the runner without passing its masks.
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
	testlab.Until(job.T, func() bool { return testlab.Exists(filepath.Join(job.Cloud, box+".box.started")) })
}

func entries(t testing.TB, dir string) []os.DirEntry {
	found, err := os.ReadDir(dir)
	require.NoError(t, err)
	return found
}
