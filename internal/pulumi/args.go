package pulumi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// refusedFlags would point the operation at another stack, take its events away, or print its secrets.
var refusedFlags = []string{"--stack", "--cwd", "--event-log", "--json", "--show-secrets"}

// formatFlag with the value "json" is another spelling of --json.
const formatFlag = "--output"

// refusedLetters are the short forms of those.
var refusedLetters = map[rune]string{'s': "--stack", 'C': "--cwd", 'j': "--json"}

// lettersWithValue end a run of short flags: the rest of the word is their value.
const lettersWithValue = "cmptv"

// CheckExtra refuses the arguments that a user may not add.
func CheckExtra(args []string) error {
	_, formats := takeValues(args, formatFlag)
	if slices.Contains(formats, "json") {
		return fmt.Errorf("%s json is refused, like --json", formatFlag)
	}
	previous := ""
	for _, arg := range args {
		// A message may start with a dash. With a space in it, it cannot be meant as a flag.
		isMessage := (previous == "-m" || previous == "--message") && strings.Contains(flagName(arg), " ")
		previous = arg
		refused := refusedFlagIn(arg)
		if refused != "" && !isMessage {
			return fmt.Errorf("%s is refused; any argument is accepted but %s", refused, strings.Join(refusedFlags, ", "))
		}
	}
	return nil
}

// refusedFlagIn is the long name of a refused flag in one argument, or "".
func refusedFlagIn(arg string) string {
	name := flagName(arg)
	if slices.Contains(refusedFlags, name) {
		return name
	}
	letters, isFlag := strings.CutPrefix(name, "-")
	if !isFlag || strings.HasPrefix(letters, "-") {
		return ""
	}
	for _, letter := range letters {
		if refusedLetters[letter] != "" {
			return refusedLetters[letter]
		}
		if strings.ContainsRune(lettersWithValue, letter) {
			break
		}
	}
	return ""
}

func flagName(arg string) string {
	name, _, _ := strings.Cut(arg, "=")
	return name
}

func withoutFlags(args []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(names, flagName(arg)) })
}

// TakeSwitch removes a boolean flag from args, and says whether it was on. The last one counts.
func TakeSwitch(args []string, name string) (rest []string, on bool) {
	for _, arg := range args {
		flag, value, hasValue := strings.Cut(arg, "=")
		if flag != name {
			continue
		}
		// What cannot be read counts as on: these switches only ever make a run do less.
		parsed, err := strconv.ParseBool(value)
		on = !hasValue || err != nil || parsed
	}
	return withoutFlags(args, name), on
}

// TakeValue removes a flag and its value from args. The last one counts.
func TakeValue(args []string, name string) (rest []string, value string) {
	rest, values := takeValues(args, name)
	if len(values) == 0 {
		return rest, ""
	}
	return rest, values[len(values)-1]
}

func takeValues(args []string, name string) (rest, values []string) {
	for i := 0; i < len(args); i++ {
		joined, isJoined := strings.CutPrefix(args[i], name+"=")
		switch {
		case isJoined:
			values = append(values, joined)
		case args[i] == name && i+1 < len(args):
			i++
			values = append(values, args[i])
		default:
			rest = append(rest, args[i])
		}
	}
	return rest, values
}
