package cloud

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

// The formats of Google Cloud's names.
var (
	GoogleIdentityProviderFormat = regexp.MustCompile(`^projects/\d+/locations/[\w-]+/workloadIdentityPools/[\w-]+/providers/[\w-]+$`)
	GoogleServiceAccountFormat   = regexp.MustCompile(`^[\w.-]+@[\w.-]+$`)
)

// googleRivals come before the default credentials in the CLI, the providers or gcloud. An inherited impersonation would
// lead the providers on to another account than the one that was asked for.
var googleRivals = []string{
	"GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
	"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_GHA_CREDS_PATH", "CLOUDSDK_AUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT",
}

// googleLogin takes "" for a service account if the provider's identities have been given roles directly.
func googleLogin(provider, serviceAccount string) login {
	return login{
		audience: "https://iam.googleapis.com/" + provider,
		variables: func(tokenFile string) (environ.Env, error) {
			credentials := []byte(jsontext.Compact(externalAccount(provider, serviceAccount, tokenFile)))
			path := filepath.Join(filepath.Dir(tokenFile), fmt.Sprintf("google-%.8x.json", sha256.Sum256(credentials)))
			env := environ.Env{"GOOGLE_APPLICATION_CREDENTIALS": path, "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": path}
			return env, textfile.Replace(path, credentials)
		},
	}
}

// externalAccount has Google's libraries read the token's file for each exchange.
func externalAccount(provider, serviceAccount, tokenFile string) map[string]any {
	account := map[string]any{
		"type":               "external_account",
		"audience":           "//iam.googleapis.com/" + provider,
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url":          "https://sts.googleapis.com/v1/token",
		"credential_source":  map[string]string{"file": tokenFile},
	}
	if serviceAccount != "" {
		account["service_account_impersonation_url"] = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + serviceAccount + ":generateAccessToken"
	}
	return account
}
