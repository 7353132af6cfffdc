package cause

import (
	"slices"
	"strings"
)

const tracebackHeader = "Traceback (most recent call last):"

var (
	pythonFrame   = pattern(`File "([^"]+)", line (\d+)`)
	pythonLibrary = pattern(`(?:site|dist)-packages|[/\\]lib(?:64)?[/\\]python\d|\\Lib\\|^<frozen |pulumi-language-python-exec`)
	// Python draws a box around the members of an exception group.
	groupGutter = pattern(`(?m)^ *(?:\| ?|\+ Exception Group |\+-[-+ \d.]*$\n?)`)
	groupCount  = pattern(` \(\d+ sub-exceptions?\)$`)
)

// cleanPython puts the exception, which Python names after the last frame, first.
func cleanPython(text string) string {
	if !strings.Contains(text, tracebackHeader) {
		return text
	}
	if strings.HasPrefix(text, "+ Exception Group ") {
		return cleanExceptionGroup(text)
	}
	lines := splitLines(text)
	if lines[0] != tracebackHeader {
		return withoutPythonLibraries(lines)
	}
	// Of chained exceptions, the last is the one that ended the program.
	exception := 0
	for i, line := range lines {
		if line == tracebackHeader {
			exception = i + 1
		}
	}
	for exception < len(lines) && strings.HasPrefix(lines[exception], " ") {
		exception++
	}
	return joinLines(strings.Join(lines[exception:], "\n"), withoutPythonLibraries(lines[:exception]))
}

// cleanExceptionGroup leads with the group's first member: the group's own text is often only a label.
func cleanExceptionGroup(text string) string {
	lines := splitLines(groupGutter().ReplaceAllString(text, ""))
	var names []string
	for _, line := range lines {
		if line == "" || line == tracebackHeader || strings.HasPrefix(line, " ") {
			continue
		}
		names = append(names, groupCount().ReplaceAllString(line, ""))
		if !groupCount().MatchString(line) {
			break
		}
	}
	return joinLines(strings.Join(names, ": "), withoutPythonLibraries(lines))
}

// withoutPythonLibraries drops each frame of a library with the source lines under it, and a header that has none left.
func withoutPythonLibraries(lines []string) string {
	var kept []string
	inLibrary := false
	for _, line := range lines {
		frame := pythonFrame().FindStringSubmatch(line)
		if frame != nil && strings.HasPrefix(trim(line), "File ") {
			inLibrary = pythonLibrary().MatchString(frame[1])
		} else if !strings.HasPrefix(line, "    ") {
			inLibrary = false
		}
		if !inLibrary {
			kept = append(kept, line)
		}
	}
	for i := len(kept) - 1; i >= 0; i-- {
		hasFrames := i+1 < len(kept) && strings.HasPrefix(kept[i+1], " ")
		if kept[i] == tracebackHeader && !hasFrames {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return joinLines(kept...)
}
