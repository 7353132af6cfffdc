package testlab

import "github.com/stackhand/stackhand/internal/base/environ"

// Recorded is what a history entry keeps of an update's PULUMI_ variables.
func Recorded(variables environ.Env) environ.Env {
	recorded := environ.Env{}
	for name := range variables {
		recorded["pulumi.env."+name] = "set"
	}
	return recorded
}
