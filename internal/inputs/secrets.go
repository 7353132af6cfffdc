package inputs

import (
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
)

// Hide teaches a log the secrets that the inputs and their environment give away. Call it before anything is logged.
func (in Inputs) Hide(log *actions.Log, env environ.Env) {
	given := in.draft
	passphrase, _ := pulumi.Passphrase(env, in.WorkDir())
	for _, credential := range []string{given.GitHub.Token, env[pulumi.TokenVariable], passphrase} {
		log.Mask(redact.Credential(credential)...)
	}
	for _, value := range in.values {
		log.Mask(redact.URLSecrets(value)...)
	}
	log.Learn(given.Deploy.Config.Secrets()...)

	// cloud-url may be a workflow secret, whose mask we cannot see. The address of a Pulumi Cloud is in its links anyway.
	address, _, _ := strings.Cut(given.Tools.CloudURL, "?")
	if !pulumi.IsCloud(address) {
		log.Secrets().Add(given.Tools.CloudURL, address)
	}
}

// Hide adds what only the files that the inputs name have shown.
func (s Settings) Hide(log *actions.Log) {
	for _, pin := range s.Tools.Pins {
		log.Mask(redact.URLSecrets(pin.Server)...)
	}
	log.Secrets().AddPlain(s.Deploy.Stack.Name, s.Deploy.Stack.Project)
}
