package install

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/nodejs"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// "pulumi install" runs "uv sync" and "go mod tidy", which bring a stale lock file up to date and install whatever that
// takes. So each manager that has a lock file is started directly.

// Install runs the project's own package manager once. It fails rather than change a manifest or a lock file.
func (d *Dependencies) Install(ctx context.Context, p *project.Project, cli *pulumi.CLI) error {
	before := readManifests(p.ProgramDir)
	err := d.install(ctx, p, cli)
	staleErr := before.restore()
	if err != nil {
		return err
	}
	return staleErr
}

func (d *Dependencies) install(ctx context.Context, p *project.Project, cli *pulumi.CLI) error {
	manage := d.managerOf(p, cli)
	if manage == nil {
		locked := d.with(environ.Env{"RestoreLockedMode": "true"}) // For .NET, where it has a lock file.
		return locked.runLogged(ctx, p.Dir, cli.Path, "install", "--no-plugins", "--non-interactive")
	}
	// Generating SDKs that are committed would rewrite them.
	if p.HasPackages() && !fspath.Exists(p.Dir, "sdks") && cli.Has(pulumi.GeneratesPackageSDKs) {
		if err := d.runLogged(ctx, p.Dir, cli.Path, "install", "--no-plugins", "--no-dependencies", "--non-interactive"); err != nil {
			return err
		}
	}
	return manage(ctx, p)
}

// managerOf is nil for a project that is left to "pulumi install".
func (d *Dependencies) managerOf(p *project.Project, cli *pulumi.CLI) func(context.Context, *project.Project) error {
	toolchain := strings.ToLower(p.Option("toolchain"))
	isDetected := (toolchain == "" || toolchain == "auto") && cli.Has(pulumi.DetectsPythonToolchain)
	usesPython := func(name string) bool {
		return p.Runtime == "python" && (toolchain == name || isDetected) && nearest(p.ProgramDir, name+".lock") != ""
	}
	switch {
	case p.Runtime == "nodejs" || p.Runtime == "bun":
		return d.installNode
	case p.Runtime == "go" && nearest(p.ProgramDir, "go.mod") != "":
		return d.installGo
	case usesPython("uv"):
		return d.installUV
	case usesPython("poetry"):
		return d.installPoetry
	}
	return nil
}

func (d *Dependencies) with(more environ.Env) *Dependencies {
	copied := *d
	copied.Env = d.Env.With(more)
	return &copied
}

// find looks for the manager that a lock file needs.
func (d *Dependencies) find(manager, lockFile string) (string, error) {
	path := lookPath(d.Env, manager)
	if path == "" {
		return "", fmt.Errorf("%s needs %s, which is not on PATH; set it up in an earlier step", lockFile, manager)
	}
	return path, nil
}

func (d *Dependencies) installGo(ctx context.Context, p *project.Project) error {
	module := nearest(p.ProgramDir, "go.mod")
	tool, err := d.find("go", module)
	if err != nil {
		return err
	}
	if !fspath.Exists(filepath.Dir(module), "vendor", "modules.txt") {
		if err := d.runLogged(ctx, p.ProgramDir, tool, "mod", "download"); err != nil {
			return err
		}
	}
	// The download knows nothing of the code, and so passes over an import that go.mod or go.sum lacks.
	return d.run(ctx, "go list", p.ProgramDir, tool, []string{"list", "-deps", "-f", "{{if false}}{{end}}", "./..."}, &tail{})
}

func (d *Dependencies) installUV(ctx context.Context, p *project.Project) error {
	tool, err := d.find("uv", nearest(p.ProgramDir, "uv.lock"))
	if err != nil {
		return err
	}
	env := environ.Env{}
	if p.Option("virtualenv") != "" { // That is where Pulumi will look.
		env["UV_PROJECT_ENVIRONMENT"] = project.Join(p.Dir, p.Option("virtualenv"))
	}
	locked := d.with(env)
	delete(locked.Env, "UV_FROZEN") // It skips the check, and uv refuses the two together.
	return locked.runLogged(ctx, p.ProgramDir, tool, "sync", "--locked")
}

func (d *Dependencies) installPoetry(ctx context.Context, p *project.Project) error {
	tool, err := d.find("poetry", nearest(p.ProgramDir, "poetry.lock"))
	if err != nil {
		return err
	}
	printed := &tail{}
	err = d.run(ctx, "poetry check --lock", p.ProgramDir, tool, []string{"check", "--lock", "--no-ansi"}, printed)
	// The check also fails for what does not keep a program from running, such as a missing README.
	if err != nil && strings.Contains(printed.text, "poetry.lock") {
		return err
	}
	return d.runLogged(ctx, p.ProgramDir, tool, "install", "--no-ansi")
}

func (d *Dependencies) installNode(ctx context.Context, p *project.Project) error {
	preferred := p.Option("packagemanager")
	if p.Runtime == "bun" {
		preferred = "bun"
	}
	install, err := nodejs.FindInstall(p.ProgramDir, strings.ToLower(preferred))
	if err != nil {
		return err
	}
	manager, err := d.find(install.Manager, filepath.Join(install.Dir, install.LockFile))
	if err != nil {
		return err
	}
	if install.Manager == "yarn" {
		if err := d.checkYarn(ctx, manager, install); err != nil {
			return err
		}
	}
	return d.runLogged(ctx, install.Dir, manager, install.Args...)
}

// checkYarn fails unless the Yarn on PATH is of the generation that wrote the lock file.
// Yarn 1 and its successors rewrite or misread each other's.
func (d *Dependencies) checkYarn(ctx context.Context, yarn string, install *nodejs.Install) error {
	printed := &tail{}
	err := d.run(ctx, "yarn --version", install.Dir, yarn, []string{"--version"}, printed)
	found := lastLine(printed.text) // Corepack may print a notice first.
	isClassic := strings.HasPrefix(found, "1.")
	if err == nil && isClassic == install.ClassicYarn {
		return nil
	}
	needed := "Yarn 2 or newer"
	if install.ClassicYarn {
		needed = "Yarn 1"
	}
	problem := fmt.Sprintf(`yarn.lock was written by %s; run "corepack enable" in an earlier step, so that Corepack provides the project's Yarn`, needed)
	if err != nil {
		return fmt.Errorf("%s. %w", problem, err)
	}
	return fmt.Errorf("the yarn on PATH is %s, but %s", found, problem)
}

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[len(lines)-1]
}
