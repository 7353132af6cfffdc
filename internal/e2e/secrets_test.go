package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

type setting struct {
	Value       string
	ObjectValue any
	Secret      bool
}

func config(job *testlab.Job, args ...string) map[string]setting {
	return decoded[map[string]setting](job.T, job.Pulumi(append([]string{"config", "--json", "--show-secrets", "--stack=dev"}, args...)...))
}

// eitherDecrypter runs a test with the state decrypted in our own process, and by the CLI, as it is behind a wrapper.
func eitherDecrypter(t *testing.T, test func(t *testing.T, job *testlab.Job)) {
	t.Parallel()
	t.Run("in process", func(t *testing.T) { test(t, newPassphraseJob(t)) })
	t.Run("through the CLI", func(t *testing.T) {
		job := newPassphraseJob(t)
		job.Wrap(`exec "$REAL" "$@"`)
		test(t, job)
	})
}

func TestSecretOutputsAreMaskedLeafByLeaf(t *testing.T) {
	eitherDecrypter(t, func(t *testing.T, job *testlab.Job) {
		job.Program("a: {}", `outputs: {db: {password: "${a.password}", port: 1, tls: true}, pin: {fn::secret: "x9"},`+
			` kube: {fn::secret: "{\n  \"kind\": \"Config\",\n  \"users\": [{\"token\": \"a<b>c???~~~\"}]\n}"}}`)
		step := job.Pass("up")
		assert.JSONEq(t, `{"password": "`+passwordOfA+`", "port": 1, "tls": true}`, step.Outputs["db"])
		assert.JSONEq(t, `{"db": "[secret]", "kube": "[secret]", "pin": "[secret]"}`, step.Outputs["stack-outputs"])
		for _, secret := range []string{passwordOfA, "x9", "a<b>c???~~~", `a\u003cb\u003ec???~~~`, base64.URLEncoding.EncodeToString([]byte("a<b>c???~~~")), "open sesame"} {
			assert.Equal(t, "***", job.Masked(secret), secret)
		}
		assert.Equal(t, "{ 1 true } Config", job.Masked("{ 1 true } Config"))
	})
}

func TestSecretsOfAFailedRunStayOnTheRunner(t *testing.T) {
	eitherDecrypter(t, func(t *testing.T, job *testlab.Job) {
		job.Env["CLOUD_API_KEY"] = "key-from-the-environment"
		job.OnPullRequest("abc1234")
		job.Program("a: {leakPassword: true}", `b: {content: "${a.id}", fail: "refused key-from-the-environment and `+passwordOfA+`"}`)
		step := job.Fail("resource", "up", with{"comment-on-pr": "true", "color": "always"})
		assert.Contains(t, job.GitHub.Comments[0].Body, "refused *** and ***")
		assert.NotRegexp(t, passwordOfA+"|key-from-the|\x1b", published(job, step)+step.Said("error"))
		assert.Contains(t, step.Log(), "\x1b[")
		assert.NoDirExists(t, filepath.Join(filepath.Dir(step.Outputs["stdout-file"]), "raw"))

		job.Pulumi("config", "set", "--secret", "--path", "db.password", "from-the-stack-file", "--stack=dev")
		job.Pulumi("config", "set", "--path", "db.host", "plain-host-name", "--stack=dev")
		job.Program(`a: {leakPassword: true, warn: "plain-host-name ` + base64.URLEncoding.EncodeToString([]byte("from-the-stack-file")) + `"}`)
		log := job.Pass("up").Log()
		assert.Contains(t, log, "the password is ***")
		assert.Contains(t, log, "warning: plain-host-name ***")
	})
}

func TestLongSecretIsHiddenWherePulumiCutsIt(t *testing.T) {
	job := newPassphraseJob(t)
	job.Env["DEPLOY_TOKEN"] = strings.Repeat("0123456789", 25)
	job.Program(`a: {content: "` + job.Env["DEPLOY_TOKEN"] + `"}`)
	step := job.Pass("preview", with{"diff": "true"})
	assert.NotContains(t, published(job, step)+step.Log(), "0123456789")
}

func TestGuessedSecretsLeaveStackOutputsAlone(t *testing.T) {
	job := newPassphraseJob(t)
	job.Env["SECRET_ID"] = "prod/database"
	job.Program("outputs: {id: prod/database}")
	step := job.Pass("up")
	assert.JSONEq(t, `{"id": "prod/database"}`, step.Outputs["stack-outputs"])
	assert.NotContains(t, step.File("report-file"), "prod/database")
}

func TestNoTextLeavesWhenSecretsCannotBeRead(t *testing.T) {
	job := newPassphraseJob(t)
	job.OnPullRequest("abc1234")
	job.Program("a: {leakPassword: true}", `outputs: {id: "${a.id}", password: "${a.password}"}`)
	job.Wrap(`if [[ "$*" = *--show-secrets* && -e $TESTBED_CLOUD/a.box ]]; then echo "error: the backend is away" >&2; exit 1; fi; exec "$REAL" "$@"`)
	step := job.Fail("other", "up", with{"comment-on-pr": "true"})
	assert.NotContains(t, published(job, step)+step.Summary, "the password is")
	assert.Equal(t, []string{"0", "a"}, []string{step.Outputs["exit-code"], step.Outputs["id"]})
	assert.Contains(t, step.Said("error"), "succeeded, but")

	job.Program("a: {leakPassword: true, content: 2}")
	assert.NotContains(t, job.Fail("other", "up").Log(), "the password is", "nothing starts without the present secrets")
}

func TestChildrenGetNoSecretOfOurs(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program()
	job.Env = job.Env.With(map[string]string{"ACTIONS_RUNTIME_TOKEN": "runtime", "GITHUB_TOKEN": "of-the-user", "PULUMI_OPTION_SHOW_SECRETS": "true"})
	job.Wrap(`echo "$*" >>../arguments; cat /proc/$$/environ >>../environments; exec "$REAL" "$@"`)
	job.Pass("up", with{"config-map": `{a: plain-text, b: {value: 2}, c: [3], d.e: {value: 4, path: true}, pw: {value: "hunter2\nline two\n", secret: true}}`})
	arguments, environments := testlab.Read(t, job.Root+"/arguments"), testlab.Read(t, job.Root+"/environments")
	assert.NotRegexp(t, "hunter2|plain-text|file://", arguments)
	assert.NotRegexp(t, "INPUT_|ACTIONS_RUNTIME_TOKEN|SHOW_SECRETS|"+testlab.WorkflowToken, environments)
	assert.Contains(t, environments, "GITHUB_TOKEN=of-the-user")
	assert.Equal(t, setting{Value: "hunter2\nline two\n", Secret: true}, config(job)["shop:pw"])
}

func TestConfigArrivesIntact(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program()
	job.Write("Pulumi.dev.yaml", "# keep me\nconfig:\n  shop:db:\n    host: old\n    ratio: 2.5\n")
	step := job.Pass("preview", with{"config-map": `
  aws:region: {value: eu-west-1}
  a.b: {value: 1.10}
  empty: {value: ""}
  nothing: {value: null}
  tags: {value: {ids: [1, "2", 0012], on: true, none: {}}}
  db.host: {value: new, path: true}
  db.password: {value: path-secret, path: true, secret: true}
  login: {value: {user: somebody, keys: [key-number-one]}, secret: true}
  mixed: {value: {port: 5432}, secret: true}
  huge: ` + strings.Repeat("x", 100_000)})
	got := config(job)
	for key, value := range map[string]string{
		"aws:region": "eu-west-1", "shop:a.b": "1.10", "shop:empty": "", "shop:nothing": "null", "shop:huge": strings.Repeat("x", 100_000),
		"shop:tags":  `{"ids":[1,"2","0012"],"none":{},"on":true}`,
		"shop:db":    `{"host":"new","password":"path-secret","ratio":2.5}`,
		"shop:login": `{"keys":["key-number-one"],"user":"somebody"}`,
		"shop:mixed": `{"port":5432}`,
	} {
		assert.Equal(t, value, got[key].Value, key)
	}
	assert.NotNil(t, got["shop:login"].ObjectValue)
	file := testlab.Read(t, filepath.Join(job.Workspace, "Pulumi.dev.yaml"))
	assert.Contains(t, file, "# keep me")
	assert.NotRegexp(t, "path-secret|somebody|port", file)
	assert.Contains(t, step.Said("warning"), `"a.b" keeps the spelling`)

	job.Env["PULUMI_CONFIG_PASSPHRASE"] = "not the right one"
	failed := job.Fail("auth", "preview", with{"config-map": "{fresh: 1, list: [1], pw: {value: never-shown, secret: true}}"})
	assert.Contains(t, failed.Said("error"), `"pw"`)
	assert.Equal(t, file, testlab.Read(t, filepath.Join(job.Workspace, "Pulumi.dev.yaml")), "nothing is half applied")
}

func TestConfigFileAndConfigFrom(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("config: {size: {type: string}}", `outputs: {size: "${size}"}`)
	job.Write("other.yaml", "config: {shop:size: small}")
	assert.Equal(t, "large", job.Pass("up", with{"config-file": "other.yaml", "config-map": "size: large"}).Outputs["size"])
	assert.Contains(t, testlab.Read(t, filepath.Join(job.Workspace, "other.yaml")), "large")

	job.Pulumi("config", "set", "--secret", "size", "copied-secret", "--stack=dev")
	step := job.Start("up", with{"stack-name": "pr-1", "config-from": "missing"}).Wait()
	assert.NotZero(t, step.Code)
	assert.NotContains(t, job.Pulumi("stack", "ls"), "pr-1", "a stack without its config is not left behind")
	assert.Equal(t, "copied-secret", job.Pass("up", with{"stack-name": "pr-1", "config-from": "dev"}).Outputs["size"])
	assert.Equal(t, "***", job.Masked("copied-secret"))
}

func TestVaultStackKeepsItsProvider(t *testing.T) {
	job := newPassphraseJob(t)
	job.Env = job.Env.With(testlab.Vault(t))
	job.Program("a: {}", `outputs: {password: "${a.password}"}`)
	stackFile := filepath.Join(job.Workspace, "Pulumi.dev.yaml")
	job.Write("Pulumi.dev.yaml", "secretsprovider: hashivault://key\n")
	assert.Contains(t, job.Pass("up", with{"secrets-provider": "passphrase"}).Said("warning"), "this stack uses hashivault://key")

	require.NoError(t, os.Remove(stackFile))
	step := job.Pass("up", with{"secrets-provider": "passphrase", "config-map": "pw: {value: hunter2, secret: true}"})
	assert.Contains(t, step.Said("warning"), "this stack uses hashivault://key")
	assert.Equal(t, passwordOfA, step.Outputs["password"])
	state := testlab.Read(t, stateFile(job))
	assert.Contains(t, state, "hashivault://key")

	for _, other := range []string{"encryptionsalt: v1:made:by:an:earlier:step", "secretsprovider: hashivault://other"} {
		job.Write("Pulumi.dev.yaml", other)
		assert.Contains(t, job.Fail("input", "up").Said("error"), "would move the stack")
	}

	require.NoError(t, os.Remove(stackFile))
	job.Env["VAULT_SERVER_TOKEN"] = "a-wrong-token"
	assert.Contains(t, job.Fail("auth", "up").Said("error"), "cannot be decrypted")
	assert.Equal(t, state, testlab.Read(t, stateFile(job)))
}

func TestWrongOrMissingPassphrase(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}")
	job.Pass("up")
	state := testlab.Read(t, stateFile(job))
	job.Program("a: {}", "b: {}")
	job.Env["PULUMI_CONFIG_PASSPHRASE"] = "not the right one"
	assert.Contains(t, job.Fail("auth", "up").Said("error"), "The passphrase is wrong")
	require.NoError(t, os.Remove(filepath.Join(job.Workspace, "Pulumi.dev.yaml")))
	job.Fail("auth", "up")
	delete(job.Env, "PULUMI_CONFIG_PASSPHRASE")
	assert.Contains(t, job.Fail("auth", "up").Said("error"), "The passphrase is missing")
	job.Fail("auth", "up", with{"stack-name": "new"})
	assert.Equal(t, state, testlab.Read(t, stateFile(job)))
	assert.NoFileExists(t, strings.Replace(stateFile(job), "dev.json", "new.json", 1))
}

func TestOIDC(t *testing.T) {
	job := newPassphraseJob(t)
	cloud := testlab.NewCloud(t)
	job.Program("a: {}")
	inputs := with{"cloud-url": cloud.URL, "stack-name": "octo/dev", "oidc-organization": "octo", "oidc-team": "ops"}
	assert.Contains(t, job.Fail("auth", "up", inputs).Said("error"), "id-token: write")
	job.Env = job.Env.With(cloud.OIDCEnv())
	assert.Contains(t, job.Fail("auth", "", inputs, with{"oidc-organization": "other"}).Said("error"), "no policy allows this")

	job.Pass("", inputs)
	assert.Equal(t, "team:ops", cloud.Exchange["scope"])
	assert.Equal(t, "urn:pulumi:token-type:access_token:team", cloud.Exchange["requested_token_type"])
	assert.Equal(t, "octo", job.Shell("pulumi whoami"))
	assert.Equal(t, "*** ***", job.Masked(testlab.CloudToken+" "+cloud.Exchange["subject_token"].(string)))
	job.Pass("up", inputs, with{"oidc-team": "", "oidc-user": "me"})
	assert.Equal(t, "user:me", cloud.Exchange["scope"])
	job.Pass("", inputs, with{"oidc-team": "", "oidc-scope": "admin", "oidc-expiration": "900"})
	assert.Equal(t, "admin", cloud.Exchange["scope"])
	assert.EqualValues(t, 900, cloud.Exchange["expiration"])

	job.Finish()
	assert.Empty(t, job.Env["PULUMI_ACCESS_TOKEN"])
	assert.Empty(t, job.Shell("grep -rl "+testlab.CloudToken+" ../pulumi ../home ../temp ../tmp || true"))
}

func TestForkUnderPullRequestTargetWarns(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program()
	base := testlab.Commit(t, job.Workspace)
	job.On("pull_request_target", base, map[string]any{"pull_request": map[string]any{"head": map[string]any{"repo": map[string]string{"full_name": "stranger/infra"}}}})
	assert.Empty(t, job.Pass("preview").Said("warning"), "the base branch is checked out")
	testlab.Commit(t, job.Workspace)
	assert.Contains(t, job.Pass("preview").Said("warning"), "a fork's code")
}
