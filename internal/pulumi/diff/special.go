package diff

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

// What stands for a value that cannot be shown.
const (
	SecretText  = "[secret]"
	UnknownText = "[unknown]"
)

const (
	shownHashSize = 12
	// dynamicProvider is the input in which a dynamic resource keeps its provider's serialised code.
	dynamicProvider = "__provider"
	dynamicLabel    = "provider-code"
)

var (
	// bookkeeping is what SDKs and providers keep among a resource's own properties.
	bookkeeping = map[string]bool{"__meta": true, "__internal": true, "__inputs": true, "__pulumi_raw_state_delta": true}
	// noise is left out at any depth. kubectl's annotation repeats the whole object, with its secrets in clear.
	noise = map[string]bool{"__defaults": true, "managedFields": true, LastApplied: true}

	contentText = regexp.MustCompile(`^\[.*, (content [0-9a-f]+)\]$`)
)

// LastApplied is the annotation in which "kubectl apply" keeps a copy of the manifest that it was given.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// content is an asset, an archive or code. It is compared by its hash, and shown by its name.
type content struct{ name, hash string }

func (c content) MarshalJSON() ([]byte, error) { return json.Marshal(c.hash) }

func (c content) String() string {
	if c.hash == "" {
		return "[" + c.name + "]"
	}
	return "[" + c.name + ", content " + textfile.Head(c.hash, shownHashSize) + "]"
}

// WithoutAssetPath takes the path out of a value that stands for an asset, so that two checkouts agree on it.
func WithoutAssetPath(value any) any {
	text, isText := value.(string)
	if !isText {
		return value
	}
	return contentText.ReplaceAllString(text, "[$1]")
}

// IsSecret reports whether a value of an event or a state is Pulumi's wrapper around a secret.
func IsSecret(value any) bool {
	wrapper, _ := value.(object)
	return wrapper[sig.Key] == sig.Secret
}

// HoldsSecret reports whether a value of an event or a state is a secret, or has one inside.
func HoldsSecret(value any) bool {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if HoldsSecret(item) {
				return true
			}
		}
	case object:
		for _, item := range value {
			if HoldsSecret(item) {
				return true
			}
		}
	}
	return IsSecret(value)
}

// readableObject copies a resource's inputs or outputs, without noise and with special values made comparable.
func readableObject(raw object) object {
	copied := make(object, len(raw))
	for key, value := range raw {
		if key == dynamicProvider {
			copied[dynamicLabel] = providerCode(value)
		} else if !bookkeeping[key] && !noise[key] {
			copied[key] = readable(value)
		}
	}
	return copied
}

func providerCode(value any) any {
	code, isText := value.(string)
	if !isText || sig.IsUnknown(code) {
		return readable(value)
	}
	return content{name: "dynamic provider", hash: fmt.Sprintf("%x", sha256.Sum256([]byte(code)))}
}

func readable(value any) any {
	switch value := value.(type) {
	case string:
		if sig.IsUnknown(value) {
			return UnknownText
		}
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = readable(item)
		}
		return copied
	case object:
		return readableWrapper(value)
	}
	return value
}

func readableWrapper(value object) any {
	switch value[sig.Key] {
	case sig.Secret:
		return SecretText
	case sig.AssetSig, sig.ArchiveSig:
		return readableAsset(value)
	case sig.ResourceReference:
		return fmt.Sprintf("[resource %v, id %v]", value["urn"], readable(value["id"]))
	}
	copied := make(object, len(value))
	for key, item := range value {
		if !noise[key] {
			copied[key] = readable(item)
		}
	}
	return copied
}

func readableAsset(asset object) any {
	members, _ := asset["assets"].(object)
	if len(members) > 0 {
		return readable(members) // An archive that the program put together is compared file by file.
	}
	hash, _ := asset["hash"].(string)
	for _, field := range []string{"path", "uri"} {
		name, _ := asset[field].(string)
		if name != "" {
			return content{name: name, hash: hash}
		}
	}
	return content{name: "text", hash: hash}
}

// display makes a leaf plain JSON again.
func display(value any) any {
	switch value := value.(type) {
	case content:
		return value.String()
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = display(item)
		}
		return copied
	case object:
		copied := make(object, len(value))
		for key, item := range value {
			copied[key] = display(item)
		}
		return copied
	}
	return value
}
