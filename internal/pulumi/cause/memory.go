package cause

import "strings"

var outOfMemory = pattern(`^(?:FATAL ERROR: .*out of memory|fatal error: (?:runtime: )?(?:out of memory|cannot allocate memory)|` +
	`(?:[\w.]+\.)?_?(?:Array)?MemoryError\b|System\.OutOfMemoryException|.*java\.lang\.OutOfMemoryError)`)

// lacksMemory reports whether a cleaned error is a runtime's own word that it got no more memory.
func lacksMemory(text string) bool {
	return outOfMemory().MatchString(firstLine(text))
}

// suspectsMemory reports whether the Node.js language host has added its guess to an exit code.
func suspectsMemory(text string) bool {
	return strings.Contains(text, "Detected a possible out of memory error")
}
