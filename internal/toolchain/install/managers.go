package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/toolchain/nodejs"
)

// "pulumi install" runs "uv sync" and "go mod tidy", which bring a stale lock file up to date and install whatever that
// takes. So each manager that has a lock file is started directly.

// InstallTogether runs the package manager once for projects that have the same SharedBy, and returns the error of each.
// It fails rather than change a manifest or a lock file.
func (d *Dependencies) InstallTogether(ctx context.Context, projects []*project.Project, cli *pulumi.CLI) []error {
	before := manifests{}
	for _, p := range projects {
		maps.Copy(before, readManifests(p.ProgramDir))
	}
	problems := make([]error, len(projects))
	for i, p := range projects {
		problems[i] = d.generateSDKs(ctx, p, cli)
	}
	hasRun := false
	var managerErr error
	for i, p := range projects {
		if problems[i] != nil {
			continue
		}
		// Projects that only share a virtual environment each have requirements of their own.
		if !hasRun || managerOf(p, cli) == pulumiInstall {
			managerErr = d.runManager(ctx, p, cli, len(projects) > 1)
			hasRun = true
		}
		problems[i] = managerErr
		if problems[i] == nil && managerOf(p, cli) == goModules {
			problems[i] = d.checkGoImports(ctx, p)
		}
	}
	staleErr := before.restore()
	for i := range problems {
		problems[i] = cmp.Or(problems[i], staleErr)
	}
	return problems
}

// SharedBy is the same for all projects that one run of their package manager serves, or that install into one place.
func SharedBy(p *project.Project, cli *pulumi.CLI) string {
	switch managerOf(p, cli) {
	case nodeManager:
		install, err := nodejs.FindInstall(p.ProgramDir, preferredNodeManager(p))
		if err == nil {
			return filepath.Join(install.Dir, install.LockFile)
		}
	case goModules:
		return nearest(p.ProgramDir, "go.mod")
	case uv:
		return nearest(p.ProgramDir, "uv.lock") + " " + virtualenvOf(p)
	case poetry:
		return nearest(p.ProgramDir, "poetry.lock")
	}
	return cmp.Or(virtualenvOf(p), p.Dir)
}

func (d *Dependencies) generateSDKs(ctx context.Context, p *project.Project, cli *pulumi.CLI) error {
	// Generating SDKs that are committed would rewrite them.
	lacksSDKs := p.HasPackages() && !fspath.Exists(p.Dir, "sdks") && cli.Has(pulumi.GeneratesPackageSDKs)
	if !lacksSDKs || managerOf(p, cli) == pulumiInstall {
		return nil
	}
	return d.runLogged(ctx, p.Dir, cli.Path, "install", "--no-plugins", "--no-dependencies", "--non-interactive")
}

func (d *Dependencies) runManager(ctx context.Context, p *project.Project, cli *pulumi.CLI, isShared bool) error {
	switch managerOf(p, cli) {
	case nodeManager:
		return d.installNode(ctx, p)
	case goModules:
		return d.installGo(ctx, p)
	case uv:
		return d.installUV(ctx, p, isShared)
	case poetry:
		return d.installPoetry(ctx, p)
	}
	locked := d.with(environ.Env{"RestoreLockedMode": "true"}) // For .NET, where it has a lock file.
	return locked.runLogged(ctx, p.Dir, cli.Path, "install", "--no-plugins", "--non-interactive")
}

// manager is what installs a project's dependencies.
type manager int

const (
	pulumiInstall manager = iota
	nodeManager
	goModules
	uv
	poetry
)

func managerOf(p *project.Project, cli *pulumi.CLI) manager {
	toolchain := strings.ToLower(p.Option("toolchain"))
	isDetected := (toolchain == "" || toolchain == "auto") && cli.Has(pulumi.DetectsPythonToolchain)
	usesPython := func(name string) bool {
		return p.Runtime == "python" && (toolchain == name || isDetected) && nearest(p.ProgramDir, name+".lock") != ""
	}
	switch {
	case p.Runtime == "nodejs" || p.Runtime == "bun":
		return nodeManager
	case p.Runtime == "go" && nearest(p.ProgramDir, "go.mod") != "":
		return goModules
	case usesPython("uv"):
		return uv
	case usesPython("poetry"):
		return poetry
	}
	return pulumiInstall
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
	if fspath.Exists(filepath.Dir(module), "vendor", "modules.txt") {
		return nil
	}
	return d.runLogged(ctx, p.ProgramDir, tool, "mod", "download")
}

// checkGoImports is needed because the download knows nothing of the code, and so passes over an import that go.mod or
// go.sum lacks.
func (d *Dependencies) checkGoImports(ctx context.Context, p *project.Project) error {
	tool := lookPath(d.Env, "go")
	return d.run(ctx, "go list", p.ProgramDir, tool, []string{"list", "-deps", "-f", "{{if false}}{{end}}", "./..."}, &tail{})
}

// virtualenvOf is where Pulumi will look, or "" for the manager's own choice.
func virtualenvOf(p *project.Project) string {
	if p.Option("virtualenv") == "" {
		return ""
	}
	return project.Join(p.Dir, p.Option("virtualenv"))
}

func (d *Dependencies) installUV(ctx context.Context, p *project.Project, isShared bool) error {
	tool, err := d.find("uv", nearest(p.ProgramDir, "uv.lock"))
	if err != nil {
		return err
	}
	env := environ.Env{}
	if virtualenvOf(p) != "" {
		env["UV_PROJECT_ENVIRONMENT"] = virtualenvOf(p)
	}
	locked := d.with(env)
	delete(locked.Env, "UV_FROZEN") // It skips the check, and uv refuses the two together.
	args := []string{"sync", "--locked"}
	if isShared { // A sync of one member of a workspace removes what only the others need.
		args = append(args, "--all-packages")
	}
	return locked.runLogged(ctx, p.ProgramDir, tool, args...)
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

func preferredNodeManager(p *project.Project) string {
	if p.Runtime == "bun" {
		return "bun"
	}
	return strings.ToLower(p.Option("packagemanager"))
}

func (d *Dependencies) installNode(ctx context.Context, p *project.Project) error {
	install, err := nodejs.FindInstall(p.ProgramDir, preferredNodeManager(p))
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
