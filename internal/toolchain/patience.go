package toolchain

import (
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
)

const readTimeoutVariable = "STACKHAND_READ_TIMEOUT"

func mainStepPatience(host Host) *pulumi.Patience {
	return newPatience(host, 90*time.Second, time.Second, 2*time.Second, 4*time.Second)
}

// postStepPatience has a lower limit, because a cancelled job has only five minutes. It has more tries, because no step
// comes after it.
func postStepPatience(host Host) *pulumi.Patience {
	return newPatience(host, 40*time.Second, time.Second, 2*time.Second, 4*time.Second, 8*time.Second, 15*time.Second)
}

func newPatience(host Host, limit time.Duration, pauses ...time.Duration) *pulumi.Patience {
	patience := &pulumi.Patience{Limit: limit, Pauses: pauses, Logf: host.Log.Infof}
	given := host.Env[readTimeoutVariable]
	if given == "" {
		return patience
	}
	chosen, err := time.ParseDuration(given)
	if err != nil || chosen <= 0 {
		host.Log.Warnf("%s: %q is not a duration such as 90s or 5m, so the limit stays at %s.", readTimeoutVariable, given, limit)
		return patience
	}
	patience.Limit = chosen
	return patience
}
