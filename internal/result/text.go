package result

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/redact"
)

var (
	progressDots = regexp.MustCompile(`^(?:@ [\w ]+\.+|\.+)$`)
	download     = regexp.MustCompile(`(?i)go: (?:downloading|finding|extracting) |(?:downloading|installing) (?:plugin|provider)\b|` +
		`^\[\w+ plugin \S+\] installing|^warning: A new version of Pulumi|^Will retry in `)
	rpcWrapping = regexp.MustCompile(`rpc error: code = \w+ desc = `)
	preamble    = regexp.MustCompile(`^(?:\s*(?:[Ee]rror: |an unhandled error occurred: |program failed:\s*|1 error occurred:\s*\* |` +
		`Running program '.*' failed with an unhandled exception:\s*|Program failed with an unhandled exception:\s*))+`)
	libraryFrame = regexp.MustCompile(`(?m)^\s+at .*(?:node_modules|node:|<anonymous>\)$).*\n?`)
	libraryPath  = regexp.MustCompile(`node_modules|(?:site|dist)-packages|[/\\]pkg[/\\]mod[/\\]`)
	viewLive     = regexp.MustCompile(`(?m)^(?:View Live|View in Browser[^:]*|Permalink): (https?://\S+)`)

	pythonFrame = regexp.MustCompile(`File "([^"]+)", line (\d+)`)
	unreadable  = regexp.MustCompile(`(\S+\.(?:ya?ml|json)): .*\bline (\d+)`)
	otherPlace  = regexp.MustCompile(`on (\S+) line (\d+)|(?:file://)?((?:[A-Za-z]:)?[^\s():'"]+\.(?:[cm]?[jt]sx?|go|cs|fs|java))(?::line |[:(])(\d+)`)
)

// IsProgress reports whether a line of Pulumi's output is only a run of dots.
func IsProgress(line string) bool {
	return strings.Contains(line, ".") && progressDots.MatchString(strings.TrimSpace(redact.StripColour(line)))
}

// IsNoise reports whether a line says nothing about what a run did.
func IsNoise(line string) bool {
	const longestChatter = 300
	return IsProgress(line) || len(line) < longestChatter && download.MatchString(strings.TrimSpace(line)) && !strings.Contains(line, "error")
}

// UpdateURL finds the link to the update in the start of Pulumi's output. Self-managed backends have none.
func UpdateURL(stdout string) string {
	// Anything after the first step could be a program's text.
	header, _, _ := strings.Cut(redact.StripColour(stdout), "pulumi:pulumi:Stack")
	if found := viewLive.FindStringSubmatch(header); found != nil {
		return found[1]
	}
	return ""
}

// unwrap leaves the error itself on the first line.
func unwrap(message string) string {
	bare := preamble.ReplaceAllString(rpcWrapping.ReplaceAllString(message, ""), "")
	bare = tidy(libraryFrame.ReplaceAllString(bare, ""))
	if lines := strings.Split(bare, "\n"); strings.HasPrefix(bare, "Traceback ") {
		// Python names the exception after the last frame.
		last := len(lines)
		for last > 1 && !strings.HasPrefix(lines[last-1], " ") {
			last--
		}
		bare = strings.Join(slices.Concat(lines[last:], lines[:last]), "\n")
	}
	if bare == "" {
		return message
	}
	return bare
}

// FindLocation finds the innermost place in the user's own code that an error names.
func FindLocation(message string, locate Locator) (file string, line int) {
	const mostPlaces = 200
	places := pythonFrame.FindAllStringSubmatch(message, mostPlaces)
	slices.Reverse(places)
	for _, place := range slices.Concat(places, otherPlace.FindAllStringSubmatch(message, mostPlaces), unreadable.FindAllStringSubmatch(message, mostPlaces)) {
		if place[1] == "" {
			place = place[2:]
		}
		if libraryPath.MatchString(place[1]) {
			continue
		}
		if file, ok := locate(place[1]); ok {
			line, _ = strconv.Atoi(place[2])
			return file, line
		}
	}
	return "", 0
}
