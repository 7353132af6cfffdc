package inputs

import (
	"fmt"
	"strings"
)

const usage = `Stackhand runs Pulumi the way its GitHub Action does.

Usage:
  stackhand COMMAND [--INPUT VALUE]...

Commands:
  up, preview, refresh, destroy, output, cancel, drift, stacks
  install    only install: the CLI, and plugins and dependencies where asked

Each input of the action is a flag. A list flag may be repeated.

  --files-dir DIR
        Keep the report, the result and the redacted streams in this folder.
  --help, --version
`

// FilesDirFlag is the one flag that is not an input.
const FilesDirFlag = "files-dir"

// FromFlags reads a command line.
func FromFlags(args []string) (Values, error) {
	known := map[string]Input{FilesDirFlag: {Name: FilesDirFlag}}
	for _, section := range Table() {
		for _, input := range section.Inputs {
			known[strings.ToLower(input.Name)] = input
		}
	}
	values := Values{}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if args[0] != "install" {
			values["command"] = args[0]
		}
		args = args[1:]
	}
	for ; len(args) > 0; args = args[1:] {
		flag, value, hasValue := strings.Cut(args[0], "=")
		input, isKnown := known[strings.ToLower(strings.TrimPrefix(flag, "--"))]
		switch {
		case !strings.HasPrefix(flag, "-"):
			return nil, fmt.Errorf("a value stands where a flag should, %d arguments from the end; see stackhand --help", len(args))
		case !isKnown:
			return nil, fmt.Errorf("there is no flag %s; see stackhand --help", flag)
		case hasValue:
		case input.set.isSwitch && (len(args) == 1 || strings.HasPrefix(args[1], "-")):
			value = "true"
		case len(args) == 1:
			return nil, fmt.Errorf("%s needs a value", flag)
		default:
			value, args = args[1], args[1:]
		}
		if earlier := values[input.Name]; earlier != "" {
			value = earlier + "\n" + value
		}
		values[input.Name] = value
	}
	return values, nil
}

// Usage is the text of --help.
func Usage() string {
	var text strings.Builder
	text.WriteString(usage)
	for _, section := range Table() {
		fmt.Fprintf(&text, "\n%s:\n", section.Title)
		for _, input := range section.Inputs {
			fmt.Fprintf(&text, "  --%s", input.Name)
			if input.Default != "" && input.Default != "false" {
				fmt.Fprintf(&text, " (default %s)", strings.Replace(input.Default, TokenDefault, "$GITHUB_TOKEN", 1))
			}
			fmt.Fprintf(&text, "\n        %s\n", strings.ReplaceAll(input.Description, "`", ""))
		}
	}
	return text.String()
}
