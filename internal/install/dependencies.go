package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/stackhand/stackhand/internal/cause"
	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/nodejs"
	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/textfile"
)

// Dependencies installs what a program needs in order to run.
type Dependencies struct {
	Log     *runner.Log
	Secrets *redact.Set
	Env     environ.Env
	Scratch string
}

// RunScript runs install-command as the runner would run a "run:" step.
func (d *Dependencies) RunScript(ctx context.Context, dir, script string) error {
	path := filepath.Join(d.Scratch, "install-command.sh")
	shell := cmp.Or(lookPath(d.Env, "bash"), "/bin/sh")
	args := []string{"-e", path}
	if runtime.GOOS == "windows" {
		path = filepath.Join(d.Scratch, "install-command.ps1")
		shell = cmp.Or(lookPath(d.Env, "pwsh"), "powershell")
		args = []string{"-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", path}
		script = "$ErrorActionPreference = 'Stop'\n" + script + "\nexit $LASTEXITCODE"
	}
	// The script goes into a file, because it may hold a secret and any process can read another's arguments.
	if err := os.WriteFile(path, []byte(script+"\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(path)
	return d.run(ctx, "install-command", dir, shell, args, d.Log.Stream(runner.StreamOptions{}))
}

// Install runs the project's own package manager once, without changing its lock file.
func (d *Dependencies) Install(ctx context.Context, p *project.Project, cli *pulumi.CLI) error {
	if p.Runtime != "nodejs" && p.Runtime != "bun" {
		return d.runLogged(ctx, p.Dir, cli.Path, "install", "--no-plugins", "--non-interactive")
	}
	preferred := p.Option("packagemanager")
	if p.Runtime == "bun" {
		preferred = "bun"
	}
	install, err := nodejs.FindInstall(p.ProgramDir, strings.ToLower(preferred))
	if err != nil {
		return err
	}
	manager := lookPath(d.Env, install.Manager)
	if manager == "" {
		return fmt.Errorf("%s needs %s, which is not on PATH; set it up in an earlier step", filepath.Join(install.Dir, install.LockFile), install.Manager)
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

func (d *Dependencies) runLogged(ctx context.Context, dir, program string, args ...string) error {
	title := filepath.Base(program) + " " + strings.Join(args, " ")
	d.Log.Infof("Running %s in %s", title, dir)
	return d.run(ctx, title, dir, program, args, d.Log.Stream(runner.StreamOptions{}))
}

// run copies a program's output to out, and closes that. If the program fails, the error quotes the redacted output.
func (d *Dependencies) run(ctx context.Context, title, dir, program string, args []string, out io.WriteCloser) error {
	printed := &tail{}
	redacted := d.Secrets.Filter(printed)
	spec := proc.Spec{
		Path:   program,
		Args:   args,
		Dir:    dir,
		Env:    d.Env.List(),
		Stdout: filepath.Join(d.Scratch, "dependencies.log"),
	}
	code, err := proc.Run(ctx, spec, io.MultiWriter(out, redacted))
	_ = out.Close()
	_ = redacted.Close()
	if err == nil && code != 0 {
		return errors.New(cause.OfInstaller(title, code, printed.text))
	}
	return err
}

const tailSize = 64 << 10

// tail keeps the end of what is written to it.
type tail struct{ text string }

func (t *tail) Write(text []byte) (int, error) {
	t.text = textfile.Tail(t.text+string(text), tailSize)
	return len(text), nil
}

func (t *tail) Close() error { return nil }
