package pulumi

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

// CloudURL is Pulumi Cloud.
const CloudURL = "https://api.pulumi.com"

// WithForwardSlashes respells a Windows path in a file:// backend. Of all commands, only "pulumi login URL" does that
// itself, and the others take such a URL for Pulumi Cloud's.
func WithForwardSlashes(backend string) string {
	return withForwardSlashes(backend, filepath.Separator)
}

func withForwardSlashes(backend string, separator rune) string {
	if !strings.HasPrefix(backend, "file://") {
		return backend
	}
	return strings.ReplaceAll(backend, string(separator), "/")
}

// IsCloud reports whether a backend is Pulumi Cloud, hosted or not.
func IsCloud(backend string) bool { return fetch.IsURL(backend) || !strings.Contains(backend, "://") }

// absoluteBackend spells a file:// backend so that it means the same from any folder. Others already do.
func absoluteBackend(backend, dir string, env environ.Env) string {
	path, isLocal := strings.CutPrefix(backend, "file://")
	if !isLocal {
		return backend
	}
	path, _, _ = strings.Cut(path, "?")
	belowHome, startsAtHome := strings.CutPrefix(path, "~")
	withDrive := strings.TrimPrefix(path, "/")
	switch {
	case startsAtHome:
		path = filepath.Join(userHome(env), belowHome)
	case filepath.VolumeName(withDrive) != "":
		path = withDrive
	case !filepath.IsAbs(path):
		path = filepath.Join(dir, path)
	}
	return "file://" + filepath.ToSlash(filepath.Clean(path))
}

// Place is the same for all stacks of one backend.
func (s Stack) Place() string { return BackendIdentity(absoluteBackend(s.Backend, s.Dir, s.Env)) }

// Route is the same for all stacks that reach one backend with the same credentials.
func (s Stack) Route() string { return s.Place() + " " + s.Account }

// BackendIdentity is the same for every spelling of one backend, whichever credentials it carries.
func BackendIdentity(backend string) string {
	parsed, err := url.Parse(backend)
	if err != nil {
		return backend
	}
	// These parameters say where the state is. The others only say how to get there.
	query := parsed.Query()
	place := []string{query.Get("endpoint"), query.Get("storage_account"), query.Get("prefix"), query.Get("table")}
	return parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(parsed.Path, "/") + "?" + strings.Join(place, "&")
}
