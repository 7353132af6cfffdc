package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

var (
	cliError    = pattern(`(?m)^error: `)
	timeoutWord = pattern(`(?i)timed? ?out|deadline exceeded`)
	deprecation = pattern(`(?i)deprecat`)
	// connectionTrouble is the kind of warning that can explain the errors of resources which it does not name.
	connectionTrouble = pattern(`(?i)connection refused|no such host|i/o timeout|unreachable|x509: `)
	absolutePath      = pattern(`^(?:/|[A-Za-z]:[/\\])`)
)

// Diagnose explains an operation that has failed. stderr is the end of Pulumi's own.
func (c *Collector) Diagnose(exitCode int, stderr string, locate Locator) *Failure {
	reported := c.withoutPlansStops(c.Errors())
	if len(reported) == 0 {
		violation := c.policyFailure()
		if violation != nil {
			return violation
		}
		return c.diagnoseWithoutErrors(exitCode, stderr, locate)
	}
	causes := c.withOutput(reported)
	crash, hasCrashed := c.crashBeside(causes)
	if hasCrashed {
		causes = append(causes, crash)
	}
	// That the state could not be saved matters whatever else went wrong.
	own := newCause(cause.Evidence{Error: ownError(stderr), FromCLI: true})
	if own.isOutage() && !slices.ContainsFunc(causes, Cause.isOutage) {
		causes = append(causes, own)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return b.urgency() - a.urgency() })
	return c.failure(causes, locate)
}

// urgency orders the causes of one failure. A state that was not saved needs seeing to before anything else, and
// a resource that fails makes the program fail too, not the other way round.
func (c Cause) urgency() int {
	switch {
	case cause.IsFailedSave(c.Original()):
		return 2
	case c.URN != "":
		return 1
	}
	return 0
}

// diagnoseWithoutErrors explains a run whose events say at most that it failed.
func (c *Collector) diagnoseWithoutErrors(exitCode int, stderr string, locate Locator) *Failure {
	own := ownError(stderr)
	printed := c.printed()
	onlyOutputExplains := cause.OnlySaysItEnded(own) && cause.HasError(printed)
	hasReasonInOutput := cause.IsPluginCrash(own) || onlyOutputExplains
	if hasReasonInOutput {
		return c.failure([]Cause{newCause(cause.Evidence{Error: own, Printed: printed, FromCLI: true})}, locate)
	}
	hasOwnError := own != "" && !cause.IsEcho(own)
	if hasOwnError || diedByItself(exitCode, stderr) {
		return DiagnoseText(exitCode, stderr)
	}
	// The program's exit is an echo beside any other error. Alone, it is all that Pulumi knows.
	exit, hasExited := c.programExit()
	if hasExited {
		return c.failure([]Cause{exit}, locate)
	}
	if exitCode == exitCancelled && own != "" {
		return DiagnoseText(exitCode, stderr)
	}
	// The YAML host prints its errors, and reports none.
	fromProgram := newCause(cause.Evidence{Printed: printed})
	if fromProgram.Message != "" {
		return c.failure([]Cause{fromProgram}, locate)
	}
	if len(c.messages.errors) > 0 {
		return c.failure([]Cause{newCause(cause.Evidence{Error: c.messages.errors[0].Message})}, locate)
	}
	return DiagnoseText(exitCode, stderr)
}

// diedByItself reports whether the CLI was killed or crashed, so that nothing the program printed is the reason.
func diedByItself(exitCode int, stderr string) bool {
	const firstSignal, anyErrorOfOldCLI = 129, 255
	wasSignalled := exitCode >= firstSignal && exitCode < anyErrorOfOldCLI
	return wasSignalled || strings.Contains(stderr, "\ngoroutine ")
}

func (c *Collector) printed() string { return strings.Join(c.messages.stderr, "\n") }

// failure classifies by the first cause, and adds to each what else the events know about it.
func (c *Collector) failure(causes []Cause, locate Locator) *Failure {
	fallback := ReasonProgram
	if causes[0].URN != "" {
		fallback = ReasonResource
	}
	failure := classify(causes[0], fallback)
	for _, one := range causes {
		one.File, one.Line = one.location(locate)
		if one.URN != "" && !one.isOfBackend() {
			c.addResourceDetails(&one)
		}
		failure.Causes = append(failure.Causes, one)
	}
	return failure
}

func (c Cause) location(locate Locator) (file string, line int) {
	original := c.source.evidence.Error
	if c.URN == "" && !cause.IsAboutPolicyPack(original) && !cause.IsPluginCrash(original) {
		return FindLocation(c.Message, locate)
	}
	// A plugin has a folder of its own, so a relative path in its error is not one of the program.
	return FindLocation(c.Message, func(path string) (string, bool) {
		if !absolutePath().MatchString(path) {
			return "", false
		}
		return locate(path)
	})
}

func (c *Collector) addResourceDetails(one *Cause) {
	one.id = c.messages.ids[one.URN]
	if timeoutWord().MatchString(one.Message) {
		one.WaitedSeconds = c.waited[one.URN]
		one.LastStatus = c.messages.lastStatus[one.URN]
	}
	addsNothing := func(warning string) bool {
		return strings.Contains(one.Original(), warning) || deprecation().MatchString(warning)
	}
	one.Warnings = slices.DeleteFunc(slices.Clone(c.messages.lastWarnings[one.URN]), addsNothing)
	if len(one.Warnings) > 0 {
		return
	}
	for _, warning := range c.messages.lastWarnings[""] {
		if connectionTrouble().MatchString(warning) && !addsNothing(warning) {
			one.Warnings = append(one.Warnings, warning)
		}
	}
}

// Errors lists the error events, each once and as Pulumi gave it. Even an operation that succeeds can have some.
func (c *Collector) Errors() []Cause {
	return distinct(slices.DeleteFunc(slices.Clone(c.messages.errors), Cause.isEcho))
}

func (c Cause) isEcho() bool { return cause.IsEcho(c.Message) }

func (c Cause) isOutage() bool { return c.source.evidence.Outage().Fault != cause.NoFault }

// isOfBackend reports whether a cause has only the words of the backend's client, and none of a program or a provider.
func (c Cause) isOfBackend() bool {
	if c.isSilence {
		return true
	}
	evidence := c.source.evidence
	isClientsError := evidence.FromCLI || cause.IsFailedSave(evidence.Error)
	return isClientsError && evidence.Printed == "" && c.isOutage()
}

// DiagnoseText explains a command that left no events.
func DiagnoseText(exitCode int, stderr string) *Failure {
	own := ownError(stderr)
	if own == "" {
		ended := cause.Evidence{Error: fmt.Sprintf("Pulumi ended with exit code %d.", exitCode), Printed: tidy(stderr), FromCLI: true}
		only := newCause(ended)
		failure := classify(only, ReasonOther)
		failure.Causes = []Cause{only}
		return failure
	}
	// A cancelled run's message is published even when its secrets are unknown, so it must not be Pulumi's.
	if exitCode == exitCancelled && cause.IsEcho(own) {
		return Fail(ReasonCancelled, "Pulumi says that the operation was cancelled.", "")
	}
	only := newCause(cause.Evidence{Error: own, FromCLI: true})
	failure := classify(only, ReasonOther)
	if failure.Reason == ReasonOther && failure.NextStep == "" {
		failure = classifyExitCode(exitCode)
	}
	locks := ParseLocks(own)
	if len(locks) > 0 {
		only = Cause{Message: DescribeLocks(locks)}
	}
	failure.Causes = []Cause{only}
	return failure
}

// ownError is the CLI's last word, without the warnings and progress before it.
func ownError(stderr string) string {
	stderr = tidy(undeletedLock().ReplaceAllString(tidy(stderr), ""))
	found := cliError().FindStringIndex(stderr)
	if found == nil {
		return ""
	}
	return stderr[found[1]:]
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
