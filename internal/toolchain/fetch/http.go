package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	maxRedirects     = 10
	maxErrorBodySize = 4096
	// A Date header is rounded to seconds, so a smaller difference from our clock means nothing.
	clockTolerance = 2 * time.Second
)

// NewHTTPClient obeys the proxy variables, and trusts the certificates in caFiles besides the system's.
// It keeps credentials from following a redirect to another origin.
func NewHTTPClient(caFiles ...string) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // A checksum is of the bytes as stored.
	var extra []byte
	for _, path := range caFiles {
		certificates, err := os.ReadFile(path)
		if err == nil {
			extra = append(extra, certificates...)
			extra = append(extra, '\n')
		}
	}
	if len(extra) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(extra)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return fault{error: errors.New("it redirects from https to http"), final: true}
	}
	next.Header.Del("Referer") // It would show the next host a query that may hold a signature.
	// net/http drops Authorization for another domain, but would send it to another port or a subdomain.
	if !SameOrigin(next.URL.String(), earlier[0].URL.String()) {
		next.Header.Del("Authorization")
	}
	return nil
}

func (c *Client) send(ctx context.Context, source *Source, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.URL, nil)
	if err != nil {
		return nil, fault{error: errors.New("the URL is malformed"), final: true}
	}
	request.Header = header
	header.Set("User-Agent", "stackhand")
	user := request.URL.User
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	if source.Authorization != "" {
		header.Set("Authorization", source.Authorization)
	}
	if source.Accept != "" {
		header.Set("Accept", source.Accept)
	}
	reply, err := c.HTTP().Do(request)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted {
		return nil, fault{error: fmt.Errorf("%w; name your CA's file in SSL_CERT_FILE", WithoutURL(err)), final: true}
	}
	return reply, WithoutURL(err)
}

// WithoutURL drops the address from a request's error, because it may be signed.
func WithoutURL(err error) error {
	failed, hasURL := errors.AsType[*url.Error](err)
	if hasURL {
		return failed.Err
	}
	return err
}

// statusFault says what a reply without the file means for further tries.
func statusFault(reply *http.Response) fault {
	code := reply.StatusCode
	status := fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBodySize))
	wait, limited := RateLimit(reply, string(body))
	switch {
	case limited:
		return fault{error: fmt.Errorf("%w (rate limit)", status), wait: wait}
	case code == http.StatusNotFound || code == http.StatusGone:
		return fault{error: fmt.Errorf("HTTP %d, %w", code, ErrNotFound), wait: wait, final: true}
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fault{error: status, wait: wait, refused: true}
	}
	isTemporary := code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooEarly
	return fault{error: status, wait: wait, final: !isTemporary}
}

// RateLimit reports how long a reply asks us to wait, and whether it is a rate limit.
// GitHub answers both of its limits with 403 or 429.
func RateLimit(reply *http.Response, body string) (wait time.Duration, limited bool) {
	wait = max(requestedWait(reply.Header), 0)
	namesNoTime := reply.Header.Get("Retry-After") == "" && !isQuotaSpent(reply.Header)
	if namesNoTime && strings.Contains(strings.ToLower(body), "secondary rate limit") {
		wait = time.Minute // GitHub asks for that, and may ban a client that goes on sooner.
	}
	switch reply.StatusCode {
	case http.StatusTooManyRequests:
		return wait, true
	case http.StatusForbidden:
		asksToWait := reply.Header.Get("Retry-After") != ""
		namesLimit := strings.Contains(strings.ToLower(body), "rate limit")
		return wait, asksToWait || namesLimit || isQuotaSpent(reply.Header)
	}
	return wait, false
}

func isQuotaSpent(header http.Header) bool { return header.Get("X-Ratelimit-Remaining") == "0" }

// requestedWait reads Retry-After, which is seconds or a date, or else the time at which a spent quota is renewed.
func requestedWait(header http.Header) time.Duration {
	retryAfter := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(retryAfter, 10, 31)
	if err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(retryAfter)
	if err == nil {
		return date.Sub(hostTime(header))
	}
	reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && isQuotaSpent(header) {
		return time.Unix(reset, 0).Sub(hostTime(header))
	}
	return 0
}

// hostTime is the present by the host's clock. The times in its reply are by that clock, and ours may be wrong.
func hostTime(header http.Header) time.Time {
	now := time.Now()
	date, err := http.ParseTime(header.Get("Date"))
	if err == nil && now.Sub(date).Abs() > clockTolerance {
		return date
	}
	return now
}
