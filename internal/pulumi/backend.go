package pulumi

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
)

const (
	// BackendVariable names the backend for one process, whatever the shared login says.
	BackendVariable = "PULUMI_BACKEND_URL"
	// CredentialsVariable moves the folder in which logins are stored.
	CredentialsVariable = "PULUMI_CREDENTIALS_PATH"
	// CloudURL is Pulumi Cloud.
	CloudURL = "https://api.pulumi.com"
)

// Home is Pulumi's folder. Pulumi asks the user database for it, not $HOME.
func Home(env environ.Env) string {
	return cmp.Or(env["PULUMI_HOME"], filepath.Join(userHome(env), ".pulumi"))
}

func userHome(env environ.Env) string {
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		return account.HomeDir
	}
	return env["HOME"]
}

// ResolveBackend picks the backend in the order that holds under pulumi/actions:
// the environment, the project, cloud-url, the stored login, Pulumi Cloud.
func ResolveBackend(env environ.Env, ofProject, cloudURL string) string {
	if named := cmp.Or(env[BackendVariable], ofProject, cloudURL); named != "" {
		return named
	}
	var stored struct{ Current string }
	data, _ := os.ReadFile(credentialsFile(env))
	_ = json.Unmarshal(data, &stored) // There may be no login.
	return cmp.Or(stored.Current, env["PULUMI_API"], CloudURL)
}

// IsCloud reports whether a backend is Pulumi Cloud, hosted or not.
func IsCloud(backend string) bool { return fetch.IsURL(backend) || !strings.Contains(backend, "://") }

// localFolder is the folder of a file:// backend, as Pulumi resolves it, or "".
func (s *Stack) localFolder() string {
	path, isLocal := strings.CutPrefix(s.Backend, "file://")
	if !isLocal {
		return ""
	}
	path, _, _ = strings.Cut(path, "?")
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		return filepath.Join(userHome(s.Env), rest)
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.Clean(drive)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

// BackendIdentity is the same for every spelling of one backend, whichever credentials it carries.
func (s *Stack) BackendIdentity() string {
	parsed, err := url.Parse(s.Backend)
	if err != nil {
		return s.Backend
	}
	// Of a query, these say where the state is; the rest says how to get there.
	query := parsed.Query()
	place := []string{query.Get("endpoint"), query.Get("storage_account"), query.Get("prefix"), query.Get("table")}
	return parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(parsed.Path, "/") + "?" + strings.Join(place, "&")
}
