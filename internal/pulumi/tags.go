package pulumi

import (
	"bytes"
	"context"
	"fmt"

	"github.com/stackhand/stackhand/internal/result"
)

// HasTags reports whether the CLI can tag the stacks of the backend.
func (s Stack) HasTags() bool { return IsCloud(s.Backend) || s.CLI.Has(tagsSelfManagedStacks) }

// CheckTags refuses, by the name of the feature that needs them, a CLI without stack tags.
func (s Stack) CheckTags(feature string) error {
	if s.HasTags() {
		return nil
	}
	message := fmt.Sprintf("%s: Pulumi %s has no stack tags on a self-managed backend.", feature, s.CLI.Version)
	return result.Fail(result.ReasonInput, message, fmt.Sprintf("Ask for %s or newer with pulumi-version.", tagsSelfManagedStacks.Least))
}

// Tags reads the stack's tags. If there is no such stack, IsNotFound holds for the error.
func (s Stack) Tags(ctx context.Context) (map[string]string, error) {
	call := s.call("stack", "tag", "ls", "--json")
	return ask(ctx, s.Retry, "read the tags of the stack "+s.Name, func(ctx context.Context) (map[string]string, error) {
		text, err := s.CLI.Run(ctx, call)
		if err != nil {
			return nil, err
		}
		var tags map[string]string
		isNull := bytes.HasSuffix(bytes.TrimSpace(text), []byte("null"))
		switch {
		case !isNull:
			err := decodeObject(text, "pulumi stack tag ls", &tags)
			return tags, err
		case IsCloud(s.Backend):
			return nil, nil
		}
		// A self-managed backend says "{}" for no tags. Where it cannot read them, the CLI says "null" and succeeds.
		return nil, &Error{ExitCode: 1, Stderr: "error: the backend did not give the tags of the stack " + s.Name}
	})
}

// SetTag sets one tag. The CLI rewrites them all, and drops those that it has failed to read, so these are put back.
func (s Stack) SetTag(ctx context.Context, name, value string) error {
	wanted, err := s.Tags(ctx)
	if err != nil {
		return err
	}
	if err := s.setTag(ctx, name, value); err != nil {
		return err
	}
	delete(wanted, name)
	if len(wanted) == 0 || IsCloud(s.Backend) {
		return nil
	}
	now, err := s.Tags(ctx)
	for other, value := range wanted {
		_, isThere := now[other]
		if err == nil && !isThere {
			err = s.setTag(ctx, other, value)
		}
	}
	return err
}

func (s Stack) setTag(ctx context.Context, name, value string) error {
	call := s.call("stack", "tag", "set")
	call.Args = append(call.Args, "--", name, value)
	return s.write(ctx, "tag the stack "+s.Name, call)
}

// CopyConfigFrom adds another stack's config to this one's file, with its secrets encrypted anew.
func (s Stack) CopyConfigFrom(ctx context.Context, source string) error {
	return s.write(ctx, "copy the config of the stack "+source, s.callWithoutStack("config", "cp", "--stack", source, "--dest", s.Name))
}
