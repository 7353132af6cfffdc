package cause

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These are the CLI's own words for each answer of a stand-in server, shortened. Those marked "by its source" need a
// service whose address cannot be chosen, and follow the SDK's code.
func TestOutage(t *testing.T) {
	const (
		meta    = `read ".pulumi/meta.yaml": blob (key ".pulumi/meta.yaml") (code=Unknown): `
		list    = "error listing stacks: could not list bucket: blob (code=NotFound): "
		s3      = "operation error S3: GetObject, https response error StatusCode: "
		key     = "getting stack configuration: get stack secrets manager: secrets (code=Unknown): "
		refused = "dial tcp 127.0.0.1:1: connect: connection refused"
	)
	rule := "\n" + strings.Repeat("-", 80)
	azure := func(status, code string) string {
		return "GET http://127.0.0.1:1/account/state" + rule + "\nRESPONSE " + status[:3] + ": " + status + "\nERROR CODE: " + code + rule + "\n<Error/>" + rule
	}
	vault := func(answer string) string {
		return key + "Error making API request.\n\nURL: PUT http://127.0.0.1:1/v1/transit/decrypt/k\nCode: " + answer
	}
	for name, c := range map[string]struct {
		message  string
		want     Outage
		headline string // the end of the first line
	}{
		"S3 denies":      {meta + s3 + "403, RequestID: , HostID: , api error AccessDenied: No", Outage{AccessDenied, AWS, false}, "403, api error AccessDenied: No"},
		"S3 wrong key":   {meta + s3 + "403, api error InvalidAccessKeyId: No", Outage{WrongCredentials, AWS, false}, "InvalidAccessKeyId: No"},
		"S3 expired":     {meta + s3 + "400, api error ExpiredToken: No", Outage{ExpiredCredentials, AWS, false}, "ExpiredToken: No"},
		"S3 no bucket":   {list + s3 + "404, NoSuchBucket: No", Outage{NoSuchBucket, AWS, false}, "NoSuchBucket: No"},
		"S3 is away":     {meta + s3 + "0, request send failed, " + refused, Outage{Unreachable, AWS, false}, "connection refused"},
		"S3 slows down":  {meta + s3 + "503, api error SlowDown: No", Outage{ServerError, AWS, false}, "SlowDown: No"},
		"S3 elsewhere":   {meta + s3 + "301, api error PermanentRedirect: No", Outage{OtherFault, AWS, false}, "PermanentRedirect: No"},
		"S3 of old CLI":  {meta + "AccessDenied: No\n\tstatus code: 403, request id: ", Outage{AccessDenied, AWS, false}, "AccessDenied: No"},
		"S3 certificate": {meta + s3 + "0, x509: certificate has expired", Outage{Unreachable, AWS, false}, "certificate has expired"},
		"S3 without credentials": {
			meta + "operation error S3: GetObject, get identity: get credentials: failed to refresh cached credentials, context deadline exceeded",
			Outage{NoCredentials, AWS, false}, "deadline exceeded",
		},
		"S3 denies the lock": {
			"2 errors occurred:\n    1) " + s3 + "403, api error AccessDenied: No\n    2) PermissionDenied", Outage{AccessDenied, AWS, false}, "AccessDenied: No",
		},
		"GCS denies, as a 404": {list + "googleapi: Error 403: no access\nMore details:", Outage{AccessDenied, Google, false}, "no access"},
		"GCS wrong token":      {meta + "googleapi: got HTTP response code 401 with body: {}", Outage{WrongCredentials, Google, false}, "body: {}"},
		"GCS no bucket":        {list + "storage: bucket doesn't exist: googleapi: Error 404: No", Outage{NoSuchBucket, Google, false}, "404: No"},
		"GCS no credentials":   {"missing google credentials: open a.json: no such file or directory", Outage{NoCredentials, Google, false}, "or directory"},
		"Azure wrong key":      {meta + azure("403 Forbidden", "AuthenticationFailed"), Outage{WrongCredentials, Azure, false}, "403 Forbidden: AuthenticationFailed"},
		"Azure denies":         {meta + azure("403 Forbidden", "AuthorizationPermissionMismatch"), Outage{AccessDenied, Azure, false}, "PermissionMismatch"},
		"Azure no container":   {list + azure("404 Not Found", "ContainerNotFound"), Outage{NoSuchBucket, Azure, false}, "ContainerNotFound"},
		"no folder":            {`unable to open state directory "file:///x": stat /x: no such file or directory`, Outage{NoSuchBucket, UnknownVendor, false}, "or directory"},
		"PostgreSQL is away":   {`unable to open state database "postgres://h": ` + refused, Outage{Unreachable, UnknownVendor, false}, "refused"},
		"Cloud wrong token":    {"Unauthorized: No credentials provided or are invalid.", Outage{WrongCredentials, PulumiCloud, false}, "invalid."},
		"Cloud denies":         {"[403] Forbidden", Outage{AccessDenied, PulumiCloud, false}, "Forbidden"},
		"Cloud fails":          {"[503] Service Unavailable", Outage{ServerError, PulumiCloud, false}, "Unavailable"},
		"Cloud is away":        {"performing HTTP request: " + refused, Outage{Unreachable, PulumiCloud, false}, "refused"},
		"AWS KMS expired":      {key + "operation error KMS: Decrypt, api error ExpiredTokenException: No", Outage{ExpiredCredentials, AWS, true}, "Exception: No"},
		"AWS KMS denies":       {key + "operation error KMS: Encrypt, api error AccessDeniedException: No", Outage{AccessDenied, AWS, true}, "Exception: No"},
		"Vault wrong token": {
			vault("403. Errors:\n\n* 2 errors occurred:\n\t* permission denied\n\t* invalid token"), Outage{WrongCredentials, Vault, true}, "403: permission denied",
		},
		"Vault is sealed": {vault("503. Errors:\n\n* Vault is sealed"), Outage{ServerError, Vault, true}, "503: Vault is sealed"},
		"Google KMS, by its source": {
			key + "rpc error: code = PermissionDenied desc = Permission 'cloudkms.useToDecrypt' denied", Outage{AccessDenied, Google, true}, "denied",
		},
		"Key Vault, by its source": {
			key + "DefaultAzureCredential: failed to acquire a token.\nAttempted credentials:", Outage{NoCredentials, Azure, true}, "acquire a token.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			evidence := Evidence{Error: c.message, FromCLI: true}
			assert.Equal(t, c.want, evidence.Outage())
			headline := firstLine(evidence.Message())
			assert.Regexp(t, `^[^:]*(the backend|the secrets provider)[^:]*: `, headline)
			assert.True(t, strings.HasSuffix(headline, c.headline), headline)
			assert.Equal(t, Outage{}, Evidence{Error: c.message}.Outage(), "the same words from a program or a provider")
		})
	}
}

func TestLookupOfAPluginIsNoOutage(t *testing.T) {
	evidence := Evidence{Error: "resolving package aws: performing HTTP request: dial tcp: no such host", FromCLI: true}
	assert.Equal(t, Outage{}, evidence.Outage())
}

func TestWhichErrorsRefuseAToken(t *testing.T) {
	const sts = "failed to retrieve credentials, operation error STS: AssumeRoleWithWebIdentity, "
	for text, want := range map[string]bool{
		sts + "https response error StatusCode: 403, RequestID: 1, api error AccessDenied: Not authorized":    true,
		sts + "https response error StatusCode: 0, RequestID: , request send failed":                          false,
		`oauth2/google: unable to generate access token: oauth2/google: status code 400: {"error":"invalid"}`: true,
		"credentials: status code 403: Permission 'iam.serviceAccounts.getAccessToken' denied":                true,
		"oauth2/google: status code 503: unavailable":                                                         false,
		"AADSTS700213: No matching federated identity record found":                                           true,
		"AADSTS700024: Client assertion is not within its valid time range":                                   false,
		"operation error S3: GetObject, https response error StatusCode: 403, api error AccessDenied":         false,
	} {
		assert.Equal(t, want, RefusesToken(text), text)
	}
}
