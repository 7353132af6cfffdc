package pulumi

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/stackconfig"
)

// A file:// stack with a passphrase is read in this process. That takes a snapshot in no time, so the slow key
// derivation can run beside the operation, and once for both readings. Anything unusual is left to the CLI.

const (
	checkpointVersion = 3
	keyIterations     = 1_000_000
	keySize           = 32
)

var errUndecryptable = errors.New("cannot decrypt")

type derivedKey struct{ cipher.AEAD }

// plainFolder is the folder of a file:// backend that is in use and has nothing unusual about it, or "".
func (s *Stack) plainFolder() string {
	folder := s.localFolder()
	if folder == "" || s.CLI.Wrapped || strings.ContainsAny(s.Backend, "?%#") || tunesStorage(s.Env) {
		return ""
	}
	if meta, _ := os.ReadFile(filepath.Join(folder, ".pulumi", "meta.yaml")); strings.TrimSpace(string(meta)) != "version: 1" {
		return ""
	}
	return folder
}

func (s *Stack) localState() *State {
	folder := s.plainFolder()
	organization, project, stack := s.parts()
	path := filepath.Join(folder, ".pulumi", "stacks", project, stack+".json")
	if folder == "" || organization != "" || project == "" || s.Project != "" && !s.InProject() || fspath.Exists(path+".gz") || fspath.Exists(path+".zst") {
		return nil
	}
	var file struct {
		Version    int
		Checkpoint struct{ Latest deployment }
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &file) != nil || file.Version != checkpointVersion {
		return nil
	}
	state := newState(file.Checkpoint.Latest)
	if _, hasPassphrase := Passphrase(s.Env, s.Dir); state.sealed && (state.Encryption.Provider != stackconfig.Passphrase || !hasPassphrase) {
		return nil
	}
	return state
}

func tunesStorage(env environ.Env) bool {
	for name := range env {
		if strings.HasPrefix(name, "PULUMI_DIY_BACKEND_") || strings.HasPrefix(name, "PULUMI_SELF_MANAGED_") || strings.HasPrefix(name, "PULUMI_CREDENTIAL_") {
			return true
		}
	}
	return false
}

// Passphrase is the one that Pulumi would use in dir.
func Passphrase(env environ.Env, dir string) (passphrase string, found bool) {
	if passphrase, found = env["PULUMI_CONFIG_PASSPHRASE"]; found {
		return passphrase, true
	}
	path := env["PULUMI_CONFIG_PASSPHRASE_FILE"]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, err := os.ReadFile(path)
	return strings.TrimSpace(string(data)), err == nil
}

// Reveal returns the state with its secrets decrypted. It changes the values in state, and nothing else of it.
func (s *Stack) Reveal(ctx context.Context, state *State) (*State, error) {
	if !state.sealed {
		return state, nil
	}
	_, hasPassphrase := Passphrase(s.Env, s.Dir)
	if !hasPassphrase || s.CLI.Wrapped || state.Encryption.Provider != stackconfig.Passphrase {
		return s.export(ctx)
	}
	key, err := s.key(state.Encryption.Salt)
	// The list grows as secrets within secrets are found.
	for i := 0; err == nil && i < len(state.secrets); i++ {
		if found := state.secrets[i]; found.ciphertext != "" {
			var plaintext []byte
			plaintext, err = key.decrypt(found.ciphertext)
			state.open(found, plaintext)
		}
	}
	if err != nil {
		return s.export(ctx) // The CLI decrypts it after all, or says why it cannot.
	}
	state.sealed = false
	return state, nil
}

// key derives the key for a salt of the form "v1:SALT:CIPHERTEXT".
func (s *Stack) key(salt string) (derivedKey, error) {
	if key, known := s.keys[salt]; known {
		return key, nil
	}
	parts := strings.Split(salt, ":")
	if len(parts) < 2 || parts[0] != "v1" {
		return derivedKey{}, errUndecryptable
	}
	seed, _ := base64.StdEncoding.DecodeString(parts[1]) // A bad salt gives a key that opens nothing.
	passphrase, _ := Passphrase(s.Env, s.Dir)
	raw, err := pbkdf2.Key(sha256.New, passphrase, seed, keyIterations, keySize)
	if err != nil {
		return derivedKey{}, err
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return derivedKey{}, err
	}
	gcm, err := cipher.NewGCM(block)
	if err == nil {
		s.keys = map[string]derivedKey{salt: {gcm}}
	}
	return derivedKey{gcm}, err
}

// decrypt opens "v1:NONCE:SEALED".
func (k derivedKey) decrypt(ciphertext string) ([]byte, error) {
	parts := strings.Split(ciphertext, ":")
	if len(parts) != 3 || parts[0] != "v1" {
		return nil, errUndecryptable
	}
	nonce, nonceErr := base64.StdEncoding.DecodeString(parts[1])
	sealed, sealedErr := base64.StdEncoding.DecodeString(parts[2])
	if nonceErr != nil || sealedErr != nil || len(nonce) != k.NonceSize() {
		return nil, errUndecryptable
	}
	return k.Open(nil, nonce, sealed, nil)
}
