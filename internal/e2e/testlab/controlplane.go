package testlab

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// ClusterToken is the administrator's token in each kubeconfig.
const ClusterToken = "k8s-6a0d93f1b7e24c58a1"

const kubeconfigTemplate = `apiVersion: v1
kind: Config
current-context: production
clusters:
  - name: production
    cluster:
      server: %s
      certificate-authority-data: %s
contexts:
  - name: production
    context:
      cluster: production
      user: deployer
      namespace: %s
users:
  - name: deployer
    user:
      token: %s
`

// controlPlane is etcd, an API server and a controller manager. It has no scheduler or node, so no pod ever runs.
type controlPlane struct {
	tools       string
	dir         string
	url         string
	certificate string
	servers     []*daemon
}

// start may fail the test halfway, so the caller arranges for stop first.
func (p *controlPlane) start(t testing.TB) {
	t.Helper()
	p.tools = Tool(t, "control-plane")
	// Not the test's own folder: a shared control plane outlives the test that starts it.
	dir, err := os.MkdirTemp("", "control-plane-")
	require.NoError(t, err)
	p.dir = dir

	certificate, key := loopbackCertificate(t)
	p.certificate = certificate
	WriteAll(t, dir, map[string]string{
		"server.crt": certificate,
		"server.key": key,
		"tokens.csv": ClusterToken + ",deployer,deployer,system:masters\n",
	})

	p.startAPIServer(t, p.startEtcd(t))
	p.run(t, "kube-controller-manager",
		"--kubeconfig=kubeconfig",
		"--leader-elect=false",
		"--secure-port=0",
		"--root-ca-file=server.crt",
		"--service-account-private-key-file=server.key",
		// By default it creates a folder under /usr.
		"--flex-volume-plugin-dir="+filepath.Join(dir, "volume-plugins"),
	)
}

// startEtcd returns the URL for clients.
func (p *controlPlane) startEtcd(t testing.TB) string {
	address := freeAddress(t)
	clientURL := "http://" + address.String()
	peerURL := "http://" + freeAddress(t).String()
	etcd := p.run(t, "etcd",
		"--name=only",
		"--initial-cluster=only="+peerURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--unsafe-no-fsync",
	)
	etcd.await(t, answersOK(address, "/health"))
	return clientURL
}

func (p *controlPlane) startAPIServer(t testing.TB, etcdURL string) {
	address := freeAddress(t)
	p.url = "https://" + address.String()
	kubeconfig := filepath.Join(p.dir, "kubeconfig")
	Write(t, kubeconfig, p.kubeconfig("default"))
	server := p.run(t, "kube-apiserver",
		"--etcd-servers="+etcdURL,
		"--bind-address=127.0.0.1",
		fmt.Sprintf("--secure-port=%d", address.Port),
		"--advertise-address=127.0.0.1",
		// The reconciler would publish the address as an endpoint, and those may not be on loopback.
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=server.crt",
		"--tls-private-key-file=server.key",
		"--token-auth-file=tokens.csv",
		"--service-account-issuer="+p.url,
		"--service-account-key-file=server.key",
		"--service-account-signing-key-file=server.key",
	)
	server.await(t, func() bool { return p.kubectl(kubeconfig, "get", "--raw=/readyz").Run() == nil })
}

func (p *controlPlane) run(t testing.TB, program string, args ...string) *daemon {
	server := startDaemon(t, p.dir, nil, filepath.Join(p.tools, program), args...)
	p.servers = append(p.servers, server)
	return server
}

// stop ends the servers and removes their data. It may be called twice.
func (p *controlPlane) stop(t testing.TB) {
	for _, server := range slices.Backward(p.servers) {
		server.stop(t)
	}
	p.servers = nil
	require.NoError(t, os.RemoveAll(p.dir))
}

func (p *controlPlane) kubeconfig(namespace string) string {
	authority := base64.StdEncoding.EncodeToString([]byte(p.certificate))
	return fmt.Sprintf(kubeconfigTemplate, p.url, authority, namespace, ClusterToken)
}

func (p *controlPlane) kubectl(kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.tools, "kubectl"), args...)
	cmd.Env = []string{"HOME=" + filepath.Dir(kubeconfig), "KUBECONFIG=" + kubeconfig}
	return cmd
}

// shared is the control plane of all tests that do not ask for their own. It runs while any of them does.
var shared struct {
	sync.Mutex
	plane *controlPlane
	users int
}

func useSharedControlPlane(t testing.TB) *controlPlane {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	shared.users++
	t.Cleanup(func() { leaveSharedControlPlane(t) })
	if shared.users == 1 {
		shared.plane = &controlPlane{}
		shared.plane.start(t)
	}
	return shared.plane
}

func leaveSharedControlPlane(t testing.TB) {
	shared.Lock()
	defer shared.Unlock()
	shared.users--
	if shared.users == 0 {
		shared.plane.stop(t)
	}
}
