// Package testlab is for tests: the pinned tools, a stand-in for the Actions runner, and loopback servers.
package testlab

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	toolsMu sync.Mutex
	tools   = map[string]string{}
)

// Root is the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Tool returns the folder of a pinned tool, which is built if the user's cache lacks it.
func Tool(t testing.TB, name string) string {
	t.Helper()
	toolsMu.Lock()
	defer toolsMu.Unlock()
	if tools[name] == "" {
		build := exec.Command(filepath.Join(Root(), "testdata", "tools", "build"), name)
		build.Stderr = os.Stderr
		folder, err := build.Output()
		require.NoError(t, err, "building %s", name)
		tools[name] = strings.TrimSpace(string(folder))
	}
	return tools[name]
}

// CLI is the folder of the Pulumi that a job has on its PATH. TEST_CLI names another tool than the usual one.
func CLI(t testing.TB) string { return Tool(t, cmp.Or(os.Getenv("TEST_CLI"), "pulumi")) }

// Testbed is the binary that is the test provider, language host or policy pack, depending on its name.
func Testbed(t testing.TB) string {
	return filepath.Join(Tool(t, "testbed"), "pulumi-resource-testbed")
}

// Write makes a file and its folders. One that starts with "#!" is executable.
func Write(t testing.TB, path, content string) {
	t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// WriteAll makes files below dir.
func WriteAll(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		Write(t, filepath.Join(dir, name), content)
	}
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// Link gives a large file a second name. It copies the file where a hard link is not possible.
func Link(t testing.TB, from, to string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o755))
	err := os.Link(from, to)
	if err == nil {
		return
	}
	source, err := os.Open(from)
	require.NoError(t, err)
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE, 0o755)
	require.NoError(t, err)
	defer copied.Close()
	_, err = io.Copy(copied, source)
	require.NoError(t, err)
}

// Run runs a command that must succeed, and returns all that it printed.
func Run(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = env
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v: %s", command, printed)
	return strings.TrimSpace(string(printed))
}

// Git runs git without the user's settings.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	command := []string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"}
	// After a large commit, git would go on packing in the background while the test removes its folder.
	command = append(command, "-c", "gc.auto=0", "-c", "maintenance.auto=false")
	command = append(command, args...)
	return Run(t, dir, env, command...)
}

// Commit commits everything in dir, making it a repository if need be, and returns the commit.
func Commit(t testing.TB, dir string) string {
	t.Helper()
	Git(t, dir, "init", "--quiet", "--initial-branch=main")
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--message=change")
	return Git(t, dir, "rev-parse", "HEAD")
}

// Until waits for a condition. The limit only keeps a broken test from hanging.
func Until(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 10*time.Millisecond)
}
