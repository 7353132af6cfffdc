package pulumi

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
)

// On any self-managed backend, a passphrase stack is decrypted in this process. Deriving its key is slow, and in this
// way that happens once, beside the operation, and not in every export. Without it, the up of BenchmarkStep takes a
// quarter longer. Other secrets providers are left to the CLI.

var errOnlyCLIDecrypts = errors.New("only the CLI can decrypt this state")

// Revealed is a state with its secrets in clear.
type Revealed struct {
	*State
	// Outputs are the stack's outputs with their real values. They are never nil.
	Outputs map[string]any
	Secrets []redact.Secret
}

// State reads the stack's state in a form whose secrets Reveal can give even after the stack has changed.
// If there is no such stack, IsNotFound holds for the error.
func (s Stack) State(ctx context.Context) (*State, error) {
	if !s.knowsPassphrase() || IsCloud(s.Backend) {
		return s.decryptedState(ctx)
	}
	state, err := s.EncryptedState(ctx)
	if err != nil {
		return nil, err
	}
	if state.isEncrypted && !s.decryptsInProcess(state.Encryption) {
		return s.decryptedState(ctx)
	}
	return state, nil
}

// decryptsInProcess reports whether Reveal can do without the CLI.
func (s Stack) decryptsInProcess(encryption stackconfig.Encryption) bool {
	return encryption.Provider == stackconfig.Passphrase && s.knowsPassphrase() && !IsCloud(s.Backend)
}

// knowsPassphrase is false behind a wrapper, which may give the CLI another passphrase than ours.
func (s Stack) knowsPassphrase() bool {
	_, isSet := Passphrase(s.Env, s.Dir)
	return isSet && !s.CLI.Wrapped && s.CLI.Has(hasKnownSecretsFormat)
}

// Reveal decrypts a state's secrets.
func (s Stack) Reveal(ctx context.Context, state *State) (*Revealed, error) {
	if !state.isEncrypted {
		return reveal(ctx, state, config.NopDecrypter)
	}
	revealed, err := s.revealWithPassphrase(ctx, state)
	if err == nil {
		return revealed, nil
	}
	// The CLI decrypts it after all, or says why it cannot.
	state, err = s.decryptedState(ctx)
	if err != nil {
		return nil, err
	}
	return reveal(ctx, state, config.NopDecrypter)
}

func (s Stack) revealWithPassphrase(ctx context.Context, state *State) (*Revealed, error) {
	if state.Encryption.Provider != stackconfig.Passphrase || !s.knowsPassphrase() {
		return nil, errOnlyCLIDecrypts
	}
	passphrase, _ := Passphrase(s.Env, s.Dir)
	decrypter, err := passphraseDecrypter(passphrase, state.Encryption.Salt)
	if err != nil {
		return nil, err
	}
	return reveal(ctx, state, decrypter)
}

type keySource struct{ passphrase, salt string }

// derivedKeys maps a keySource to a func() config.Crypter that derives the key only once.
var derivedKeys sync.Map

// passphraseDecrypter takes the salt as a state has it: "v1:SALT:" and then a text to check the key with.
func passphraseDecrypter(passphrase, stored string) (config.Decrypter, error) {
	parts := strings.Split(stored, ":")
	if len(parts) < 2 || parts[0] != "v1" {
		return nil, errors.New("the salt has an unknown format")
	}
	salt, err := base64.StdEncoding.DecodeString(parts[1])
	if err != nil {
		return nil, err
	}
	derive := sync.OnceValue(func() config.Crypter { return config.NewSymmetricCrypterFromPassphrase(passphrase, salt) })
	known, _ := derivedKeys.LoadOrStore(keySource{passphrase, stored}, derive)
	return known.(func() config.Crypter)(), nil
}

func reveal(ctx context.Context, state *State, decrypter config.Decrypter) (*Revealed, error) {
	o := &opener{decrypter: decrypter}
	for _, secret := range state.secrets {
		o.open(ctx, secret.Origin, secret.Key, secret.Value)
	}
	outputs, _ := o.open(ctx, redact.FromOutput, "", state.outputs).(object)
	if o.err != nil {
		return nil, o.err
	}
	return &Revealed{State: state, Outputs: outputs, Secrets: o.secrets}, nil
}

// opener takes secrets out of their wrappers, and lists them.
type opener struct {
	decrypter config.Decrypter
	secrets   []redact.Secret
	err       error // the first failure, after which nothing more is opened
}

func (o *opener) open(ctx context.Context, origin redact.Origin, key string, value any) any {
	return replaceSecrets(key, value, func(key string, wrapper object) any {
		secret := unwrap(wrapper)
		if secret.Ciphertext != "" && o.err == nil {
			secret.Plaintext, o.err = o.decrypter.DecryptValue(ctx, secret.Ciphertext)
		}
		if o.err != nil {
			return nil
		}
		var inner any
		if jsontext.Decode([]byte(secret.Plaintext), &inner) != nil {
			inner = secret.Plaintext
		}
		inner = o.open(ctx, origin, key, inner) // A secret may hold secrets.
		o.secrets = append(o.secrets, redact.Secret{Origin: origin, Key: key, Value: inner})
		return inner
	})
}
