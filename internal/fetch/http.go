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

// NewHTTPClient obeys the proxy variables, and trusts the certificates in caFiles besides the system's.
// It keeps credentials from following a redirect to another origin.
func NewHTTPClient(caFiles ...string) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // A checksum is of the bytes as stored.
	var extra []byte
	for _, path := range caFiles {
		if certificates, err := os.ReadFile(path); err == nil {
			extra = append(append(extra, certificates...), '\n')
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
	if len(earlier) >= 10 {
		return errors.New("too many redirects")
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return fault{error: errors.New("it redirects from https to http"), final: true}
	}
	next.Header.Del("Referer") // It would carry a signed query.
	// net/http itself keeps the header for another port or a subdomain.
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
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	for name, value := range map[string]string{"Authorization": source.Authorization, "Accept": source.Accept} {
		if value != "" {
			header.Set(name, value)
		}
	}
	reply, err := c.HTTP().Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fault{error: fmt.Errorf("%w; name your CA's file in SSL_CERT_FILE", WithoutURL(err)), final: true}
	}
	return reply, WithoutURL(err)
}

// WithoutURL drops the address from a request's error, because it may be signed.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func statusFault(reply *http.Response) fault {
	code := reply.StatusCode
	f := fault{error: fmt.Errorf("HTTP %d %s", code, http.StatusText(code))}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 4096))
	var limited bool
	switch f.wait, limited = RateLimit(reply, string(body)); {
	case limited:
		f.error = fmt.Errorf("%w (rate limit)", f.error)
	case code == http.StatusNotFound || code == http.StatusGone:
		f.error, f.final = fmt.Errorf("HTTP %d, %w", code, ErrNotFound), true
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		f.refused = true
	default:
		f.final = code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooEarly
	}
	return f
}

// RateLimit reports how long a reply asks us to wait, and whether it is a rate limit.
// GitHub answers both of its limits with 403 or 429.
func RateLimit(reply *http.Response, body string) (wait time.Duration, limited bool) {
	now := time.Now()
	if hostTime, err := http.ParseTime(reply.Header.Get("Date")); err == nil && now.Sub(hostTime).Abs() > 2*time.Second {
		now = hostTime // Its times are by its own clock.
	}
	after, exhausted := reply.Header.Get("Retry-After"), reply.Header.Get("X-Ratelimit-Remaining") == "0"
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		wait = date.Sub(now)
	} else if reset, err := strconv.ParseInt(reply.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && exhausted {
		wait = time.Unix(reset, 0).Sub(now)
	}
	signs := after != "" || exhausted || strings.Contains(strings.ToLower(body), "rate limit")
	return max(wait, 0), reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode == http.StatusForbidden && signs
}
