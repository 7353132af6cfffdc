package install

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

// Dependencies installs what a program needs in order to run.
type Dependencies struct {
	Log     *actions.Log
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
	return d.run(ctx, "install-command", dir, shell, args, d.Log.Stream(actions.StreamOptions{}))
}

func (d *Dependencies) runLogged(ctx context.Context, dir, program string, args ...string) error {
	title := filepath.Base(program) + " " + strings.Join(args, " ")
	d.Log.Infof("Running %s in %s", title, dir)
	return d.run(ctx, title, dir, program, args, d.Log.Stream(actions.StreamOptions{}))
}

// run copies a program's output to out, and closes that. If the program fails, the error quotes the redacted output.
func (d *Dependencies) run(ctx context.Context, title, dir, program string, args []string, out io.WriteCloser) error {
	printed := &tail{}
	redacted := d.Log.Secrets().Filter(printed)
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
