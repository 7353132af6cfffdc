package app

import (
	"os"
	"os/exec"
	"time"

	"github.com/stackhand/stackhand/internal/app/rundir"
	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// A cancelled step has to end while Pulumi may still be running, and other steps can come before its post step. Meanwhile, a
// process of its own renews the tokens of the cloud logins.

const (
	renewerCall = "action-renew"
	// renewerVariable names the step's folder. As an argument, that would make the renewer pass for a Pulumi.
	renewerVariable = "STACKHAND_RENEW_IN"
	renewerPoll     = 500 * time.Millisecond
)

func handOverTokens(host toolchain.Host) {
	host.Tokens.Stop()
	if !host.Launched || host.Tokens.IsEmpty() {
		return
	}
	self, err := os.Executable()
	if err == nil {
		cmd := exec.Command(self, renewerCall)
		cmd.Env = actions.ForChildren(host.Env).With(environ.Env{renewerVariable: host.Scratch}).List()
		proc.Detach(cmd)
		err = cmd.Start()
	}
	if err != nil {
		host.Log.Warnf("The cloud logins are not renewed until the post step begins: %v", err)
	}
}

// runRenewer returns once the post step has begun, or no Pulumi is left.
func runRenewer(host toolchain.Host) {
	host.Scratch = host.Env[renewerVariable]
	tokens := host.WithTokens().Tokens
	tokens.TakeOver()
	for !tokens.IsEmpty() && !rundir.IsAdopted(host.Scratch) {
		if !proc.HasChildIn(host.Scratch) {
			tokens.Remove()
		}
		time.Sleep(renewerPoll)
	}
	tokens.Stop()
}
