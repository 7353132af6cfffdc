package pulumi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/result"
)

// The commands that run the engine.
const (
	Up      = "up"
	Preview = "preview"
	Refresh = "refresh"
	Destroy = "destroy"
)

// Operation is one run of the engine. A gate and its apply are the same Operation, but for Previewed.
type Operation struct {
	Verb        string
	PreviewOnly bool   // refresh and destroy
	Plan        string // preview saves it, up obeys it
	// PlanIsFresh means that the plan was made just now, from this checkout and the present state.
	PlanIsFresh bool

	Targets, Replaces, Excludes, PolicyPacks, PolicyPackConfigs []string

	Refresh, Diff, ExpectNoChanges, TargetDependents, ExcludeDependents, ExcludeProtected bool
	ContinueOnError, SuppressOutputs, SuppressProgress, Debug, LogFlow, RunProgram        bool

	Parallel       int
	Verbosity      *int
	Message, Color string
	Extra          []string
	// FlagsByVariable names, without dashes, the flags that PULUMI_OPTION_ variables give it.
	FlagsByVariable []string
}

// Writes reports whether the operation may change the stack.
func (o Operation) Writes() bool { return o.Verb != Preview && !o.PreviewOnly }

// PreviewsFirst reports whether the CLI runs a preview of its own before the update. An up with an older plan has to:
// otherwise a program or a state that no longer fits the plan is noticed only when a part of it has been applied.
func (o Operation) PreviewsFirst() bool {
	hasOlderPlan := o.Plan != "" && !o.PlanIsFresh
	return o.Verb == Up && (hasOlderPlan || slices.Contains(o.Extra, "--strict"))
}

// partialFlags make an operation leave some of the stack's resources out.
var partialFlags = []string{"target", "target-replace", "exclude"}

// IsPartial reports whether the operation leaves some of the stack's resources out.
func (o Operation) IsPartial() bool {
	return o.HasTargets() || len(o.Excludes) > 0 || o.HasExtra("--exclude")
}

// HasTargets reports whether the operation is only for some resources that it names.
func (o Operation) HasTargets() bool {
	return len(o.Targets) > 0 || o.HasExtra("--target", "-t", "--target-replace")
}

// ShowsDiff reports whether Pulumi prints each resource's properties, in the place of a row for it.
func (o Operation) ShowsDiff() bool {
	_, isOn := TakeSwitch(o.Args(), "--diff")
	return isOn
}

// HasExtra reports whether the user's own arguments or variables have one of the flags. A short one may have its value attached.
func (o Operation) HasExtra(flags ...string) bool {
	isByVariable := slices.ContainsFunc(o.FlagsByVariable, func(name string) bool { return slices.Contains(flags, "--"+name) })
	return isByVariable || slices.ContainsFunc(o.Extra, func(arg string) bool {
		isShort := len(arg) > 2 && arg[0] == '-' && arg[1] != '-'
		isShortWithValue := isShort && slices.Contains(flags, arg[:2])
		return isShortWithValue || slices.Contains(flags, flagName(arg))
	})
}

// Previewed is the operation that shows what o would do.
func (o Operation) Previewed() Operation {
	o.Plan = ""
	o.Extra = withoutFlags(o.Extra, "--yes", "-y", "--skip-preview", "-f")
	if o.Verb == Up {
		o.Verb = Preview
		o.Extra = withoutFlags(o.Extra, "--continue-on-error", "--strict")
		return o
	}
	o.PreviewOnly = o.Verb != Preview
	o.Extra = withoutFlags(o.Extra, "--remove")
	return o
}

// AsDestroy is a destroy of the whole stack. It keeps only how o is shown, how fast it goes, and whether it runs the program.
func (o Operation) AsDestroy() Operation {
	return Operation{Verb: Destroy, Color: o.Color, Parallel: o.Parallel, SuppressOutputs: o.SuppressOutputs, RunProgram: o.RunProgram}
}

// WithAllReplaces is the same operation, with every URN pattern that it is told to replace in Replaces.
func (o Operation) WithAllReplaces() Operation {
	rest, replaces := takeValues(o.Extra, "--replace")
	rest, targetsToReplace := takeValues(rest, "--target-replace")
	o.Extra = rest
	o.Replaces = slices.Concat(o.Replaces, replaces, targetsToReplace)
	o.Targets = slices.Concat(o.Targets, targetsToReplace)
	return o
}

// argList collects the arguments of one verb.
type argList struct {
	verb string
	args []string
}

// flag adds a flag if it is on, and if the verb is one of those that take it. With none named, all do.
func (l *argList) flag(name string, on bool, verbs ...string) {
	takesIt := len(verbs) == 0 || slices.Contains(verbs, l.verb)
	if on && takesIt {
		l.args = append(l.args, name)
	}
}

func (l *argList) value(name, value string, verbs ...string) {
	l.flag(name+"="+value, value != "", verbs...)
}

func (l *argList) values(name string, values []string, verbs ...string) {
	for _, value := range values {
		l.value(name, value, verbs...)
	}
}

// Args are the CLI's arguments. An option that the verb does not take is left out.
func (o Operation) Args() []string {
	l := &argList{verb: o.Verb, args: []string{o.Verb, "--non-interactive"}}
	l.flag("--yes", o.Writes())
	l.flag("--skip-preview", o.Writes() && !o.PreviewsFirst())
	l.flag("--preview-only", o.PreviewOnly, Refresh, Destroy)
	l.value("--plan", o.Plan, Up)
	l.value("--save-plan", o.Plan, Preview)
	l.values("--target", o.Targets)
	l.values("--exclude", o.Excludes)
	l.values("--replace", o.Replaces, Up, Preview)
	l.values("--policy-pack", o.PolicyPacks, Up, Preview)
	l.values("--policy-pack-config", o.PolicyPackConfigs, Up, Preview)
	l.value("--message", o.Message)
	l.value("--color", o.Color)
	l.flag("--parallel="+strconv.Itoa(o.Parallel), o.Parallel > 0)
	l.flag("--refresh", o.Refresh, Up, Preview, Destroy)
	l.flag("--run-program", o.RunProgram)
	l.flag("--diff", o.Diff)
	l.flag("--expect-no-changes", o.ExpectNoChanges, Up, Preview, Refresh)
	l.flag("--target-dependents", o.TargetDependents)
	l.flag("--exclude-dependents", o.ExcludeDependents, Up, Preview, Refresh)
	l.flag("--exclude-protected", o.ExcludeProtected, Destroy)
	l.flag("--continue-on-error", o.ContinueOnError, Up, Destroy)
	l.flag("--suppress-outputs", o.SuppressOutputs)
	l.flag("--suppress-progress", o.SuppressProgress)
	l.flag("--debug", o.Debug)
	l.flag("--logflow", o.LogFlow)
	if o.Verbosity != nil {
		l.args = append(l.args, "--verbose="+strconv.Itoa(*o.Verbosity), "--logtostderr")
	}
	extra := o.Extra
	if o.PreviewsFirst() {
		extra = withoutFlags(extra, "--skip-preview", "-f")
	}
	if !o.Writes() {
		extra, _ = takeValues(withoutFlags(extra, "--"+clearsPending), "--"+importsPending)
	}
	return append(l.args, extra...)
}

// With these two flags, a refresh edits the state even if it is told only to preview.
const (
	clearsPending  = "clear-pending-creates"
	importsPending = "import-pending-creates"
)

// Environment leaves out of env what would make an operation write that is only meant to look.
func (o Operation) Environment(env environ.Env) environ.Env {
	return env.Without(func(name string) bool {
		editsState := name == optionVariable(clearsPending) || name == optionVariable(importsPending)
		return editsState && !o.Writes()
	})
}

// CheckSupported refuses, by name, an input that the CLI has no flag for.
func (c *CLI) CheckSupported(o Operation) error {
	runsProgram := runsProgramToRefresh
	if o.Verb == Up || o.Verb == Preview {
		runsProgram = runsProgramWithinUp
	}
	// These are the flags that are newer than the oldest supported CLI. Each is named like its input.
	needs := map[string]Capability{"--exclude": excludesResources, "--exclude-dependents": excludesResources, "--run-program": runsProgram}
	for _, arg := range o.Args() {
		flag := flagName(arg)
		capability, isNewer := needs[flag]
		if isNewer && !c.Has(capability) {
			message := fmt.Sprintf("%s: Pulumi %s has no %s for %s.", strings.TrimPrefix(flag, "--"), c.Version, flag, o.Verb)
			return result.Fail(result.ReasonInput, message, fmt.Sprintf("Ask for %s or newer with pulumi-version.", capability.Least))
		}
	}
	return nil
}
