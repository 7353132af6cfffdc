package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// settingsOf is for reading a stack. If its account must not be used, that has a problem.
func (s Step) settingsOf(stack stacks.Named) inputs.Settings {
	settings, _ := s.Settings.ForStack(stack)
	return settings
}

// toolsOf has a stack's own backend and credentials.
func (s Step) toolsOf(ctx context.Context, tools *toolchain.Toolchain, stack stacks.Named) *toolchain.Toolchain {
	return tools.ForStack(ctx, stack.Project, s.settingsOf(stack).Tools.Account)
}

// open gives a stack retries that no other's failure has used up.
func (s Step) open(ctx context.Context, tools *toolchain.Toolchain, stack stacks.Named) pulumi.Stack {
	return s.toolsOf(ctx, tools, stack).WithLog(s.Host.Log).Stack(locate(stack))
}

func locate(stack stacks.Named) toolchain.Location {
	return toolchain.Location{Dir: stack.Project.Dir, Name: stack.Name, Project: stack.Project.Name}
}

// admitStacks finds the mistakes in the settings of the step's stacks before anything runs, and notes their rules.
func (s Step) admitStacks(own []stacks.Named) error {
	for _, stack := range own {
		settings, err := s.Settings.ForStack(stack)
		if err != nil {
			return err
		}
		s.IdleRules.Add(settings.Deploy.Gates.Forbid)
	}
	return nil
}

// checkPatterns refuses a pattern of per-stack that fits no stack of the step or the repository: whatever it was meant to
// guard would run without that. The repository is read only if the known stacks leave a pattern over.
func (s Step) checkPatterns(ctx context.Context, known []stacks.Named) error {
	var whyNoMore string
	// Without git, only the folder that is read counts as the repository.
	for _, dir := range []string{s.Settings.Deploy.Stack.Dir, s.Settings.Deploy.Workspace} {
		if len(s.Settings.IdlePatterns(known)) == 0 {
			return nil
		}
		query := stacks.Query{WorkDir: dir, Pattern: withinOrganization(s.Settings.Deploy.Stack.Name), Git: s.Workflow.Git()}
		checkout, err := stacks.Read(ctx, query)
		if err != nil {
			whyNoMore = fmt.Sprintf(" Not all stacks could be found: %v", err)
			continue
		}
		all, _ := checkout.Stacks()
		known = slices.Concat(known, all)
	}
	idle := s.Settings.IdlePatterns(known)
	if len(idle) == 0 {
		return nil
	}
	var keys []string
	for _, stack := range known {
		keys = addName(keys, keyOf(stack))
	}
	message := fmt.Sprintf("Bad input: per-stack: no stack fits %q. The stacks are %s.%s", idle, result.Few(keys), whyNoMore)
	return result.Fail(result.ReasonInput, message, "Nothing was run. Correct the pattern, or take its entry out.")
}

// withinOrganization is a pattern for all stacks of the organization that a name has.
func withinOrganization(name string) string {
	if pulumi.OrganizationOf(name) == "" {
		return ""
	}
	return pulumi.OrganizationOf(name) + "/*/*"
}

func keyOf(stack stacks.Named) string {
	if stack.Project == nil {
		return stack.Name
	}
	return stacks.KeyOf(stack.Project.Name, stack.Name)
}
