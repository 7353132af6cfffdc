package inputs

import (
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/runner"
)

// Hide teaches a log the secrets that the inputs and their environment give away. Call it before anything is logged.
func Hide(log *runner.Log, secrets *redact.Set, s Settings, values Values, env environ.Env) {
	passphrase, _ := pulumi.Passphrase(env, s.Deploy.Stack.Dir)
	for _, credential := range []string{s.GitHub.Token, env[pulumi.TokenVariable], passphrase} {
		log.Mask(redact.Credential(credential)...)
	}
	for _, value := range values {
		log.Mask(redact.URLSecrets(value)...)
	}
	for _, pin := range s.Tools.Pins { // Some come from a file.
		log.Mask(redact.URLSecrets(pin.Server)...)
	}
	log.Learn(s.Deploy.Config.Secrets()...)
	secrets.AddPlain(s.Deploy.Stack.Name, s.Deploy.Stack.Project)

	// cloud-url may be a workflow secret, whose mask we cannot see. The address of a Pulumi Cloud is in its links anyway.
	address, _, _ := strings.Cut(s.Tools.CloudURL, "?")
	if !pulumi.IsCloud(address) {
		secrets.Add(s.Tools.CloudURL, address)
	}
}
