package pulumi

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"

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
	elsewhere, err := s.withoutSettings(scratch, project, stack)
	if err != nil {
		return err
	}
	defer os.RemoveAll(elsewhere.Dir)
	return run(ctx, "list the locks of the stack "+s.Name, elsewhere.call("import", "pulumi:index:Nothing", "probe", "none", "--yes", "--generate-code=false"))
}

func (s Stack) withoutSettings(scratch, project, stack string) (Stack, error) {
	elsewhere, err := s.inEmptyProject(scratch, project)
	elsewhere.Name = stack
	elsewhere.Env = elsewhere.Env.Without(func(name string) bool { return name == fallbackVariable || strings.HasPrefix(name, OptionPrefix) })
	elsewhere.Env[passphraseVariable] = ""
	return elsewhere, err
}

// WithPlaceholder has an empty stack stand in for one that does not exist, while unlock runs. Pulumi lists and removes only the
// locks of a stack that exists, and creates none that is locked. But a rename does not look at the locks of the new name.
func (s Stack) WithPlaceholder(ctx context.Context, run Locker, scratch string, unlock func() error) error {
	name := parseName(s.Project, s.Name)
	placeholder, err := s.withoutSettings(scratch, name.project, "stackhand-"+strings.ToLower(rand.Text()))
	if err != nil {
		return err
	}
	defer os.RemoveAll(placeholder.Dir)
	if err := run(ctx, "create the stack "+placeholder.Name, placeholder.call("stack", "init")); err != nil {
		return err
	}
	err = placeholder.Rename(ctx, run, name.stack)
	if err == nil {
		placeholder.Name = name.stack
		err = unlock()
	}
	return cmp.Or(err, placeholder.Remove(ctx, run, false))
}
