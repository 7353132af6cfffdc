package pulumi

import (
	"context"
	"slices"
)

// These commands are about a stack's backend, and need no stack of that name.

// Listed is a stack as its backend lists it.
type Listed struct {
	Name          string
	ResourceCount int
}

// Siblings names the project's stacks. organization may be "".
func (s Stack) Siblings(ctx context.Context, organization string) (names []string, err error) {
	listed, err := s.list(ctx, organization)
	for _, stack := range listed {
		names = append(names, stack.Name)
	}
	slices.Sort(names)
	return names, err
}

// AllStacks lists those of every project, by their full names. organization may be "".
func (s Stack) AllStacks(ctx context.Context, organization string) ([]Listed, error) {
	return s.list(ctx, organization, "--all", "--fully-qualify-stack-names")
}

func (s Stack) list(ctx context.Context, organization string, flags ...string) (listed []Listed, err error) {
	if organization != "" && organization != DefaultOrganization {
		flags = append(flags, "--organization="+organization)
	}
	call := s.callWithoutStack(append([]string{"stack", "ls", "--json"}, flags...)...)
	text, err := ask(ctx, s.Retry, "list the stacks", func(ctx context.Context) ([]byte, error) { return s.CLI.Run(ctx, call) })
	if err != nil {
		return nil, err
	}
	err = decodeList(text, "pulumi stack ls", &listed)
	return listed, err
}

// Reach fails if the backend cannot be opened, which every command on every stack has to do first.
func (s Stack) Reach(ctx context.Context) error {
	_, err := s.whoami(ctx)
	return err
}

func (s Stack) whoami(ctx context.Context) ([]byte, error) {
	call := s.callWithoutStack("whoami", "--json")
	return ask(ctx, s.Retry, "find the backend", func(ctx context.Context) ([]byte, error) { return s.CLI.Run(ctx, call) })
}
