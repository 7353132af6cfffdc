package cloud

import (
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
)

// AWSRoleFormat matches the ARN of a role, in any partition. A server such as MinIO has no account.
var AWSRoleFormat = regexp.MustCompile(`^arn:[\w-]+:iam:[\w-]*:\d*:role/\S+$`)

// awsRivals has the profile too. The SDK ranks that below a web identity, but the aws and aws-native providers above it.
// The files in ~/.aws, and a container's or an instance's credentials, lose everywhere.
var awsRivals = []string{
	"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
	"AWS_CREDENTIAL_EXPIRATION", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE",
}

func awsLogin(role string, env environ.Env) login {
	// CloudTrail shows this name, which leads to the run.
	session := strings.TrimSuffix("stackhand-"+env["GITHUB_RUN_ID"], "-")
	return login{
		audience: "sts.amazonaws.com",
		variables: func(tokenFile string) (environ.Env, error) {
			return environ.Env{"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": tokenFile, "AWS_ROLE_SESSION_NAME": session}, nil
		},
	}
}
