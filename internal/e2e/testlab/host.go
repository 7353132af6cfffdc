package testlab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Fault is a way for a host to misbehave once: one of these, or an HTTP status such as "503".
type Fault string

// The faults.
const (
	Cut       Fault = "cut"        // half of the file, and then the connection ends
	Stall     Fault = "stall"      // half of the file, and then nothing more
	Page      Fault = "page"       // a web page in place of the file
	Garbled   Fault = "garbled"    // the second half of the file is zeros
	RateLimit Fault = "rate limit" // GitHub's refusal, with a limit that ends at once
	Hangup    Fault = "hangup"     // the connection ends without a reply
)

// Host serves files by their base name, with ranges.
type Host struct {
	URL string
	// Next picks the fault for a request for an archive, or "". By default it uses up those given to NewHost.
	Next  func() Fault
	Delay time.Duration

	mu       sync.Mutex
	files    map[string][]byte
	requests []*http.Request
}

// NewHost starts a host.
func NewHost(t testing.TB, files map[string][]byte, faults ...Fault) *Host {
	h := &Host{files: files}
	h.Next = func() Fault {
		if len(faults) == 0 {
			return ""
		}
		fault := faults[0]
		faults = faults[1:]
		return fault
	}
	h.URL = Serve(t, h)
	return h
}

// Serve starts a server for the length of a test, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	return server.URL
}

// ServeTLS is like Serve, and also returns a file with the certificate to trust.
func ServeTLS(t testing.TB, handler http.Handler) (url, caFile string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	Write(t, caFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server.URL, caFile
}

// Requests lists what has been asked for.
func (h *Host) Requests() []*http.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.requests)
}

// Empty makes every file disappear.
func (h *Host) Empty() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.files = nil
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	h.requests = append(h.requests, r)
	content, found := h.files[path.Base(r.URL.Path)]
	var fault Fault
	isArchive := !strings.HasSuffix(r.URL.Path, ".txt") && !strings.HasSuffix(r.URL.Path, ".json")
	if found && isArchive {
		fault = h.Next()
	}
	h.mu.Unlock()
	time.Sleep(h.Delay)
	status, _ := strconv.Atoi(string(fault))
	switch {
	case !found:
		http.NotFound(w, r)
	case status != 0:
		w.WriteHeader(status)
	case fault == RateLimit:
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(time.Now().Unix(), 10))
		w.WriteHeader(http.StatusForbidden)
	case fault == Page:
		_, _ = w.Write([]byte("<!DOCTYPE html><title>Sign in</title>"))
	case fault == Garbled:
		half := len(content) / 2
		zeros := make([]byte, half)
		_, _ = w.Write(slices.Concat(content[:half], zeros))
	case fault == Hangup:
		panic(http.ErrAbortHandler)
	case fault == Cut || fault == Stall:
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(content[:len(content)/2])
		_ = http.NewResponseController(w).Flush()
		if fault == Stall {
			<-r.Context().Done()
		}
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

// Archive makes a .tar.gz of executable files.
func Archive(t testing.TB, files map[string]string) []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipper.Close())
	return packed.Bytes()
}

// SHA256 is a checksum in hex.
func SHA256(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// ProviderArchive is a release of the test provider. It only starts the real binary, which keeps it small.
func ProviderArchive(t testing.TB) []byte {
	return Archive(t, map[string]string{"pulumi-resource-testbed": "#!/bin/sh\nexec " + Testbed(t) + " \"$@\"\n"})
}
