package pulumi

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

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

	Targets, Replaces, Excludes, PolicyPacks, PolicyPackConfigs []string

	Refresh, Diff, ExpectNoChanges, TargetDependents, ExcludeDependents, ExcludeProtected bool
	ContinueOnError, SuppressOutputs, SuppressProgress, Debug, LogFlow                    bool

	Parallel       int
	Verbosity      *int
	Message, Color string
	Extra          []string
}

// Writes reports whether the operation may change the stack.
func (o Operation) Writes() bool { return o.Verb != Preview && !o.PreviewOnly }

// previewsFirst holds for an up with a plan: only with its preview does one that has outgrown it stop in time.
func (o Operation) previewsFirst() bool {
	return o.Verb == Up && (o.Plan != "" || slices.Contains(o.Extra, "--strict"))
}

// Previewed is the operation that shows what o would do.
func (o Operation) Previewed() Operation {
	o.Plan, o.Extra = "", withoutFlags(o.Extra, "--yes", "-y", "--skip-preview", "-f")
	if o.Verb == Up {
		o.Verb, o.Extra = Preview, withoutFlags(o.Extra, "--continue-on-error", "--strict")
	} else {
		o.PreviewOnly, o.Extra = o.Verb != Preview, withoutFlags(o.Extra, "--remove")
	}
	return o
}

// Args are the CLI's arguments. An option that the verb does not take is left out.
func (o Operation) Args() []string {
	args := []string{o.Verb, "--non-interactive"}
	takes := func(verbs []string) bool { return len(verbs) == 0 || slices.Contains(verbs, o.Verb) }
	flag := func(name string, on bool, verbs ...string) {
		if on && takes(verbs) {
			args = append(args, name)
		}
	}
	values := func(name string, list []string, verbs ...string) {
		for _, value := range list {
			flag(name+"="+value, value != "", verbs...)
		}
	}
	flag("--yes", o.Writes())
	flag("--skip-preview", o.Writes() && !o.previewsFirst())
	flag("--preview-only", o.PreviewOnly, Refresh, Destroy)
	values("--plan", []string{o.Plan}, Up)
	values("--save-plan", []string{o.Plan}, Preview)
	values("--target", o.Targets)
	values("--exclude", o.Excludes)
	values("--replace", o.Replaces, Up, Preview)
	values("--policy-pack", o.PolicyPacks, Up, Preview)
	values("--policy-pack-config", o.PolicyPackConfigs, Up, Preview)
	values("--message", []string{o.Message})
	values("--color", []string{o.Color})
	flag("--parallel="+strconv.Itoa(o.Parallel), o.Parallel > 0)
	flag("--refresh", o.Refresh, Up, Preview, Destroy)
	flag("--diff", o.Diff)
	flag("--expect-no-changes", o.ExpectNoChanges, Up, Preview, Refresh)
	flag("--target-dependents", o.TargetDependents)
	flag("--exclude-dependents", o.ExcludeDependents, Up, Preview, Refresh)
	flag("--exclude-protected", o.ExcludeProtected, Destroy)
	flag("--continue-on-error", o.ContinueOnError, Up, Destroy)
	flag("--suppress-outputs", o.SuppressOutputs)
	flag("--suppress-progress", o.SuppressProgress)
	flag("--debug", o.Debug)
	flag("--logflow", o.LogFlow)
	if o.Verbosity != nil {
		args = append(args, "--verbose="+strconv.Itoa(*o.Verbosity), "--logtostderr")
	}
	if o.previewsFirst() {
		return append(args, withoutFlags(o.Extra, "--skip-preview", "-f")...)
	}
	return append(args, o.Extra...)
}

// CheckSupported refuses, by name, an input that an older CLI has no flag for.
func (s *Stack) CheckSupported(ctx context.Context, o Operation) error {
	if s.CLI.IsCurrent() {
		return nil
	}
	var help []byte
	for _, input := range []string{"exclude", "exclude-dependents", "continue-on-error", "preview-only", "suppress-progress"} {
		if !slices.ContainsFunc(o.Args(), func(arg string) bool { return flagName(arg) == "--"+input }) {
			continue
		}
		if help == nil {
			var err error
			if help, err = s.CLI.Run(ctx, Call{Args: []string{o.Verb, "--help"}, Env: s.Env}); err != nil {
				return err
			}
		}
		if !regexp.MustCompile(`(?m)^\s+(?:-\w, )?--` + input + `\s`).Match(help) {
			return result.Fail(result.ReasonInput, fmt.Sprintf("%s: Pulumi %s has no --%s for %s.", input, s.CLI.Version, input, o.Verb),
				"Ask for a newer CLI with pulumi-version.")
		}
	}
	return nil
}
