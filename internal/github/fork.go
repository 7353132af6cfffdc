package github

import (
	"context"
	"os/exec"
	"strings"

	"github.com/stackhand/stackhand/internal/github/actions"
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
	git := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "HEAD")
	git.Env = actions.ForChildren(w.Env).List()
	checkedOut, _ := git.Output() // A checkout that cannot be read is not known to be the base.
	isBase := strings.TrimSpace(string(checkedOut)) == w.Trigger.Commit && pull.Head != w.Trigger.Commit
	return !isBase
}
