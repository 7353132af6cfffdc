package testlab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

const (
	// kubernetesProviderVersion is the release that testdata/tools/kubernetes builds.
	kubernetesProviderVersion = "4.24.0"
	// kubernetesSDKVersion is that of @pulumi/kubernetes in testdata/tools/node-sdk. The SDK asks for a plugin of
	// its own version, and the one provider serves both.
	kubernetesSDKVersion = "4.23.0"
)

var namespaceCount atomic.Int64

// Cluster is a job's access to a real Kubernetes API server. No pod ever runs there, so a Deployment gets ready only
// with no replicas, or with the annotation pulumi.com/skipAwait.
type Cluster struct {
	// URL is the API server's address.
	URL string
	// Namespace is the test's own, and the default of its kubeconfig.
	Namespace string
	// Kubeconfig is the text of the file KubeconfigFile. Its context is named "production", and holds ClusterToken.
	Kubeconfig     string
	KubeconfigFile string

	job       *Job
	plane     *controlPlane
	isPrivate bool
}

// NewCluster gives the job KUBECONFIG and the real Kubernetes provider. Tests share the cluster, with a namespace
// each, so an object that has no namespace needs a name that no other test uses.
func NewCluster(job *Job) *Cluster {
	job.T.Helper()
	return joinCluster(job, useSharedControlPlane(job.T))
}

// NewPrivateCluster is like NewCluster, but starts a control plane that the test may stop.
func NewPrivateCluster(job *Job) *Cluster {
	job.T.Helper()
	plane := &controlPlane{}
	job.T.Cleanup(func() { plane.stop(job.T) })
	plane.start(job.T)
	c := joinCluster(job, plane)
	c.isPrivate = true
	return c
}

func joinCluster(job *Job, plane *controlPlane) *Cluster {
	namespace := fmt.Sprintf("team-%d", namespaceCount.Add(1))
	c := &Cluster{
		URL:            plane.url,
		Namespace:      namespace,
		Kubeconfig:     plane.kubeconfig(namespace),
		KubeconfigFile: filepath.Join(job.Root, "kube", "config"),
		job:            job,
		plane:          plane,
	}
	Write(job.T, c.KubeconfigFile, c.Kubeconfig)
	c.Kubectl("", "create", "namespace", namespace)
	job.Env["KUBECONFIG"] = c.KubeconfigFile
	installKubernetesProvider(job, kubernetesProviderVersion)
	installKubernetesProvider(job, kubernetesSDKVersion)
	return c
}

func installKubernetesProvider(job *Job, version string) {
	built := Tool(job.T, "kubernetes")
	plugin := filepath.Join(job.Home, "plugins", "resource-kubernetes-v"+version)
	require.NoError(job.T, os.MkdirAll(plugin, 0o755))
	for _, name := range []string{"pulumi-resource-kubernetes", "schema.json"} {
		require.NoError(job.T, os.Symlink(filepath.Join(built, name), filepath.Join(plugin, name)))
	}
}

// Kubectl runs kubectl in the test's namespace, and returns its stdout. It must succeed.
func (c *Cluster) Kubectl(stdin string, args ...string) string {
	c.job.T.Helper()
	var stderr strings.Builder
	cmd := c.plane.kubectl(c.KubeconfigFile, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(c.job.T, err, "kubectl %v: %s", args, &stderr)
	return strings.TrimSpace(string(stdout))
}

// Stop makes the cluster refuse connections.
func (c *Cluster) Stop() {
	c.job.T.Helper()
	require.True(c.job.T, c.isPrivate, "other tests use this cluster: call NewPrivateCluster")
	c.plane.stop(c.job.T)
}

// KubernetesResource is a line for Job.Program. kind is such as "core/v1:ConfigMap", and properties is YAML in
// flow style, which may span lines.
func KubernetesResource(name, kind, properties string) string {
	// YAML allows no tabs, and a line of its own would have to be indented to fit the program.
	oneLine := strings.NewReplacer("\n", " ", "\t", "").Replace(properties)
	return fmt.Sprintf(`%s: {type: "kubernetes:%s", properties: %s, options: {version: %s}}`, name, kind, oneLine, kubernetesProviderVersion)
}
