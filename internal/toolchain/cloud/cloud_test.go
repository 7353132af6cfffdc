package cloud

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestLoginReplacesOnlyItsOwnCloudsCredentials(t *testing.T) {
	dir := t.TempDir()
	tokenFile := func(context.Context, string) (string, error) { return dir + "/token", nil }
	inherited := environ.Env{
		"GITHUB_RUN_ID": "7", "AWS_REGION": "eu-west-1", "AWS_PROFILE": "x", "AWS_ACCESS_KEY_ID": "x", "GOOGLE_CREDENTIALS": "x",
		"ARM_CLIENT_SECRET": "x", "ARM_OIDC_TOKEN_FILE_PATH": "x", "AZURE_STORAGE_KEY": "x", "AZURE_STORAGE_ACCOUNT": "state",
	}
	for name, c := range map[string]struct {
		logins Logins
		lost   []string
		gained environ.Env
	}{
		"none": {},
		"AWS": {
			Logins{AWSRole: "arn"}, []string{"AWS_PROFILE", "AWS_ACCESS_KEY_ID"},
			environ.Env{"AWS_ROLE_ARN": "arn", "AWS_WEB_IDENTITY_TOKEN_FILE": dir + "/token", "AWS_ROLE_SESSION_NAME": "stackhand-7"},
		},
		"Azure": {
			Logins{AzureClientID: "c", AzureTenantID: "t"}, []string{"ARM_CLIENT_SECRET", "ARM_OIDC_TOKEN_FILE_PATH", "AZURE_STORAGE_KEY"},
			environ.Env{
				"AZURE_CLIENT_ID": "c", "AZURE_TENANT_ID": "t", "AZURE_FEDERATED_TOKEN_FILE": dir + "/token",
				"ARM_CLIENT_ID": "c", "ARM_TENANT_ID": "t", "ARM_USE_OIDC": "true",
			},
		},
	} {
		want := inherited.With(c.gained)
		for _, variable := range c.lost {
			delete(want, variable)
		}
		env, err := c.logins.Apply(t.Context(), inherited, tokenFile)
		require.NoError(t, err)
		assert.Equal(t, want, env, name)
	}

	direct, err := Logins{GoogleIdentityProvider: "p"}.Apply(t.Context(), inherited, tokenFile)
	require.NoError(t, err)
	impersonating, err := Logins{GoogleIdentityProvider: "p", GoogleServiceAccount: "a@b"}.Apply(t.Context(), inherited, tokenFile)
	require.NoError(t, err)
	assert.NotContains(t, direct, "GOOGLE_CREDENTIALS")
	assert.NotContains(t, testlab.Read(t, direct["GOOGLE_APPLICATION_CREDENTIALS"]), "impersonation")
	assert.Contains(t, testlab.Read(t, impersonating["GOOGLE_APPLICATION_CREDENTIALS"]), "a@b:generateAccessToken")
}
