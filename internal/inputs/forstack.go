package inputs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain/cloud"
	"github.com/stackhand/stackhand/internal/toolchain/oidc"
)

// ForStack returns the step's settings with what per-stack says about one stack. They come back even with an error, and their
// account then has a problem if it must not be used.
func (s Settings) ForStack(stack stacks.Named) (Settings, error) {
	if s.settleFor == nil {
		return s, nil
	}
	own, err := s.settleFor(stack)
	own.settleFor = s.settleFor
	return own, err
}

// Named is the one stack that the inputs name.
func (s Settings) Named() stacks.Named {
	return stacks.Named{Project: s.Deploy.Project, Name: s.Deploy.Stack.Name}
}

// HasPerStack reports whether that input has any entry.
func (s Settings) HasPerStack() bool { return len(s.perStack) > 0 }

// IdlePatterns lists those of per-stack that fit none of the stacks.
func (s Settings) IdlePatterns(all []stacks.Named) (idle []string) {
	for _, one := range s.perStack {
		if !slices.ContainsFunc(all, one.fits) {
			idle = append(idle, one.pattern)
		}
	}
	return idle
}

// WithoutTaken returns the step's environment without the variables that per-stack keeps for some stacks.
func (in Inputs) WithoutTaken() environ.Env {
	env := in.draft.env.With(nil)
	for _, one := range in.draft.perStack {
		for _, taken := range one.taken {
			delete(env, taken.variable)
		}
	}
	return env
}

// projectOf has the name that the stack's own gives it, if that is a full one.
func projectOf(stack stacks.Named) string {
	if stack.Project == nil || pulumi.ProjectOf(stack.Name) != "" {
		return pulumi.ProjectOf(stack.Name)
	}
	return stack.Project.Name
}

func (e entry) fits(stack stacks.Named) bool {
	return e.pattern == stack.Name || stacks.Fits(e.pattern, projectOf(stack), stack.Name)
}

func (p perStack) requiresPreviewed() bool {
	return slices.ContainsFunc(p, func(one entry) bool { return strings.EqualFold(one.values["require-previewed"], "true") })
}

// leavesToStep is the login that a step with many stacks makes for them all. If the stacks may differ in it, each makes its own.
func (p perStack) leavesToStep(login oidc.Login) oidc.Login {
	for _, one := range p {
		for name := range one.values {
			if name == "cloud-url" || strings.HasPrefix(name, "oidc-") {
				return oidc.Login{}
			}
		}
	}
	return login
}

// settledFor takes a copy of a draft that has not been settled. One per-stack is meant for all of a repository's steps, so
// what has no effect on this one is not worth a warning.
func (d draft) settledFor(stack stacks.Named, settle func(*draft)) (Settings, error) {
	step := d
	step.problems = nil
	settle(&step)

	d.problems = nil
	d.stack = &stack
	d.StepAccount = d.Tools.Account
	unset := map[string]string{}
	for _, one := range d.perStack {
		if one.fits(stack) {
			d.apply(one, unset)
		}
	}
	if d.Tools.HasOwnBackend && !pulumi.IsCloud(d.Tools.CloudURL) { // The step's login is for its other stacks.
		d.Tools.OIDC = oidc.Login{}
	}
	whose := " for " + stacks.KeyOf(projectOf(stack), stack.Name)
	d.checkAccount(unset, step.Command)
	d.Tools.Problem = d.failure(whose)
	settle(&d)
	isSameCommand := d.Command.Name == step.Command.Name && d.Deploy.Operation.PreviewOnly == step.Deploy.Operation.PreviewOnly
	d.require(isSameCommand, "per-stack: args: --preview-only holds for the whole step, so it cannot be set here")
	d.Warnings = step.Warnings
	return d.Settings, d.failure(whose)
}

// apply keeps track of the settings whose variable is unset.
func (d *draft) apply(one entry, unset map[string]string) {
	for name, value := range one.values {
		input, _ := d.findPerStack(name) // Both have passed when the entry was read.
		_ = input.read(value)
		delete(unset, name)
	}
	_, hasApprovals := one.values["require-approvals"]
	if hasApprovals {
		d.hasApprovals = one.values["require-approvals"] != ""
	}
	_, hasBackend := one.values["cloud-url"]
	d.Tools.HasOwnBackend = d.Tools.HasOwnBackend || hasBackend

	logins := cloud.Logins{AWSRole: one.values["aws-role"], GoogleIdentityProvider: one.values["gcp-identity-provider"], AzureClientID: one.values["azure-client-id"]}
	for name, value := range d.Tools.Env {
		if logins.Displaces(name) {
			d.Tools.Displaced = d.Tools.Displaced.With(environ.Env{name: value})
			delete(unset, envKey+": "+name)
		}
	}
	d.Tools.Env = d.Tools.Env.Without(logins.Displaces).With(one.env)
	for name := range one.env {
		delete(unset, envKey+": "+name)
	}

	var err error
	d.Deploy.Config, err = d.Deploy.Config.Merge(projectOf(*d.stack), one.config)
	d.require(err == nil, "per-stack: %q: config-map: %v", one.pattern, err)
	for _, setting := range one.config.Entries {
		delete(unset, configMapKey+": "+setting.Key)
	}

	for _, taken := range one.taken {
		if taken.value == "" {
			unset[taken.setting] = taken.variable
		}
	}
}

func (d *draft) checkAccount(unset map[string]string, c command.Command) {
	for _, setting := range slices.Sorted(maps.Keys(unset)) {
		name, isOfEnv := strings.CutPrefix(setting, envKey+": ")
		isNeeded := c.UsesSecrets() || !isOfEnv || !pulumi.IsPassphraseVariable(name)
		d.require(!isNeeded, "per-stack: %s: the step's variable %s is unset or empty", setting, unset[setting])
	}
	if d.Tools.Contradicts(d.stack.Project) {
		d.problems = append(d.problems, fmt.Sprintf("per-stack: cloud-url: is not the backend.url in %s; take one of them out", d.stack.Project.File))
	}
}
