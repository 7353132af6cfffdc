//go:build services

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// TestServicesHistories plays one. "make stress" asks for 50.
func TestServicesHistories(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("STRESS_ROUNDS"))
	for seed := range max(rounds, 1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			testlab.PlayHistory(t, newRealWorld(newJob(t)), uint64(seed), 5)
		})
	}
}

// realWorld has the action, the CLI, git and MinIO.
type realWorld struct {
	job *testlab.Job
	// author is the checkout in which commits are made.
	author  string
	commits []string
}

func newRealWorld(job *testlab.Job) *realWorld {
	testlab.NewS3(job)
	w := &realWorld{job: job, author: job.Workspace}
	for stack, name := range testlab.StackNames {
		w.writeProgram(stack, 0)
		job.Write(name+"/Pulumi.dev.yaml", "config: {"+name+":tag: '0'}\n")
	}
	initStacks(job, testlab.StackNames[:]...)
	job.Write("app/stackhand.yaml", "after: net")
	w.Push(testlab.Versions{})
	for stack := range testlab.StackNames {
		w.DeployByHand(testlab.Laptop{Stack: stack})
	}
	return w
}

func boxOf(stack int, which string) string { return testlab.StackNames[stack] + which }

func (w *realWorld) writeProgram(stack, version int) {
	lines := []string{"config: {tag: {type: string}}", fmt.Sprintf(`%s: {content: "%d"}`, boxOf(stack, "First"), version)}
	read := "0"
	if stack == 1 {
		lines = append(lines, reads("net"))
		read = `${net.outputs["second"]}`
	} else {
		lines = append(lines, `outputs: {second: "${netSecond.content}"}`)
	}
	second := fmt.Sprintf(`%s: {content: '%d ${tag} %s ${%s.id}', seconds: 0.001}`, boxOf(stack, "Second"), version, read, boxOf(stack, "First"))
	addProject(w.job, testlab.StackNames[stack], append(lines, second)...)
}

func (w *realWorld) Push(versions testlab.Versions) {
	w.job.Workspace = w.author
	for stack, version := range versions {
		w.writeProgram(stack, version)
	}
	w.commits = append(w.commits, pushMain(w.job))
}

func (w *realWorld) pulumi(stack int, args ...string) {
	w.job.Pulumi(append(args, "--stack", "dev", "--cwd", testlab.StackNames[stack])...)
}

func (w *realWorld) upByHand(stack, config int) {
	if config != 0 {
		w.pulumi(stack, "config", "set", "tag", strconv.Itoa(config))
	}
	w.pulumi(stack, "up", "--yes", "--skip-preview")
}

func (w *realWorld) DeployByHand(laptop testlab.Laptop) {
	checkOut(w.job, w.commits[laptop.Commit])
	if laptop.Edit != 0 {
		w.writeProgram(laptop.Stack, laptop.Edit)
	}
	if laptop.IsPartial {
		w.job.Env["PULUMI_OPTION_TARGET"] = "**::" + boxOf(laptop.Stack, "First")
		defer delete(w.job.Env, "PULUMI_OPTION_TARGET")
	}
	w.upByHand(laptop.Stack, laptop.Config)
}

func (w *realWorld) boxFile(stack int, which string) string {
	return filepath.Join(w.job.Cloud, boxOf(stack, which)+".box")
}

func (w *realWorld) LoseAndRefresh(stack int) {
	require.NoError(w.job.T, os.RemoveAll(w.boxFile(stack, "First")))
	w.pulumi(stack, "refresh", "--yes", "--skip-preview")
}

func (w *realWorld) Hold(stack, version, config int) {
	checkOut(w.job, w.commits[len(w.commits)-1])
	w.writeProgram(stack, version)
	head := testlab.Commit(w.job.T, w.job.Workspace)
	testlab.Git(w.job.T, w.job.Workspace, "push", "--force", "origin", "HEAD:refs/pull/7/head")
	w.job.GitHub.ChangePull(7, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: head} })
	w.upByHand(stack, config)
	w.pulumi(stack, "stack", "tag", "set", "stackhand:held-by", "v1 octo/infra#7")
}

func (w *realWorld) ClosePull() {
	w.job.GitHub.ChangePull(7, func(pull *testlab.Pull) { pull.IsClosed = true })
}

func (w *realWorld) Cloud() (cloud [2]testlab.Live) {
	for stack := range cloud {
		live := &cloud[stack]
		live.First = -1
		if testlab.Exists(w.boxFile(stack, "First")) {
			_, err := fmt.Sscanf(testlab.Read(w.job.T, w.boxFile(stack, "First")), `"%d"`, &live.First)
			require.NoError(w.job.T, err)
		}
		_, err := fmt.Sscanf(testlab.Read(w.job.T, w.boxFile(stack, "Second")), `"%d %d %d`, &live.Second, &live.Config, &live.Read)
		require.NoError(w.job.T, err)
	}
	return cloud
}

func (w *realWorld) Run(runs ...testlab.WorkflowRun) (endings []testlab.Ending) {
	var steps []*testlab.Step
	for _, run := range runs {
		checkOut(w.job, w.commits[run.Commit])
		undo := w.prepareMishap(run)
		defer undo()
		steps = append(steps, w.job.Start("up", changedStacks, with{"config-map": fmt.Sprint("tag: ", run.Config), "lock-timeout": "2m"}))
	}
	for i, step := range steps {
		if runs[i].Mishap == testlab.RunnerDies {
			w.killAtSecondBox(runs[i].Victim)
		}
		endings = append(endings, endingOf(step.Wait()))
	}
	return endings
}

func (w *realWorld) prepareMishap(run testlab.WorkflowRun) (undo func()) {
	t := w.job.T
	box := w.boxFile(run.Victim, "Second")
	switch run.Mishap {
	case testlab.CannotFetch:
		testlab.Git(t, w.job.Workspace, "remote", "set-url", "origin", w.job.Root+"/away")
	case testlab.ProviderFails: // It cannot write where there is a folder.
		require.NoError(t, errors.Join(os.Rename(box, box+".kept"), os.Mkdir(box, 0o755)))
		return func() { require.NoError(t, errors.Join(os.Remove(box), os.Rename(box+".kept", box))) }
	case testlab.RunnerDies:
		require.NoError(t, os.RemoveAll(box+".started"))
		w.job.HoldBox(boxOf(run.Victim, "Second"))
		return func() { require.NoError(t, os.Remove(box+".started")) }
	}
	return func() {}
}

// killAtSecondBox returns without a kill if the run ends without changing that box.
func (w *realWorld) killAtSecondBox(stack int) {
	hasEnded := func() bool { return len(w.job.Processes()) == 0 }
	testlab.Until(w.job.T, func() bool { return hasEnded() || hasBegun(w.job, "update", boxOf(stack, "Second")) })
	if hasEnded() {
		return
	}
	killAll(w.job, "action-main")
	testlab.Until(w.job.T, func() bool {
		killAll(w.job, "")
		return hasEnded()
	})
	require.NoError(w.job.T, errors.Join(os.RemoveAll(w.job.Temp), os.Mkdir(w.job.Temp, 0o755)))
	w.pulumi(stack, "cancel", "--yes")
}

// endingOf goes by the log, which a killed step leaves too.
func endingOf(step *testlab.Step) testlab.Ending {
	ending := testlab.Ending{IsGreen: step.Code == 0}
	for stack, name := range testlab.StackNames {
		_, section, _ := strings.Cut(step.Log(), "[group] "+name+"/dev: up\n")
		section, _, hasSucceeded := strings.Cut(section, name+"/dev: up succeeded")
		ending.Deployed[stack] = hasSucceeded && strings.Contains(section, "Updating (dev)")
	}
	return ending
}
