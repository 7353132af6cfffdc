package pulumi

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// These commands edit a state without an update. Each has the stack's lock only while it writes, and leaves no history entry.

// CheckStateEdits refuses, by the name of the feature that needs them, a CLI on which they have not been tried.
func (c *CLI) CheckStateEdits(feature string) error {
	if c.Has(editsStates) {
		return nil
	}
	message := fmt.Sprintf("%s: Pulumi %s is too old for that.", feature, c.Version)
	return result.Fail(result.ReasonInput, message, fmt.Sprintf("Ask for %s or newer with pulumi-version.", editsStates.Least))
}

// OfProject is a project's stack of the same name, on the same backend and with the same credentials, by its full name.
// On Pulumi Cloud only an existing stack tells its organization, so that IsNotFound may hold for the error.
func (s Stack) OfProject(ctx context.Context, scratch, project string) (Stack, error) {
	name := parseName(s.Project, s.Name)
	switch {
	case name.organization != "":
		return s.Beside(name.organization + "/" + project + "/" + name.stack), nil
	case !IsCloud(s.Backend):
		return s.Beside(DefaultOrganization + "/" + project + "/" + name.stack), nil
	}
	elsewhere, err := s.inEmptyProject(scratch, project)
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(elsewhere.Dir)
	elsewhere.Name = name.stack
	answer, err := elsewhere.read(ctx, "find the stack "+project+"/"+name.stack, "stack", "--show-name", "--fully-qualify-stack-names")
	lines := strings.Split(strings.TrimSpace(string(answer)), "\n")
	return s.Beside(lines[len(lines)-1]), err
}

// MoveFrom takes resources, with their children and providers, from a stack that has its full name. It writes this stack's
// state first. If it then fails to write the other's, it takes them out of this one again.
func (s Stack) MoveFrom(ctx context.Context, run Locker, source string, urns []string) error {
	call := s.callWithoutStack("state", "move", "--yes", "--source="+source, "--dest="+s.Name)
	call.Args = append(call.Args, urns...)
	return run(ctx, "move resources to the stack "+s.Name, call)
}

// Forget takes resources out of the state, protected ones too. It fails if any other depends on them.
func (s Stack) Forget(ctx context.Context, run Locker, urns []string) error {
	call := s.call("state", "delete", "--yes", "--force")
	call.Args = slices.Concat(call.Args, urns)
	return run(ctx, "take resources out of the state of the stack "+s.Name, call)
}

// Rename takes a full name. A self-managed backend writes the new state, deletes the old one, and then moves the history.
// It passes if that deletion fails, and it leaves the tags behind.
func (s Stack) Rename(ctx context.Context, run Locker, name string) error {
	return run(ctx, "rename the stack "+s.Name, s.call("stack", "rename", name))
}

// Discard removes a stack whatever it has, with its history. It keeps the stack file.
func (s Stack) Discard(ctx context.Context, run Locker) error {
	return run(ctx, "remove the stack "+s.Name, s.call("stack", "rm", "--yes", "--force", "--preserve-config"))
}

// Import makes the state one that Pulumi has exported. scratch is a folder to work in.
func (s Stack) Import(ctx context.Context, run Locker, state *Export, scratch string) error {
	file, err := os.CreateTemp(scratch, "state-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(jsontext.Compact(object{"version": state.Version, "features": state.Features, "deployment": state.Deployment}))
	_ = file.Close() // The import reports a file that is not whole.
	if err != nil {
		return err
	}
	return run(ctx, "write the state of the stack "+s.Name, s.call("stack", "import", "--file="+file.Name()))
}
