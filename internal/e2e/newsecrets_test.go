package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func passwordOf(box string) string { return "pw-" + box + "-5c1e77b09d" }

// everythingOf is the log and all that is published.
func everythingOf(job *testlab.Job, step *testlab.Step) string {
	return step.Log() + step.Summary + published(job, step)
}

func TestNewSecretStaysOutOfTheLogHoweverItIsPrinted(t *testing.T) {
	const program = `const a = new Box("a", {leakPassword: true});
const own = "tea for " + "two";
console.log("console says", own);
a.password.apply(password => {
  console.log("console says", password);
  console.error("stderr says", Buffer.from(password).toString("base64"));
  pulumi.log.info("info says " + Buffer.from(password).toString("hex"));
  pulumi.log.warn("warning says " + password, a);
});
new Box("b", {content: pulumi.unsecret(a.password)});
new Box("c", {content: pulumi.secret(own), seconds: 1}, {dependsOn: [a]});
export const copy = pulumi.unsecret(a.password);`
	t.Parallel()
	for name, inputs := range map[string]with{"rows": {"color": "always"}, "diff": {"diff": "true"}, "many stacks": allStacks} {
		t.Run(name, func(t *testing.T) {
			job := newPassphraseJob(t)
			job.TypeScript(program)
			job.Write("Pulumi.dev.yaml", "")
			step := job.Pass("up", inputs)
			secret := []byte(passwordOfA)
			for _, form := range []string{passwordOfA, base64.StdEncoding.EncodeToString(secret), hex.EncodeToString(secret), "tea for two"} {
				assert.NotContains(t, everythingOf(job, step), form)
			}
			for _, line := range []string{"console says ***", "stderr says ***", "info says ***", "warning says ***", "the password is ***"} {
				assert.Contains(t, step.Log(), line)
			}
		})
	}
}

func TestLongWaitSaysWhyAndKeepsItsSecret(t *testing.T) {
	job := newPassphraseJob(t)
	job.TypeScript(`new Box("a", {leakPassword: true, seconds: 0.01, status: "waiting for pod web-7d9f8b6c5-x2kq9"});`)
	release := job.HoldBox("a")
	step := job.Start("up")
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "testbed:index:Box a creating") })
	assert.NotContains(t, step.Log(), "the password is", "progress does not wait with the messages")
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "waiting for pod ***") })
	release()
	step.Passes()
	assert.Regexp(t, `(?s)the password is \*\*\*.*In full:.*waiting for pod web-7d9f8b6c5-x2kq9`, step.Log())
	assert.NotContains(t, everythingOf(job, step), passwordOfA)
}

func TestOnlyWaitingTextMakesARunReadTheState(t *testing.T) {
	job := newPassphraseJob(t)
	job.Wrap(`echo "$*" >>../calls; exec "$REAL" "$@"`)
	exports := func() int { return strings.Count(testlab.Read(t, job.Root+"/calls"), "stack export") }
	job.TypeScript(`new Box("b", {seconds: 1}, {dependsOn: [new Box("a")]});`)
	job.Pulumi("stack", "init", "dev")
	job.Pass("up")
	assert.Equal(t, 2, exports(), "one before the update, and one after it")

	job.TypeScript(`new Box("d", {seconds: 0.01}, {dependsOn: [new Box("c", {leakPassword: true})]});`)
	release := job.HoldBox("d")
	step := job.Start("up")
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "the password is ***") })
	release()
	assert.NotContains(t, step.Passes().Log(), "In full:", "the line has not had to wait until it was overdue")
}

func TestAnnotationsHaveNoNewSecret(t *testing.T) {
	const program = `new Box("a").password.apply(password => { throw new Error("cannot log in with " + password); });`
	t.Parallel()
	t.Run("of many stacks", func(t *testing.T) {
		job := newPassphraseJob(t)
		job.TypeScript(program)
		job.Write("Pulumi.dev.yaml", "")
		step := job.Start("up", allStacks).Wait()
		assert.Contains(t, step.Said("error"), "cannot log in with ***")
		assert.NotContains(t, everythingOf(job, step), passwordOfA)
	})
	t.Run("if the state cannot be read", func(t *testing.T) {
		job := newPassphraseJob(t)
		job.TypeScript(program)
		job.Wrap(`if [[ "$*" = *--show-secrets* && -e $TESTBED_CLOUD/a.box ]]; then echo "error: access denied" >&2; exit 1; fi; exec "$REAL" "$@"`)
		step := job.Fail("program", "up")
		assert.Contains(t, step.Said("error"), "cannot log in with ***")
		assert.NotContains(t, everythingOf(job, step), passwordOfA)
	})
}

func TestSecretOfAFailedCreateIsHidden(t *testing.T) {
	job := newPassphraseJob(t)
	job.TypeScript(`new Box("a", {warn: pulumi.secret("issued " + "q8ZrT3xWv1LmN5bK"), fail: "request 7Hq2Lw9Zr4Xc8Mv1 was refused"});`)
	step := job.Fail("resource", "up")
	assert.NotContains(t, everythingOf(job, step), "q8ZrT3xWv1LmN5bK")
	assert.Contains(t, step.Said("error"), "request 7Hq2Lw9Zr4Xc8Mv1 was refused")
}

func TestCancelledStepAndItsPostStepShowNoNewSecret(t *testing.T) {
	job := newPassphraseJob(t)
	job.TypeScript(`new Box("a", {leakPassword: true, seconds: 0.01, failDelete: "cannot delete with ` + passwordOfA[:3] + `" + "` + passwordOfA[3:] + `"});`)
	release := job.HoldBox("a")
	step := job.Start("up", with{"destroy-on-exit": "true"})
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "testbed:index:Box a creating") })
	step.Cancel()
	assert.Contains(t, step.Log(), "the password is ***")
	assert.NotContains(t, everythingOf(job, step), passwordOfA)
	release()
	post := job.Post(step)
	assert.Contains(t, post.Said("error"), "cannot delete with ***")
	assert.NotContains(t, post.Log(), passwordOfA)
}

func TestNewSecretsPrintedAtRandomMoments(t *testing.T) {
	t.Parallel()
	printers := []string{"console.log", "console.error", "pulumi.log.info", "pulumi.log.warn"}
	encodings := []string{"utf8", "base64", "hex"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			job := newPassphraseJob(t)
			random := rand.New(rand.NewPCG(seed, 0))
			const boxes = 12
			var program strings.Builder
			for i := range boxes {
				after := ""
				if i > 0 && random.IntN(2) == 0 {
					after = fmt.Sprint("b", random.IntN(i))
				}
				fmt.Fprintf(&program, "const b%d: Box = new Box(\"b%d\", {seconds: %.2f, leakPassword: %t}, {dependsOn: [%s]});\n",
					i, i, random.Float64()/2, random.IntN(2) == 0, after)
				fmt.Fprintf(&program, "b%d.password.apply(async p => { await new Promise(go => setTimeout(go, %d)); %s(\"line %d has \" + Buffer.from(p).toString(%q)); });\n",
					i, random.IntN(500), printers[random.IntN(len(printers))], i, encodings[random.IntN(len(encodings))])
			}
			job.TypeScript(program.String())
			step := job.Pass("up", with{"diff": fmt.Sprint(seed%2 == 1)})
			for i := range boxes {
				secret := []byte(passwordOf(fmt.Sprint("b", i)))
				assert.Contains(t, step.Log(), fmt.Sprintf("line %d has ***", i))
				for _, form := range []string{string(secret), base64.StdEncoding.EncodeToString(secret), hex.EncodeToString(secret)} {
					assert.NotContains(t, everythingOf(job, step), form)
				}
			}
		})
	}
}
