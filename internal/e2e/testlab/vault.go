package testlab

import (
	"path/filepath"
	"strings"
)

// VaultToken is the root token of a VaultServer.
const VaultToken = "root-4be07a19c3d85f62"

// VaultServer is a real Vault that keeps its data in memory.
type VaultServer struct {
	URL string
	// SecretsProvider is the value of the input secrets-provider that names its transit key.
	SecretsProvider string

	job    *Job
	dir    string
	server *daemon
}

// NewVault starts Vault with the transit engine and one key. The job gets its address and token, and loses its
// passphrase, so that nothing can fall back on that.
func NewVault(job *Job) *VaultServer {
	t := job.T
	t.Helper()
	const key = "shop"
	address := freeAddress(t)
	v := &VaultServer{URL: "http://" + address.String(), SecretsProvider: "hashivault://" + key, job: job, dir: t.TempDir()}
	v.server = startDaemon(t, v.dir, nil, v.program(),
		"server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+VaultToken, "-dev-listen-address="+address.String())
	t.Cleanup(v.Stop)

	// Vault answers before it has made the root token, and prints this once it has.
	v.server.await(t, func() bool { return strings.Contains(Read(t, v.server.logFile), "Root Token:") })
	v.Run("secrets", "enable", "transit")
	v.Run("write", "-force", "transit/keys/"+key)

	job.Env["VAULT_SERVER_URL"] = v.URL
	job.Env["VAULT_SERVER_TOKEN"] = VaultToken
	delete(job.Env, "PULUMI_CONFIG_PASSPHRASE")
	return v
}

// Run runs a command of Vault's CLI as root. It must succeed.
func (v *VaultServer) Run(args ...string) string {
	v.job.T.Helper()
	env := []string{"HOME=" + v.dir, "VAULT_ADDR=" + v.URL, "VAULT_TOKEN=" + VaultToken}
	return Run(v.job.T, v.dir, env, append([]string{v.program()}, args...)...)
}

// Stop makes Vault unreachable.
func (v *VaultServer) Stop() { v.server.stop(v.job.T) }

func (v *VaultServer) program() string { return filepath.Join(Tool(v.job.T, "vault"), "vault") }
