package cause

import "strings"

var (
	// The last frame of a stack ends in the brace of the error's properties, or in the comma of a list of errors.
	nodeFrame   = pattern(`^\s+at (?:.*:\d+:\d+\)?|.*\((?:<anonymous>|native|index \d+)\)|<anonymous>)( \{|,)?$`)
	nodeLibrary = pattern(`node_modules|[/\\]\.yarn[/\\]|\.pnp\.c?js|(?:^|[ (])node:|\((?:<anonymous>|native|index \d+)\)|[ (]<anonymous>(?::\d|$)`)
	// sourceExcerpt is the place, the line and the carets that Node.js prints above an error.
	sourceExcerpt = pattern(`^(\S.*:\d+)\n.*\n[ \t]*\^+\n+(.+)`)

	loaderNoise = pattern(`(?m)^TSError: .*Unable to compile TypeScript:?\n|<ref \*\d+> |\nRequire stack:(?:\n-(?: .*)?$)*|` +
		`\n\s*requireStack: \[[^\]]*\],?|\n\s*code: '(?:ERR_)?MODULE_NOT_FOUND',?|\n.*\[Circular \*\d+\].*|` +
		`\n\s*promise: Promise \{.*\},?$|\n\s*\.\.\. \d+ lines matching cause stack trace \.\.\.|\n+Node\.js v[\d.]+$`)
	emptyProperties = pattern(` \{\n\s*\}`)

	aggregateError = pattern(`^\[?(AggregateError\b.*?)[:\] {]*$`)
	emptyError     = pattern(`^\[?(\w*Error)[:\] {]*$`)
	innerError     = pattern(`\[(?:errors\]: \[|cause\]:)\s*(?:Error: )?(.+?)(?: \{|,| \])?(?:\n|$)`)
	objectStart    = pattern(`^(?:\w+ )?\{$`)
	objectMessage  = pattern(`(?m)^\s*"?[Mm]essage"?: ["'](.+)["'],?$`)
	// The SDK's handler itself fails on an error that is no object.
	nothingThrown = pattern(`^TypeError: Cannot read properties of (undefined|null) .*\n\s+at (?:process\.)?uncaughtHandler .*node_modules`)
)

func cleanNode(text string) string {
	if text == "[object Object]" {
		return "The program threw an object that is not an Error and has no message, so Pulumi shows it only as [object Object]."
	}
	thrown := nothingThrown().FindStringSubmatch(text)
	if thrown != nil {
		return "The program threw " + thrown[1] + ", or rejected a promise with it, in place of an Error."
	}
	text = belowItsError(text)
	text = withoutNodeLibraries(text)
	text = loaderNoise().ReplaceAllString(text, "")
	text = emptyProperties().ReplaceAllString(text, "")
	return withInnerError(text)
}

// belowItsError moves an excerpt of the source under the error. One of a library is dropped.
func belowItsError(text string) string {
	found := sourceExcerpt().FindStringSubmatch(text)
	if found == nil {
		return text
	}
	whole, place, message := found[0], found[1], found[2]
	rest := text[len(whole):]
	if nodeLibrary().MatchString(place) {
		return message + rest
	}
	excerpt := trim(strings.TrimSuffix(whole, message))
	return message + "\n" + excerpt + rest
}

func withoutNodeLibraries(text string) string {
	var kept []string
	for _, line := range splitLines(text) {
		frame := nodeFrame().FindStringSubmatch(line)
		if frame == nil || !nodeLibrary().MatchString(line) || len(kept) == 0 {
			kept = append(kept, line)
			continue
		}
		kept[len(kept)-1] += frame[1]
	}
	return strings.Join(kept, "\n")
}

// withInnerError completes the first line of an error that only holds others, or of an object that was printed whole.
func withInnerError(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	if objectStart().MatchString(first) {
		message := objectMessage().FindStringSubmatch(rest)
		if message != nil {
			return message[1] + "\n" + text
		}
	}
	outer := aggregateError().FindStringSubmatch(first)
	if outer == nil {
		outer = emptyError().FindStringSubmatch(first)
	}
	inner := innerError().FindStringSubmatch(rest)
	if outer == nil || inner == nil {
		return text
	}
	return outer[1] + ": " + inner[1] + "\n" + rest
}
