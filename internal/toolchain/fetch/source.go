package fetch

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
)

// Source is one place that may have a file.
type Source struct {
	URL           string // or a local path
	Authorization string // sent to the origin of URL alone
	Accept        string
	// Locate, if set, reads the small document at URL and returns where the file itself is.
	Locate func(document []byte) (string, error)
}

// IsURL tells a mirror on a server from one in a folder.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// In names a file in a flat folder or under a base URL, whose query is kept.
func In(base, name string) Source {
	if !IsURL(base) {
		return Source{URL: filepath.Join(base, name)}
	}
	path, query, hasQuery := strings.Cut(base, "?")
	address := strings.TrimSuffix(path, "/") + "/" + url.QueryEscape(name)
	if hasQuery {
		address += "?" + query
	}
	return Source{URL: address}
}

// Host names the source in messages, without credentials.
func (s Source) Host() string {
	if !IsURL(s.URL) {
		return filepath.Dir(s.URL)
	}
	parsed, err := url.Parse(s.URL)
	if err != nil {
		return "a malformed URL"
	}
	return parsed.Host
}

// SameOrigin reports whether credentials meant for one URL may go to the other.
func SameOrigin(a, b string) bool {
	first, err := url.Parse(a)
	if err != nil {
		return false
	}
	second, err := url.Parse(b)
	if err != nil {
		return false
	}
	return first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

// locate turns a source with a Locate step into one that names the file.
func (t *transfer) locate(ctx context.Context, source *Source) error {
	var address string
	findAddress := func(document []byte) (err error) {
		address, err = source.Locate(document)
		return err
	}
	listing := &transfer{
		client:  t.client,
		path:    t.path + ".listing",
		request: Request{Name: t.request.Name, MaxSize: maxDocumentSize, Use: readWith(findAddress)},
	}
	defer listing.discard()
	if err := listing.try(ctx, &Source{URL: source.URL, Authorization: source.Authorization}); err != nil {
		return err
	}
	if !IsURL(address) {
		return fault{error: ErrNotFound, final: true}
	}
	if !SameOrigin(address, source.URL) {
		source.Authorization = ""
	}
	source.URL = address
	source.Locate = nil
	return nil
}
