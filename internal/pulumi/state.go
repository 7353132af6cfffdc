package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stackconfig"
)

// State is what a stack's state says. Secret values are there only after Stack.Reveal.
type State struct {
	URNs       []string
	Providers  []plugin.Spec
	Pending    []string // operations that were interrupted
	Encryption stackconfig.Encryption

	outputs map[string]any // with a *secret for each secret
	secrets []*secret
	inputs  []json.RawMessage
	sealed  bool
}

// secret is a secret value in the state.
type secret struct {
	key        string // of the property that holds it
	isOutput   bool
	ciphertext string
	value      any
}

type deployment struct {
	SecretsProviders struct {
		Type  string
		State struct{ Salt, URL, EncryptedKey string }
	} `json:"secrets_providers"`
	Resources         []stateResource
	PendingOperations []struct {
		Type     string
		Resource stateResource
	} `json:"pending_operations"`
}

type stateResource struct {
	URN, Type, Parent string
	Inputs, Outputs   json.RawMessage
}

// State reads the stack's state. It returns nil if there is no such stack.
func (s *Stack) State(ctx context.Context) (*State, error) {
	if state := s.localState(); state != nil {
		return state, nil
	}
	state, err := s.export(ctx)
	if FailedFor(err, result.ReasonStackNotFound) {
		s.notFound = err
		return nil, nil
	}
	return state, err
}

// SealedState is like State, but decrypts nothing, and so needs no passphrase or key.
func (s *Stack) SealedState(ctx context.Context) (*State, error) {
	state := s.localState()
	if state != nil {
		return state, nil
	}
	state, err := s.readExport(ctx)
	if FailedFor(err, result.ReasonStackNotFound) {
		s.notFound = err
		return nil, nil
	}
	return state, err
}

// export is the one command that gives both the secrets and the marks that say which values they are.
func (s *Stack) export(ctx context.Context) (*State, error) {
	state, err := s.readExport(ctx, "--show-secrets")
	if err == nil && state.sealed {
		return nil, errors.New("pulumi stack export did not decrypt the stack's secrets")
	}
	return state, err
}

func (s *Stack) readExport(ctx context.Context, flags ...string) (*State, error) {
	text, err := s.read(ctx, append([]string{"stack", "export"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var exported struct{ Deployment deployment }
	// The decoder's own error could quote a secret.
	if json.Unmarshal(fromFirstBrace(text), &exported) != nil {
		return nil, errors.New("pulumi stack export printed something other than a stack's state")
	}
	return newState(exported.Deployment), nil
}

// fromFirstBrace skips what a wrapper or a first login has printed before the JSON.
func fromFirstBrace(text []byte) []byte { return text[max(bytes.IndexByte(text, '{'), 0):] }

func newState(d deployment) *State {
	provider := d.SecretsProviders
	state := &State{outputs: map[string]any{}, Encryption: stackconfig.Encryption{
		Provider: cmp.Or(provider.State.URL, provider.Type), Salt: provider.State.Salt, EncryptedKey: provider.State.EncryptedKey,
	}}
	if provider.Type == "service" {
		state.Encryption.Provider = provider.Type
	}
	for _, resource := range d.Resources {
		state.URNs = append(state.URNs, resource.URN)
		state.inputs = append(state.inputs, resource.Inputs)
		if name, isProvider := strings.CutPrefix(resource.Type, "pulumi:providers:"); isProvider && name != "pulumi" {
			state.addProvider(name, resource.Inputs)
		}
		if result.IsRoot(resource.URN) && resource.Parent == "" {
			_ = jsontext.Decode(resource.Outputs, &state.outputs) // A stack need not have any.
			state.markSecrets("", state.outputs, true)
		} else {
			state.collectSecrets(resource)
		}
	}
	for _, operation := range d.PendingOperations {
		state.Pending = append(state.Pending, operation.Type+" "+operation.Resource.URN)
		state.collectSecrets(operation.Resource)
	}
	return state
}

func (s *State) addProvider(name string, inputs json.RawMessage) {
	var about struct {
		Version, PluginDownloadURL string
		Internal                   struct{ Name, Version, PluginDownloadURL string } `json:"__internal"`
	}
	_ = json.Unmarshal(inputs, &about) // A secret version is skipped.
	// A parameterised provider names the plugin that it is made from.
	internal := about.Internal
	spec := plugin.Provider(cmp.Or(internal.Name, name), cmp.Or(internal.Version, about.Version), cmp.Or(internal.PluginDownloadURL, about.PluginDownloadURL))
	if spec.Valid() {
		s.Providers = append(s.Providers, spec)
	}
}

func (s *State) collectSecrets(resource stateResource) {
	for _, data := range []json.RawMessage{resource.Inputs, resource.Outputs} {
		var properties any
		if bytes.Contains(data, []byte(sig.Secret)) && jsontext.Decode(data, &properties) == nil {
			s.markSecrets("", properties, false)
		}
	}
}

// markSecrets puts a *secret in place of each of Pulumi's secret objects.
func (s *State) markSecrets(key string, value any, isOutput bool) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = s.markSecrets(key, item, isOutput)
		}
	case map[string]any:
		if value[sig.Key] != sig.Secret {
			for name, item := range value {
				value[name] = s.markSecrets(name, item, isOutput)
			}
			break
		}
		found := &secret{key: key, isOutput: isOutput}
		s.secrets = append(s.secrets, found)
		if found.ciphertext, _ = value["ciphertext"].(string); found.ciphertext != "" {
			s.sealed = true
		} else {
			s.open(found, []byte(fmt.Sprint(value["plaintext"])))
		}
		return found
	}
	return value
}

func (s *State) open(found *secret, plaintext []byte) {
	var value any
	if jsontext.Decode(plaintext, &value) != nil {
		value = string(plaintext)
	}
	found.value = s.markSecrets(found.key, value, found.isOutput) // A secret may hold secrets.
}

// Outputs are the stack's outputs with their real values.
func (s *State) Outputs() map[string]any { return s.outputsWith(true) }

// BlindedOutputs are the stack's outputs with "[secret]" for each secret.
func (s *State) BlindedOutputs() map[string]any { return s.outputsWith(false) }

func (s *State) outputsWith(secrets bool) map[string]any {
	outputs, _ := resolve(s.outputs, secrets).(map[string]any) // Never nil.
	return outputs
}

func resolve(value any, showSecrets bool) any {
	switch value := value.(type) {
	case *secret:
		if !showSecrets {
			return diff.SecretText
		}
		return resolve(value.value, true)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = resolve(item, showSecrets)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = resolve(item, showSecrets)
		}
		return object
	}
	return value
}

// HasSecretOutputs reports whether any stack output is or holds a secret.
func (s *State) HasSecretOutputs() bool {
	for _, found := range s.secrets {
		if found.isOutput {
			return true
		}
	}
	return false
}

// Secrets lists the secrets of the stack's outputs and of its resources.
func (s *State) Secrets() []redact.Secret {
	secrets := make([]redact.Secret, len(s.secrets))
	for i, found := range s.secrets {
		secrets[i] = redact.Secret{Origin: redact.FromResource, Key: found.key, Value: resolve(found, true)}
		if found.isOutput {
			secrets[i].Origin = redact.FromOutput
		}
	}
	return secrets
}

// PlainTexts lists what the stack does not treat as secret: URNs, plain inputs and plain outputs.
// A resource's own outputs do not count: a server may echo a secret there without its mark.
func (s *State) PlainTexts() []string {
	texts := redact.Texts(slices.Clone(s.URNs), s.BlindedOutputs())
	for _, data := range s.inputs {
		var inputs any
		if jsontext.Decode(data, &inputs) == nil {
			texts = redact.Texts(texts, inputs)
		}
	}
	return texts
}

// Resources counts what a destroy would delete.
func (s *State) Resources() (count int) {
	for _, urn := range s.URNs {
		if !result.IsBookkeeping(urn) {
			count++
		}
	}
	return count + len(s.Pending)
}

// PlainOutputs reads the outputs without decrypting anything. Each secret reads "[secret]".
func (s *Stack) PlainOutputs(ctx context.Context) (outputs map[string]any, err error) {
	text, err := s.read(ctx, "stack", "output", "--json")
	if err == nil {
		err = jsontext.Decode(text, &outputs)
	}
	return outputs, err
}
