package pulumi

import (
	"context"
	"crypto/sha1"
	"fmt"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/fspath"
)

// Our own commands need neither a login nor a selection. Both are for the later steps of the job.

// Login makes backend the current one. The URL may hold a password, so it is not passed as an argument.
func (s Stack) Login(ctx context.Context, backend string) error {
	backend = WithForwardSlashes(backend)
	// For a self-managed backend, a login stores nothing but the URL.
	if !IsCloud(backend) && s.CLI.isLoggedInTo(s.Env, backend) {
		return nil
	}
	s.Retry = s.Retry.inBackground()
	return s.write(ctx, "log in", Call{
		Args: []string{"login", "--non-interactive"},
		Dir:  s.Dir,
		Env:  forShortCommands.With(s.Env).With(environ.Env{BackendVariable: backend}),
	})
}

// Select makes the stack, which exists, the project's current one.
func (s Stack) Select(ctx context.Context) error {
	s.Retry = s.Retry.inBackground()
	return s.write(ctx, "select the stack "+s.Name, s.call("stack", "select"))
}

// HasSelection reports whether any stack has been selected for the project.
// Pulumi keeps that in a file which it names after the project file's path.
func (s Stack) HasSelection(ctx context.Context, projectFile string) bool {
	if !s.CLI.Has(hasKnownSelectionFormat) {
		call := s.callWithoutStack("stack", "--show-name")
		_, err := ask(ctx, s.Retry, "find the selected stack", func(ctx context.Context) ([]byte, error) { return s.CLI.Run(ctx, call) })
		return err == nil
	}
	name := fmt.Sprintf("%s-%x-workspace.json", s.Project, sha1.Sum([]byte(projectFile)))
	return fspath.Exists(Home(s.Env), "workspaces", name)
}
