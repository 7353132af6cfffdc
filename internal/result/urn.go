package result

import (
	"cmp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/providers"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// SplitURN returns a resource's own type and its name. Of a text that is no URN, all is the name.
func SplitURN(urn string) (kind, name string) {
	parsed := resource.URN(urn)
	if !parsed.IsValid() { // The SDK's accessors would panic.
		return "", urn
	}
	return string(parsed.Type()), parsed.Name()
}

// Label names a resource for people: "name (type)".
func Label(urn string) string {
	kind, name := SplitURN(urn)
	if kind == "" {
		return name
	}
	return name + " (" + kind + ")"
}

// IsRoot reports whether urn is the resource that stands for the stack itself.
func IsRoot(urn string) bool {
	kind, _ := SplitURN(urn)
	return kind == string(resource.RootStackType)
}

// IsStackReference reports whether urn is a program's view of another stack's outputs.
func IsStackReference(urn string) bool {
	kind, _ := SplitURN(urn)
	return kind == "pulumi:pulumi:StackReference"
}

// ReferencedStack is the name that a stack reference reads. Its id is the name too, also where the input is secret.
func ReferencedStack(id string, inputs map[string]any) string {
	name, _ := inputs["name"].(string)
	return cmp.Or(id, name)
}

// IsDefaultProvider reports whether urn is a provider that Pulumi made by itself, and leaves out of its counts.
func IsDefaultProvider(urn string) bool {
	parsed := resource.URN(urn)
	if !parsed.IsValid() || !providers.IsDefaultProvider(parsed) {
		return false
	}
	// The SDK would also take a program's own provider named "defaultRegion", whose changes have to be shown.
	name := parsed.Name()
	return name == "default" || strings.HasPrefix(name, "default_")
}

// IsBookkeeping reports whether urn is the stack itself or a default provider.
func IsBookkeeping(urn string) bool { return IsRoot(urn) || IsDefaultProvider(urn) }

// ProviderIn is the URN in a reference to a provider, which also has its id. It is "" for none.
func ProviderIn(reference string) string {
	return reference[:max(strings.LastIndex(reference, "::"), 0)]
}
