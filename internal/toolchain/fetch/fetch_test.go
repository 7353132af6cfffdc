package fetch_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

type download struct {
	fetch.Client
	log strings.Builder
}

func newDownload() *download {
	d := &download{}
	d.Client = fetch.Client{
		HTTP:       func() *http.Client { return fetch.NewHTTPClient() },
		Attempts:   8,
		Stall:      time.Minute,
		FirstDelay: time.Millisecond,
		Logf:       func(format string, args ...any) { fmt.Fprintf(&d.log, format+"\n", args...) },
	}
	return d
}

// get downloads a.tar.gz from bases, and checks that nothing stays on the disk but the content of a sound archive.
// An empty sum accepts any archive.
func (d *download) get(t *testing.T, sum string, bases ...string) error {
	dir := t.TempDir()
	content := &fetch.Folder{Path: filepath.Join(dir, "content"), WantsSums: true}
	request := fetch.Request{Name: "a.tar.gz", SHA256: strings.Fields(sum), Advice: "Try a mirror.", Into: content}
	for _, base := range bases {
		request.Sources = append(request.Sources, fetch.In(base, request.Name))
	}
	err := d.Get(t.Context(), request, filepath.Join(dir, "file"))
	if err == nil {
		assert.Len(t, content.Sums, 1)
		for name, sum := range content.Sums {
			assert.Equal(t, testlab.SHA256([]byte(testlab.Read(t, filepath.Join(content.Path, name)))), sum)
		}
		require.NoError(t, os.RemoveAll(content.Path))
	}
	left, _ := os.ReadDir(dir)
	assert.Empty(t, left)
	return err
}

// hostOf serves a.tar.gz after the given faults, and returns its checksum too.
func hostOf(t *testing.T, faults ...testlab.Fault) (*testlab.Host, string) {
	archive := testlab.Archive(t, map[string]string{"file": "content"})
	return testlab.NewHost(t, map[string][]byte{"a.tar.gz": archive}, faults...), testlab.SHA256(archive)
}

func TestEveryTemporaryFaultIsRetriedWithItsReason(t *testing.T) {
	for fault, reason := range map[testlab.Fault]string{
		"503":             "HTTP 503",
		"429":             "rate limit",
		"408":             "HTTP 408",
		"403":             "HTTP 403",
		testlab.RateLimit: "rate limit",
		testlab.Cut:       "was cut",
		testlab.Stall:     "stalled",
		testlab.Page:      "HTML page",
		testlab.Garbled:   "damaged|checksum",
		testlab.Hangup:    "EOF",
	} {
		for _, pinned := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, pinned %t", fault, pinned), func(t *testing.T) {
				host, sum := hostOf(t, fault)
				if !pinned {
					sum = ""
				}
				d := newDownload()
				if fault == testlab.Stall {
					d.Stall = 500 * time.Millisecond
				}
				require.NoError(t, d.get(t, sum, host.URL))
				assert.Regexp(t, "("+reason+").*attempt 2 of 8", d.log.String())
			})
		}
	}
}

func TestOnlyRefusalsInARowEndADownloadEarly(t *testing.T) {
	host, sum := hostOf(t, "503", "403", "403", "403", "503", "403")
	require.NoError(t, newDownload().get(t, sum, host.URL))
	host, sum = hostOf(t, "403", "403", "403", "403")
	require.ErrorContains(t, newDownload().get(t, sum, host.URL), "after 4 attempts")
	host, sum = hostOf(t, testlab.Garbled, testlab.Garbled, testlab.Garbled)
	require.ErrorContains(t, newDownload().get(t, sum, host.URL), "checksum mismatch")
}

func TestCutTransferIsResumed(t *testing.T) {
	host, sum := hostOf(t, testlab.Cut, "502")
	require.NoError(t, newDownload().get(t, sum, host.URL))
	assert.Regexp(t, `^bytes=[1-9]\d*-$`, host.Requests()[2].Header.Get("Range"))
}

func TestWhatFailsAtOnce(t *testing.T) {
	host, _ := hostOf(t, "404")
	require.ErrorIs(t, newDownload().get(t, "", host.URL), fetch.ErrNotFound)
	require.ErrorContains(t, newDownload().get(t, strings.Repeat("0", 64), host.URL, host.URL), "checksum mismatch")
	assert.Len(t, host.Requests(), 2)

	patient := testlab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusForbidden)
	}))
	require.ErrorContains(t, newDownload().get(t, "", patient), "asks to wait 1h0m0s, which is longer than the limit of 2m0s")
	assert.NoError(t, newDownload().get(t, "", patient, host.URL), "the next source is asked")
}

func TestFinalErrorNamesAllButTheCredentials(t *testing.T) {
	host, _ := hostOf(t, "500", "500")
	d := newDownload()
	d.Attempts = 2
	err := d.get(t, "", strings.Replace(host.URL, "://", "://me:hunter2@", 1)+"?sig=hunter3")
	require.EqualError(t, err, "cannot download a.tar.gz after 2 attempts ("+strings.TrimPrefix(host.URL, "http://")+": HTTP 500 Internal Server Error). Try a mirror.")
	assert.NotContains(t, d.log.String(), "hunter")
	assert.Equal(t, "/a.tar.gz?sig=hunter3", host.Requests()[0].RequestURI)
	assert.Equal(t, "Basic bWU6aHVudGVyMg==", host.Requests()[0].Header.Get("Authorization"))
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	host, sum := hostOf(t)
	front := testlab.Serve(t, http.RedirectHandler(host.URL+"/a.tar.gz", http.StatusFound))
	require.NoError(t, newDownload().get(t, sum, strings.Replace(front, "://", "://me:hunter2@", 1)+"?sig=hunter3"))
	redirected := host.Requests()[0]
	assert.Empty(t, redirected.Header.Get("Authorization"))
	assert.Empty(t, redirected.Referer())
}

func TestCustomCA(t *testing.T) {
	host, sum := hostOf(t)
	secure, caFile := testlab.ServeTLS(t, host)
	d := newDownload()
	require.ErrorContains(t, d.get(t, sum, secure), "SSL_CERT_FILE")
	d.HTTP = func() *http.Client { return fetch.NewHTTPClient("", caFile) }
	require.NoError(t, d.get(t, sum, secure))
}

func TestRateLimit(t *testing.T) {
	const date = "Mon, 01 Jan 2001 00:00:00 GMT"
	const minuteLater = "X-Ratelimit-Reset=978307260"
	for _, c := range []struct {
		name    string
		status  int
		headers string // written as a query
		body    string
		wait    time.Duration
		limited bool
	}{
		{name: "Retry-After beats the reset", status: 403, headers: "Retry-After=7&X-Ratelimit-Remaining=0&X-Ratelimit-Reset=999999999", wait: 7 * time.Second, limited: true},
		{name: "a date by the host's clock", status: 403, headers: "Retry-After=Mon, 01 Jan 2001 00:00:30 GMT", wait: 30 * time.Second, limited: true},
		{name: "a date in the past", status: 403, headers: "Retry-After=Sun, 31 Dec 2000 00:00:00 GMT", limited: true},
		{name: "a spent quota", status: 403, headers: "X-Ratelimit-Remaining=0&" + minuteLater, wait: time.Minute, limited: true},
		{name: "a refusal with quota left", status: 403, headers: "X-Ratelimit-Remaining=9&" + minuteLater},
		{name: "only the body says so", status: 403, body: "Secondary Rate Limit", wait: time.Minute, limited: true},
		{name: "a bare 429", status: 429, limited: true},
		{name: "an outage may ask to wait too", status: 503, headers: "Retry-After=7", wait: 7 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			header, err := url.ParseQuery(c.headers + "&Date=" + date)
			require.NoError(t, err)
			wait, limited := fetch.RateLimit(&http.Response{StatusCode: c.status, Header: http.Header(header)}, c.body)
			assert.Equal(t, c.limited, limited)
			assert.Equal(t, c.wait, wait)
		})
	}
}

func TestSameOrigin(t *testing.T) {
	for name, c := range map[string]struct {
		other string
		same  bool
	}{
		"another path":   {"https://example.com/b", true},
		"another case":   {"https://EXAMPLE.com", true},
		"another scheme": {"http://example.com/a", false},
		"another port":   {"https://example.com:8443/a", false},
		"a subdomain":    {"https://files.example.com/a", false},
		"no URL":         {"://", false},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.same, fetch.SameOrigin("https://example.com/a", c.other)) })
	}
}

func unpack(t *testing.T, headers ...tar.Header) (dir string, err error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, header := range headers {
		require.NoError(t, archive.WriteHeader(&header))
	}
	_ = archive.Close() // One header claims content that is not there.
	require.NoError(t, zipper.Close())
	path := filepath.Join(t.TempDir(), "archive")
	testlab.Write(t, path, packed.String())
	return path + ".out", fetch.Unpack(path, path+".out")
}

func TestUnpackRefusesWhatLeavesTheFolder(t *testing.T) {
	symlink := func(name, target string) tar.Header {
		return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	for name, headers := range map[string][]tar.Header{
		"parent":        {{Name: "ok"}, {Name: "../out"}},
		"absolute":      {{Name: "/out"}},
		"backslashes":   {{Name: `..\out`}},
		"symlink":       {symlink("link", "../out")},
		"absolute link": {symlink("link", "/etc")},
		"chained links": {symlink("here", "."), symlink("up", "here/..")},
		"hard link":     {{Name: "link", Linkname: "../archive", Typeflag: tar.TypeLink}},
		"device":        {{Name: "null", Typeflag: tar.TypeChar}},
		"too large":     {{Name: "bomb", Size: 5 << 30}},
	} {
		dir, err := unpack(t, headers...)
		require.Error(t, err, name)
		require.NotErrorIs(t, err, fetch.ErrDamaged, name)
		assert.NoDirExists(t, dir, name)
	}
	dir, err := unpack(t, tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./bin/tool", Mode: 0o4777}, symlink("tool", "bin/tool"))
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(dir, "tool"))
	require.NoError(t, err)
	// The umask decides whether others may read and run it. The setuid bit and their right to write must be gone.
	assert.Equal(t, os.FileMode(0o700), info.Mode()&^0o055)
}
