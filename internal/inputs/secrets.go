package inputs

import (
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
)

// Hide teaches a log the secrets that the inputs and their environment give away. Call it before anything is logged.
func (in Inputs) Hide(log *actions.Log) {
	given := in.draft
	log.Mask(redact.Credential(given.GitHub.Token)...)
	for _, value := range in.values {
		log.Mask(redact.URLSecrets(value)...)
	}
	in.hideAccount(log, given.env, given.Tools.CloudURL)
	log.Learn(given.Deploy.Config.Secrets()...)
	for _, one := range given.perStack {
		for _, taken := range one.taken {
			log.Mask(redact.Credential(taken.value)...)
		}
		log.Secrets().AddEnvironment(one.env)
		in.hideAccount(log, one.env, one.values["cloud-url"])
		log.Learn(one.config.Secrets()...)
	}
}

func (in Inputs) hideAccount(log *actions.Log, env environ.Env, cloudURL string) {
	passphrase, _ := pulumi.Passphrase(env, in.WorkDir())
	log.Mask(redact.Credential(passphrase)...)
	log.Mask(redact.Credential(env[pulumi.TokenVariable])...)
	log.Mask(redact.URLSecrets(cloudURL)...)

	// cloud-url may be a workflow secret, whose mask we cannot see. The address of a Pulumi Cloud is in its links anyway.
	address, _, _ := strings.Cut(cloudURL, "?")
	if !pulumi.IsCloud(address) {
		log.Secrets().Add(cloudURL, address)
	}
}

// Hide adds what only the files that the inputs name have shown.
func (s Settings) Hide(log *actions.Log) {
	for _, pin := range s.Tools.Pins {
		log.Mask(redact.URLSecrets(pin.Server)...)
	}
	log.Secrets().AddPlain(s.Deploy.Stack.Name, s.Deploy.Stack.Project)
}
