package pulumi

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// Locks lists the locks on an existing stack of a self-managed backend. scratch is a folder to work in.
//
// No command lists them, but a conflict does. Creating a stack that exists takes the lock and then fails,
// having written nothing, so that is the harmless way to ask.
func (s Stack) Locks(ctx context.Context, scratch string) ([]result.Lock, error) {
	if IsCloud(s.Backend) {
		return nil, nil
	}
	dir, err := os.MkdirTemp(scratch, "locks-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	probe, err := s.inEmptyProject(dir)
	if err != nil {
		return nil, err
	}
	// A stack that does not exist must not be created by the question.
	_, err = probe.read(ctx, "stack", "export")
	if IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = probe.write(ctx, "stack", "init", "--no-select", "--secrets-provider=passphrase")
	if alreadyExists(err) {
		return nil, nil
	}
	failed, isCommand := errors.AsType[*Error](err)
	if isCommand && printed(err, "currently locked") {
		return result.ParseLocks(failed.Stderr), nil
	}
	return nil, err
}

// inEmptyProject is the same stack as seen from a project of the same name in dir. That keeps a command away from
// the real stack file and its secrets provider.
func (s Stack) inEmptyProject(dir string) (Stack, error) {
	project := map[string]string{"name": parseName(s.Project, s.Name).project, "runtime": "yaml"}
	err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(jsontext.Compact(project)), 0o600)
	return Stack{
		CLI:     s.CLI,
		Env:     s.Env.With(environ.Env{passphraseVariable: ""}),
		Dir:     dir,
		Backend: absoluteBackend(s.Backend, s.Dir, s.Env),
		Name:    s.Name,
	}, err
}
