package result

import (
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
)

// PendingAdvice says how to clear pending operations.
const PendingAdvice = "Check in your cloud whether these exist; then run refresh with args: --clear-pending-creates, and import any that do."

// A next step is shown as Markdown, and even when a run's text is withheld. So it never quotes Pulumi.
const (
	lockAdvice            = "Set lock-timeout to wait for that run. If it is dead, run this action with command: cancel."
	missingStackAdvice    = "Check stack-name and the backend. To create the stack, run up or preview with upsert: true."
	wrongPassphraseAdvice = "The passphrase is wrong: set PULUMI_CONFIG_PASSPHRASE to the one that this stack was created with."
	emptyPassphraseAdvice = "The passphrase is empty, as a secret is that the run does not get. Check the secret's name. Runs for a fork's pull request " +
		"get no secrets, and those of Dependabot only its own: add it under the repository's Dependabot secrets too."
	missingPassphraseAdvice = "The passphrase is missing: set PULUMI_CONFIG_PASSPHRASE from a secret. Runs for a fork's pull request get no secrets."
	keyAdvice               = "The stack's secrets cannot be decrypted: check the key of its secrets provider, and this job's access to it."
	repairAdvice            = "Save a copy with pulumi stack export --disable-integrity-checking, then run pulumi state repair."
	noChangesAdvice         = "Apply or revert the changes, or drop expect-no-changes."
	planAdvice              = "The plan no longer fits the program or the stack. Run again; if the plan is your own, save it again first."
	pinAdvice               = "Pin the plugin in the plugins input, with server= if it is not on Pulumi's own hosts."
	protectAdvice           = "If the deletion is meant, deploy the resource with protect: false first, or run pulumi state unprotect."
	configAdvice            = "Set the value in the stack file or in config-map."
	brokenPolicyAdvice      = "This is a fault of the policy pack itself, and no violation: fix the pack, or tell its owner."
	missingBucketAdvice     = "Check the backend's URL (cloud-url, or backend.url in Pulumi.yaml), or create the bucket or folder: Pulumi does not."
	silenceAdvice           = "Check that the backend is up, and that this runner can reach it. If it is only slow, raise STACKHAND_READ_TIMEOUT."
	backendAdvice           = "Check the backend's URL (cloud-url, or backend.url in Pulumi.yaml), with its region and endpoint."
)

func dependencyAdvice(ofPolicyPack bool) string {
	if ofPolicyPack {
		return "Install the policy pack's own dependencies in its folder, in an earlier step or with install-command."
	}
	return "Set install-dependencies: true, or install the program's dependencies in an earlier step."
}

// memoryAdvice is "" unless the first line of a message speaks of memory.
func memoryAdvice(message string) string {
	headline, _, _ := strings.Cut(message, "\n")
	switch {
	case strings.Contains(headline, "JavaScript heap out of memory"), strings.Contains(headline, "Pulumi suspects that it ran out of memory"):
		return "Give Node.js more, as with NODE_OPTIONS=--max-old-space-size=6144, on a runner that has that many megabytes."
	case strings.Contains(headline, "often means that the runner ran out of memory"):
		return "If nothing else ended the process, use a runner with more memory, or lower parallel."
	case strings.Contains(strings.ToLower(headline), "ran out of memory: "):
		return "Use a runner with more memory, or lower parallel."
	}
	return ""
}

func unreachableAdvice(outage cause.Outage) string {
	switch {
	case outage.Fault == cause.ServerError:
		return "Check that the service is up, then run the job again."
	case outage.OfKeyService:
		return "Check the secrets provider's address, and that this runner can reach it."
	}
	return "Check the backend's URL (cloud-url, or backend.url in Pulumi.yaml), and that this runner can reach it."
}

func credentialsAdvice(outage cause.Outage) string {
	var advice string
	switch {
	case outage.Fault == cause.ExpiredCredentials:
		advice = "Get fresh credentials just before this step, with a lifetime that covers the whole run: " + howToLogIn(outage.Vendor) + "."
	case outage.Fault == cause.NoCredentials:
		advice = "Give the job credentials: " + howToLogIn(outage.Vendor) + ". Runs for a fork's pull request get no secrets."
	case outage.Fault == cause.WrongCredentials:
		advice = "Check the job's credentials: " + howToLogIn(outage.Vendor) + "."
	case outage.OfKeyService:
		advice = "Check that the job's credentials are valid, and may encrypt and decrypt with the stack's key: " + howToLogIn(outage.Vendor) + "."
	case outage.Vendor == cause.PulumiCloud:
		advice = "Check that the token of PULUMI_ACCESS_TOKEN or oidc-organization has access to this organization, stack and its environments."
	default:
		advice = "Check that the job's credentials are the right ones, and may list, read, write and delete in the backend's bucket: " + howToLogIn(outage.Vendor) + "."
	}
	if outage.OfKeyService {
		return "The stack's secrets cannot be decrypted or encrypted. " + advice
	}
	return advice
}

func howToLogIn(vendor cause.Vendor) string {
	switch vendor {
	case cause.AWS:
		return "set aws-role, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case cause.Google:
		return "set gcp-identity-provider, or GOOGLE_CREDENTIALS"
	case cause.Azure:
		return "name the storage account in cloud-url or AZURE_STORAGE_ACCOUNT, and set azure-client-id and azure-tenant-id, or else AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN"
	case cause.Vault:
		return "set VAULT_SERVER_TOKEN"
	case cause.PulumiCloud:
		return "set PULUMI_ACCESS_TOKEN or oidc-organization, or cloud-url for a self-managed backend"
	}
	return "log in to its cloud in an earlier step"
}

// NoteEmptyPassphrase is for a run whose passphrase is set, but empty. Pulumi calls that a wrong one.
func (r *Result) NoteEmptyPassphrase() {
	if r.Failure != nil && r.Failure.NextStep == wrongPassphraseAdvice {
		r.Failure.NextStep = emptyPassphraseAdvice
	}
}
