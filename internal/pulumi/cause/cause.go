// Package cause turns the error texts of Pulumi, its language SDKs and its plugins into a message whose first line says
// what is wrong.
//
// It drops, moves and joins lines, which could take a secret apart. So what it makes of a text that has not been
// redacted is only good for decisions: the message that is published is made again from the redacted text.
package cause

import (
	"regexp"
	"strings"
	"sync"
)

// Evidence is what was said about one error, untouched.
type Evidence struct {
	// Error is the error as Pulumi reported it. It is empty where Pulumi reported none.
	Error string
	// Printed is the output of a process that died. It is set where Error only says that it did.
	Printed string
	// FromCLI marks an error of the CLI itself, as opposed to one of a program or a provider.
	FromCLI bool
}

// Message says what is wrong on its first line, and keeps all else of substance below it.
func (e Evidence) Message() string {
	end, hasEnded := e.ending()
	if hasEnded {
		return end.explain(e.Printed)
	}
	text := Clean(e.Error)
	outage := e.Outage()
	if outage.Fault != NoFault {
		return outage.describe(text)
	}
	if lacksMemory(text) {
		return "Ran out of memory: " + text
	}
	return text
}

// Clean takes the wrapping, the frames of libraries and the boilerplate off one error.
func Clean(message string) string {
	text := withoutIntegrityBanner(message)
	text = unwrap(text)
	text = cleanPython(text)
	text = cleanNode(text)
	text = cleanDotnet(text)
	text = cleanGo(text)
	text = completeFirstLine(unwrap(text))
	if text == "" {
		return trim(message)
	}
	return text
}

// lazyPattern is an expression that is compiled on first use: a run that succeeds needs none of this package's.
type lazyPattern func() *regexp.Regexp

func pattern(expression string) lazyPattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func trim(text string) string {
	return strings.TrimSpace(text)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// joinLines leaves out the parts that are empty.
func joinLines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if trim(part) != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}
