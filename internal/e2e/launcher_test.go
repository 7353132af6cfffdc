package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const (
	releaseName   = "stackhand-" + runtime.GOOS + "-" + runtime.GOARCH
	releasedProbe = "#!/bin/sh\necho released \"$1\"\nexit 3\n"
)

// probeAction is the real launcher around a tiny program, with a manifest that names releasedProbe.
func probeAction(t *testing.T, releaseURL string) *testlab.Job {
	job := newJob(t)
	job.Action = filepath.Join(job.Root, "action")
	job.Env["STACKHAND_BINARY"] = ""
	copyLauncher(t, job.Action)
	testlab.WriteAll(t, job.Action, map[string]string{"go.mod": "module probe\ngo 1.21", "go.sum": "", "main.go": `package main; func main() { println("built") }`})
	manifest, _ := json.Marshal(map[string]any{
		"version": "v1.0.0", "url": releaseURL, "binaries": map[string]string{releaseName: testlab.SHA256([]byte(releasedProbe))},
		"source": testlab.Run(t, job.Action, nil, "node", "-p", "require('./internal/launcher/source').sourceDigest()"),
	})
	testlab.Write(t, job.Action+"/internal/launcher/release.json", string(manifest))
	return job
}

func releaseHost(t *testing.T, content string, faults ...testlab.Fault) *testlab.Host {
	return testlab.NewHost(t, map[string][]byte{releaseName: []byte(content)}, faults...)
}

// withGo lets a job build, from the modules that this machine already has.
func withGo(t *testing.T, job *testlab.Job) {
	goTool, err := exec.LookPath("go")
	require.NoError(t, err)
	job.Env["PATH"] += ":" + filepath.Dir(goTool)
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		job.Env[name] = testlab.Run(t, "", nil, "go", "env", name)
	}
	job.Env["GOPROXY"] = "off"
	// Otherwise Go's telemetry writes to the job's home while the test removes it.
	job.Env["XDG_CONFIG_HOME"] = os.DevNull
}

func TestLauncherDownloadsOnceAndChecksEveryTime(t *testing.T) {
	host := releaseHost(t, releasedProbe, "503", testlab.Cut, testlab.Page)
	job := probeAction(t, testlab.Serve(t, http.RedirectHandler(host.URL+"/"+releaseName, http.StatusFound)))
	testlab.Write(t, job.Action+"/main_test.go", "// A test is not part of the source.")
	for range 2 {
		step := job.Start("").Wait()
		assert.Equal(t, 3, step.Code)
		assert.Contains(t, step.Log(), "released action-main")
	}
	assert.Len(t, host.Requests(), 4)

	cached, _ := filepath.Glob(job.Env["RUNNER_TOOL_CACHE"] + "/stackhand/v1.0.0/*/*")
	require.Len(t, cached, 1)
	testlab.Write(t, cached[0], "#!/bin/sh\necho tampered")
	job.Env["STACKHAND_MIRROR"] = releaseHost(t, "#!/bin/sh\necho tampered").URL
	refused := job.Fail("install", "")
	assert.Contains(t, refused.Said("error"), "checksum mismatch")
	assert.NotContains(t, refused.Log(), "tampered")
	assert.Zero(t, job.Post(refused).Code)
}

func TestLauncherUsesAProxy(t *testing.T) {
	secure, caFile := testlab.ServeTLS(t, releaseHost(t, releasedProbe))
	job := probeAction(t, "https://example.com/releases") // The name in the test certificate. Only the proxy is ever dialled.
	job.Env["SSL_CERT_FILE"] = caFile
	tunnel := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "example.com:443", r.Host)
		assert.Equal(t, "Basic bWU6cHc=", r.Header.Get("Proxy-Authorization"))
		server, err := net.Dial("tcp", strings.TrimPrefix(secure, "https://"))
		if !assert.NoError(t, err) {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}
	proxy := testlab.Serve(t, http.HandlerFunc(tunnel))
	job.Env["HTTPS_PROXY"] = strings.Replace(proxy, "://", "://me:pw@", 1)
	assert.Equal(t, "released action-main", job.Start("").Wait().Log())
}

func TestLauncherBuildsChangedSourceOnceAJob(t *testing.T) {
	host := releaseHost(t, releasedProbe)
	job := probeAction(t, host.URL)
	testlab.Write(t, job.Action+"/internal/new/new.go", "package new")
	path := job.Env["PATH"]
	job.Env["PATH"] = job.Root + "/bin"
	assert.Contains(t, job.Start("").Wait().Said("error"), "actions/setup-go")

	job.Env["PATH"] = path
	withGo(t, job)
	job.Env["GOFLAGS"] = "-mod=vendor -no-such-flag"
	job.Env["GOOS"] = "plan9"
	job.Env["GOARCH"] = "386"
	testlab.Write(t, job.Root+"/go.work", "go 1.21\nuse ./missing")
	assert.Regexp(t, "(?s)from source.*built$", job.Pass("").Log())
	assert.Equal(t, "built", job.Pass("").Log())
	assert.Empty(t, host.Requests())
	job.Finish()
	assert.Empty(t, entries(t, job.Temp))
}

func TestSourceDigestCoversAllThatIsCompiled(t *testing.T) {
	t.Parallel()
	hashed := strings.Fields(testlab.Run(t, testlab.Root(), nil, "node", "-p", "require('./internal/launcher/source').sourceFiles().join(' ')"))
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`
	compiled := testlab.Run(t, testlab.Root(), nil, "go", "list", "-deps", "-f", files, ".")
	compiledFiles := strings.Fields(strings.ReplaceAll(compiled, "github.com/stackhand/stackhand/", ""))
	require.Contains(t, compiledFiles, "main.go")
	assert.Subset(t, hashed, compiledFiles)
}

func TestLauncherBuildsWhereTheReleaseIsPrivate(t *testing.T) {
	host := testlab.NewHost(t, nil)
	job := probeAction(t, host.URL)
	assert.Contains(t, job.Fail("install", "").Said("error"), "actions/setup-go")
	withGo(t, job)
	assert.Regexp(t, `(?s)is not public, so it is built from source.*built`, job.Pass("").Log())
	assert.Contains(t, job.Pass("").Log(), "built")
	assert.Len(t, host.Requests(), 2)
}
