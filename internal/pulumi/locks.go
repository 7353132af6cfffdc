package pulumi

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// Locks lists the locks on a stack of a self-managed backend. scratch is a folder to work in.
// If there is no such stack, IsNotFound holds for the error.
//
// No command lists them, but a conflict does. An import from another project takes the lock, and is then refused before
// it has read or written any state, so that is the harmless way to ask. "stack init" would overwrite the state if its one
// look for it failed.
func (s Stack) Locks(ctx context.Context, run Locker, scratch string) ([]result.Lock, error) {
	name := parseName(s.Project, s.Name)
	err := s.probe(ctx, run, scratch, "not-"+name.project[:min(len(name.project), 90)], DefaultOrganization+"/"+name.project+"/"+name.stack)
	wasRefusedWithTheLock := printed(err, "doesn't match Pulumi.yaml")
	if printed(err, "stack name") && !wasRefusedWithTheLock && !IsNotFound(err) {
		// A backend with the old layout knows no projects. There the import fails later, for its unknown type.
		err = s.probe(ctx, run, scratch, name.project, name.stack)
		reason := result.ReasonOf(err)
		wasRefusedWithTheLock = isCommandError(err) && !IsNotFound(err) && reason != result.ReasonLocked && !result.Explain(err, reason).IsOutage()
	}
	if wasRefusedWithTheLock {
		return nil, nil
	}
	failed, isCommand := errors.AsType[*Error](err)
	if isCommand && printed(err, "currently locked") {
		return result.ParseLocks(failed.Stderr), nil
	}
	return nil, err
}

func isCommandError(err error) bool {
	_, isCommand := errors.AsType[*Error](err)
	return isCommand
}

// probe works in an empty project, which keeps it away from the real stack file and its secrets provider.
func (s Stack) probe(ctx context.Context, run Locker, scratch, project, stack string) error {
	dir, err := os.MkdirTemp(scratch, "locks-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	projectFile := jsontext.Compact(map[string]string{"name": project, "runtime": "yaml"})
	if err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(projectFile), 0o600); err != nil {
		return err
	}
	env := s.Env.Without(func(name string) bool { return name == fallbackVariable || strings.HasPrefix(name, OptionPrefix) })
	elsewhere := Stack{
		Env:     env.With(environ.Env{passphraseVariable: ""}),
		Dir:     dir,
		Backend: absoluteBackend(s.Backend, s.Dir, s.Env),
		Name:    stack,
	}
	return run(ctx, "list the locks of the stack "+s.Name, elsewhere.call("import", "pulumi:index:Nothing", "probe", "none", "--yes", "--generate-code=false"))
}
