package testlab

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// VaultToken is the root token of a VaultServer.
	VaultToken = "root-4be07a19c3d85f62"
	vaultKey   = "shop"
)

// VaultServer is a real Vault that keeps its data in memory, with the transit engine and one key.
type VaultServer struct {
	URL string
	// SecretsProvider is the value of the input secrets-provider that names its transit key.
	SecretsProvider string

	dir    string
	server *daemon
}

var (
	sharedVaultMu sync.Mutex
	sharedVault   *VaultServer
)

// NewVault starts a Vault that the job's test may change or stop.
func NewVault(job *Job) *VaultServer {
	job.T.Helper()
	v := startVault(job.T, job.T.TempDir())
	job.T.Cleanup(func() { v.Stop(job.T) })
	v.serve(job)
	return v
}

// UseSharedVault has the job's new stacks encrypted by a Vault that all such jobs share, until StopSharedVault.
func UseSharedVault(job *Job) {
	job.T.Helper()
	sharedVaultMu.Lock()
	defer sharedVaultMu.Unlock()
	if sharedVault == nil {
		dir, err := os.MkdirTemp("", "stackhand-vault-") //nolint:usetesting // It outlives the test that starts it.
		require.NoError(job.T, err)
		sharedVault = startVault(job.T, dir)
	}
	sharedVault.serve(job)
	job.SecretsProvider = sharedVault.SecretsProvider
}

// StopSharedVault is for the end of TestMain.
func StopSharedVault() error {
	if sharedVault == nil {
		return nil
	}
	defer os.RemoveAll(sharedVault.dir)
	return sharedVault.server.kill()
}

func startVault(t testing.TB, dir string) *VaultServer {
	t.Helper()
	address := freeAddress(t)
	v := &VaultServer{URL: "http://" + address.String(), SecretsProvider: "hashivault://" + vaultKey, dir: dir}
	v.server = startDaemon(t, v.dir, nil, vaultProgram(t),
		"server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+VaultToken, "-dev-listen-address="+address.String())
	isReady := false
	defer func() {
		if !isReady {
			v.Stop(t)
		}
	}()
	// Vault answers before it has made the root token, and prints this once it has.
	v.server.await(t, func() bool { return strings.Contains(Read(t, v.server.logFile), "Root Token:") })
	v.Run(t, "secrets", "enable", "transit")
	v.Run(t, "write", "-force", "transit/keys/"+vaultKey)
	isReady = true
	return v
}

// serve gives the job Vault's address and token, and takes its passphrase, so that nothing can fall back on that.
func (v *VaultServer) serve(job *Job) {
	job.Env["VAULT_SERVER_URL"] = v.URL
	job.Env["VAULT_SERVER_TOKEN"] = VaultToken
	delete(job.Env, "PULUMI_CONFIG_PASSPHRASE")
}

// Run runs a command of Vault's CLI as root. It must succeed.
func (v *VaultServer) Run(t testing.TB, args ...string) string {
	t.Helper()
	env := []string{"HOME=" + v.dir, "VAULT_ADDR=" + v.URL, "VAULT_TOKEN=" + VaultToken}
	return Run(t, v.dir, env, append([]string{vaultProgram(t)}, args...)...)
}

// Stop makes Vault unreachable.
func (v *VaultServer) Stop(t testing.TB) { v.server.stop(t) }

func vaultProgram(t testing.TB) string { return filepath.Join(Tool(t, "vault"), "vault") }
