package project

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// printSearchPath prints the folders from which Python imports, but for the first, which is the current one.
const printSearchPath = `import sys; print(*sys.path[1:], sep='\n')`

// pythonProviders reads the packages of the program's virtual environment, or else those of the system's Python.
func (p *Project) pythonProviders(ctx context.Context, env map[string]string) []plugin.Spec {
	venv := p.virtualEnvironment(env)
	if venv != "" {
		onUnix := filepath.Join(venv, "lib", "python*", "site-packages", "*")
		onWindows := filepath.Join(venv, "Lib", "site-packages", "*")
		return pluginFiles("", onUnix, onWindows)
	}
	python := exec.CommandContext(ctx, cmp.Or(env["PULUMI_PYTHON_CMD"], "python3"), "-c", printSearchPath)
	python.Env = []string{"PATH=" + env["PATH"], "HOME=" + home(env), "PYTHONPATH=" + env["PYTHONPATH"]}
	searchPath, _ := python.Output()
	var found []plugin.Spec
	for line := range strings.Lines(string(searchPath)) {
		packages := filepath.Join(strings.TrimSpace(line), "*")
		found = append(found, pluginFiles("", packages)...)
	}
	return found
}

// virtualEnvironment is the folder of the program's virtual environment, or "".
func (p *Project) virtualEnvironment(env map[string]string) string {
	for _, candidate := range []string{p.Option("virtualenv"), ".venv", env["VIRTUAL_ENV"]} {
		dir := Join(p.Dir, candidate)
		if candidate != "" && isFile(filepath.Join(dir, "pyvenv.cfg")) {
			return dir
		}
	}
	return ""
}
