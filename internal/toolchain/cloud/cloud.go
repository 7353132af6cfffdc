// Package cloud logs in to AWS, Google Cloud and Azure without their SDKs. Those are in Pulumi and its providers, and exchange
// the job's OIDC token themselves. So a login is only the variables and files that they read.
package cloud

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// Logins says whom to log in as. A cloud whose fields are empty keeps the job's own credentials.
type Logins struct {
	AWSRole                                      string
	GoogleIdentityProvider, GoogleServiceAccount string
	AzureClientID, AzureTenantID                 string
}

// TokenFile gives the path of a file that always has a valid token for an audience.
type TokenFile func(ctx context.Context, audience string) (string, error)

// login is that of one cloud.
type login struct {
	audience string
	// variables may write a file beside the token's.
	variables func(tokenFile string) (environ.Env, error)
}

// Displaces reports whether one of the logins takes the place of a variable, which would win over it or make it fail.
func (l Logins) Displaces(name string) bool {
	return (l.AWSRole != "" && slices.Contains(awsRivals, name)) ||
		(l.GoogleIdentityProvider != "" && slices.Contains(googleRivals, name)) ||
		(l.AzureClientID != "" && slices.Contains(azureRivals, name))
}

// IsCredential reports whether a variable is one by which any of the clouds logs in.
func IsCredential(name string) bool {
	return slices.Contains(slices.Concat(awsRivals, googleRivals, azureRivals), name)
}

// Apply returns an environment in which the logins take the place of those clouds' inherited credentials.
func (l Logins) Apply(ctx context.Context, env environ.Env, tokenFile TokenFile) (environ.Env, error) {
	var logins []login
	if l.AWSRole != "" {
		logins = append(logins, awsLogin(l.AWSRole, env))
	}
	if l.GoogleIdentityProvider != "" {
		logins = append(logins, googleLogin(l.GoogleIdentityProvider, l.GoogleServiceAccount))
	}
	if l.AzureClientID != "" {
		logins = append(logins, azureLogin(l.AzureClientID, l.AzureTenantID))
	}
	env = env.Without(l.Displaces)
	for _, one := range logins {
		path, err := tokenFile(ctx, one.audience)
		if err != nil {
			return nil, err
		}
		variables, err := one.variables(path)
		if err != nil {
			return nil, err
		}
		env = env.With(variables)
	}
	return env, nil
}
