package inputs

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
)

func parse(t *testing.T, values Values) (Settings, error) {
	dir := t.TempDir()
	testlab.WriteAll(t, dir, map[string]string{"Pulumi.yaml": "name: p", "broken/Pulumi.yaml": "name: p\n\tx: [", "bare/two-versions": "3.1.0\n3.2.0", "plan.json": ""})
	all := Values{"command": "up", "stack-name": "dev"}
	maps.Copy(all, values)
	return Parse(all, dir, nil).Settle(actions.Trigger{}, nil)
}

func TestFlagsGoOnlyToCommandsThatTakeThem(t *testing.T) {
	everything := Values{"target": "t", "exclude": "x", "replace": "r", "policyPacks": "a, b", "parallel": "0", "log-verbosity": "0", "message": "-m", "color": ""}
	for _, name := range []string{"refresh", "expect-no-changes", "exclude-dependents", "exclude-protected", "continue-on-error", "log-flow"} {
		everything[name] = "\uFEFF True\r\n"
	}
	const shared = " --message=-m --color=auto "
	for command, want := range map[string]string{
		"Update":  "up --yes --skip-preview --target=t --exclude=x --replace=r --policy-pack=a --policy-pack=b" + shared + "--refresh --expect-no-changes --exclude-dependents --continue-on-error",
		"preview": "preview --target=t --exclude=x --replace=r --policy-pack=a --policy-pack=b" + shared + "--refresh --expect-no-changes --exclude-dependents",
		"refresh": "refresh --yes --skip-preview --target=t --exclude=x" + shared + "--expect-no-changes --exclude-dependents",
		"drift":   "refresh --preview-only --target=t --exclude=x" + shared + "--expect-no-changes --exclude-dependents",
		"destroy": "destroy --yes --skip-preview --target=t --exclude=x" + shared + "--refresh --exclude-protected --continue-on-error",
	} {
		everything["command"] = command
		c, err := parse(t, everything)
		require.NoError(t, err)
		assert.Equal(t, want+" --logflow --verbose=0 --logtostderr", strings.Replace(strings.Join(c.Deploy.Operation.Args(), " "), " --non-interactive", "", 1))
	}
}

func TestWhichInputsACommandObeys(t *testing.T) {
	for name, c := range map[string]struct {
		values Values
		want   string
	}{
		"up":                    {Values{"command": "update"}, "up: create temporary forbid need-record comment"},
		"up, only previewed":    {Values{"command": "up", "args": "--preview-only"}, "preview: create forbid write-record comment"},
		"preview":               {Values{"command": "preview"}, "preview: create forbid write-record comment"},
		"refresh":               {Values{"command": "refresh"}, "refresh: create comment"},
		"destroy":               {Values{"command": "destroy"}, "destroy: tolerate remove forbid comment"},
		"destroy, only preview": {Values{"command": "destroy", "preview-only": "true"}, "destroy: tolerate forbid comment"},
		"drift":                 {Values{"command": "drift"}, "drift: tolerate comment issue"},
		"output":                {Values{"command": "output"}, "output: tolerate"},
		"cancel":                {Values{"command": "cancel"}, "cancel:"},
		"stacks":                {Values{"command": "stacks"}, "stacks:"},
		"none":                  {Values{"command": ""}, ":"},
	} {
		t.Run(name, func(t *testing.T) {
			c.values["forbid"] = "delete"
			for _, input := range []string{"upsert", "ignore-missing-stack", "remove", "destroy-on-exit", "require-previewed", "comment-on-pr", "drift-issue"} {
				c.values[input] = "true"
			}
			s, err := parse(t, c.values)
			require.NoError(t, err)
			got := s.Command.Name + ":"
			note := func(word string, on bool) {
				if on {
					got += " " + word
				}
			}
			note("create", s.Deploy.Create)
			note("tolerate", s.Deploy.TolerateMissing)
			note("remove", s.Deploy.RemoveAfter)
			note("temporary", s.Deploy.Temporary)
			note("forbid", len(s.Deploy.Gates.Forbid) > 0)
			note("write-record", s.Deploy.Gates.WriteRecord)
			note("need-record", s.Deploy.Gates.NeedRecord)
			note("comment", s.Publish.Comment)
			note("issue", s.DriftIssue)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestListsAndArguments(t *testing.T) {
	c, err := parse(t, Values{"target": "urn:a,b, urn:c,**d\r\n\r\n urn:e,\n", "args": `--show-sames -mjs -m "- as b" '$(id)' --plan plan.json`})
	require.NoError(t, err)
	assert.Equal(t, []string{"urn:a,b", "urn:c", "**d", "urn:e"}, c.Deploy.Operation.Targets)
	assert.Equal(t, []string{"--show-sames", "-mjs", "-m", "- as b", "$(id)"}, c.Deploy.Operation.Extra)
	assert.FileExists(t, c.Deploy.Operation.Plan)
}

func TestProblems(t *testing.T) {
	for complaint, values := range map[string]Values{
		`command: "deploy" is not one of up, update`: {"command": "deploy"},
		`diff: "yes" is not true or false`:           {"diff": "yes"},
		`parallel: "-1" is not a whole number`:       {"parallel": "-1"},
		`lock-timeout: "soon" is not a duration`:     {"lock-timeout": "soon"},
		`target: "," is not a list`:                  {"target": ","},
		"stack-name: is needed":                      {"stack-name": " "},
		`stack-name: "../x/y/z" is not`:              {"stack-name": "../x/y/z"},
		"--stack is refused":                         {"args": "-ysprod"},
		"--json is refused":                          {"args": "--json=true"},
		"not a list of shell words":                  {"args": "'open"},
		`work-dir: "gone" is not a folder`:           {"work-dir": "gone"},
		"has no Pulumi.yaml":                         {"work-dir": t.TempDir()},
		"line 2":                                     {"work-dir": "broken"},
		"not both":                                   {"pulumi-version": "3", "pulumi-version-file": "plan.json"},
		"has 2 lines":                                {"pulumi-version-file": "bare/two-versions"},
		`plugins-file: "gone" does not exist`:        {"plugins-file": "gone"},
		"neither an http(s) URL nor a folder":        {"plugin-mirror": "ftp://h"},
		"config-file: ":                              {"config-file": "gone"},
		"plan: ":                                     {"plan": "gone"},
		"oidc-organization: is needed":               {"oidc-team": "ops"},
		"oidc-scope: is for an organization":         {"oidc-organization": "o", "oidc-team": "ops", "oidc-scope": "admin"},
		"may-differ: line 1":                         {"may-differ": "**::a"},
		"limit of 32 levels":                         {"config-map": `{"` + strings.Repeat("a.", 10_000) + `a": {"value": 1, "path": true}}`},
		"forbid: line 1":                             {"forbid": "delete db"},
		"limit of 1 MiB":                             {"config-map": strings.Repeat("x", maxInputSize+1)},
	} {
		_, err := parse(t, values)
		assert.ErrorContains(t, err, complaint)
	}
}

func TestFromFlags(t *testing.T) {
	values, err := FromFlags(strings.Fields("up --diff --target a --target=b --upsert false --policypacks p --args --urns --refresh"))
	require.NoError(t, err)
	assert.Equal(t, Values{"command": "up", "diff": "true", "target": "a\nb", "upsert": "false", "policyPacks": "p", "args": "--urns", "refresh": "true"}, values)
	_, err = FromFlags([]string{"up", "--stack-name"})
	require.ErrorContains(t, err, "needs a value")
}

func TestValueIsNotTakenForAFlag(t *testing.T) {
	for line, want := range map[string]bool{"up --message --version": false, "up --diff --version": true, "--version": true, "up --x --version": true} {
		assert.Equal(t, want, HasFlag(strings.Fields(line), "--version"), line)
	}
}

func FuzzURNList(f *testing.F) {
	f.Add("urn:a,b, urn:c\n*,**")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second []string
		if urns(&first).parse(text) == nil {
			require.NoError(t, urns(&second).parse(strings.Join(first, "\n")))
			require.Equal(t, first, second)
		}
	})
}
