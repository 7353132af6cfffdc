package github

import (
	"context"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
)

// MayRunForkCode covers the one event on which a stranger's code can run with the repository's secrets.
// dir is a folder of the checkout.
func (w Workflow) MayRunForkCode(ctx context.Context, dir string) bool {
	pull := w.Trigger.Pull
	if w.Trigger.Event != "pull_request_target" || pull == nil {
		return false
	}
	isFork := !strings.EqualFold(pull.HeadRepository, w.Env["GITHUB_REPOSITORY"])
	if !isFork {
		return false
	}
	checkout, err := git.Open(ctx, dir, w.Git())
	if err != nil { // A checkout that cannot be read is not known to be the base.
		return true
	}
	isBase := checkout.Resolve(ctx, "HEAD") == w.Trigger.Commit && pull.Head != w.Trigger.Commit
	return !isBase
}
