package pulumi

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
)

const (
	rootURN = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev"
	boxURN  = "urn:pulumi:dev::shop::testbed:index:Box::a"
)

func TestOperationArguments(t *testing.T) {
	for name, c := range map[string]struct {
		operation       Operation
		args, previewed string
	}{
		"up": {Operation{Verb: Up, Refresh: true}, "up --yes --skip-preview --refresh", "preview --refresh"},
		"up with a plan keeps its own preview": {
			Operation{Verb: Up, Plan: "p", Extra: []string{"-f", "--show-sames"}}, "up --yes --plan=p --show-sames", "preview --show-sames",
		},
		"strict up":            {Operation{Verb: Up, Extra: []string{"--strict"}}, "up --yes --strict", "preview"},
		"up with a fresh plan": {Operation{Verb: Up, Plan: "p", PlanIsFresh: true}, "up --yes --skip-preview --plan=p", "preview"},
		"preview, saving":      {Operation{Verb: Preview, Plan: "p", ContinueOnError: true}, "preview --save-plan=p", "preview"},
		"refresh":              {Operation{Verb: Refresh, Replaces: []string{"r"}}, "refresh --yes --skip-preview", "refresh --preview-only"},
		"destroy that removes": {
			Operation{Verb: Destroy, Extra: []string{"--remove"}, Parallel: 2},
			"destroy --yes --skip-preview --parallel=2 --remove", "destroy --preview-only --parallel=2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			spell := func(o Operation) string {
				return strings.Replace(strings.Join(o.Args(), " "), " --non-interactive", "", 1)
			}
			assert.Equal(t, c.args, spell(c.operation))
			assert.Equal(t, c.previewed, spell(c.operation.Previewed()))
			assert.False(t, c.operation.Previewed().Writes())
		})
	}
}

func TestWhichOperationsArePartial(t *testing.T) {
	for name, c := range map[string]struct {
		operation Operation
		want      bool
	}{
		"whole":           {Operation{Verb: Refresh, TargetDependents: true, Message: "-t"}, false},
		"target":          {Operation{Verb: Refresh, Targets: []string{"a"}}, true},
		"exclude in args": {Operation{Verb: Refresh, Extra: []string{"--exclude", "a"}}, true},
		"short target":    {Operation{Verb: Refresh, Extra: []string{"-ta"}}, true},
	} {
		assert.Equal(t, c.want, c.operation.IsPartial(), name)
	}
}

func TestExtraArguments(t *testing.T) {
	for name, c := range map[string]struct {
		args    []string
		refused string
	}{
		"harmless":                {[]string{"--show-sames", "-y", "stack"}, ""},
		"long":                    {[]string{"--cwd=x"}, "--cwd"},
		"among other letters":     {[]string{"-ysprod"}, "--stack"},
		"letters of a value":      {[]string{"-mjs"}, ""},
		"a message with a dash":   {[]string{"-m", "- as before"}, ""},
		"another spelling":        {[]string{"--output", "json"}, "--output json"},
		"the usual format":        {[]string{"--output=default"}, ""},
		"a flag after a bare -m":  {[]string{"-m", "--json"}, "--json"},
		"a flag with a free text": {[]string{"--show-secrets=a b"}, "--show-secrets"},
	} {
		t.Run(name, func(t *testing.T) {
			err := CheckExtra(c.args)
			if c.refused == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.refused+" is refused")
		})
	}
}

func TestTakingFlagsOut(t *testing.T) {
	for text, want := range map[string]bool{"-y": false, "--on -y": true, "-y --on=false": false, "--on=false -y --on=maybe": true} {
		rest, on := TakeSwitch(strings.Fields(text), "--on")
		assert.Equal(t, want, on, text)
		assert.Equal(t, []string{"-y"}, rest, text)
	}
	for text, want := range map[string]string{"-y": "", "--plan a -y": "a", "--plan a -y --plan=b": "b"} {
		rest, value := TakeValue(strings.Fields(text), "--plan")
		assert.Equal(t, want, value, text)
		assert.Equal(t, []string{"-y"}, rest, text)
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"dev": "shop/dev", "organization/shop/dev": "shop/dev", "acme/dev": "acme/shop/dev", "acme/other/dev": "acme/other/dev",
	} {
		assert.Equal(t, want, FullName("shop", name))
	}
	assert.Equal(t, "acme/prod", SiblingName("acme/dev", "prod"))
	assert.Equal(t, "other/prod", SiblingName("acme/dev", "other/prod"))
}

func TestBackendOrder(t *testing.T) {
	loggedIn := t.TempDir()
	testlab.Write(t, filepath.Join(loggedIn, "credentials.json"), `{"current": "s3://login"}`)
	for name, c := range map[string]struct {
		env                       environ.Env
		ofProject, cloudURL, want string
	}{
		"environment": {environ.Env{"PULUMI_HOME": loggedIn, BackendVariable: "s3://env"}, "s3://project", "s3://input", "s3://env"},
		"project":     {environ.Env{"PULUMI_HOME": loggedIn}, "s3://project", "s3://input", "s3://project"},
		"cloud-url":   {environ.Env{"PULUMI_HOME": loggedIn}, "", "s3://input", "s3://input"},
		"login":       {environ.Env{"PULUMI_HOME": loggedIn}, "", "", "s3://login"},
		"none":        {environ.Env{"PULUMI_HOME": t.TempDir()}, "", "", CloudURL},
	} {
		backend, err := (&CLI{Version: newestTried}).ResolveBackend(t.Context(), c.env, c.ofProject, c.cloudURL)
		require.NoError(t, err)
		assert.Equal(t, c.want, backend, name)
	}
}

func TestBackendIdentityIgnoresCredentials(t *testing.T) {
	assert.Equal(t, BackendIdentity("postgres://db/state"), BackendIdentity("postgres://reader:pw@db/state/?sslmode=require"))
	assert.Equal(t, "s3://state?&&&", BackendIdentity("s3://state?profile=ci"))
	assert.NotEqual(t, BackendIdentity("s3://state"), BackendIdentity("s3://state?endpoint=minio"))
}

func TestHowConfigIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		configMap      string
		edits, secrets []string
	}{
		"text":          {configMap: "a: 1.10", edits: []string{`a="1.10"`}},
		"path is last":  {configMap: "{a.b: {value: 2, path: true}, a: {c: 1}}", edits: []string{`a={"c":1}`, "a.b=2"}},
		"secret text":   {configMap: "a: {value: s, secret: true}", secrets: []string{`a="s"`}},
		"secret path":   {configMap: "a.b: {value: s, secret: true, path: true}", edits: []string{`a.b=""`}, secrets: []string{`a.b="s"`}},
		"secret fields": {configMap: "a: {value: {b: s, c: [t]}, secret: true}", edits: []string{`a={"b":"","c":[""]}`}, secrets: []string{`a.b="s"`, `a.c[0]="t"`}},
		"secret number": {configMap: "a: {value: {b: 1}, secret: true}", secrets: []string{`a="{\"b\":1}"`}},
	} {
		t.Run(name, func(t *testing.T) {
			parsed, err := stackconfig.ParseMap(c.configMap)
			require.NoError(t, err)
			spell := func(entries []stackconfig.Entry) (texts []string) {
				for _, entry := range entries {
					texts = append(texts, entry.Path.String()+"="+jsontext.Compact(entry.Value))
				}
				return texts
			}
			plan := planConfig(parsed.Entries)
			assert.Equal(t, c.edits, spell(plan.edits))
			assert.Equal(t, c.secrets, spell(plan.secrets))
		})
	}
}

func wrapped(field, text string) string {
	return jsontext.Compact(object{sig.Key: sig.Secret, field: text})
}

func TestRelaxedPlanFreesOnlySecretAndVaryingValues(t *testing.T) {
	body := func(secret, varying string) string {
		return fmt.Sprintf(`{"ofANewerCLI": 1, "resourcePlans": {
			%q: {"goal": {"outputDiff": {"updates": {"token": %[2]s, "url": "u"}}}},
			%[3]q: {"goal": {"ofANewerCLI": 1, "inputDiff": {"adds": {"name": %[4]s, "size": 12345678901234567890}}}},
			"urn:pulumi:dev::shop::testbed:index:Box::gone": {"steps": ["delete"]}}}`, rootURN, secret, boxURN, varying)
	}
	unknown := `"` + sig.UnknownStringValue + `"`
	for name, frame := range map[string]string{"bare": "%s", "versioned": `{"version": 1, "plan": %s}`} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "plan.json")
			testlab.Write(t, path, fmt.Sprintf(frame, body(wrapped("ciphertext", "x"), `"box-1a2b"`)))
			names, err := PlannedOutputChanges(path)
			require.NoError(t, err)
			assert.Equal(t, []string{"token"}, names)

			require.NoError(t, RelaxPlan(path, func(urn, property string) bool { return urn == boxURN && property == "name" }))
			assert.JSONEq(t, fmt.Sprintf(frame, body(unknown, unknown)), testlab.Read(t, path))
			assert.Contains(t, testlab.Read(t, path), "12345678901234567890")
		})
	}
}

func TestStateIsReadAndRevealed(t *testing.T) {
	crypter := config.NewSymmetricCrypter(make([]byte, config.SymmetricCrypterKeyBytes))
	sealed := func(value string) string {
		ciphertext, err := crypter.EncryptValue(t.Context(), value)
		require.NoError(t, err)
		return wrapped("ciphertext", ciphertext)
	}
	state, err := DecodeState(strings.NewReader(fmt.Sprintf(`Logging in
		{"version": 3, "deployment": {"manifest": {}, "secrets_providers": {"type": "cloud", "state": {"url": "awskms://k", "encryptedkey": "e"}},
		"resources": [
			{"urn": %q, "type": "pulumi:pulumi:Stack", "outputs": {"n": 1.10, "db": %s}},
			{"urn": "urn:pulumi:dev::shop::pulumi:providers:hcloud::default", "type": "pulumi:providers:hcloud",
				"inputs": {"version": "1.0.0", "__internal": {"name": "terraform-provider", "version": "0.9.0"}}}],
		"pending_operations": [{"type": "creating", "resource": {"urn": %q, "inputs": {"pw": %s}}}]}}`,
		rootURN, sealed(`{"password": `+sealed(`"inner"`)+`}`), boxURN, sealed(`"pending"`))))
	require.NoError(t, err)
	assert.Equal(t, stackconfig.Encryption{Provider: "awskms://k", EncryptedKey: "e"}, state.Encryption)
	assert.Equal(t, "terraform-provider 0.9.0", state.Providers[0].Pin())
	assert.Equal(t, []string{"creating " + boxURN}, state.Pending)
	assert.Equal(t, 1, state.Resources())

	revealed, err := reveal(t.Context(), state, crypter)
	require.NoError(t, err)
	assert.Equal(t, object{"n": json.Number("1.10"), "db": object{"password": "inner"}}, revealed.Outputs)
	assert.Equal(t, object{"n": json.Number("1.10"), "db": "[secret]"}, state.PublicOutputs())
	assert.Equal(t, []redact.Secret{
		{Origin: redact.FromResource, Key: "pw", Value: "pending"},
		{Origin: redact.FromOutput, Key: "password", Value: "inner"},
		{Origin: redact.FromOutput, Key: "db", Value: object{"password": "inner"}},
	}, revealed.Secrets)

	_, err = reveal(t.Context(), state, config.NewErrorCrypter("wrong key"))
	require.ErrorContains(t, err, "wrong key")
}

func TestWhatIsNoState(t *testing.T) {
	for _, text := range []string{"", "hunter2", `{"deployment": {"resources": "hunter2"}}`, `{"deployment": {"resources": [{"urn": "a"}`} {
		_, err := DecodeState(strings.NewReader(text))
		require.ErrorIs(t, err, errNotAState, text)
	}
	for _, text := range []string{`{"version": 3, "deployment": null}`, `{"deployment": {"resources": null}}`} {
		state, err := DecodeState(strings.NewReader(text))
		require.NoError(t, err, text)
		assert.Equal(t, object{}, state.PublicOutputs())
	}
}

func TestWhichUpdateIsADeploy(t *testing.T) {
	for name, c := range map[string]struct {
		update Update
		want   bool
	}{
		"an up":      {Update{Kind: "update", Result: "succeeded"}, true},
		"a failure":  {Update{Kind: "update", Result: "failed"}, false},
		"a refresh":  {Update{Kind: "refresh", Result: "succeeded"}, false},
		"a targeted": {Update{Kind: "update", Result: "succeeded", Environment: map[string]string{"pulumi.flag.target": "set"}}, false},
	} {
		assert.Equal(t, c.want, c.update.IsDeploy(), name)
	}
}

func TestReplacesInArgumentsAreFound(t *testing.T) {
	all := Operation{Replaces: []string{"a"}, Extra: []string{"--replace", "b", "-y", "--target-replace=c"}}.WithAllReplaces()
	assert.Equal(t, Operation{Replaces: []string{"a", "b", "c"}, Targets: []string{"c"}, Extra: []string{"-y"}}, all)
}

func TestWindowsPathsGetForwardSlashes(t *testing.T) {
	assert.Equal(t, "file://D:/a/state", withForwardSlashes(`file://D:\a\state`, '\\'))
	assert.Equal(t, `s3://b/a\b`, withForwardSlashes(`s3://b/a\b`, '\\'))
	assert.Equal(t, `file:///a\b`, withForwardSlashes(`file:///a\b`, '/'))
}

func TestWhichReleasesHaveACapability(t *testing.T) {
	has := func(name string, capability Capability) bool { return (&CLI{Version: release(name)}).Has(capability) }
	assert.False(t, has("3.157.0", excludesResources))
	assert.True(t, has("3.158.0-alpha.1", excludesResources))
	assert.True(t, has("3.999.0", excludesResources))
	assert.True(t, has("3.260.0", hasKnownSecretsFormat))
	assert.False(t, has("3.999.0", hasKnownSecretsFormat))

	cli := &CLI{Version: release("3.165.0")}
	require.NoError(t, cli.CheckSupported(Operation{Verb: Destroy, RunProgram: true}))
	require.ErrorContains(t, cli.CheckSupported(Operation{Verb: Up, RunProgram: true}), "run-program: Pulumi 3.165.0 has no --run-program for up")
}

func TestEncryptedLoginIsAskedOfTheCLI(t *testing.T) {
	home := t.TempDir()
	env := environ.Env{"PULUMI_HOME": home}
	testlab.Write(t, filepath.Join(home, credentialsFile), `{"$pulumiSecureStore": 1, "backend": "none"}`)
	// No keyring is at hand to write a real envelope, so a script answers for the CLI that could open one.
	for link, want := range map[string]string{"s3://state": "s3://state", "https://app.pulumi.example/me": "https://api.pulumi.example"} {
		script := filepath.Join(t.TempDir(), "pulumi")
		testlab.Write(t, script, "#!/bin/sh\necho '{\"url\": \""+link+"\"}'\n")
		backend, err := (&CLI{Path: script, Version: newestTried}).ResolveBackend(t.Context(), env, "", "")
		require.NoError(t, err)
		assert.Equal(t, want, backend)
	}
	cli := &CLI{Path: filepath.Join(testlab.Tool(t, "pulumi"), "pulumi"), Version: newestTried}
	_, err := cli.ResolveBackend(t.Context(), Environment(env), "", "")
	require.ErrorContains(t, err, "the stored login is encrypted")
}

func TestVersionIsNotedForOneFileAsItIs(t *testing.T) {
	env := environ.Env{"RUNNER_TOOL_CACHE": t.TempDir(), "PULUMI_HOME": t.TempDir()}
	program := filepath.Join(testlab.Tool(t, "pulumi"), "pulumi")
	cli, err := Open(t.Context(), program, Environment(env))
	require.NoError(t, err)
	assert.Equal(t, newestTried.String(), cli.Version.String(), "newestTried is the CLI that the tests run")
	assert.Equal(t, cli.Version.String(), versionNoteOf(program, env).read().String())

	notes, err := filepath.Glob(filepath.Join(env["RUNNER_TOOL_CACHE"], "stackhand-cli-versions-v1", "*"))
	require.NoError(t, err)
	require.Len(t, notes, 1)
	assert.Equal(t, cli.Version.String(), testlab.Read(t, notes[0]), "runners keep their tool cache from release to release")

	upgraded := filepath.Join(t.TempDir(), "pulumi")
	testlab.Write(t, upgraded, "old")
	versionNoteOf(upgraded, env).write(Oldest)
	testlab.Write(t, upgraded, "newer")
	assert.Nil(t, versionNoteOf(upgraded, env).read())
}
