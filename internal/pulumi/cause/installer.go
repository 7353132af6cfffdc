package cause

import (
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

var (
	npmPrefix = pattern(`(?m)^npm (?:error|ERR!) (?:notarget )?`)
	npmUsage  = pattern(`(?s)npm (?:error|ERR!) Clean install a project.*`)
	// "pulumi install" ends by naming the package manager's command and exit status, some versions several times.
	pulumiTrailer = pattern(`(?ms)^error: installing dependencies:[^\n]*exit (?:status|code):? \d+$.*`)
)

// OfInstaller explains a package manager or a script that failed. It cuts, so printed must already be redacted.
func OfInstaller(command string, exitCode int, printed string) string {
	const (
		linesSearched = 80
		longestLine   = 400
	)
	printed = npmUsage().ReplaceAllString(printed, "")
	withoutTrailer := pulumiTrailer().ReplaceAllString(printed, "")
	lines := meaningfulLines(withoutTrailer)
	if len(lines) == 0 {
		lines = meaningfulLines(printed)
	}
	lines = lines[max(len(lines)-linesSearched, 0):]
	for i, line := range lines {
		lines[i] = textfile.Shorten(strings.TrimRight(line, " "), longestLine)
	}
	// npm marks every line of its error. One mark, on the first, is enough to find it.
	text := strings.Join(lines, "\n")
	first := npmPrefix().FindStringIndex(text)
	if first != nil {
		text = "error: " + npmPrefix().ReplaceAllString(text[first[0]:], "")
	}
	return exited(command, "failed", strconv.Itoa(exitCode)).explain(text)
}
