package run

import (
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
	"github.com/stackhand/stackhand/internal/result"
)

// explainRefusedLogin adds what a cloud leaves out when it refuses the token of one of our logins: the subject to trust.
func explainRefusedLogin(failure *result.Failure, subject string) {
	isRefusal := func(one result.Cause) bool { return cause.RefusesToken(one.Original()) }
	if subject == "" || !slices.ContainsFunc(failure.Causes, isRefusal) {
		return
	}
	said := result.Cause{Message: fmt.Sprintf("The cloud has refused the job's OIDC token, whose subject is %s", subject)}
	if !slices.ContainsFunc(failure.Causes, func(one result.Cause) bool { return one.Message == said.Message }) {
		failure.Causes = append(failure.Causes, said)
	}
	failure.Reason = result.ReasonAuth
	failure.NextStep = "Check aws-role, gcp-identity-provider and gcp-service-account, or azure-client-id and azure-tenant-id. " +
		"Let that identity trust exactly this subject, which differs for pull requests, branches and environments."
}
