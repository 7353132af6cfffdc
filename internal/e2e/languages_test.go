package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// The two programs do the same: box a holds plain config, box b holds secret config, and a's password is exported.
const (
	shopInTypeScript = `const config = new pulumi.Config();
const a = new Box("a", { content: config.require("size") });
new Box("b", { content: config.requireSecret("token") });
export const size = a.content;
export const password = a.password;
`
	shopInGo = `package main

import (
	"example.com/infra/testbed"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		a, err := testbed.NewBox(ctx, "a", pulumi.Map{"content": pulumi.String(config.Require(ctx, "size"))})
		if err != nil {
			return err
		}
		ctx.Export("size", a.Content)
		ctx.Export("password", a.Password)
		_, err = testbed.NewBox(ctx, "b", pulumi.Map{"content": config.RequireSecret(ctx, "token")})
		return err
	})
}
`
)

func TestLifeOfATypeScriptStack(t *testing.T) {
	job := newJob(t)
	job.TypeScript(shopInTypeScript)
	checkLifeOfTheShop(t, job)
}

func TestLifeOfAGoStack(t *testing.T) {
	job := newJob(t)
	job.GoProgram(map[string]string{"main.go": shopInGo})
	checkLifeOfTheShop(t, job)
}

func checkLifeOfTheShop(t *testing.T, job *testlab.Job) {
	const token = "tk-9d41c07be2a6"
	configured := with{"config-map": fmt.Sprintf("{size: large, token: {value: %s, secret: true}}", token)}

	preview := job.Pass("preview", configured)
	assert.Equal(t, `{"create":3}`, preview.Outputs["change-counts"])
	assert.Contains(t, preview.Summary, "large")
	assert.NotContains(t, published(job, preview), token)
	assert.Empty(t, preview.Said("warning"))
	assert.Empty(t, job.Boxes())

	up := job.Pass("up", configured)
	require.Equal(t, []string{"a", "b"}, job.Boxes())
	assert.Contains(t, testlab.Read(t, job.Cloud+"/b.box"), token)
	assert.Equal(t, "large", up.Outputs["size"])
	assert.Equal(t, passwordOfA, up.Outputs["password"])
	assert.JSONEq(t, `{"size": "large", "password": "[secret]"}`, up.Outputs["stack-outputs"])
	for _, secret := range []string{token, passwordOfA} {
		assert.Equal(t, "***", job.Masked(secret))
		assert.NotContains(t, published(job, up), secret)
		assert.NotContains(t, testlab.Read(t, stateFile(job)), secret)
	}

	unchanged := job.Pass("up", configured, with{"expect-no-changes": "true"})
	assert.Equal(t, "false", unchanged.Outputs["has-changes"])

	destroy := job.Pass("destroy")
	assert.Equal(t, `{"delete":3}`, destroy.Outputs["change-counts"])
	assert.Empty(t, job.Boxes())
}

func TestPolicyPackInTypeScript(t *testing.T) {
	job := newJob(t)
	job.Program("a: {content: public}")
	pack := job.PolicyPack("rules", `import { PolicyPack } from "@pulumi/policy";
import { getStack } from "@pulumi/pulumi";

new PolicyPack("house-rules", {
  policies: [{
    name: "no-public",
    description: "Boxes are private.",
    enforcementLevel: "mandatory",
    validateResource: (resource, report) => {
      if (resource.props.content === "public") {
        report("A box of " + getStack() + " must not be public.");
      }
    },
  }],
});
`)
	step := job.Fail("policy", "up", with{"policyPacks": pack})
	assert.Contains(t, step.Said("error"), "house-rules/no-public")
	assert.Contains(t, step.Said("error"), "A box of dev must not be public.")
	assert.Empty(t, job.Boxes())
}

// The workflow runs the sample programs on a release of Pulumi. These two tests keep them, and their check, working.
func TestSampleProgramInTypeScript(t *testing.T) {
	job := newJob(t)
	job.InstallNodeSDK(".")
	checkSampleProgram(t, job, "typescript")
}

func TestSampleProgramInGo(t *testing.T) {
	job := newJob(t)
	job.InstallGo()
	checkSampleProgram(t, job, "go")
}

func checkSampleProgram(t *testing.T, job *testlab.Job, language string) {
	const password = "dummy-3e9b7c41d05a"
	require.NoError(t, os.CopyFS(job.Workspace, os.DirFS(testlab.SampleProgram(language))))
	step := job.Pass("up", with{"config-map": fmt.Sprintf("{audience: world, password: {value: %s, secret: true}}", password)})

	outputs, err := json.Marshal(step.Outputs)
	require.NoError(t, err)
	env := []string{"OUTPUTS=" + string(outputs), "PASSWORD=" + password}
	check := filepath.Join(testlab.Root(), ".ci", "check-sample.js")
	assert.Contains(t, testlab.Run(t, job.Workspace, env, "node", check), "the password is hidden")
}

func TestFailuresOfAGoProgram(t *testing.T) {
	job := newJob(t)
	job.GoProgram(map[string]string{"main.go": "package main\n\nfunc main() { missing() }\n"})
	assert.Contains(t, job.Fail("program", "preview").Said("error"), "undefined: missing")

	job.GoProgram(map[string]string{"main.go": "package main\n\nfunc main() { panic(\"no stock\") }\n"})
	step := job.Fail("program", "preview")
	assert.Contains(t, step.Said("error"), "no stock")
	assert.Contains(t, step.File("stdout-file"), "example.com/infra/main.go:3")
}
