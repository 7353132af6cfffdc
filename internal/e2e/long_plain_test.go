//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutputNeedsAKeyOnlyForSecretOutputs(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}", "outputs: {url: shop.example}")
	job.Pass("up")
	job.Program("a: {}", `outputs: {password: "${a.password}"}`)
	job.Pass("up", with{"stack-name": "secretive"})
	delete(job.Env, "PULUMI_CONFIG_PASSPHRASE")
	assert.Equal(t, "shop.example", job.Pass("output").Outputs["url"])
	assert.Contains(t, job.Fail("auth", "output", with{"stack-name": "secretive"}).Said("error"), "The passphrase is missing")
}
