//go:build image

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// TestImage checks the Dockerfile's own steps with buildah. Its base image is made from this machine's shell
// and Go, so it says nothing about the real base images.
func TestImage(t *testing.T) {
	dir := t.TempDir()
	buildah := func(args ...string) string {
		command := []string{"buildah", "--root", dir + "/store", "--runroot", dir + "/run", "--storage-driver", "vfs"}
		command = append(command, args...)
		return testlab.Run(t, testlab.Root(), nil, command...)
	}
	// Without root, the store's files belong to other user ids, and can be removed only inside buildah's namespace.
	if os.Getuid() != 0 {
		t.Cleanup(func() { buildah("unshare", "rm", "-rf", dir+"/store", dir+"/run") })
	}
	absolutePath := regexp.MustCompile(`/\S+`)
	for _, name := range []string{"sh", "ln", "mkdir", "chown", "id"} {
		program, err := exec.LookPath(name)
		require.NoError(t, err)
		files := map[string]string{"/bin/" + name: program}
		libraries := testlab.Run(t, "", nil, "ldd", program)
		for _, library := range absolutePath.FindAllString(libraries, -1) {
			files[library] = library
		}
		for path, from := range files {
			testlab.Write(t, dir+"/rootfs"+path, testlab.Read(t, from))
			require.NoError(t, os.Chmod(dir+"/rootfs"+path, 0o755))
		}
	}
	testlab.WriteAll(t, dir+"/rootfs", map[string]string{"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "tmp/.keep": ""})
	require.NoError(t, os.Chmod(dir+"/rootfs/tmp", 0o777))
	base := buildah("from", "scratch")
	buildah("copy", base, dir+"/rootfs", "/")
	buildah("config", "--env=PATH=/go/bin:/usr/local/bin:/bin", "--env=GOCACHE=/gocache", "--env=GOMODCACHE=/gomod", "--env=GOPROXY=off", base)
	buildah("commit", base, "localhost/base")

	tools := testlab.Tool(t, "pulumi")
	name := cliArchiveName()
	archive := testlab.Archive(t, map[string]string{"pulumi/pulumi": testlab.Read(t, tools+"/pulumi"), "pulumi/pulumi-language-yaml": testlab.Read(t, tools+"/pulumi-language-yaml")})
	testlab.WriteAll(t, dir+"/mirror", map[string]string{name: string(archive), "pulumi-3.277.0-checksums.txt": testlab.SHA256(archive) + "  " + name})
	goEnv := strings.Fields(testlab.Run(t, "", nil, "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE"))
	buildah("bud", "--isolation=chroot", "--pull-never", "--tag=localhost/stackhand",
		"--volume="+goEnv[0]+":/go", "--volume="+goEnv[1]+":/gocache", "--volume="+goEnv[2]+":/gomod", "--volume="+dir+"/mirror:/mirror",
		"--build-arg=GO_IMAGE=localhost/base", "--build-arg=BASE_IMAGE=localhost/base", "--build-arg=PULUMI_MIRROR=/mirror", ".")

	container := buildah("from", "--pull-never", "localhost/stackhand")
	buildah("copy", container, filepath.Join(testlab.Root(), "testdata/smoke"), "/workspace")
	printed := buildah("run", "--isolation=chroot", "--env=PULUMI_HOME=/home/stackhand/.pulumi", "--env=PULUMI_CONFIG_PASSPHRASE=open sesame", container, "--",
		"sh", "-ec", "id -u; stackhand up --upsert --stack-name dev --cloud-url file://. --config-map '{word: {value: hunter2, secret: true}}'")
	assert.Regexp(t, `(?s)10001\n.*up of smoke/dev succeeded: 1 created`, printed)
}
