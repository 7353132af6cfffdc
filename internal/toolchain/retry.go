package toolchain

import (
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
)

const readTimeoutVariable = "STACKHAND_READ_TIMEOUT"

func mainStepRetryPolicy(host Host) *pulumi.RetryPolicy {
	return newRetryPolicy(host, 90*time.Second, time.Second, 2*time.Second, 4*time.Second)
}

// postStepRetryPolicy has a lower limit, because a cancelled job has only five minutes. It has more tries, because no step
// comes after it.
func postStepRetryPolicy(host Host) *pulumi.RetryPolicy {
	return newRetryPolicy(host, 40*time.Second, time.Second, 2*time.Second, 4*time.Second, 8*time.Second, 15*time.Second)
}

func newRetryPolicy(host Host, limit time.Duration, pauses ...time.Duration) *pulumi.RetryPolicy {
	policy := &pulumi.RetryPolicy{Limit: limit, Pauses: pauses, Logf: host.Log.Infof}
	given := host.Env[readTimeoutVariable]
	if given == "" {
		return policy
	}
	chosen, err := time.ParseDuration(given)
	if err != nil || chosen <= 0 {
		host.Log.Warnf("%s: %q is not a duration such as 90s or 5m, so the limit stays at %s.", readTimeoutVariable, given, limit)
		return policy
	}
	policy.Limit = chosen
	return policy
}
