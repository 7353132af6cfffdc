//go:build long || services

package e2e

import (
	"testing"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// newVaultJob is newJob for a story of many steps. Its stacks have a key service, as most teams' on S3 do. With a passphrase,
// each Pulumi process that opens a stack spends as long on deriving the key as on a small preview.
func newVaultJob(t *testing.T) *testlab.Job {
	t.Helper()
	job := newJob(t)
	testlab.UseSharedVault(job)
	return job
}
