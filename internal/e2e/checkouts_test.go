package e2e

import (
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// pushMain commits the workspace, pushes it to a bare repository beside it, and makes that push the event.
func pushMain(job *testlab.Job) string {
	commit := testlab.Commit(job.T, job.Workspace)
	testlab.Git(job.T, job.Root, "init", "--bare", "--initial-branch=main", "origin.git")
	testlab.Git(job.T, job.Workspace, "push", job.Root+"/origin.git", "HEAD:refs/heads/main")
	job.On("push", commit, map[string]any{})
	return commit
}

// checkOut gives the job a new workspace, as actions/checkout leaves it for the push of a commit.
func checkOut(job *testlab.Job, commit string) {
	dir, err := os.MkdirTemp(job.Root, "checkout-")
	require.NoError(job.T, err)
	testlab.Git(job.T, dir, "init")
	testlab.Git(job.T, dir, "remote", "add", "origin", "file://"+job.Root+"/origin.git")
	testlab.Git(job.T, dir, "fetch", "--depth=1", "origin", commit+":refs/remotes/origin/main")
	testlab.Git(job.T, dir, "checkout", "-B", "main", commit)
	job.Workspace = dir
	job.Env["GITHUB_WORKSPACE"] = dir
	job.On("push", commit, map[string]any{})
}

// initStacks writes the stack files of dev with their keys, so that no deploy has to.
func initStacks(job *testlab.Job, projects ...string) {
	for _, dir := range projects {
		job.Pulumi("stack", "init", "dev", "--cwd", dir)
	}
}

// deployMain pushes the workspace, and deploys the stack dev of some projects in the given order. It is for a test that is about
// a later step: the bare CLI takes a quarter of the time of a first up.
func deployMain(job *testlab.Job, projects ...string) (commit string) {
	job.T.Helper()
	initStacks(job, projects...)
	commit = pushMain(job)
	deployBare(job, projects...)
	return commit
}

func deployBare(job *testlab.Job, projects ...string) {
	job.T.Helper()
	for _, dir := range projects {
		job.Pulumi("up", "--yes", "--skip-preview", "--stack=dev", "--cwd="+dir)
	}
}

// spyOnPulumi returns a function that lists the commands that have been run since its last call, each after its folder.
func spyOnPulumi(job *testlab.Job) func() []string {
	calls := job.Root + "/calls"
	job.Wrap(`echo "$PWD $*" >>` + calls + `; exec "$REAL" "$@"`)
	return func() []string {
		defer testlab.Write(job.T, calls, "")
		return strings.Split(strings.TrimSpace(testlab.Read(job.T, calls)), "\n")
	}
}

func countWith(calls []string, text string) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.Contains(call, text) }))
}
