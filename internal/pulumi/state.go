package pulumi

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/providers"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

type object = map[string]any

// State is as much of a stack's state as a run needs. Nothing changes it once it is read. Stack.Reveal gives its secrets.
type State struct {
	URNs       []string
	Providers  []plugin.Spec
	Tree       result.Tree
	Pending    []string // operations that have begun and not ended, each as "creating URN" or the like
	Encryption stackconfig.Encryption
	// References name the stacks that the program has read, as it wrote them.
	References []string
	// Written is when the state was saved, and Modified when a resource was last changed, by the clock of who did that.
	Written, Modified time.Time
	// ModifiedAt has that for each resource, by its URN, and CreatedAt when it was made or last replaced.
	ModifiedAt, CreatedAt map[string]time.Time

	outputs object // with Pulumi's wrapper around each secret
	// read has the outputs that the program has got under each of References.
	read        map[string]object
	secrets     []redact.Secret // of the resources, each value still in its wrapper
	plain       map[string]bool
	hasSecrets  map[string]bool // by URN
	isEncrypted bool            // some secret is there only as ciphertext
	source      exported
	// These two are for the Outline.
	modifiedSeconds map[time.Time]bool
	counted         int
}

// exported is the output of "pulumi stack export" with some flags.
type exported struct {
	flags  []string
	digest [sha256.Size]byte
}

func (s *State) setEncryption(provider apitype.SecretsProvidersV1) {
	// Each provider has a state of its own, whose types are not in the SDK.
	var state struct{ Salt, URL, EncryptedKey string }
	_ = json.Unmarshal(provider.State, &state) // A provider may have none.
	s.Encryption = stackconfig.Encryption{Provider: provider.Type, Salt: state.Salt, EncryptedKey: state.EncryptedKey}
	isKeyService := provider.Type != "service" && state.URL != ""
	if isKeyService {
		s.Encryption.Provider = state.URL
	}
}

func (s *State) addResource(resource apitype.ResourceV3) {
	urn := string(resource.URN)
	s.URNs = append(s.URNs, urn)
	s.Tree[urn] = result.Node{Parent: string(resource.Parent), IsComponent: !resource.Custom}
	if resource.Modified != nil && resource.Modified.After(s.Modified) {
		s.Modified = *resource.Modified
	}
	if resource.Modified != nil {
		s.modifiedSeconds[resource.Modified.Truncate(time.Second).UTC()] = true
	}
	isDefaultProvider := providers.IsProviderType(resource.Type) && strings.Contains(urn, "::default")
	if !resource.External && !isDefaultProvider {
		s.counted++
	}
	s.notePlain(resource.Inputs)
	if providers.IsProviderType(resource.Type) {
		s.addProvider(string(providers.GetProviderPackage(resource.Type)), resource.Inputs)
	}
	if result.IsStackReference(urn) && !resource.Delete {
		s.addReference(resource)
	}
	if result.IsRoot(urn) && resource.Parent == "" {
		s.setOutputs(resource.Outputs)
		return
	}
	earlier := len(s.secrets)
	s.addSecrets(resource)
	if resource.Created != nil && !resource.Delete {
		s.CreatedAt[urn] = *resource.Created
	}
	if resource.Modified != nil && !resource.Delete {
		s.ModifiedAt[urn] = *resource.Modified
		s.hasSecrets[urn] = len(s.secrets) > earlier
	}
}

func (s *State) setOutputs(outputs object) {
	s.outputs = outputs
	s.notePlain(outputs)
	eachSecret("", outputs, func(_ string, wrapper object) { s.noteEncryption(wrapper) })
}

// HasSecretsSince reports whether the state has the secrets that a step, begun after a moment, has given a resource.
// Pulumi reports a step before it saves it, and a backend may hand out an older state while an update runs.
func (s *State) HasSecretsSince(urn string, moment time.Time) bool {
	return s.hasSecrets[urn] && s.ModifiedAt[urn].After(moment) && !s.HasPending(urn)
}

func (s *State) addReference(resource apitype.ResourceV3) {
	name := result.ReferencedStack(string(resource.ID), resource.Inputs)
	s.References = append(s.References, name)
	s.read[name], _ = resource.Outputs["outputs"].(object)
}

// Contradicts reports whether outputs that were read from this state's stack are surely no longer its present ones.
func (s *State) Contradicts(read map[string]any) bool {
	return contradict(read, s.outputs)
}

func (s *State) addPending(operation apitype.OperationV2) {
	s.Pending = append(s.Pending, string(operation.Type)+" "+string(operation.Resource.URN))
	s.addSecrets(operation.Resource)
}

func (s *State) addProvider(name string, inputs object) {
	if name == "pulumi" {
		return // It is built into the CLI.
	}
	// A parameterised provider names the plugin that it is made from in "__internal". A secret value reads as "".
	internal, _ := inputs["__internal"].(object)
	setting := func(key string) string {
		ofPlugin, _ := internal[key].(string)
		ofProvider, _ := inputs[key].(string)
		return cmp.Or(ofPlugin, ofProvider)
	}
	pluginName, _ := internal["name"].(string)
	spec := plugin.Provider(cmp.Or(pluginName, name), setting("version"), setting("pluginDownloadURL"))
	if spec.Valid() {
		s.Providers = append(s.Providers, spec)
	}
}

func (s *State) addSecrets(resource apitype.ResourceV3) {
	for _, properties := range []object{resource.Inputs, resource.Outputs} {
		eachSecret("", properties, func(key string, wrapper object) {
			s.noteEncryption(wrapper)
			s.secrets = append(s.secrets, redact.Secret{Origin: redact.FromResource, Key: key, Value: wrapper})
		})
	}
}

func (s *State) noteEncryption(wrapper object) {
	s.isEncrypted = s.isEncrypted || unwrap(wrapper).Ciphertext != ""
}

func (s *State) notePlain(properties object) {
	if s.plain == nil {
		s.plain = map[string]bool{}
	}
	for _, text := range redact.Texts(nil, properties) {
		s.plain[text] = true
	}
}

// PlainTexts lists what the stack does not treat as secret: URNs, plain inputs and plain stack outputs.
// A resource's own outputs do not count: a server may echo a secret there without its mark.
func (s *State) PlainTexts() []string {
	return slices.AppendSeq(slices.Clone(s.URNs), maps.Keys(s.plain))
}

// PublicOutputs are the stack's outputs with "[secret]" for each secret. They are never nil.
func (s *State) PublicOutputs() map[string]any {
	outputs, _ := replaceSecrets("", s.outputs, func(string, object) any { return diff.SecretText }).(object)
	return outputs
}

// HasSecretOutputs reports whether any stack output is or holds a secret.
func (s *State) HasSecretOutputs() bool { return diff.HoldsSecret(s.outputs) }

// Has reports whether the state has a resource.
func (s *State) Has(urn string) bool {
	_, found := s.Tree[urn]
	return found
}

// HasPending reports whether an operation on a resource has begun and not ended.
func (s *State) HasPending(urn string) bool {
	return slices.ContainsFunc(s.Pending, func(operation string) bool { return strings.HasSuffix(operation, " "+urn) })
}

// Resources counts what a destroy would delete.
func (s *State) Resources() int {
	count := len(s.Pending)
	for _, urn := range s.URNs {
		if !result.IsBookkeeping(urn) {
			count++
		}
	}
	return count
}

// IsEmpty reports whether the stack has neither resources nor outputs.
func (s *State) IsEmpty() bool { return s.Resources()+len(s.PublicOutputs()) == 0 }

func unwrap(wrapper object) apitype.SecretV1 {
	ciphertext, _ := wrapper["ciphertext"].(string)
	plaintext, _ := wrapper["plaintext"].(string)
	return apitype.SecretV1{Ciphertext: ciphertext, Plaintext: plaintext}
}

// eachSecret visits the outermost secrets of a value, each with the name of the property that holds it.
func eachSecret(key string, value any, visit func(key string, wrapper object)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachSecret(key, item, visit)
		}
	case object:
		if diff.IsSecret(value) {
			visit(key, value)
			return
		}
		for name, item := range value {
			eachSecret(name, item, visit)
		}
	}
}

// replaceSecrets copies a value, with the result of replace in place of each of its outermost secrets.
func replaceSecrets(key string, value any, replace func(key string, wrapper object) any) any {
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = replaceSecrets(key, item, replace)
		}
		return list
	case object:
		if diff.IsSecret(value) {
			return replace(key, value)
		}
		fields := make(object, len(value))
		for name, item := range value {
			fields[name] = replaceSecrets(name, item, replace)
		}
		return fields
	}
	return value
}
