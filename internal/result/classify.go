package result

import (
	"regexp"
	"sync"
)

// PendingAdvice says how to clear pending operations.
const PendingAdvice = "Check in your cloud whether these exist; then run refresh with args: --clear-pending-creates, and import any that do."

// kind is a common failure, known by its text: old CLIs exit 255 for all of them.
type kind struct {
	pattern  *regexp.Regexp
	reason   Reason
	nextStep string
	// A provider's own error may say "unauthorized" or "locked" about something else.
	onResources bool
}

func known(pattern string, reason Reason, onResources bool, nextStep string) kind {
	return kind{regexp.MustCompile("(?i)" + pattern), reason, nextStep, onResources}
}

// kinds is compiled only when something has failed.
var kinds = sync.OnceValue(func() []kind {
	return []kind{
		known(`^(?:could not create stack: )?the stack is currently locked by|\[409\] Conflict: Another update`, ReasonLocked, false,
			"Set lock-timeout to wait for that run. If it is dead, run this action with command: cancel."),
		known(`^no stack named .* found|^stack .* (?:not found|does not exist)`, ReasonStackNotFound, false,
			"Check stack-name and the backend, or set upsert: true to create the stack."),
		known(`incorrect passphrase`, ReasonAuth, false,
			"The passphrase is wrong: set PULUMI_CONFIG_PASSPHRASE to the one that this stack was created with."),
		known(`passphrase must be set`, ReasonAuth, false,
			"The passphrase is missing: set PULUMI_CONFIG_PASSPHRASE from a secret. Runs for a fork's pull request get no secrets."),
		known(`(?:constructing|create|get|stack) secrets manager|secrets \(code=|could not decrypt|failed to decrypt|message authentication failed|open keeper`, ReasonAuth, false,
			"The stack's secrets cannot be decrypted: check the key of its secrets provider, and this job's access to it."),
		known(`PULUMI_ACCESS_TOKEN must be set|invalid access token|^(?:.*: )?\[40[13]\]|requires? (?:you to )?log(?:ging )?in|run .pulumi login|unable to open (?:bucket|state)`, ReasonAuth, false,
			"Check cloud-url, and log in: set PULUMI_ACCESS_TOKEN or oidc-organization, or the credentials of the bucket."),
		known(`no changes were expected`, ReasonUnexpectedChanges, false, "Apply or revert the changes, or drop expect-no-changes."),
		known(`violates plan|not allowed by the plan|expected resource operations for`, ReasonUnexpectedChanges, true,
			"The plan no longer fits the program or the stack: preview again."),
		known(`could not automatically download|no \w+ plugin '|failed to (?:download|load) (?:\w+ )?plugin|could not find latest version|GetLatestVersion`, ReasonPlugin, true,
			"Pin the plugin in the plugins input, with server= if it is not on Pulumi's own hosts."),
		known(`cannot find (?:module|package)|no module named|SDK has not been installed|missing go\.sum entry|no required module provides|dependencies are not installed`, ReasonDependencies, false,
			"Set install-dependencies: true, or install the program's dependencies in an earlier step."),
		known(`because it is protected|marked for protection|is protected and can`, ReasonResource, true,
			"If the deletion is meant, deploy the resource with protect: false first, or run pulumi state unprotect."),
		known(`pending operation`, ReasonOther, false, PendingAdvice),
		known(`missing required configuration|is missing configuration value`, ReasonProgram, false, "Set the value in the stack file or in config-map."),
	}
})

func classify(cause Cause, fallback Reason) *Failure {
	for _, k := range kinds() {
		if (cause.URN == "" || k.onResources) && k.pattern.MatchString(cause.Message) {
			return &Failure{Reason: k.reason, NextStep: k.nextStep}
		}
	}
	return &Failure{Reason: fallback}
}
