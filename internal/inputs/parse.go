package inputs

import (
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Values are inputs as they were given, by name.
type Values map[string]string

// FromEnv reads the inputs that the runner passes to an action.
func FromEnv(env environ.Env) Values {
	values := Values{}
	for _, section := range Table() {
		for _, input := range section.Inputs {
			values[input.Name] = env["INPUT_"+strings.ToUpper(input.Name)]
		}
	}
	return values
}

// Inputs are values that have been read one by one. What they mean together depends on what the run is about.
type Inputs struct {
	draft  draft
	values Values
}

// Parse reads all values, whatever is wrong with some of them. Settle reports that.
func Parse(values Values, workspace string, env environ.Env) Inputs {
	d := &draft{env: env}
	d.Deploy.Workspace = workspace
	isGiven := func(name string) bool { return strings.TrimSpace(textfile.Clean(values[name])) != "" }
	d.hasCommand = isGiven("command") || isGiven("stacks")
	d.hasApprovals = isGiven("require-approvals")
	for _, section := range d.table() {
		for _, input := range section.Inputs {
			problems := input.read(values[input.Name])
			if d.hasCommand || section.withoutCommand {
				d.problems = append(d.problems, problems...)
			}
		}
	}
	d.Command = command.Named(d.command)
	d.checkWorkDir()
	return Inputs{draft: *d, values: values}
}

// ObeysComment reports whether a comment has to say what is to be run.
func (in Inputs) ObeysComment() bool {
	return in.draft.Command.Work == command.Obey && len(in.draft.problems) == 0
}

// GitHub is known before the inputs are settled.
func (in Inputs) GitHub() github.Settings { return in.draft.GitHub }

// WorkDir is absolute.
func (in Inputs) WorkDir() string { return in.draft.Deploy.Stack.Dir }

// Settle checks the inputs together, and reports all their problems in one failure. The settings come back even then, with
// what could be read, so that the failure can be published. requested is nil unless a comment has asked for the run.
func (in Inputs) Settle(trigger actions.Trigger, requested *slash.Command) (Settings, error) {
	settle := func(d *draft) {
		if requested != nil {
			d.settleRequested(trigger, *requested)
		} else {
			d.settle(trigger)
		}
	}
	d := in.draft
	settle(&d)
	if len(d.perStack) == 0 {
		return d.Settings, d.failure("")
	}
	d.settleFor = func(stack stacks.Named) (Settings, error) { return in.draft.settledFor(stack, settle) }
	isAboutOne := d.Command.NeedsStack() && !d.IsAboutMany()
	if isAboutOne && len(d.problems) == 0 {
		return d.ForStack(d.Named())
	}
	return d.Settings, d.failure("")
}

// failure is nil without problems. whose is "", or names a stack.
func (d *draft) failure(whose string) error {
	switch len(d.problems) {
	case 0:
		return nil
	case 1:
		return result.Fail(result.ReasonInput, "Bad input"+whose+": "+d.problems[0], "")
	}
	message := fmt.Sprintf("%d problems with the inputs%s:\n- %s", len(d.problems), whose, strings.Join(d.problems, "\n- "))
	return result.Fail(result.ReasonInput, message, "")
}

func (input Input) read(raw string) (problems []string) {
	if len(raw) > maxInputSize {
		return []string{fmt.Sprintf("%s: is longer than the limit of %s", input.Name, textfile.Size(maxInputSize))}
	}
	raw = textfile.Clean(raw)
	value := strings.TrimSpace(raw)
	if value == "" { // An expression that gives nothing means the default.
		value = input.Default
	} else if input.set.indented {
		value = strings.TrimRight(raw, " \t\n")
	}
	if value == "" || value == TokenDefault {
		input.set.unset()
		return nil
	}
	if err := input.set.parse(value); err != nil {
		return describe(input.Name, value, err)
	}
	return nil
}
