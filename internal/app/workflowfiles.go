package app

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/github/workflow"
	"github.com/stackhand/stackhand/internal/inputs"
)

const (
	maxWorkflowSize = 4 << 20
	// timeToAsk and timeToFetch are for a workflow whose commit the checkout lacks. The step can do without its files.
	timeToAsk   = 3 * time.Second
	timeToFetch = 20 * time.Second
)

// hideWorkflowSecrets masks nothing for later steps: the runner has the real secrets, and the rest is a guess.
func (s invocation) hideWorkflowSecrets(given inputs.Inputs) {
	env := s.Host.Env
	if !s.Host.Launched && !actions.InActions(env) {
		return
	}
	// What a cancelled step publishes has to be without secrets too, so only the waits for others end with its work.
	ctx := s.Stop.Grace.Ending
	remoteTime, cancel := context.WithTimeout(s.Stop.Work, timeToFetch)
	defer cancel()
	files := workflowFiles{run: github.Workflow{Settings: given.GitHub(), Env: env, HTTP: s.Host.HTTP}, remoteTime: remoteTime}
	if env["GITHUB_WORKFLOW_REF"] != "" {
		checkout, err := git.Open(ctx, given.WorkDir(), files.run.Git())
		if err == nil {
			files.checkout = checkout
		}
	}
	s.Host.Log.Secrets().AddCredentials(workflow.Secrets(workflow.Step{
		Env:          env,
		Inputs:       s.Values,
		IsAction:     s.Host.Launched,
		ReadWorkflow: func(path string) (string, bool) { return files.workflow(ctx, path) },
		ReadAction:   files.action,
	})...)
}

// workflowFiles finds the files that define the running job.
type workflowFiles struct {
	run github.Workflow
	// checkout is nil without git. It may lie below the workspace.
	checkout *git.Repository
	// remoteTime ends when the files that the checkout lacks have been waited for long enough.
	remoteTime context.Context
}

// workflow prefers the commit that GitHub has taken the workflow from. The checkout may be of a pull request, whose author
// could make a secret look plain in their copy.
func (f workflowFiles) workflow(ctx context.Context, path string) (text string, isAtItsCommit bool) {
	text, err := f.atCommit(ctx, f.run.Env["GITHUB_WORKFLOW_SHA"], path)
	if err == nil {
		return textfile.Clean(text), true
	}
	root := f.run.Env["GITHUB_WORKSPACE"]
	if f.checkout != nil {
		root = f.checkout.Root
	}
	text, _ = textfile.Read(filepath.Join(root, path), maxWorkflowSize)
	return text, false
}

// atCommit asks GitHub before it fetches: that is quicker, and needs no credentials in the checkout.
func (f workflowFiles) atCommit(ctx context.Context, commit, path string) (string, error) {
	if !git.IsCommitID(commit) {
		return "", git.ErrUnknownRevision
	}
	if f.checkout != nil {
		text, err := f.checkout.TextAt(ctx, commit, path)
		if err == nil {
			return text, nil
		}
	}
	asking, cancel := context.WithTimeout(f.remoteTime, timeToAsk)
	defer cancel()
	text, err := f.run.TextAt(asking, commit, path)
	if err == nil || f.checkout == nil || f.checkout.ObtainCommit(f.remoteTime, commit) != nil {
		return text, err
	}
	return f.checkout.TextAt(ctx, commit, path)
}

// action reads the very file that the runner has used: a local action's in the workspace, and another's where the runner
// has unpacked it.
func (f workflowFiles) action(uses string) string {
	env := f.run.Env
	dir := filepath.Join(env["GITHUB_WORKSPACE"], uses)
	if !strings.HasPrefix(uses, "./") {
		name, ref, _ := strings.Cut(uses, "@")
		owner, rest, _ := strings.Cut(name, "/")
		repository, folder, _ := strings.Cut(rest, "/")
		dir = filepath.Join(filepath.Dir(env["RUNNER_WORKSPACE"]), "_actions", owner, repository, ref, folder)
	}
	for _, name := range []string{"action.yml", "action.yaml"} {
		text, err := textfile.Read(filepath.Join(dir, name), maxWorkflowSize)
		if err == nil {
			return text
		}
	}
	return ""
}
