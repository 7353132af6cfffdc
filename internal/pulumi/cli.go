// Package pulumi runs the Pulumi CLI's commands.
package pulumi

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/semrange"
)

var (
	// Oldest is the oldest CLI that is supported.
	Oldest = version.Must(version.NewSemver("3.125.0"))
	// current is known to have every feature used here. Older CLIs are asked, or worked round.
	current       = version.Must(version.NewSemver("3.277.0"))
	linkedVersion = regexp.MustCompile(`pulumi/\S+/version\.Version=(v?[\w.+-]+)`)
)

// CLI is an installed Pulumi CLI.
type CLI struct {
	Path    string
	Version *version.Version
	// Wrapped means that Path is a script or shim, which may change what the CLI sees.
	Wrapped bool
}

// Error is a command that failed.
type Error struct {
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string { return e.Failure().Error() }

// Failure explains the error.
func (e *Error) Failure() *result.Failure { return result.DiagnoseText(e.ExitCode, e.Stderr) }

// FailedFor reports whether err is a command that failed for the given reason.
func FailedFor(err error, reason result.Reason) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Failure().Reason == reason
}

// Open finds out which CLI is at path. It starts the CLI only if the file does not say.
func Open(ctx context.Context, path string, env environ.Env) (*CLI, error) {
	info, err := buildinfo.ReadFile(path)
	isItself := err == nil && strings.HasSuffix(info.Path, "/cmd/pulumi")
	cli := &CLI{Path: path, Wrapped: !isItself}
	if isItself {
		cli.Version = versionOfBuild(info)
	}
	if cli.Version != nil {
		return cli, nil
	}
	printed, err := cli.Run(ctx, Call{Args: []string{"version"}, Env: env})
	if err == nil {
		text := strings.TrimSpace(string(printed))
		cli.Version, err = semrange.Version(text[strings.LastIndexByte(text, '\n')+1:])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the version of %s: %w", path, err)
	}
	return cli, nil
}

// versionOfBuild is the version that the linker was given, or nil.
func versionOfBuild(info *buildinfo.BuildInfo) *version.Version {
	found := linkedVersion.FindStringSubmatch(info.String())
	if found == nil {
		return nil
	}
	linked, err := semrange.Version(found[1])
	if err != nil {
		return nil
	}
	return linked
}

// IsCurrent reports whether the CLI needs no workaround.
func (c *CLI) IsCurrent() bool { return c.Version.Core().GreaterThanOrEqual(current) }

// Call is a short command whose output is wanted as a value.
type Call struct {
	Args  []string
	Dir   string
	Env   environ.Env
	Stdin string
	// Writes keeps a cancellation from killing the command halfway.
	Writes bool
}

// Run returns the command's stdout, which stays in memory because it may hold secrets.
func (c *CLI) Run(ctx context.Context, call Call) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if call.Writes {
		ctx = context.WithoutCancel(ctx)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path, call.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = call.Dir, call.Env.List(), &stdout, &stderr
	cmd.Stdin = strings.NewReader(call.Stdin)
	cmd.WaitDelay = time.Second // A descendant may keep the pipes open.
	proc.Detach(cmd)
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	return nil, &Error{proc.ExitCode(cmd.ProcessState), stderr.String()}
}

// Environment is what every Pulumi process gets, given ours.
func Environment(own environ.Env) environ.Env {
	env := runner.ForChildren(own)
	// These are the refused flags under another name.
	for _, flag := range refusedFlags {
		delete(env, "PULUMI_OPTION_"+strings.ToUpper(strings.ReplaceAll(flag[len("--"):], "-", "_")))
	}
	// Without the fallback, a stack whose file was never committed moves to a passphrase.
	for _, name := range []string{"PULUMI_SKIP_UPDATE_CHECK", "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER"} {
		if env[name] == "" {
			env[name] = "true"
		}
	}
	return env
}
