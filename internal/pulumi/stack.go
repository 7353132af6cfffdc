package pulumi

import (
	"context"
	"errors"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
)

// Stack is one stack on one backend. Its commands depend on no login and no selection, which jobs on a runner share.
type Stack struct {
	CLI     *CLI
	Env     environ.Env
	Dir     string
	Backend string
	Name    string // as the user wrote it
	Project string // "" without a Pulumi.yaml
	// ConfigFile is set only where the user moved it.
	ConfigFile string
	// RunEnv is Env with what only an operation needs.
	RunEnv environ.Env

	keys     map[string]derivedKey
	notFound error
}

func (s *Stack) env() environ.Env { return s.Env.With(environ.Env{BackendVariable: s.Backend}) }

func (s *Stack) call(args ...string) Call {
	return Call{Args: append(args, "--stack", s.Name, "--non-interactive"), Dir: s.Dir, Env: s.env()}
}

func (s *Stack) read(ctx context.Context, args ...string) ([]byte, error) {
	return s.CLI.Run(ctx, s.call(args...))
}

func (s *Stack) write(ctx context.Context, args ...string) error {
	call := s.call(args...)
	call.Writes = true
	_, err := s.CLI.Run(ctx, call)
	return err
}

// parts splits the name. The organization is "" where it is the default one.
func (s *Stack) parts() (organization, project, stack string) { return splitName(s.Project, s.Name) }

func splitName(ownProject, name string) (organization, project, stack string) {
	parts := strings.Split(name, "/")
	project, stack = ownProject, parts[len(parts)-1]
	if len(parts) > 1 && parts[0] != "organization" {
		organization = parts[0]
	}
	if len(parts) > 2 {
		project = parts[1]
	}
	return organization, project, stack
}

// FullName is the same for "dev" and "organization/project/dev".
func FullName(ownProject, name string) string {
	organization, project, stack := splitName(ownProject, name)
	return strings.TrimPrefix(organization+"/"+project+"/"+stack, "/")
}

// Sibling is another stack of the same project. A bare name stays in the same organization.
func (s *Stack) Sibling(name string) *Stack {
	if !strings.Contains(name, "/") {
		name = s.Name[:strings.LastIndexByte(s.Name, '/')+1] + name
	}
	return &Stack{CLI: s.CLI, Env: s.Env, Dir: s.Dir, Backend: s.Backend, Name: name, Project: s.Project}
}

// InProject reports whether the stack belongs to the project that it is used from.
func (s *Stack) InProject() bool {
	_, project, _ := s.parts()
	return project == s.Project
}

// Create makes the stack. created is false if another run was faster.
func (s *Stack) Create(ctx context.Context, secretsProvider, copyConfigFrom string) (created bool, err error) {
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

func printed(err error, text string) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(failed.Stderr, text)
}

// Remove removes a stack that has no resources. It is never forced.
func (s *Stack) Remove(ctx context.Context, keepConfigFile bool) error {
	if keepConfigFile {
		return s.write(ctx, "stack", "rm", "--yes", "--preserve-config")
	}
	return s.write(ctx, "stack", "rm", "--yes")
}

// Cancel ends the running update on Pulumi Cloud. On a self-managed backend it removes every lock, whoever holds it.
func (s *Stack) Cancel(ctx context.Context) error { return s.write(ctx, "cancel", "--yes") }

// NotFound is the error of the command that found no such stack.
func (s *Stack) NotFound() error { return s.notFound }
