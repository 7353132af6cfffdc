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
  review, authorize, comment    need the event of a GitHub workflow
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
	values := Values{}
	startsWithCommand := len(args) > 0 && !strings.HasPrefix(args[0], "-")
	if startsWithCommand {
		if args[0] != "install" { // As an input, that is no command at all.
			values["command"] = args[0]
		}
		args = args[1:]
	}
	known := knownFlags()
	for len(args) > 0 {
		flag, rest, err := readFlag(known, args)
		if err != nil {
			return nil, err
		}
		args = rest
		if values[flag.Name] != "" { // A repeated flag adds a line, which is an item of a list.
			flag.Value = values[flag.Name] + "\n" + flag.Value
		}
		values[flag.Name] = flag.Value
	}
	return values, nil
}

// HasFlag reports whether a command line has a flag that takes no value. The value of another flag does not count.
func HasFlag(args []string, name string) bool {
	known := knownFlags()
	for len(args) > 0 && args[0] != name {
		_, rest, err := readFlag(known, args)
		if err != nil { // It is the command, or a mistake that is reported later.
			rest = args[1:]
		}
		args = rest
	}
	return len(args) > 0
}

// knownFlags are keyed in lower case, so that --policyPacks can be typed either way.
func knownFlags() map[string]Input {
	known := map[string]Input{FilesDirFlag: {Name: FilesDirFlag}}
	for _, section := range Table() {
		for _, input := range section.Inputs {
			known[strings.ToLower(input.Name)] = input
		}
	}
	return known
}

type givenFlag struct{ Name, Value string }

// readFlag reads "--name=value", "--name value", or "--name" for a switch.
func readFlag(known map[string]Input, args []string) (flag givenFlag, rest []string, err error) {
	spelling, value, isJoined := strings.Cut(args[0], "=")
	if !strings.HasPrefix(spelling, "-") {
		// It is not quoted, because it may be a secret that has lost its flag.
		return flag, nil, fmt.Errorf("a value stands where a flag should, %d arguments from the end; see stackhand --help", len(args))
	}
	input, isKnown := known[strings.ToLower(strings.TrimPrefix(spelling, "--"))]
	if !isKnown {
		return flag, nil, fmt.Errorf("there is no flag %s; see stackhand --help", spelling)
	}
	rest = args[1:]
	valueFollows := len(rest) > 0 && !strings.HasPrefix(rest[0], "-")
	switch {
	case isJoined:
		return givenFlag{input.Name, value}, rest, nil
	case input.set.isSwitch && !valueFollows:
		return givenFlag{input.Name, "true"}, rest, nil
	case len(rest) == 0:
		return flag, nil, fmt.Errorf("%s needs a value", spelling)
	}
	return givenFlag{input.Name, rest[0]}, rest[1:], nil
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
