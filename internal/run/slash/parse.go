// Package slash turns a slash command, a comment such as "/pulumi up", into a request, if its author may ask for one.
package slash

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The verbs of a command.
const (
	Preview = "preview"
	Up      = "up"
	Release = "release"
	Help    = "help"

	prefix = "/pulumi"
)

const help = "Write one of these as the first line of a new comment. A pattern such as `prod` or `net/*` narrows the stacks.\n\n" +
	"| Command | Does |\n| --- | --- |\n" +
	"| `/pulumi preview [PATTERN]` | Previews the stacks that this pull request changes |\n" +
	"| `/pulumi up [PATTERN]` | Deploys what was previewed, and holds those stacks for this pull request |\n" +
	"| `/pulumi release [PATTERN]` | Ends that hold |\n" +
	"| `/pulumi help` | Shows this |\n"

// patternText cannot start like a flag.
var patternText = regexp.MustCompile(`^[\w.*?{\[][\w.*?{}\[\],/-]{0,199}$`)

// Command is what a comment asks for.
type Command struct {
	Verb, Pattern string
	// Mistake says why it cannot be obeyed. It never quotes the comment.
	Mistake string
}

// Parse returns false for a comment that is not meant for us.
func Parse(comment string) (Command, bool) {
	line, _, _ := strings.Cut(strings.TrimPrefix(comment, "\uFEFF"), "\n")
	words := strings.Fields(line)
	// Markdown shows an indented line as code, which is a way of quoting it.
	isQuoted := strings.HasPrefix(line, "    ") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t")
	if isQuoted || len(words) == 0 || !strings.EqualFold(words[0], prefix) {
		return Command{}, false
	}
	if len(words) == 1 {
		return Command{Verb: Help}, true
	}
	command := Command{Verb: strings.ToLower(words[1])}
	rest := words[2:]
	switch {
	case !slices.Contains([]string{Preview, Up, Release, Help}, command.Verb):
		return Command{Mistake: "That is no command."}, true
	case len(rest) == 0:
		return command, true
	case len(rest) > 1 || command.Verb == Help || strings.HasPrefix(rest[0], "-"):
		return Command{Mistake: "A command takes no flags, and no other words than one pattern."}, true
	case !patternText.MatchString(rest[0]) || !doublestar.ValidatePattern(rest[0]):
		return Command{Mistake: "That is no pattern for stacks."}, true
	}
	command.Pattern = rest[0]
	return command, true
}
