// Package pulumi runs the Pulumi CLI's commands.
//
// Every self-managed backend is reached through the CLI, so that what is tested on file:// is what runs on S3. Events, states
// and plans are the SDK's apitype values, which stay in step with Pulumi. The SDK's workspace package stays out of the binary:
// it adds 15 MB, and can panic while it is initialised. Tests hold our own reading of projects, stack files and plugins to it.
package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const (
	// pipeTimeout is how long a command's output is still read after its end: a descendant may keep the pipes open.
	pipeTimeout = time.Second
	// timeToFinishWriting is how long a command that writes a file outlives a cancellation.
	timeToFinishWriting = 3 * time.Second
)

// CLI is an installed Pulumi CLI.
type CLI struct {
	Path    string
	Version *version.Version
	// Wrapped means that Path is a script or shim, which may change what the CLI sees.
	Wrapped bool
}

// Error is a command that failed.
type Error = result.CommandError

// Open finds out which CLI is at path. It has to ask once: an official build does not have its version in its build info.
func Open(ctx context.Context, path string, env environ.Env) (*CLI, error) {
	info, err := buildinfo.ReadFile(path)
	isItself := err == nil && strings.HasSuffix(info.Path, "/cmd/pulumi")
	cli := &CLI{Path: path, Wrapped: !isItself}
	var note versionNote
	if isItself { // A wrapper can come to stand for another CLI without changing.
		note = versionNoteOf(path, env)
	}
	cli.Version = note.read()
	if cli.Version != nil {
		return cli, nil
	}
	answer, err := cli.Run(ctx, Call{Args: []string{"version"}, Env: env})
	if err == nil {
		text := strings.TrimSpace(string(answer))
		cli.Version, err = plugin.ParseVersion(text[strings.LastIndexByte(text, '\n')+1:])
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the version of %s: %w", path, err)
	}
	note.write(cli.Version)
	return cli, nil
}

// Has reports whether the CLI's release has a capability.
func (c *CLI) Has(capability Capability) bool { return capability.includes(c.Version) }

// Call is a short command whose output is wanted as a value.
type Call struct {
	Args  []string
	Dir   string
	Env   environ.Env
	Stdin string
	// Writes gives the command a moment to finish after a cancellation.
	Writes bool
	// Creates marks the command that creates a stack.
	Creates bool
	// Refusal, if it is set, is returned in the place of running it.
	Refusal error
}

// Run returns the command's stdout, which stays in memory because it may hold secrets.
func (c *CLI) Run(ctx context.Context, call Call) ([]byte, error) {
	var stdout bytes.Buffer
	if err := c.run(ctx, call, &stdout); err != nil {
		return nil, err
	}
	return stdout.Bytes(), nil
}

// stream hands the command's stdout to read as it comes, so that a large one is never in memory whole.
func (c *CLI) stream(ctx context.Context, call Call, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	reading := task.Run(func() error {
		// The command must be able to write to its end, also if read gives up early.
		defer func() { _, _ = io.Copy(io.Discard, reader) }()
		return read(reader)
	})
	runErr := c.run(ctx, call, writer)
	_ = writer.Close()
	readErr := reading.Err()
	if runErr != nil {
		return runErr
	}
	return readErr
}

func (c *CLI) run(ctx context.Context, call Call, stdout io.Writer) error {
	if err := cmp.Or(ctx.Err(), call.Refusal); err != nil {
		return err
	}
	if call.Writes {
		var release func()
		ctx, release = lingering(ctx)
		defer release()
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path, call.Args...)
	cmd.Dir = call.Dir
	cmd.Env = call.Env.List()
	cmd.Stdin = strings.NewReader(call.Stdin)
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = pipeTimeout
	proc.DetachAndKillWhole(cmd)
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState == nil:
		return fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	return &Error{ExitCode: proc.ExitCode(cmd.ProcessState), Stderr: stderr.String()}
}

// lingering ends with the deadline of ctx, but only some time after its cancellation.
func lingering(ctx context.Context) (longer context.Context, release func()) {
	longer, end := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			time.Sleep(timeToFinishWriting)
		}
		end(ctx.Err())
	})
	return longer, func() {
		stop()
		end(nil)
	}
}

// printed reports whether err is a command that failed with the given text in its output.
func printed(err error, text string) bool {
	failed, isCommand := errors.AsType[*Error](err)
	return isCommand && (strings.Contains(failed.Stderr, text) || strings.Contains(failed.Stdout, text))
}
