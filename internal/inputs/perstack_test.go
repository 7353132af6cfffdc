package inputs

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/stacks"
)

var stepEnv = environ.Env{"PHRASE": "the phrase of prod", "EMPTY": "", "OTHER": "stays: true"}

func parseWithPerStack(t *testing.T, perStack string, more Values) Inputs {
	values := Values{"command": "up", "stacks": "all", "per-stack": perStack}
	maps.Copy(values, more)
	return Parse(values, t.TempDir(), stepEnv)
}

func settingsFor(t *testing.T, key, perStack string, more Values) (Settings, error) {
	settings, err := parseWithPerStack(t, perStack, more).Settle(actions.Trigger{}, nil)
	if err != nil {
		return settings, err
	}
	projectName, stackName, _ := strings.Cut(key, "/")
	return settings.ForStack(stacks.Named{Project: project.Named(projectName, t.TempDir()), Name: stackName})
}

func TestLoginDisplacesOnlyTheKeysOfEarlierEntries(t *testing.T) {
	const perStack = `
"*": {env: {AWS_ACCESS_KEY_ID: of-dev, AWS_SECRET_ACCESS_KEY: {from: EMPTY}, AWS_REGION: eu, ARM_CLIENT_SECRET: of-dev}}
prod: {aws-role: "arn:aws:iam::222222222222:role/deploy", env: {AWS_PROFILE: of-prod}}`
	settings, err := settingsFor(t, "app/prod", perStack, nil)
	require.NoError(t, err)
	assert.Equal(t, environ.Env{"AWS_REGION": "eu", "ARM_CLIENT_SECRET": "of-dev", "AWS_PROFILE": "of-prod"}, settings.Tools.Env)
	assert.Equal(t, "of-dev", settings.Tools.Displaced["AWS_ACCESS_KEY_ID"])
	assert.Empty(t, settings.StepAccount.Logins)
}

func TestEntriesApplyInTheirOrder(t *testing.T) {
	const perStack = `
"*":
  env: {REGION: eu, SIZE: 1}
  config-map: {db: {zone: a, size: 1}}
  azure-tenant-id: tenant
  azure-client-id: of-all
prod:
  Forbid: [delete, "replace **::db"]
  require-approvals: 2
  env: {SIZE: 2, PULUMI_CONFIG_PASSPHRASE: {from: PHRASE}}
  config-map: {"app:tag": v2, db.size: {value: 2, path: true}, key: {from: PHRASE}}
  azure-client-id: of-prod
dns/prod:
  forbid: ""
  refresh: false
  target: urn:a
`
	step := Values{"config-map": "{tag: v1, kept: 1}", "forbid": "create", "refresh": "true"}
	for _, text := range []string{perStack, "\uFEFF" + strings.ReplaceAll(perStack, "\n", "\r\n\r\n")} {
		prod, err := settingsFor(t, "app/prod", text, step)
		require.NoError(t, err)
		assert.Equal(t, environ.Env{"REGION": "eu", "SIZE": "2", "PULUMI_CONFIG_PASSPHRASE": "the phrase of prod"}, prod.Tools.Env)
		assert.Len(t, prod.Deploy.Gates.Forbid, 2)
		assert.Equal(t, 2, prod.Approvals)
		assert.Equal(t, "of-prod", prod.Tools.Logins.AzureClientID)
		var keys []string
		for _, entry := range prod.Deploy.Config.Entries {
			keys = append(keys, entry.Key)
			assert.Equal(t, entry.Key == "key", entry.Secret)
		}
		assert.Equal(t, []string{"kept", "db", "app:tag", "db.size", "key"}, keys)
	}
	staging, err := settingsFor(t, "app/staging", perStack, step)
	require.NoError(t, err)
	assert.Equal(t, environ.Env{"REGION": "eu", "SIZE": "1"}, staging.Tools.Env)
	assert.Len(t, staging.Deploy.Gates.Forbid, 1)
	assert.True(t, staging.Deploy.Operation.Refresh)
	dns, err := settingsFor(t, "dns/prod", perStack, step)
	require.NoError(t, err)
	assert.Empty(t, dns.Deploy.Gates.Forbid)
	assert.False(t, dns.Deploy.Operation.Refresh)
	assert.True(t, dns.Deploy.Operation.IsPartial())
}

func TestMistakesInPerStack(t *testing.T) {
	for text, want := range map[string]string{
		"*/prod: {forbid: delete}":                             "needs quotes",
		"[prod]":                                               "is not a map from patterns",
		`"[": {diff: true}`:                                    "is not a pattern",
		"prod: delete":                                         "is not a map of env and inputs",
		"prod: {forbidd: delete}":                              `"prod": forbidd: is neither env nor an input`,
		"prod: {plugins: aws 1.0.0}":                           "plugins: holds for the whole step",
		"prod: {accept: x}":                                    "accept: holds for the whole step",
		"prod: {args: --preview-only}":                         "--preview-only holds for the whole step",
		"prod: {forbid: delete, FORBID: create}":               "is given twice",
		"prod: {forbid: remove}":                               "a rule starts with",
		"prod: {forbid: }":                                     "forbid: has no value",
		`prod: {aws-role: ""}`:                                 "aws-role: is empty",
		"prod: {aws-role: deploy}":                             "is not a role's ARN",
		"prod: {azure-client-id: a}":                           "for app/prod: azure-client-id, azure-tenant-id: give both",
		"prod: {gcp-service-account: a@b}":                     "gcp-identity-provider: is needed",
		"prod: {plan: plan.json}":                              "plan: is about one stack",
		"prod: {config-file: a.yaml}":                          "config-file: is about one stack",
		"prod: {config-map: {db: {password: {from: PHRASE}}}}": "can only be a whole value",
		"prod: {config-map: 'a: {from: UNSET}'}":               "variable UNSET is unset or empty",
		"prod: {env: [A]}":                                     "env: is not a map",
		"prod: {env: {A: {form: B}}}":                          "env: A: is neither text nor {from: NAME}",
		"prod: {env: {PULUMI_HOME: /x}}":                       "PULUMI_HOME: holds for the whole step",
		"prod: {env: {A: {from: PATH}}}":                       "PATH is the runner's own",
		"prod: {env: {A: {from: UNSET}}}":                      "variable UNSET is unset or empty",
		"prod: {env: {A: {from: EMPTY}}}":                      "variable EMPTY is unset or empty",
		"prod: {cloud-url: {from: UNSET}}":                     "for app/prod: per-stack: cloud-url: the step's variable UNSET",
		"prod: {config-map: {a: {value: {from: UNSET}}}}":      "variable UNSET is unset or empty",
		"prod: {config-map: {a: {secret: true}}}":              "has no value",
	} {
		_, err := settingsFor(t, "app/prod", text, nil)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestUnsetVariableMattersOnlyWhereItIsNeeded(t *testing.T) {
	const unset = "prod: {cloud-url: {from: UNSET}, env: {PULUMI_CONFIG_PASSPHRASE: {from: UNSET}}}\n"
	const overruled = unset + "app/prod: {cloud-url: 's3://a'}\n"
	_, err := settingsFor(t, "app/staging", unset, nil)
	require.NoError(t, err)
	_, err = settingsFor(t, "app/prod", overruled, Values{"command": "status"})
	require.NoError(t, err)
	settings, err := settingsFor(t, "app/prod", overruled, nil)
	require.ErrorContains(t, err, "PULUMI_CONFIG_PASSPHRASE")
	assert.Error(t, settings.Tools.Problem, "whoever reads the stack all the same must not use the job's credentials")
}

func TestRecordOfOneStackMakesTheStepComment(t *testing.T) {
	settings, err := parseWithPerStack(t, "prod: {require-previewed: true}", Values{"command": "preview", "may-differ": "** a"}).Settle(actions.Trigger{}, nil)
	require.NoError(t, err)
	assert.True(t, settings.Publish.Comment)
	assert.False(t, settings.Deploy.Gates.WriteRecord)
	assert.Empty(t, settings.Warnings)
}

func TestTakenVariablesAreHiddenEvenBesideAMistake(t *testing.T) {
	given := parseWithPerStack(t, "prod: {forbidd: x, env: {A: {from: PHRASE}, API_TOKEN: written-in-place}}", nil)
	secrets := &redact.Set{}
	given.Hide(actions.NewLog(io.Discard, secrets, false))
	assert.Equal(t, "***, ***, stays", secrets.Text("the phrase of prod, written-in-place, stays"))
	assert.Equal(t, environ.Env{"EMPTY": "", "OTHER": "stays: true"}, given.WithoutTaken())
}

func TestConfigMapFromAVariableHasOnlySecrets(t *testing.T) {
	settings, err := settingsFor(t, "app/prod", "prod: {config-map: {from: OTHER}}", nil)
	require.NoError(t, err)
	require.Len(t, settings.Deploy.Config.Secrets(), 1)
	assert.Equal(t, "stays", settings.Deploy.Config.Entries[0].Key)
}
