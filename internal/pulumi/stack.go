package pulumi

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
)

// Stack is one stack on one backend. Its commands depend on no login and no selection, which jobs on a runner share.
// It is a plain value: no command changes it.
type Stack struct {
	CLI     *CLI
	Env     environ.Env
	Dir     string
	Backend string
	Name    string // as the user wrote it
	Project string // "" without a Pulumi.yaml
	// ConfigFile is set only where the user moved it.
	ConfigFile string
	Retry      *RetryPolicy
	// Account is the same for all stacks that have the same credentials. Problem, if it is set, fails every command.
	Account string
	Problem error
}

func (s Stack) call(args ...string) Call {
	return s.callWithoutStack(slices.Concat(args, []string{"--stack", s.Name})...)
}

func (s Stack) callWithoutStack(args ...string) Call {
	return Call{
		Args:    slices.Concat(args, []string{"--non-interactive"}),
		Dir:     s.Dir,
		Env:     forShortCommands.With(s.Env).With(environ.Env{BackendVariable: s.Backend}),
		Refusal: s.Problem,
	}
}

func (s Stack) configArgs(args ...string) []string {
	if s.ConfigFile != "" {
		args = append(args, "--config-file="+s.ConfigFile)
	}
	return append([]string{"config"}, args...)
}

// forShortCommands lets them collect garbage only near a limit. That saves over a third of their processor time, most of which
// is the CLI's start. They run no program and no provider, which would inherit it.
var forShortCommands = environ.Env{"GOGC": "off", "GOMEMLIMIT": "768MiB"}

// read and write take a purpose, which completes "waiting to".
func (s Stack) read(ctx context.Context, purpose string, args ...string) ([]byte, error) {
	return ask(ctx, s.Retry, purpose, func(ctx context.Context) ([]byte, error) { return s.CLI.Run(ctx, s.call(args...)) })
}

// write is for a command that takes no lock, and does no harm if it is run twice.
func (s Stack) write(ctx context.Context, purpose string, call Call) error {
	call.Writes = true
	return s.Retry.Repeat(ctx, purpose, func(ctx context.Context) error {
		_, err := s.CLI.Run(ctx, call)
		return err
	})
}

// Locker runs a command that takes the stack's lock, and so must not simply be killed or forgotten. It stops the command
// at the deadline of ctx.
type Locker func(ctx context.Context, purpose string, call Call) error

// InBackground is the same stack, for a read beside its run whose failure is neither logged nor held against the backend.
func (s Stack) InBackground() Stack {
	s.Retry = s.Retry.inBackground()
	return s
}

// Beside is another stack of the same backend, with the same credentials and retries of its own.
func (s Stack) Beside(fullName string) Stack {
	s.Name = fullName
	s.Project = ProjectOf(fullName)
	s.ConfigFile = ""
	s.Retry = s.Retry.inBackground()
	return s
}

// inEmptyProject is the same stack, used from a new folder in scratch that has only a project file. The caller removes it.
func (s Stack) inEmptyProject(scratch, project string) (Stack, error) {
	dir, err := os.MkdirTemp(scratch, "project-")
	if err != nil {
		return s, err
	}
	s.Backend = absoluteBackend(s.Backend, s.Dir, s.Env)
	s.Dir = dir
	projectFile := jsontext.Compact(map[string]string{"name": project, "runtime": "yaml"})
	return s, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(projectFile), 0o600)
}

// InProject reports whether the stack belongs to the project that it is used from.
func (s Stack) InProject() bool { return parseName(s.Project, s.Name).project == s.Project }

// Create makes the stack. created is false if another run was faster. It can be true beside an error, if only the
// copying of the config failed.
func (s Stack) Create(ctx context.Context, run Locker, secretsProvider, copyConfigFrom string) (created bool, err error) {
	args := []string{"stack", "init"}
	if secretsProvider != "" {
		args = append(args, "--secrets-provider="+secretsProvider)
	}
	if copyConfigFrom != "" {
		args = append(args, "--copy-config-from="+copyConfigFrom)
	}
	call := s.call(args...)
	call.Creates = true
	err = run(ctx, "create the stack "+s.Name, call)
	if alreadyExists(err) {
		return false, nil
	}
	return err == nil || printed(err, "Created stack"), err
}

func alreadyExists(err error) bool { return printed(err, "' already exists") }

// Remove removes a stack that has no resources. It is never forced. Pulumi also succeeds if the backend refuses that.
func (s Stack) Remove(ctx context.Context, run Locker, keepConfigFile bool) error {
	args := []string{"stack", "rm", "--yes"}
	if keepConfigFile {
		args = append(args, "--preserve-config")
	}
	return run(ctx, "remove the stack "+s.Name, s.call(args...))
}

// Cancel ends the running update on Pulumi Cloud. On a self-managed backend it removes every lock, whoever holds it.
// It passes if nothing is running.
func (s Stack) Cancel(ctx context.Context) error {
	err := s.write(ctx, "unlock the stack "+s.Name, s.call("cancel", "--yes"))
	// Pulumi Cloud refuses where there is nothing to end, and a self-managed backend does not.
	hasAlreadyEnded := printed(err, "[409]") && printed(err, "already")
	hasNothingToEnd := hasAlreadyEnded || printed(err, "has never been updated")
	if hasNothingToEnd {
		return nil
	}
	return err
}
