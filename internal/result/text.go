package result

import (
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
	"github.com/stackhand/stackhand/internal/redact"
)

var (
	progressDots = regexp.MustCompile(`^(?:@ [\w ]+\.+|\.+)$`)
	download     = regexp.MustCompile(`(?i)go: (?:downloading|finding|extracting) |(?:downloading|installing) (?:plugin|provider)\b|` +
		`^\[\w+ plugin \S+\] installing|^warning: A new version of Pulumi|^Will retry in `)
	viewLive = regexp.MustCompile(`(?m)^(?:View Live|View in Browser[^:]*|Permalink): (https?://\S+)`)
)

// IsProgress reports whether a line of Pulumi's output is only a run of dots.
func IsProgress(line string) bool {
	return strings.Contains(line, ".") && progressDots.MatchString(strings.TrimSpace(redact.StripColour(line)))
}

// IsNoise reports whether a line says nothing about what a run did.
func IsNoise(line string) bool {
	const longestChatter = 300
	if IsProgress(line) {
		return true
	}
	if len(line) >= longestChatter || strings.Contains(line, "error") {
		return false
	}
	return download.MatchString(strings.TrimSpace(line))
}

// UpdateURL finds the link to the update in the start of Pulumi's output. Self-managed backends have none.
func UpdateURL(stdout string) string {
	// Anything after the first step could be a program's text.
	header, _, _ := strings.Cut(redact.StripColour(stdout), "pulumi:pulumi:Stack")
	found := viewLive.FindStringSubmatch(header)
	if found == nil {
		return ""
	}
	return found[1]
}

// Locator turns a path in a program's error into one relative to the workspace, if it names a file there.
type Locator func(path string) (relative string, ok bool)

// FindLocation finds the innermost place in the user's own code that an error names.
func FindLocation(message string, locate Locator) (file string, line int) {
	for _, place := range cause.Places(message) {
		file, ok := locate(place.Path)
		if ok {
			return file, place.Line
		}
	}
	return "", 0
}
