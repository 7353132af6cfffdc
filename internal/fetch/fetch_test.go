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

	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/testlab"
)

type download struct {
	fetch.Client
	log strings.Builder
}

func newDownload() *download {
	d := &download{}
	d.Client = fetch.Client{
		HTTP: func() *http.Client { return fetch.NewHTTPClient() }, Attempts: 8, Stall: time.Minute, FirstDelay: time.Millisecond,
		Logf: func(format string, args ...any) { fmt.Fprintf(&d.log, format+"\n", args...) },
	}
	return d
}

func (d *download) get(t *testing.T, sum string, bases ...string) error {
	request := fetch.Request{Name: "a.tar.gz", SHA256: strings.Fields(sum), Advice: "Try a mirror.", Use: func(path, _ string) error { return fetch.Check(path) }}
	for _, base := range bases {
		request.Sources = append(request.Sources, fetch.In(base, request.Name))
	}
	dir := t.TempDir()
	err := d.Get(t.Context(), request, filepath.Join(dir, "file"))
	left, _ := os.ReadDir(dir)
	assert.Empty(t, left)
	return err
}

func hostOf(t *testing.T, faults ...testlab.Fault) (*testlab.Host, string) {
	archive := testlab.Archive(t, map[string]string{"file": "content"})
	return testlab.NewHost(t, map[string][]byte{"a.tar.gz": archive}, faults...), testlab.SHA256(archive)
}

func TestEveryPassingFaultIsRetriedWithItsReason(t *testing.T) {
	for fault, reason := range map[testlab.Fault]string{
		"503": "HTTP 503", "429": "rate limit", "408": "HTTP 408", "403": "HTTP 403", testlab.RateLimit: "rate limit", testlab.Cut: "was cut",
		testlab.Stall: "stalled", testlab.Page: "HTML page", testlab.Garbled: "damaged|checksum", testlab.Hangup: "EOF",
	} {
		for _, pinned := range []bool{false, true} {
			host, sum := hostOf(t, fault)
			d := newDownload()
			if fault == testlab.Stall {
				d.Stall = 500 * time.Millisecond
			}
			require.NoError(t, d.get(t, map[bool]string{true: sum}[pinned], host.URL), fault)
			assert.Regexp(t, "("+reason+").*attempt 2 of 8", d.log.String())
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
	require.EqualError(t, err, "cannot download a.tar.gz after 2 attempts ("+host.URL[len("http://"):]+": HTTP 500 Internal Server Error). Try a mirror.")
	assert.NotContains(t, d.log.String(), "hunter")
	assert.Equal(t, "/a.tar.gz?sig=hunter3", host.Requests()[0].RequestURI)
	assert.Equal(t, "Basic bWU6aHVudGVyMg==", host.Requests()[0].Header.Get("Authorization"))
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	host, sum := hostOf(t)
	front := testlab.Serve(t, http.RedirectHandler(host.URL+"/a.tar.gz", http.StatusFound))
	require.NoError(t, newDownload().get(t, sum, strings.Replace(front, "://", "://me:hunter2@", 1)+"?sig=hunter3"))
	assert.Empty(t, host.Requests()[0].Header.Get("Authorization")+host.Requests()[0].Referer())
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
	for headers, wait := range map[string]time.Duration{
		"Retry-After=7&X-Ratelimit-Remaining=0&X-Ratelimit-Reset=999999999": 7 * time.Second,
		"Retry-After=Mon, 01 Jan 2001 00:00:30 GMT":                         30 * time.Second,
		"X-Ratelimit-Remaining=0&X-Ratelimit-Reset=978307260":               time.Minute,
	} {
		header, err := url.ParseQuery(headers + "&Date=" + date)
		require.NoError(t, err)
		got, limited := fetch.RateLimit(&http.Response{StatusCode: http.StatusForbidden, Header: http.Header(header)}, "")
		assert.True(t, limited)
		assert.Equal(t, wait, got, headers)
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
	assert.Equal(t, os.FileMode(0o700), info.Mode()&^0o055)
}
