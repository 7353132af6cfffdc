package cause

import (
	"slices"
	"strings"
)

// linesWithoutError is how much of a process's output is shown when none of it is marked as an error.
const linesWithoutError = 15

var (
	// fatalStart begins what a runtime prints as it dies. Such an error wins over any that the process only logged.
	fatalStart = pattern(`^(?:[Pp]anic: |fatal error: |FATAL ERROR: |SIG[A-Z]+: |Traceback \(most|\s*\+ Exception Group Traceback|Unhandled exception\b|Exception in thread )`)
	carets     = pattern(`^\s*\^+$`)
	nodePlace  = pattern(`^\S.*:\d+$`)

	loggedError   = pattern(`^(?:<ref \*\d+> )?\[?(?:(?i:error|fatal)\b|[\w.]*(?:Error|Exception)\b|\s*×|\s*ERR_PNPM_|go: |.*YN00(?:01|09|18|28|35|82): )`)
	compilerError = pattern(`^\S+\.\w+(?::\d+:\d+: |:\d+: |\(\d+,\d+\): error )`)
	troubleWord   = pattern(`(?i)\b(?:not|no|missing|cannot|can't|invalid|denied|refused|must|required|unable|unknown|killed)\b|fail|error`)

	chatter = pattern(`^\s*(?:` + strings.Join([]string{
		// Pulumi
		`@ [\w ]+\.+$|\.+$|warning: (?:using pulumi-|A new version of Pulumi)|\[\w+ plugin \S+\] installing|(?:Downloading|Installing) (?:plugin|provider)\b`,
		`Logging in using access token|Installing dependencies\.\.\.|(?:Creating|Finished creating) virtual environment|(?:Updating|Finished updating) pip\b`,
		`Installing dependencies in virtual environment|Finished (?:installing dependencies|updating)|[IW]\d{4} [\d:.]+ +\d+ \S+\.(?:go|cc):\d+\]`,
		// Go
		`go: (?:downloading|finding|extracting|found|added|upgraded) |go: module lookup disabled by GOPROXY=off$|# [\w./-]+$`,
		// pip, uv and Poetry
		`Collecting \S|Requirement already satisfied|Using cached |Downloading \S|Looking in (?:indexes|links)|Obtaining |Processing \S+$|━`,
		`Installing collected packages|Successfully (?:installed|uninstalled|built)|Attempting uninstall|Found existing installation|Uninstalling `,
		`(?:Preparing metadata|Installing build dependencies|Getting requirements to build|Building wheels? for).*(?:started|done'?|error'?)$`,
		`\[notice\] |WARNING: (?:Running pip as|You are using pip|Retrying )|DEPRECATION: |error: (?:subprocess-exited-with-error|metadata-generation-failed)$`,
		`note: This (?:error originates from a subprocess|is an issue with the package)|hint: See above for details|\[end of output\]|╰─> \[\d+ lines of output\]`,
		`Using (?:C?Python) \d|(?:Resolved|Prepared|Installed|Uninstalled|Audited) \d+ packages? in |\+ [\w.-]+==\S+$|- (?:Installing|Downloading) \S+ \(`,
		// npm, Yarn and pnpm
		`npm (?:warn|WARN|notice|http|info|verbose)\b|npm (?:error|ERR!)\s*(?:$|A complete log of this run|code \w+$|errno |syscall )|(?:added|removed) \d+ packages?\b`,
		`yarn install v|\[\d/\d\] |info Visit https://yarnpkg|.*YN00(?:00|07|13): |Progress: resolved `,
		// Node.js, and V8 as it dies
		`\(node:\d+\) (?:\[\w+\] )?\w*Warning: |\(Use .node --trace-|<--- (?:Last few GCs|JS stacktrace) --->|\[\d+:0x[0-9a-f]+\] +\d+ ms: `,
		`-+ (?:Native|JavaScript) stack trace -+|\d+: (?:0x)?[0-9a-fA-F]{6,} `,
	}, "|") + `)`)
)

// IsCompilerError reports whether a line is a compiler's complaint. The .NET build prints those on stdout.
func IsCompilerError(line string) bool {
	return strings.Contains(line, "): error ") && compilerError().MatchString(trim(line))
}

// HasError reports whether a process's output has something that is marked as an error.
func HasError(printed string) bool {
	start, _ := errorStart(meaningfulLines(printed))
	return start >= 0
}

// HasFatalError reports whether a process's output has what a runtime prints as it dies.
func HasFatalError(printed string) bool {
	_, isFatal := errorStart(meaningfulLines(printed))
	return isFatal
}

// meaningfulLines drops the progress of package managers and runtimes, and each line that repeats the one before it.
func meaningfulLines(printed string) []string {
	lines := slices.DeleteFunc(splitLines(printed), func(line string) bool {
		return trim(line) == "" || chatter().MatchString(line) || shutdown().MatchString(line)
	})
	return slices.Compact(lines)
}

// errorStart finds the line at which a process's error begins, or -1.
func errorStart(lines []string) (start int, isFatal bool) {
	for i, line := range lines {
		if fatalStart().MatchString(line) {
			return i, true
		}
		// Node.js begins an uncaught error with its place, its source line and carets.
		if i+3 < len(lines) && carets().MatchString(lines[i+2]) && nodePlace().MatchString(line) {
			return i, true
		}
	}
	start = slices.IndexFunc(lines, func(line string) bool {
		return loggedError().MatchString(line) || compilerError().MatchString(line)
	})
	return start, false
}

// mostTelling picks the last line that sounds like trouble, or else the last of all.
func mostTelling(lines []string) string {
	for _, line := range slices.Backward(lines) {
		if troubleWord().MatchString(line) {
			return trim(line)
		}
	}
	return trim(lines[len(lines)-1])
}
