package cause

import "strings"

// Fault is what went wrong between Pulumi and the place that holds a stack's state or its key.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	NoCredentials
	ExpiredCredentials
	WrongCredentials
	AccessDenied
	NoSuchBucket
	Unreachable
	ServerError
	OtherFault
)

// Vendor is whose service failed, as far as the error shows.
type Vendor int

// The vendors.
const (
	UnknownVendor Vendor = iota
	AWS
	Google
	Azure
	Vault
	PulumiCloud
)

// Outage is a failure of the backend, or of the service behind the stack's secrets provider.
type Outage struct {
	Fault        Fault
	Vendor       Vendor
	OfKeyService bool
}

var (
	// savingState marks the one backend error that comes as an event, even under the name of a resource.
	savingState = pattern(`(?:step|resource complete) event returned an error: |failed to save snapshot|^writing snapshot: `)
	failedSave  = pattern(`^(?:(?:pre-step|post-step|resource complete) event returned an error: |writing snapshot: ).*failed to save snapshot`)

	keyService = pattern(`secrets \(code=|open keeper|secrets manager.*(?:google credentials|gcpkms|Credential\b)`)
	bucket     = pattern(`blob \((?:key|code)|unable to open (?:bucket|state)|could not list bucket|missing google credentials|could not log in to the state backend "(?:s3|gs|azblob|file|postgres):`)
	cloud      = pattern(`(?:^|: )\[(?:40[13]|429|5\d\d)\] |(?:^|: )Unauthorized: |invalid access token|PULUMI_ACCESS_TOKEN must be set|` +
		`requires? (?:you to )?log(?:ging )?in|run .pulumi login|SAML SSO authentication|performing HTTP request: `)
	// An error that Pulumi has not wrapped, such as that of taking the lock, is printed as a list of two: the client's own
	// error, and a code that only the library for buckets and keys adds.
	libraryCode = pattern(`\n\s+\d+\) (?:Unknown|NotFound|PermissionDenied|InvalidArgument|FailedPrecondition|Internal|ResourceExhausted|DeadlineExceeded)\s*$`)
	keyClient   = pattern(`operation error KMS|Error making API request|/v1/transit/|cloudkms|\.vault\.azure\.`)
	// Pulumi asks its cloud about plugins and packages whatever the backend is.
	pluginLookup = pattern(`\b(?:plugin|package|registry)\b[^:]*: `)

	storeWrapping = pattern(`error listing stacks: |blob \(key "\.pulumi/meta\.yaml"\) \(code=\w+\): |(?:blob|secrets) \(code=\w+\): | \(code=\w+\)|` +
		`(?:RequestID|HostID): , |(?:pre|post)-step event returned an error: |An IO error occurred while writing the new snapshot file: `)
	// The Azure and Vault clients spread their answer over several lines, of which the first says nothing.
	azureAnswer = pattern(`\n-{20,}\nRESPONSE \d+: (.*)\nERROR CODE:? (.*)`)
	vaultAnswer = pattern(`Error making API request\.\s+(?:Namespace: .*\s+)?URL: (.*)\s+Code: (\d+)\. (?:Errors|Raw Message):\s+(?:\* )?`)
	ruler       = pattern(`\n-{20,}`)
)

const httpStatus = `(?:StatusCode: |status code: |googleapi: Error |response code |RESPONSE |Code: |\[)`

// faults is in the order of trust. A search for credentials ends in network errors, and a refusal can look like a 404.
var faults = []struct {
	fault    Fault
	matches  lazyPattern
	headline string // %s is the service
}{
	{ExpiredCredentials, pattern(`(?i)ExpiredToken|TokenExpired|ExpiredAuthenticationToken|(?:token|session|request) (?:has |is |was )?(?:been )?expired|` +
		`AADSTS(?:700024|7000222|70043|700082)\b|Signed expiry time|Signature not valid in the specified (?:key )?time frame`),
		"This job's credentials for %s have expired"},
	{WrongCredentials, pattern(`InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|InvalidClientTokenId|UnrecognizedClient|InvalidSignature|InvalidIdentityToken|` +
		`AssumeRoleWithWebIdentity.*StatusCode: 40\d|oauth2/google: status code 40\d|invalid_grant|invalid_client|code ?= ?Unauthenticated|AuthenticationFailed|InvalidAuthenticationInfo|authentication failed|AADSTS\d+|` +
		`invalid (?:access )?token|Unauthorized: |` + httpStatus + `401\b`),
		"This job's credentials were refused by %s"},
	{AccessDenied, pattern(`AccessDenied|code ?= ?PermissionDenied desc|Authorization(?:PermissionMismatch|Failure)|` + httpStatus + `403\b`),
		"This job's credentials were denied access by %s"},
	{NoCredentials, pattern(`(?i)NoCredentialProviders|failed to (?:refresh cached|retrieve) credentials|get credentials: |failed to get shared config profile|` +
		`missing google credentials|could not find default credentials|cannot fetch token|failed to acquire a token|Credential: |AccountName is required|` +
		`PULUMI_ACCESS_TOKEN must be set|requires? (?:you to )?log(?:ging )?in|run .pulumi login|SAML SSO authentication|missing client token`),
		"This job has no usable credentials for %s"},
	{NoSuchBucket, pattern(`NoSuchBucket|ContainerNotFound|bucket (?:doesn't|does not) exist|could not list bucket: blob \(code=NotFound\)|` +
		`unable to open .*(?:no such file or directory|cannot find the (?:file|path))`),
		"The bucket or folder of %s does not exist"},
	{Unreachable, pattern(`dial tcp|connection re(?:fused|set)|no such host|i/o timeout|network is unreachable|TLS handshake|x509: |tls: |` +
		`deadline exceeded|Client\.Timeout|request send failed|send request failed|performing HTTP request: |": EOF`),
		"Pulumi could not reach %s"},
	{ServerError, pattern(httpStatus + `(?:429|5\d\d)\b|code ?= ?(?:Unavailable|ResourceExhausted)`),
		"Pulumi got a server error from %s"},
}

var vendors = []struct {
	vendor  Vendor
	matches lazyPattern
}{
	{AWS, pattern(`operation error (?:S3|KMS|STS)|\bs3://|awskms://|status code: \d+, request id|NoCredentialProviders|shared config profile`)},
	{Google, pattern(`(?i)googleapi|google credentials|\bgs://|gcpkms|cloudkms|oauth2(?:/google)?: |storage: bucket`)},
	{Azure, pattern(`(?i)azure|azblob://|RESPONSE \d+: |AADSTS`)},
	{Vault, pattern(`Error making API request|hashivault://|/v1/transit/`)},
}

// Outage says whether the error is one of the backend or of a key service. What a program or a provider says about
// its own buckets and keys is not.
func (e Evidence) Outage() Outage {
	if !e.FromCLI && !savingState().MatchString(e.Error) {
		return Outage{}
	}
	outage := Outage{Fault: OtherFault}
	switch {
	case keyService().MatchString(e.Error):
		outage.OfKeyService = true
	case bucket().MatchString(e.Error):
	case libraryCode().MatchString(e.Error):
		outage.OfKeyService = keyClient().MatchString(e.Error)
	case cloud().MatchString(e.Error) && !pluginLookup().MatchString(e.Error):
		outage.Vendor = PulumiCloud
	default:
		return Outage{}
	}
	for _, known := range vendors {
		if outage.Vendor == UnknownVendor && known.matches().MatchString(e.Error) {
			outage.Vendor = known.vendor
		}
	}
	for _, known := range faults {
		if known.matches().MatchString(e.Error) {
			outage.Fault = known.fault
			break
		}
	}
	return outage
}

// refusedToken matches what each cloud's SDK, in the CLI or in a provider, says when the cloud has answered no to an OIDC
// token. Some releases of the aws provider report any such failure as one of single sign-on.
var refusedToken = pattern(`AssumeRoleWithWebIdentity.*StatusCode: 4\d\d|Failed to refresh cached SSO credentials|` +
	`(?:oauth2/google|credentials): status code 40\d|AADSTS(?:70021\d*|70025|700016|90002|900023)\b`)

// RefusesToken reports whether an error says that a cloud does not trust the job's OIDC token.
func RefusesToken(text string) bool { return refusedToken().MatchString(text) }

// IsFailedSave reports whether an error event says that the state could not be written.
func IsFailedSave(message string) bool { return failedSave().MatchString(message) }

// IsFailedSaveBeforeStep reports whether that was the write which announces a step. Pulumi then does not take the step.
func IsFailedSaveBeforeStep(message string) bool {
	return IsFailedSave(message) && strings.HasPrefix(message, "pre-step ")
}

// describe names the fault in our own words, which are still there when the backend's URL has been redacted.
func (o Outage) describe(text string) string {
	text = storeWrapping().ReplaceAllString(text, "")
	text = libraryCode().ReplaceAllString(text, "")
	text = azureAnswer().ReplaceAllString(text, ": $1: $2")
	text = vaultAnswer().ReplaceAllString(text, "$1: $2: ")
	text = ruler().ReplaceAllString(text, "")
	service := "the backend"
	if o.OfKeyService {
		service = "the secrets provider"
	}
	for _, known := range faults {
		if known.fault == o.Fault {
			return strings.Replace(known.headline, "%s", service, 1) + ": " + text
		}
	}
	return "Pulumi could not use " + service + ": " + text
}
