package pulumi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// refusedFlags would point the operation at another stack, take its events away, or print its secrets.
var refusedFlags = []string{"--stack", "--cwd", "--event-log", "--json", "--show-secrets"}

var refusedLetters = map[rune]string{'s': "--stack", 'C': "--cwd", 'j': "--json"}

// lettersWithValue end a run of short flags: the rest of the word is their value.
const lettersWithValue = "cmptv"

// CheckExtra refuses the arguments that a user may not add.
func CheckExtra(args []string) error {
	for i, arg := range args {
		if i > 0 && (args[i-1] == "-m" || args[i-1] == "--message") && strings.ContainsRune(flagName(arg), ' ') {
			continue // A message may start with a dash.
		}
		name := flagName(arg)
		if letters, isShort := strings.CutPrefix(name, "-"); isShort && !strings.HasPrefix(letters, "-") {
			for _, letter := range letters {
				if name = refusedLetters[letter]; name != "" || strings.ContainsRune(lettersWithValue, letter) {
					break
				}
			}
		}
		if slices.Contains(refusedFlags, name) {
			return fmt.Errorf("%s is refused; any argument is accepted but %s", name, strings.Join(refusedFlags, ", "))
		}
	}
	return nil
}

func flagName(arg string) string {
	name, _, _ := strings.Cut(arg, "=")
	return name
}

func withoutFlags(args []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(names, flagName(arg)) })
}

// TakeSwitch removes a boolean flag from args, and says whether it was on.
func TakeSwitch(args []string, name string) (rest []string, on bool) {
	for _, arg := range args {
		if _, value, hasValue := strings.Cut(arg, "="); flagName(arg) == name {
			parsed, err := strconv.ParseBool(value)
			on = !hasValue || parsed || err != nil
		}
	}
	return withoutFlags(args, name), on
}

// TakeValue removes a flag and its value from args.
func TakeValue(args []string, name string) (rest []string, value string) {
	for i := 0; i < len(args); i++ {
		if joined, ok := strings.CutPrefix(args[i], name+"="); ok {
			value = joined
		} else if args[i] == name && i+1 < len(args) {
			i, value = i+1, args[i+1]
		} else {
			rest = append(rest, args[i])
		}
	}
	return rest, value
}
