//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// An exit code and a lack of memory each reach the engine by a route of their own.
func TestFailuresOfATypeScriptProgram(t *testing.T) {
	job := newVaultJob(t)
	job.TypeScript(`process.exit(7);`)
	assert.Contains(t, job.Fail("program", "preview").File("stdout-file"), "Program exited with non-zero exit code: 7")

	job.TypeScript(`const kept: number[][] = []; for (;;) kept.push(new Array(1e6).fill(1));`)
	job.Write("Pulumi.yaml", "name: shop\nruntime: {name: nodejs, options: {nodeargs: --max-old-space-size=200}}\n")
	assert.Contains(t, job.Fail("program", "preview").File("stdout-file"), "Detected a possible out of memory error")
}

func TestCancellingATypeScriptProgramLeavesASoundStack(t *testing.T) {
	job := newVaultJob(t)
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

func TestDynamicProviderInTypeScript(t *testing.T) {
	job := newVaultJob(t)
	job.TypeScript(`const provider: pulumi.dynamic.ResourceProvider = {
  async create(inputs: { seats: number }) {
    return { id: "table-for-" + inputs.seats, outs: inputs };
  },
};
class Booking extends pulumi.dynamic.Resource {}
export const booking = new Booking(provider, "dinner", { seats: 4 }).id;
`)
	step := job.Pass("up")
	assert.Equal(t, "table-for-4", step.Outputs["booking"])
	assert.Contains(t, step.Summary, "`dinner`")
}
