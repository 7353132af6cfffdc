package pulumi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

const (
	credentialsFile = "credentials.json"
	// settingsFile lies beside it, and has each backend's default organization.
	settingsFile = "config.json"
	// envelopeField marks credentials that PULUMI_CREDENTIAL_STORE has had encrypted.
	envelopeField = "$pulumiSecureStore"
)

// credentials is the file of stored logins, field by field.
type credentials map[string]json.RawMessage

func (c credentials) current() (backend string) {
	_ = json.Unmarshal(c["current"], &backend) // Nobody may be logged in.
	return backend
}

func credentialsFolder(env environ.Env) string { return cmp.Or(env[CredentialsVariable], Home(env)) }

// readCredentials reports whether the file is one that we can read. stored is nil if it is no JSON object.
func (c *CLI) readCredentials(folder string) (stored credentials, isReadable bool) {
	data, err := os.ReadFile(filepath.Join(folder, credentialsFile))
	if err != nil {
		return credentials{}, c.Has(hasKnownCredentialsFormat)
	}
	if err := json.Unmarshal(data, &stored); err != nil || stored == nil {
		return nil, false
	}
	return stored, stored[envelopeField] == nil && c.Has(hasKnownCredentialsFormat)
}

// isLoggedInTo is false where only the CLI could tell.
func (c *CLI) isLoggedInTo(env environ.Env, backend string) bool {
	stored, isReadable := c.readCredentials(credentialsFolder(env))
	return isReadable && stored.current() == backend
}

// storedLogin is the backend of the last "pulumi login", or "".
func (c *CLI) storedLogin(ctx context.Context, env environ.Env) (string, error) {
	stored, isReadable := c.readCredentials(credentialsFolder(env))
	current := stored.current()
	hasNoFile := stored != nil && len(stored) == 0
	if isReadable || hasNoFile || current != "" {
		return current, nil
	}
	isEncrypted := stored[envelopeField] != nil
	// The folder has no project whose backend.url could be the answer.
	answer, err := c.Run(ctx, Call{Args: []string{"whoami", "--json", "--non-interactive"}, Dir: credentialsFolder(env), Env: env})
	var who struct{ URL string }
	if err == nil {
		err = decodeObject(answer, "pulumi whoami", &who)
	}
	if err != nil && isEncrypted {
		return "", result.Because(result.ReasonAuth, fmt.Errorf("the stored login is encrypted and cannot be used; set cloud-url: %w", err))
	}
	return apiOfConsole(who.URL), nil
}

// apiOfConsole turns the link that "pulumi whoami" gives for Pulumi Cloud into the backend's URL.
func apiOfConsole(link string) string {
	parsed, err := url.Parse(link)
	if err != nil || !fetch.IsURL(link) {
		return link
	}
	domain, isConsole := strings.CutPrefix(parsed.Host, "app.")
	if isConsole {
		parsed.Host = "api." + domain
	}
	return parsed.Scheme + "://" + parsed.Host
}

// PrivateLogin returns the variables with which a child finds the stack's backend as its stored login. dir is an empty
// folder, into which the shared logins are copied. Where only the CLI can write them, and mayLogIn is false, the child gets
// PULUMI_BACKEND_URL.
//
// Unlike the shared login, this one cannot be changed by another job. Unlike PULUMI_BACKEND_URL, it gives way to
// a project's backend.url, which a pulumi that the program starts for another project has to obey.
func (s Stack) PrivateLogin(ctx context.Context, dir string, mayLogIn bool) (environ.Env, error) {
	for _, name := range []string{credentialsFile, settingsFile} {
		if err := copyIfThere(filepath.Join(credentialsFolder(s.Env), name), filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	private := environ.Env{CredentialsVariable: dir}
	stored, isReadable := s.CLI.readCredentials(dir)
	// A token that renews itself would be renewed only in the copy, and the shared one might then be void.
	if strings.Contains(string(stored["accounts"]), `"refreshToken"`) {
		return environ.Env{BackendVariable: s.Backend}, nil
	}
	isDamaged := stored == nil // Another job may have been writing the file just now.
	if isDamaged || (!isReadable && !mayLogIn) {
		return environ.Env{BackendVariable: s.Backend}, nil
	}
	if !isReadable {
		s.Env = s.Env.With(private)
		return private, s.Login(ctx, s.Backend)
	}
	stored["current"], _ = json.Marshal(s.Backend) // Texts always encode, and so does what was decoded.
	data, _ := json.Marshal(stored)
	return private, os.WriteFile(filepath.Join(dir, credentialsFile), data, 0o600)
}

// NewCredentialsFolder makes one that has the job's default organizations, and none of its logins.
func NewCredentialsFolder(env environ.Env, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return copyIfThere(filepath.Join(credentialsFolder(env), settingsFile), filepath.Join(dir, settingsFile))
}

func copyIfThere(from, to string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// ResolveBackend picks the backend in the order that holds under pulumi/actions:
// the environment, the project, cloud-url, the stored login, Pulumi Cloud.
func (c *CLI) ResolveBackend(ctx context.Context, env environ.Env, ofProject, cloudURL string) (string, error) {
	named := cmp.Or(env[BackendVariable], ofProject, cloudURL)
	if named != "" {
		return WithForwardSlashes(named), nil
	}
	stored, err := c.storedLogin(ctx, env)
	return cmp.Or(stored, env["PULUMI_API"], CloudURL), err
}
