package inputs

import (
	"fmt"
	"strings"
)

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
