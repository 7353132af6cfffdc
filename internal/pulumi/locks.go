package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/result"
)

// Locks lists the locks on an existing stack of a self-managed backend. scratch is a folder to work in.
//
// No command lists them, but a conflict does. Creating a stack that exists takes the lock and then fails,
// having written nothing, so that is the harmless way to ask.
func (s *Stack) Locks(ctx context.Context, scratch string) ([]result.Lock, error) {
	if IsCloud(s.Backend) {
		return nil, nil
	}
	dir, err := os.MkdirTemp(scratch, "locks-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// A project of the same name keeps the command away from the real stack file and its secrets provider.
	_, project, _ := s.parts()
	stub, _ := json.Marshal(map[string]string{"name": project, "runtime": "yaml"})
	if err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), stub, 0o600); err != nil {
		return nil, err
	}
	probe := &Stack{CLI: s.CLI, Env: s.Env.With(environ.Env{"PULUMI_CONFIG_PASSPHRASE": ""}), Dir: dir, Backend: s.Backend, Name: s.Name}
	if folder := s.localFolder(); folder != "" {
		probe.Backend = "file://" + filepath.ToSlash(folder)
	}
	if _, err := probe.read(ctx, "stack", "export"); err != nil {
		if FailedFor(err, result.ReasonStackNotFound) {
			return nil, nil
		}
		return nil, err
	}
	err = probe.write(ctx, "stack", "init", "--no-select", "--secrets-provider=passphrase")
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.Stderr, "currently locked") {
		return result.ParseLocks(failed.Stderr), nil
	}
	if alreadyExists(err) {
		return nil, nil
	}
	return nil, err
}
