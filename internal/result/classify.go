package result

import (
	"regexp"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

// Pulumi's exit codes. An old CLI exits 255 for every failure, and a new one 1 for most.
const (
	exitBadInvocation  = 2
	exitAuth           = 3
	exitResource       = 4
	exitPolicy         = 5
	exitStackNotFound  = 6
	exitChangesPlanned = 7
	exitCancelled      = 8
)

// speaker is who may have said an error for it to be of a kind. A program or a provider may say "unauthorized" or
// "locked" about something else.
type speaker int

const (
	theCLI speaker = iota
	theCLIOrProgram
	anyone
)

// kind is a common failure, known by its text.
type kind struct {
	matches  func() *regexp.Regexp
	from     speaker
	reason   Reason
	nextStep string
}

var (
	missingPackage = pattern(`(?i)cannot find (?:module|package) ['"](?:[^./]|.*node_modules)|no module named|SDK has not been installed|` +
		`missing go\.sum entry|no required module provides|updates to go\.mod needed|dependencies are not installed|error NETSDK1004`)

	kinds = []kind{
		{pattern(`^(?:could not create stack: )?the stack is currently locked by|\[409\] Conflict: Another update`), theCLI, ReasonLocked, lockAdvice},
		{pattern(`(?i)^no stack named .* found|^stack .* (?:not found|does not exist)`), theCLI, ReasonStackNotFound, missingStackAdvice},
		{pattern(`incorrect passphrase`), theCLIOrProgram, ReasonAuth, wrongPassphraseAdvice},
		{pattern(`passphrase must be set`), theCLIOrProgram, ReasonAuth, missingPassphraseAdvice},
		{pattern(`(?:constructing|create|get|stack) secrets manager|could not decrypt|failed to decrypt|message authentication failed`), theCLI, ReasonAuth, keyAdvice},
		{pattern(`^The stack's state is inconsistent|snapshot integrity failure`), theCLIOrProgram, ReasonOther, repairAdvice},
		{pattern(`no changes were expected`), theCLIOrProgram, ReasonUnexpectedChanges, noChangesAdvice},
		{pattern(`violates plan|not allowed by the plan|expected resource operations for`), anyone, ReasonUnexpectedChanges, planAdvice},
		{pattern(`(?i)could not automatically download|no \w+ plugin '|failed to (?:download|load) (?:\w+ )?plugin|could not find latest version|GetLatestVersion`),
			anyone, ReasonPlugin, pinAdvice},
		{pattern(`because it is protected|marked for protection|is protected and can`), anyone, ReasonResource, protectAdvice},
		{pattern(`(?i)pending operation`), theCLIOrProgram, ReasonOther, PendingAdvice},
		{pattern(`(?i)missing required configuration|is missing configuration value`), theCLIOrProgram, ReasonProgram, configAdvice},
	}
)

// pattern compiles an expression on first use: only a failure needs it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// classify gives a failure without causes: the reason for one, and what to do about it.
func classify(one Cause, fallback Reason) *Failure {
	evidence := one.source.evidence
	outage := evidence.Outage()
	if outage.Fault != cause.NoFault {
		return classifyOutage(outage)
	}
	isPolicyPack := cause.IsAboutPolicyPack(evidence.Error)
	crashed := cause.IsPluginCrash(evidence.Error)
	runsUsersCode := one.URN == "" || isDynamic(one.URN) || isPolicyPack || crashed
	if runsUsersCode && missingPackage().MatchString(one.Message) {
		return &Failure{Reason: ReasonDependencies, NextStep: dependencyAdvice(isPolicyPack)}
	}
	isOfNoResource := one.URN == "" || IsProvider(one.URN)
	switch {
	case isPolicyPack:
		return &Failure{Reason: ReasonPolicy, NextStep: brokenPolicyAdvice}
	case crashed && isOfNoResource:
		return &Failure{Reason: ReasonPlugin, NextStep: memoryAdvice(one.Message)}
	case crashed:
		return &Failure{Reason: fallback, NextStep: memoryAdvice(one.Message)}
	}
	for _, known := range kinds {
		if known.from.includes(one) && known.matches().MatchString(one.Message) {
			return &Failure{Reason: known.reason, NextStep: known.nextStep}
		}
	}
	if !runsUsersCode {
		return &Failure{Reason: fallback}
	}
	return &Failure{Reason: fallback, NextStep: memoryAdvice(one.Message)}
}

func (s speaker) includes(one Cause) bool {
	switch s {
	case theCLI:
		return one.source.evidence.FromCLI
	case theCLIOrProgram:
		return one.URN == ""
	}
	return true
}

// IsProvider reports whether urn is that of a provider, a default one or not.
func IsProvider(urn string) bool {
	kind, _ := SplitURN(urn)
	return strings.HasPrefix(kind, "pulumi:providers:")
}

func classifyOutage(outage cause.Outage) *Failure {
	switch outage.Fault {
	case cause.NoSuchBucket:
		return &Failure{Reason: ReasonBackend, NextStep: missingBucketAdvice}
	case cause.Unreachable, cause.ServerError:
		return &Failure{Reason: ReasonBackend, NextStep: unreachableAdvice(outage)}
	case cause.OtherFault:
		if outage.OfKeyService {
			return &Failure{Reason: ReasonAuth, NextStep: keyAdvice}
		}
		return &Failure{Reason: ReasonBackend, NextStep: backendAdvice}
	}
	return &Failure{Reason: ReasonAuth, NextStep: credentialsAdvice(outage)}
}

// classifyExitCode is for an error whose words are new to us.
func classifyExitCode(exitCode int) *Failure {
	switch exitCode {
	case exitBadInvocation:
		return &Failure{Reason: ReasonInput}
	case exitAuth:
		return &Failure{Reason: ReasonAuth, NextStep: credentialsAdvice(cause.Outage{Fault: cause.AccessDenied, Vendor: cause.PulumiCloud})}
	case exitResource:
		return &Failure{Reason: ReasonResource}
	case exitPolicy:
		return &Failure{Reason: ReasonPolicy}
	case exitStackNotFound:
		return &Failure{Reason: ReasonStackNotFound, NextStep: missingStackAdvice}
	case exitChangesPlanned:
		return &Failure{Reason: ReasonUnexpectedChanges, NextStep: noChangesAdvice}
	}
	return &Failure{Reason: ReasonOther}
}
