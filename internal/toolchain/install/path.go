package install

import (
	"os/exec"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// lookPath finds a program on the PATH of env, or returns "". Relative entries are skipped, as os/exec skips them.
func lookPath(env environ.Env, name string) string {
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil {
			return path
		}
	}
	return ""
}
