package testlab

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// startLimit only keeps a server that never gets ready from hanging its test.
const startLimit = 3 * time.Minute

// daemon is the process of a real server.
type daemon struct {
	name    string
	process *os.Process
	logFile string
	exited  chan struct{}
	// proxy is where the server would send a request for an outside host. It refuses them.
	proxy *httptest.Server

	mu           sync.Mutex
	outsideHosts []string
}

// startDaemon starts a server in dir, which is also its home. Nothing of the user's environment reaches it.
func startDaemon(t testing.TB, dir string, env []string, program string, args ...string) *daemon {
	t.Helper()
	name := filepath.Base(program)
	d := &daemon{name: name, logFile: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(d.logFile)
	require.NoError(t, err)
	defer log.Close()
	d.proxy = httptest.NewServer(http.HandlerFunc(d.refuse))

	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append([]string{
		"HOME=" + dir,
		"TMPDIR=" + dir,
		"HTTP_PROXY=" + d.proxy.URL,
		"HTTPS_PROXY=" + d.proxy.URL,
		"AWS_EC2_METADATA_DISABLED=true",
	}, env...)
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	d.process = cmd.Process
	go func() {
		_ = cmd.Wait() // It is killed in the end, so its exit status says nothing.
		close(d.exited)
	}()
	return d
}

func (d *daemon) refuse(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outsideHosts = append(d.outsideHosts, r.Host)
	w.WriteHeader(http.StatusForbidden)
}

// await waits until the server is ready. If it exits first, the test fails with its log.
func (d *daemon) await(t testing.TB, isReady func() bool) {
	t.Helper()
	limit := time.After(startLimit)
	for !isReady() {
		select {
		case <-d.exited:
			require.FailNow(t, d.name+" exited", Read(t, d.logFile))
		case <-limit:
			require.FailNow(t, d.name+" did not get ready", Read(t, d.logFile))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// stop kills the server, and fails the test if it ever asked for an outside host. It may be called twice.
func (d *daemon) stop(t testing.TB) {
	_ = d.process.Kill() // It may have ended.
	<-d.exited
	d.proxy.Close()

	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.outsideHosts) > 0 {
		t.Errorf("%s asked for the outside hosts %v", d.name, d.outsideHosts)
	}
}

// takenPorts holds the ports that freeAddress has handed out. The system offers one again until its server listens.
var takenPorts sync.Map

// freeAddress finds a loopback address for a server that cannot pick its own. The port lies below those that the system
// hands out, one of which any connection could take before the server has started.
func freeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	const lowest, count = 20_000, 12_000
	for range count {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: lowest + rand.IntN(count)}
		_, isTaken := takenPorts.LoadOrStore(address.Port, true)
		if isTaken {
			continue
		}
		listener, err := net.ListenTCP("tcp", address)
		if err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	require.FailNow(t, "no port is free")
	return nil
}

// answersOK is a readiness check that asks for a path at a plain HTTP address.
func answersOK(address *net.TCPAddr, path string) func() bool {
	client := &http.Client{Timeout: 5 * time.Second}
	return func() bool {
		response, err := client.Get(fmt.Sprintf("http://%s%s", address, path))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
}
