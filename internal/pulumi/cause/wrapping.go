package cause

import (
	"slices"
	"strings"
)

var (
	preamble = pattern(`^(?:\s*(?:[Ee]rror: |\[runtime\] |an unhandled error occurred: |program failed:|Unhandled exception\. |` +
		`Running program (?:'.*'|\[.*\]) failed with an unhandled exception:|Program failed with an unhandled exception:|` +
		`Exception calling application: |\S+\.go:\d+: sdk\.(?:helper_schema|proto|framework): ))+`)
	rpcWrapping     = pattern(`rpc error: code = \w+ desc = `)
	bridgeSignature = pattern(`(?m): provider=[\w-]+@[\w.+-]+$`)
	// Pulumi blames the variable through which every child is told the backend, and which the user has not set.
	backendHint = pattern(`\s*This backend comes from the PULUMI_BACKEND_URL environment variable.*`)

	// errorCount is the head of a Go multierror, with the mark of its first item.
	errorCount = pattern(`\b\d+ errors? occurred:\s*(?:\* |\d+\) )?`)
	listItem   = pattern(`^\s*(?:\*|\d+\)) `)

	echo = pattern(`(?i)^(?:(?:update|preview|destroy|refresh) (?:failed|cancell?ed)\.?$|one or more errors occurred$|` +
		`(?:\w+ failed: )?step (?:generator|executor) errored|error registering resource.*(?:resource registration failed|no diagnostics))`)
	shutdown = pattern(`(?i)resource monitor (?:shut down|is terminating|has terminated)|(?:plugin host|language runtime) is shutting down`)

	integrityError = pattern(`(?m)^(?:Read )?Error: +((?s:.*?))(?:\n\nStack Trace:|\z)`)
	bareErrorName  = pattern(`^\w*(?:Error|Exception):?$`)
	continuation   = pattern(`^(?:because|as) it is `)
)

// IsEcho reports whether an error only repeats that something else failed.
func IsEcho(message string) bool {
	line := firstLine(Clean(message))
	if echo().MatchString(line) || shutdown().MatchString(line) {
		return true
	}
	return programExit().MatchString(line) && !suspectsMemory(line)
}

// unwrap removes what each layer between the error and us has put around it.
func unwrap(text string) string {
	text = rpcWrapping().ReplaceAllString(text, "")
	text = bridgeSignature().ReplaceAllString(text, "")
	text = backendHint().ReplaceAllString(text, "")
	text = preamble().ReplaceAllString(text, "")
	if errorCount().MatchString(text) {
		text = errorCount().ReplaceAllString(withoutShutdownItems(text), "")
		text = joinLines(splitLines(text)...)
	}
	return trim(preamble().ReplaceAllString(text, ""))
}

// withoutShutdownItems drops the items of a list of errors that are only the consequence of another item.
func withoutShutdownItems(text string) string {
	lines := slices.DeleteFunc(splitLines(text), func(line string) bool {
		return listItem().MatchString(line) && shutdown().MatchString(line)
	})
	if !slices.ContainsFunc(lines, listItem().MatchString) {
		return text
	}
	return strings.Join(lines, "\n")
}

// withoutIntegrityBanner finds the one line of substance in the page that Pulumi prints for a broken state.
func withoutIntegrityBanner(text string) string {
	if !strings.Contains(firstLine(text), "encountered a snapshot integrity error") {
		return text
	}
	found := integrityError().FindStringSubmatch(text)
	if found == nil {
		return text
	}
	return "The stack's state is inconsistent: " + found[1]
}

// completeFirstLine joins a first line that only announces the error with the line that has it.
func completeFirstLine(text string) string {
	const mostJoined = 3
	for range mostJoined {
		first, rest, _ := strings.Cut(text, "\n")
		first = trim(first)
		rest = trim(rest)
		announces := strings.HasSuffix(first, ":") || continuation().MatchString(rest)
		onlyFramesFollow := strings.HasPrefix(rest, "at ") && bareErrorName().MatchString(first)
		if rest == "" || !announces || onlyFramesFollow {
			break
		}
		text = first + " " + listItem().ReplaceAllString(rest, "")
	}
	return text
}
