package deploy

import (
	"cmp"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// providerFacts is what is known about a stack's secrets provider.
type providerFacts struct {
	asked           string // the secrets-provider input
	ofFile, ofState stackconfig.Encryption
	// fileMayHoldSecrets means that the stack file's key may be in use.
	fileMayHoldSecrets bool
}

func (f providerFacts) isAsked() bool { return f.asked != "" && f.asked != "default" }

// forNewStack is the provider to create a stack with. Given another than the file's, or none, "stack init" would
// replace the file's key and lose its secrets.
func (f providerFacts) forNewStack() string {
	fileMayHaveEncrypted := f.ofFile.Provider != "" && f.fileMayHoldSecrets
	fileHasKeyInUse := f.ofFile.UsesKeyService() || fileMayHaveEncrypted
	if f.isAsked() && !fileHasKeyInUse {
		return f.asked
	}
	return f.ofFile.Provider
}

// actual is the provider that an existing stack has.
func (f providerFacts) actual() string { return cmp.Or(f.ofState.Provider, f.ofFile.Provider) }

// inputDiffers reports whether the input asks for a provider that the stack does not have.
func (f providerFacts) inputDiffers() bool {
	return f.isAsked() && f.actual() != "" && f.asked != f.actual()
}

// wouldMoveByAccident reports whether an update would take the stack to the file's provider against the user's will.
// Pulumi takes the file's word, and an earlier step can easily have written another one into it.
func (f providerFacts) wouldMoveByAccident() bool {
	namesAnother := f.ofFile.Provider != "" && f.ofFile.Provider != f.actual()
	// With the same data key, another URL is only another way to the same key.
	hasSameKey := f.ofFile.EncryptedKey != "" && f.ofFile.EncryptedKey == f.ofState.EncryptedKey
	isProtected := f.ofState.UsesKeyService() || f.inputDiffers()
	return namesAnother && !hasSameKey && isProtected
}

// isOnlyInState reports whether the file has lost the provider that the state still has.
func (f providerFacts) isOnlyInState() bool {
	return f.ofFile.Provider == "" && (f.ofState.UsesKeyService() || f.ofState.Salt != "")
}
