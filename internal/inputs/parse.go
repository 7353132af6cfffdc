package inputs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/textfile"
)

const maxInputSize = 1 << 20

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
// The Config comes back even then, with what could be read, so that its secrets can be masked.
func Parse(values Values, env environ.Env, workspace string) (*Config, error) {
	c := &Config{Workspace: workspace}
	hasCommand := strings.TrimSpace(textfile.Clean(values["command"])) != ""
	var problems []string
	for _, section := range c.table() {
		for _, input := range section.Inputs {
			found := input.read(values[input.Name])
			if hasCommand || section.withoutCommand {
				problems = append(problems, found...)
			}
		}
	}
	problems = append(problems, c.complete(env, hasCommand)...)
	switch len(problems) {
	case 0:
		return c, nil
	case 1:
		return c, result.Fail(result.ReasonInput, "Bad input: "+problems[0], "")
	}
	return c, result.Fail(result.ReasonInput, fmt.Sprintf("%d problems with the inputs:\n- %s", len(problems), strings.Join(problems, "\n- ")), "")
}

func (input Input) read(raw string) (problems []string) {
	if len(raw) > maxInputSize {
		return []string{fmt.Sprintf("%s: is longer than the limit of %s", input.Name, textfile.Size(maxInputSize))}
	}
	raw = textfile.Clean(raw)
	value := strings.TrimSpace(raw)
	if value != "" && input.set.indented {
		value = strings.TrimRight(raw, " \t\n")
	}
	// An expression that gives nothing means the default.
	if value = cmp.Or(value, input.Default); value == "" || value == TokenDefault {
		return nil
	}
	if err := input.set.parse(value); err != nil {
		return describe(input.Name, value, err)
	}
	return nil
}
