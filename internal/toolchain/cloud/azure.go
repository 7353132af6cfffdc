package cloud

import (
	"regexp"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// AzureIDFormat matches a client's or a tenant's id. A tenant can also be named by its domain.
var AzureIDFormat = regexp.MustCompile(`^[\w.-]+$`)

var azureRivals = []string{
	// The SDK's default credential
	"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_USERNAME", "AZURE_PASSWORD", "AZURE_TOKEN_CREDENTIALS",
	// Another identity
	"AZURE_CLIENT_ID", "AZURE_TENANT_ID", "ARM_CLIENT_ID", "ARM_TENANT_ID",
	// The azblob backend
	"AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGEBLOB_CONNECTIONSTRING",
	// The providers
	"ARM_CLIENT_SECRET", "ARM_CLIENT_SECRET_FILE_PATH", "ARM_CLIENT_ID_FILE_PATH",
	"ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_CERTIFICATE_PASSWORD",
	"ARM_OIDC_TOKEN", "ARM_OIDC_TOKEN_FILE_PATH", "ARM_OIDC_REQUEST_URL", "ARM_OIDC_REQUEST_TOKEN", "ARM_OIDC_AUDIENCE",
	"ARM_USE_AKS_WORKLOAD_IDENTITY", "ARM_USE_DEFAULT_AZURE_CREDENTIAL",
	"ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
}

// azureLogin gives the token's file only to the SDK, which serves the backend and Key Vault. The providers would read it once,
// and fail an hour later. With ARM_USE_OIDC and no file, they ask GitHub for a new token each time.
func azureLogin(clientID, tenantID string) login {
	return login{
		audience: "api://AzureADTokenExchange",
		variables: func(tokenFile string) (environ.Env, error) {
			return environ.Env{
				"AZURE_CLIENT_ID":            clientID,
				"AZURE_TENANT_ID":            tenantID,
				"AZURE_FEDERATED_TOKEN_FILE": tokenFile,
				"ARM_USE_OIDC":               "true",
				"ARM_CLIENT_ID":              clientID,
				"ARM_TENANT_ID":              tenantID,
			}, nil
		},
	}
}
