package pulumi

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/result"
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
}

func (s Stack) call(args ...string) Call {
	return Call{
		Args: slices.Concat(args, []string{"--stack", s.Name, "--non-interactive"}),
		Dir:  s.Dir,
		Env:  s.Env.With(environ.Env{BackendVariable: s.Backend}),
	}
}

func (s Stack) read(ctx context.Context, args ...string) ([]byte, error) {
	return s.CLI.Run(ctx, s.call(args...))
}

func (s Stack) write(ctx context.Context, args ...string) error {
	call := s.call(args...)
	call.Writes = true
	_, err := s.CLI.Run(ctx, call)
	return err
}

// InProject reports whether the stack belongs to the project that it is used from.
func (s Stack) InProject() bool { return parseName(s.Project, s.Name).project == s.Project }

// Create makes the stack. created is false if another run was faster. It can be true beside an error, if only the
// copying of the config failed.
func (s Stack) Create(ctx context.Context, secretsProvider, copyConfigFrom string) (created bool, err error) {
	args := []string{"stack", "init"}
	if secretsProvider != "" {
		args = append(args, "--secrets-provider="+secretsProvider)
	}
	if copyConfigFrom != "" {
		args = append(args, "--copy-config-from="+copyConfigFrom)
	}
	err = s.write(ctx, args...)
	if alreadyExists(err) {
		return false, nil
	}
	return err == nil || printed(err, "Created stack"), err
}

func alreadyExists(err error) bool { return printed(err, "' already exists") }

// Remove removes a stack that has no resources. It is never forced.
func (s Stack) Remove(ctx context.Context, keepConfigFile bool) error {
	if keepConfigFile {
		return s.write(ctx, "stack", "rm", "--yes", "--preserve-config")
	}
	return s.write(ctx, "stack", "rm", "--yes")
}

// Cancel ends the running update on Pulumi Cloud. On a self-managed backend it removes every lock, whoever holds it.
func (s Stack) Cancel(ctx context.Context) error { return s.write(ctx, "cancel", "--yes") }

// IsNotFound reports whether a command failed because there is no such stack.
func IsNotFound(err error) bool { return result.ReasonOf(err) == result.ReasonStackNotFound }
