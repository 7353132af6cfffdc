package pulumi

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/textfile"
)

// The login and the selection serve a job's later steps. For a plain file:// backend each is a tiny file, and where
// there is none yet we write it ourselves: starting the CLI for them takes half as long as a small "up".

func credentialsFile(env environ.Env) string {
	return filepath.Join(cmp.Or(env[CredentialsVariable], Home(env)), "credentials.json")
}

func (s *Stack) selectionFile(projectFile string) string {
	return filepath.Join(Home(s.Env), "workspaces", fmt.Sprintf("%s-%x-workspace.json", s.Project, sha1.Sum([]byte(projectFile))))
}

// Login makes backend the current one. The URL may hold a password, so it is no argument.
func (s *Stack) Login(ctx context.Context, backend string) error {
	login := object{"current": backend, "accessTokens": object{backend: ""}, "accounts": object{backend: object{}}}
	if backend == s.Backend && s.plainFolder() != "" && createFile(credentialsFile(s.Env), login) == nil {
		return nil
	}
	env := s.Env.With(environ.Env{BackendVariable: backend})
	_, err := s.CLI.Run(ctx, Call{Args: []string{"login", "--non-interactive"}, Dir: s.Dir, Env: env, Writes: true})
	return err
}

// HasSelection reports whether any stack has been selected for the project.
func (s *Stack) HasSelection(projectFile string) bool {
	return fspath.Exists(s.selectionFile(projectFile))
}

// Select makes the stack, which exists, the project's current one.
func (s *Stack) Select(ctx context.Context, projectFile string) error {
	// The file's name depends on how the path is spelled, and its format on the CLI's version.
	resolved, _ := filepath.EvalSymlinks(projectFile)
	if resolved == projectFile && runtime.GOOS != "windows" && s.CLI.IsCurrent() && s.plainFolder() != "" {
		selection := object{"stacks": object{s.Backend: "organization/" + FullName(s.Project, s.Name)}}
		if createFile(s.selectionFile(projectFile), selection) == nil {
			return nil
		}
	}
	return s.write(ctx, "stack", "select")
}

func createFile(path string, content object) error {
	return textfile.CreatePrivate(path, []byte(jsontext.Compact(content)))
}
