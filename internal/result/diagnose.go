package result

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// echo matches errors that only repeat that something else failed.
	echo = regexp.MustCompile(`(?i)^(?:(?:update|preview|destroy|refresh) (?:failed|cancell?ed)\.?$|` +
		`an unhandled error occurred: program exited with non-zero exit code|one or more errors occurred$|` +
		`step (?:generator|executor) errored|.*resource monitor shut down|error registering resource.*(?:resource registration failed|no diagnostics))`)
	errorStart  = regexp.MustCompile(`(?i)^(?:\w*error\b|panic:|traceback |unhandled exception|fatal|\S+\.\w+[:(]\d+[:,)])`)
	exitStatus  = regexp.MustCompile(`exit (?:status|code):? \d+$`)
	cliError    = regexp.MustCompile(`(?m)^error: `)
	timeoutWord = regexp.MustCompile(`(?i)timed? ?out|deadline exceeded`)
)

// Locator turns a path in a program's error into one relative to the workspace, if it names a file there.
type Locator func(path string) (relative string, ok bool)

// Diagnose explains an operation that ended with a non-zero exit code. stderr is the end of Pulumi's own.
func (c *Collector) Diagnose(exitCode int, stderr string, locate Locator) *Failure {
	causes := c.Errors()
	if len(causes) == 0 {
		if failure := c.policyFailure(); failure != nil {
			return failure
		}
	}
	fallback := ReasonProgram
	if len(causes) == 0 {
		own, printed := ownError(stderr), programError(c.messages.stderr)
		switch {
		case own != "" && (!echo.MatchString(own) || printed == ""):
			return DiagnoseText(exitCode, stderr)
		case printed != "":
			causes = []Cause{{Message: printed}}
		case len(c.messages.errors) > 0:
			causes = slices.Clone(c.messages.errors[:1])
		default:
			return DiagnoseText(exitCode, stderr)
		}
	}
	// A compiler's own words are in what the program printed.
	if only := &causes[0]; len(causes) == 1 && only.URN == "" && exitStatus.MatchString(only.Message) {
		if printed := programError(c.messages.stderr); !strings.Contains(printed, only.Message) {
			only.Message = tidy(printed + "\n" + only.Message)
		}
	}
	// A resource that fails makes the program fail too, not the other way round.
	slices.SortStableFunc(causes, func(a, b Cause) int { return min(len(b.URN), 1) - min(len(a.URN), 1) })
	if causes[0].URN != "" {
		fallback = ReasonResource
	}
	failure := classify(causes[0], fallback)
	for _, cause := range causes {
		if cause.URN == "" {
			cause.File, cause.Line = FindLocation(cause.Message, locate)
		} else if timeoutWord.MatchString(cause.Message) {
			cause.WaitedSeconds, cause.LastStatus = c.waited[cause.URN], c.messages.lastStatus[cause.URN]
			cause.Warnings = slices.DeleteFunc(slices.Clone(c.messages.lastWarnings[cause.URN]), func(warning string) bool {
				return strings.Contains(cause.Message, warning)
			})
		}
		cause.Message = unwrap(cause.Message)
		failure.Causes = append(failure.Causes, cause)
	}
	return failure
}

// Errors lists the error events, each once. Even an operation that succeeds can have some.
func (c *Collector) Errors() []Cause {
	return distinct(slices.DeleteFunc(slices.Clone(c.messages.errors), func(cause Cause) bool { return echo.MatchString(cause.Message) }))
}

// DiagnoseText explains a command that left no events.
func DiagnoseText(exitCode int, stderr string) *Failure {
	cause := Cause{Message: ownError(stderr)}
	if cause.Message == "" {
		cause.Message = tidy(fmt.Sprintf("Pulumi ended with exit code %d.\n%s", exitCode, programError(strings.Split(tidy(stderr), "\n"))))
	}
	failure := classify(cause, ReasonOther)
	if locks := ParseLocks(cause.Message); len(locks) > 0 {
		cause.Message = DescribeLocks(locks)
	}
	failure.Causes = []Cause{{Message: unwrap(cause.Message)}}
	return failure
}

// ownError is the CLI's last word, without the warnings and progress before it.
func ownError(stderr string) string {
	stderr = tidy(stderr)
	if found := cliError.FindStringIndex(stderr); found != nil {
		return stderr[found[1]:]
	}
	return ""
}

// programError picks the error out of what a program printed before it died.
func programError(lines []string) string {
	const linesWithoutMarker = 15
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return IsNoise(line) })
	start := slices.IndexFunc(lines, errorStart.MatchString)
	if start < 0 {
		start = max(len(lines)-linesWithoutMarker, 0)
	}
	return strings.Join(lines[start:], "\n")
}

func (c *Collector) policyFailure() *Failure {
	failure := &Failure{Reason: ReasonPolicy, NextStep: "Change the resource to meet the policy, or ask the policy's owner for an exception."}
	for _, policy := range c.policies {
		if policy.Level == "mandatory" {
			failure.Causes = append(failure.Causes, Cause{URN: policy.URN, Message: "violates the policy " + policy.Name + ": " + policy.Message})
		}
	}
	if len(failure.Causes) == 0 {
		return nil
	}
	return failure
}

// distinct drops each error that a resource's own, or a fuller one, already says.
func distinct(causes []Cause) []Cause {
	const compared = 200
	var kept []Cause
	for _, cause := range causes {
		repeats := false
		for i, earlier := range kept[:min(len(kept), compared)] {
			within, around := strings.Contains(earlier.Message, cause.Message), strings.Contains(cause.Message, earlier.Message)
			if repeats = (within || around) && (cause.URN == earlier.URN || cause.URN == "" || earlier.URN == ""); repeats {
				if cause.URN != "" && earlier.URN == "" || cause.URN == earlier.URN && around {
					kept[i] = cause
				}
				break
			}
		}
		if !repeats {
			kept = append(kept, cause)
		}
	}
	return kept
}
