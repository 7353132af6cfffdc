package pulumi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/result"
)

// errNotAState stands for the decoder's own error, which could quote a secret.
var errNotAState = errors.New("pulumi stack export printed something other than a stack's state")

// EncryptedState reads the state and decrypts nothing, so that it needs no passphrase or key.
func (s Stack) EncryptedState(ctx context.Context) (*State, error) { return s.export(ctx) }

// IsUnchanged reports whether the state would be read now exactly as it was.
func (s Stack) IsUnchanged(ctx context.Context, earlier *State) (bool, error) {
	now, err := s.export(ctx, earlier.source.flags...)
	if err != nil {
		return false, err
	}
	return now.source.digest == earlier.source.digest, nil
}

// decryptedState lets the CLI decrypt. No other command gives both the secrets and the marks that say which they are.
func (s Stack) decryptedState(ctx context.Context) (*State, error) {
	state, err := s.export(ctx, "--show-secrets")
	if err != nil {
		return nil, err
	}
	if state.isEncrypted {
		return nil, errors.New("pulumi stack export did not decrypt the stack's secrets")
	}
	return state, nil
}

func (s Stack) export(ctx context.Context, flags ...string) (*State, error) {
	call := s.call(append([]string{"stack", "export"}, flags...)...)
	return ask(ctx, s.Retry, "read the state of the stack "+s.Name, func(ctx context.Context) (*State, error) {
		var state *State
		err := s.CLI.stream(ctx, call, func(text io.Reader) (err error) {
			state, err = DecodeState(text)
			return err
		})
		if err != nil {
			return nil, err
		}
		state.source.flags = flags
		return state, nil
	})
}

// DecodeState reads an apitype.UntypedDeployment one resource at a time. Whole, a large one takes hundreds of megabytes.
func DecodeState(text io.Reader) (*State, error) {
	state := &State{
		Tree: result.Tree{}, ModifiedAt: map[string]time.Time{}, CreatedAt: map[string]time.Time{},
		hasSecrets: map[string]bool{}, read: map[string]object{}, modifiedSeconds: map[time.Time]bool{},
	}
	fromBrace, err := skipToFirstBrace(text)
	if err != nil {
		return nil, errNotAState
	}
	digest := sha256.New()
	hashed := io.TeeReader(fromBrace, digest)
	decoder := json.NewDecoder(hashed)
	decoder.UseNumber()
	err = eachField(decoder, func(name string) error {
		if name != "deployment" {
			return skipValue(decoder)
		}
		return eachField(decoder, func(name string) error { return decodeDeploymentField(decoder, name, state) })
	})
	if err != nil {
		return nil, errNotAState
	}
	// How far the decoder has read past the end is chance.
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return nil, errNotAState
	}
	state.source.digest = [sha256.Size]byte(digest.Sum(nil))
	return state, nil
}

// decodeDeploymentField reads one field of an apitype.DeploymentV3.
func decodeDeploymentField(decoder *json.Decoder, name string, state *State) error {
	switch name {
	case "manifest":
		var manifest apitype.ManifestV1
		err := decoder.Decode(&manifest)
		state.Written = manifest.Time
		return err
	case "secrets_providers":
		var provider apitype.SecretsProvidersV1
		if err := decoder.Decode(&provider); err != nil {
			return err
		}
		state.setEncryption(provider)
		return nil
	case "resources":
		return eachItem(decoder, state.addResource)
	case "pending_operations":
		return eachItem(decoder, state.addPending)
	}
	return skipValue(decoder)
}

// skipToFirstBrace skips what a wrapper or a first login has printed before the JSON.
func skipToFirstBrace(text io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(text, 64<<10)
	if _, err := buffered.ReadBytes('{'); err != nil {
		return nil, err
	}
	if err := buffered.UnreadByte(); err != nil {
		return nil, err
	}
	return buffered, nil
}

// decodeObject reads a command's small JSON answer. Its error never quotes the text.
func decodeObject(text []byte, command string, into any) error {
	notJSON := errors.New(command + " printed something other than JSON")
	fromBrace, err := skipToFirstBrace(bytes.NewReader(text))
	if err != nil {
		return notJSON
	}
	decoder := json.NewDecoder(fromBrace)
	decoder.UseNumber()
	if decoder.Decode(into) != nil {
		return notJSON
	}
	return nil
}

// eachField calls read with the decoder before each value of the object that comes next. That object may be null.
func eachField(decoder *json.Decoder, read func(name string) error) error {
	return within(decoder, '{', func() error {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		return read(name)
	})
}

// eachItem decodes each item of the list that comes next. That list may be null.
func eachItem[T any](decoder *json.Decoder, use func(T)) error {
	return within(decoder, '[', func() error {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		use(item)
		return nil
	})
}

func within(decoder *json.Decoder, opening json.Delim, readOne func() error) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return errNotAState
	}
	for decoder.More() {
		if err := readOne(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func skipValue(decoder *json.Decoder) error { return decoder.Decode(new(json.RawMessage)) }

// PublicOutputs reads the outputs without decrypting anything. Each secret reads "[secret]".
func (s Stack) PublicOutputs(ctx context.Context) (map[string]any, error) {
	text, err := s.read(ctx, "read the outputs of the stack "+s.Name, "stack", "output", "--json")
	if err != nil {
		return nil, err
	}
	var outputs map[string]any
	err = decodeObject(text, "pulumi stack output", &outputs)
	return outputs, err
}
