package inputs

import (
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/textfile"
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

// Parse validates all values, and reports all their problems in one failure.
// The settings come back even then, with what could be read, so that their secrets can be masked.
func Parse(values Values, env environ.Env, workspace string) (Settings, error) {
	d := &draft{}
	d.Deploy.Workspace = workspace
	isGiven := func(name string) bool { return strings.TrimSpace(textfile.Clean(values[name])) != "" }
	hasCommand := isGiven("command") || isGiven("stacks")
	for _, section := range d.table() {
		for _, input := range section.Inputs {
			problems := input.read(values[input.Name])
			if hasCommand || section.withoutCommand {
				d.problems = append(d.problems, problems...)
			}
		}
	}
	d.settle(env, hasCommand)
	switch len(d.problems) {
	case 0:
		return d.Settings, nil
	case 1:
		return d.Settings, result.Fail(result.ReasonInput, "Bad input: "+d.problems[0], "")
	}
	message := fmt.Sprintf("%d problems with the inputs:\n- %s", len(d.problems), strings.Join(d.problems, "\n- "))
	return d.Settings, result.Fail(result.ReasonInput, message, "")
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
		return nil
	}
	if err := input.set.parse(value); err != nil {
		return describe(input.Name, value, err)
	}
	return nil
}
