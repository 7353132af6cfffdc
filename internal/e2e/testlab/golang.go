package testlab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"
)

// goFolders is where the machine's Go keeps things.
type goFolders struct{ GOROOT, GOCACHE, GOMODCACHE string }

// warmGo downloads and compiles the SDK as the language host will, so that a test's program builds offline and quickly.
// This is no pinned tool, because the result lies in Go's own caches, which can be emptied at any time.
var warmGo = sync.OnceValues(func() (goFolders, error) {
	var folders goFolders
	build := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "./...")
	build.Dir = SampleProgram("go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	printed, err := build.CombinedOutput()
	if err != nil {
		return folders, fmt.Errorf("compiling Pulumi's Go SDK: %w: %s", err, printed)
	}

	// Asked inside the module, Go names the toolchain that the module needs.
	ask := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE")
	ask.Dir = build.Dir
	answer, err := ask.Output()
	if err != nil {
		return folders, err
	}
	err = json.Unmarshal(answer, &folders)
	return folders, err
})

// SampleProgram is the folder of the small program that the repository keeps for a language.
func SampleProgram(language string) string {
	return filepath.Join(Root(), "testdata", "programs", language)
}

// GoProgram writes the project "shop" in the workspace's root, as the module example.com/infra. The files may import
// the standard library, Pulumi's SDK, and example.com/infra/testbed for NewBox. They may also replace go.mod or go.sum.
func (j *Job) GoProgram(files map[string]string) {
	j.T.Helper()
	j.InstallGo()
	// With a lasting target, Go links the program again only when it has changed.
	j.Write("Pulumi.yaml", fmt.Sprintf("name: shop\nruntime: {name: go, options: {buildTarget: %q}}\n", filepath.Join(j.Root, "program")))
	for _, name := range []string{"go.mod", "go.sum", "testbed/box.go"} {
		j.Write(name, Read(j.T, filepath.Join(SampleProgram("go"), name)))
	}
	WriteAll(j.T, j.Workspace, files)
}

// InstallGo gives the job a Go that has Pulumi's SDK in its caches, and downloads nothing.
func (j *Job) InstallGo() {
	j.T.Helper()
	link := filepath.Join(j.Root, "bin", "go")
	if Exists(link) {
		return
	}
	folders, err := warmGo()
	require.NoError(j.T, err)
	require.NoError(j.T, os.Symlink(filepath.Join(folders.GOROOT, "bin", "go"), link))
	j.Env["GOCACHE"] = folders.GOCACHE
	j.Env["GOMODCACHE"] = folders.GOMODCACHE
	j.Env["GOPROXY"] = "off"
	j.Env["GOTOOLCHAIN"] = "local"
	j.Env["CGO_ENABLED"] = "0"
	// Otherwise Go starts a background process that writes to the job's home while the test removes it.
	j.Shell("go telemetry off")
}
