//go:build release

package e2e

import (
	"debug/macho"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// publishedRepository is a git repository with this checkout's files, committed or not.
func publishedRepository(t *testing.T) (url string) {
	dir := t.TempDir()
	for name := range strings.SplitSeq(testlab.Git(t, testlab.Root(), "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		file := filepath.Join(testlab.Root(), name)
		if testlab.Exists(file) {
			testlab.Write(t, filepath.Join(dir, name), testlab.Read(t, file))
		}
	}
	testlab.Commit(t, dir)
	return "file://" + dir
}

func clone(t *testing.T, url string) string {
	dir := t.TempDir()
	testlab.Git(t, dir, "clone", url, ".")
	return dir
}

func deployingJob(t *testing.T, action string) *testlab.Job {
	job := testlab.NewJob(t, "")
	job.Action = action
	job.Program("a: {}")
	return job
}

func deployWithCLI(t *testing.T, program string) {
	job := deployingJob(t, "")
	job.Shell("env -u GITHUB_ACTIONS " + program + " up --upsert --stack-name dev --cloud-url file://" + job.State)
	assert.Equal(t, []string{"a"}, job.Boxes())
}

// assertIsSmall also fails for a build without the tag grpcnotrace, which is 8 MB larger.
func assertIsSmall(t *testing.T, binary string) {
	t.Helper()
	content := testlab.Read(t, binary)
	assert.Less(t, len(content), 25_000_000, binary)
	assert.False(t, strings.Contains(content, "golang.org/x/net/trace."), "%s has gRPC's debug pages", binary)
}

// lastingClone has the same path in each run from this checkout, without which Go's build cache would not serve it.
func lastingClone(t *testing.T, url string) string {
	userCache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(userCache, "stackhand-clones", testlab.SHA256([]byte(testlab.Root())))
	require.NoError(t, os.RemoveAll(dir))
	testlab.Git(t, "", "clone", url, dir)
	return dir
}

func TestBeforeAnyRelease(t *testing.T) {
	source := lastingClone(t, publishedRepository(t))
	testlab.Write(t, source+"/internal/launcher/release.json", `{"binaries": {}}`)
	job := deployingJob(t, source)
	withGo(t, job)
	assert.Contains(t, job.Pass("up").Log(), "built from source")
	assert.Equal(t, []string{"a"}, job.Boxes())
	built, _ := filepath.Glob(job.Temp + "/stackhand-build-*/stackhand")
	require.Len(t, built, 1)
	assertIsSmall(t, built[0])
	job.Finish()
	assert.Empty(t, entries(t, job.Temp))

	bin := t.TempDir()
	testlab.Run(t, source, append(os.Environ(), "GOBIN="+bin), "go", "install", "-tags", "grpcnotrace", ".")
	deployWithCLI(t, bin+"/stackhand")
}

func hasUUID(t *testing.T, path string) bool {
	const loadUUID = 0x1b // LC_UUID
	file, err := macho.Open(path)
	require.NoError(t, err)
	defer file.Close()
	return slices.ContainsFunc(file.Loads, func(load macho.Load) bool { return file.ByteOrder.Uint32(load.Raw()) == loadUUID })
}

// cacheOfDependencies is a new build cache with only other modules in it. They are compiled once, apart from Go's usual cache.
func cacheOfDependencies(t *testing.T) string {
	userCache, err := os.UserCacheDir()
	require.NoError(t, err)
	kept := filepath.Join(userCache, "stackhand-dependencies")
	env := append(os.Environ(), "GOCACHE="+kept, "CGO_ENABLED=0", "GOFLAGS=-trimpath -tags=grpcnotrace")
	others := testlab.Run(t, testlab.Root(), env, "go", "list", "-deps", "-f={{if not (and .Module .Module.Main)}}{{.ImportPath}}{{end}}", ".")
	testlab.Run(t, testlab.Root(), env, append([]string{"go", "build"}, strings.Fields(others)...)...)
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(kept)))
	return copied
}

func TestRelease(t *testing.T) {
	first := clone(t, publishedRepository(t))
	server := testlab.Serve(t, http.FileServer(http.Dir(first+"/dist")))
	assert.Contains(t, testlab.Run(t, first, nil, "make", "--dry-run", "dist"), "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64")
	// No source depends on the processor, so one platform of each system is built.
	platform := strings.Replace(strings.TrimPrefix(releaseName, "stackhand-"), "-", "/", 1)
	dist := []string{"make", "dist", "VERSION=v9.9.9", "RELEASE_URL=" + server, "PLATFORMS=" + platform + " darwin/arm64 windows/amd64"}
	testlab.Run(t, first, nil, dist...)
	assert.Equal(t, "M internal/launcher/release.json", testlab.Git(t, first, "status", "--porcelain"))
	testlab.Commit(t, first)
	binaries, _ := filepath.Glob(first + "/dist/stackhand-*")
	require.Len(t, binaries, 3)
	for _, file := range binaries {
		assertIsSmall(t, file)
		if strings.Contains(file, "darwin") {
			assert.True(t, hasUUID(t, file), "macOS would not start %s", file)
		}
	}

	second := clone(t, first)
	testlab.Run(t, second, nil, dist...)
	assert.Empty(t, testlab.Git(t, second, "status", "--porcelain"), "the release commit, elsewhere, gives the same hashes")
	// Go's build cache could hide a difference, so one platform is also built with a cache that has none of our code.
	coldCache := append(os.Environ(), "GOCACHE="+cacheOfDependencies(t))
	testlab.Run(t, second, coldCache, "make", "dist", "VERSION=v9.9.9", "RELEASE_URL="+server, "PLATFORMS="+platform)
	assert.Contains(t, testlab.Read(t, first+"/dist/checksums.txt"), testlab.Read(t, second+"/dist/checksums.txt"))

	released := clone(t, first)
	job := deployingJob(t, released)
	testlab.Write(t, job.Root+"/bin/go", "#!/bin/sh\nexit 127") // Wherever this machine keeps Go, the job has none.
	job.Pass("up")
	assert.Equal(t, []string{"a"}, job.Boxes())

	program := first + "/dist/" + releaseName
	deployWithCLI(t, program)
	assert.Equal(t, "stackhand v9.9.9", testlab.Run(t, "", nil, program, "--version"))

	require.NoError(t, os.WriteFile(program, []byte(testlab.Read(t, program)+"tampered"), 0o755))
	job = deployingJob(t, released)
	assert.Contains(t, job.Start("up").Wait().Said("error"), "checksum mismatch")
	assert.Empty(t, job.Boxes())
}

func TestReleaseIsPublishedBesideAProtectedMain(t *testing.T) {
	workflow, err := yamldoc.Load(filepath.Join(testlab.Root(), ".github/workflows/release.yml"))
	require.NoError(t, err)
	steps := yamldoc.Items(yamldoc.Get(workflow, "jobs", "release", "steps"))
	assert.Equal(t, "${{ !github.event.repository.private }}", yamldoc.Text(steps[len(steps)-2], "if"), "the attestation")

	origin, bin := t.TempDir(), t.TempDir()
	testlab.Git(t, origin, "init", "--bare")
	checkout := clone(t, origin)
	testlab.Write(t, checkout+"/dist/binary", "")
	commit := testlab.Commit(t, checkout)
	testlab.Write(t, origin+"/hooks/pre-receive", "#!/bin/sh\n! grep refs/heads/")
	testlab.Write(t, bin+"/gh", "#!/bin/sh\necho \"$@\" >"+bin+"/called")
	env := append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "VERSION=v1.2.3")
	testlab.Run(t, checkout, env, "bash", "-ec", yamldoc.Text(steps[len(steps)-1], "run"))
	assert.Contains(t, testlab.Read(t, bin+"/called"), "release create v1.2.3")
	assert.Equal(t, commit+"\n"+commit, testlab.Git(t, origin, "rev-parse", "v1", "v1.2.3"))
}
