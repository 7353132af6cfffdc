//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCancellingATypeScriptProgramLeavesASoundStack(t *testing.T) {
	job := newJob(t)
	job.TypeScript(`const a = new Box("a", { seconds: 0.01 });
new Box("b", { content: a.password });
`)
	release := job.HoldBox("a")
	step := job.Start("up")
	releaseOnceInterrupted(job, "a", release)
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	job.Finish()
	requireSound(t, job)
	assert.Equal(t, []string{"a"}, job.Boxes())
}
