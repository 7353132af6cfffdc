package workflow

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/redact"
)

const (
	phrase = "tea for two please"
	random = "9fK2xQ7LmZp4Rt8Vb1Nc6Wd3"
	commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
)

// job is a workflow whose job "deploy" has the given steps.
func job(steps string) string { return "jobs:\n  deploy:\n    steps: " + steps + "\n" }

func withEnv(template string) string {
	return job(`[{uses: acme/stackhand@v1, env: {DOG: "` + template + `"}}]`)
}

func withConfig(template string) string {
	return job("\n      - uses: acme/stackhand@v1\n        with:\n          config-map: |\n            " + strings.ReplaceAll(template, "\n", "\n            "))
}

type example struct {
	workflow string
	// others are by path or by "uses". isCopy means that only the checkout's copy of the workflow is at hand.
	others map[string]string
	isCopy bool
	// value is that of the variable DOG, unless name gives another. text is redacted, and is the value unless it is set.
	name, value, configMap, perStack string
	text, want                       string
}

func (e example) redacted() string {
	env := environ.Env{
		"GITHUB_WORKFLOW_REF": "acme/infra/.github/workflows/infra.yml@refs/heads/main",
		"GITHUB_JOB":          "deploy",
		"GITHUB_REF_NAME":     "fix-7Hq2Lw9Zr4Xc",
	}
	name := e.name
	if name == "" {
		name = "DOG"
	}
	env[name] = e.value
	secrets := &redact.Set{}
	secrets.Add(Secrets(Step{
		Env:      env,
		Inputs:   map[string]string{"config-map": e.configMap, "per-stack": e.perStack},
		IsAction: true,
		ReadWorkflow: func(path string) (string, bool) {
			if path == ".github/workflows/infra.yml" {
				return e.workflow, !e.isCopy
			}
			return e.others[path], true
		},
		ReadAction: func(uses string) string { return e.others[uses] },
	})...)
	if e.text == "" {
		return secrets.Text(e.value)
	}
	return secrets.Text(e.text)
}

func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		assert.Equal(t, e.want, e.redacted(), name)
	}
}

func TestWhatTheWorkflowFillsFromSecretsIsHidden(t *testing.T) {
	const ours = "[{uses: acme/stackhand@v1}]"
	check(t, map[string]example{
		"step":             {workflow: withEnv("${{ secrets.DOG }}"), value: phrase, want: "***"},
		"job":              {workflow: job(ours) + `    env: {DOG: "${{secrets.X}}"}`, value: phrase, want: "***"},
		"workflow":         {workflow: `env: {DOG: "${{ secrets.X }}"}` + "\n" + job(ours), value: phrase, want: "***"},
		"container":        {workflow: job(ours) + `    container: {env: {DOG: "${{ secrets.X }}"}}`, value: "sunshine", want: "***"},
		"index":            {workflow: withEnv("${{ secrets['DOG'] }}"), value: "sunshine", want: "***"},
		"computed index":   {workflow: withEnv("${{ SECRETS[format('{0}_{{x}}', matrix.a)] }}"), value: "sunshine", want: "***"},
		"field of JSON":    {workflow: withEnv("${{ fromJSON(secrets.ALL).dog }}"), value: "sunshine", want: "***"},
		"the job's token":  {workflow: withEnv("${{ github.token }}"), value: "sunshine", want: "***"},
		"all at once":      {workflow: withEnv("${{ toJSON(secrets) }}"), value: `{"A": "sunshine"}`, text: "sunshine", want: "***"},
		"in longer text":   {workflow: withEnv("ghcr.io/${{ secrets.A }}/shop:${{ vars.B }}"), value: "ghcr.io/sunshine/shop:" + random, want: "ghcr.io/***/shop:" + random},
		"two splits":       {workflow: withEnv("${{ vars.A }}-${{ secrets.B }}"), value: "eu-west-sunshine", text: "sunshine", want: "***"},
		"several lines":    {workflow: withEnv("${{ secrets.A }}"), value: "first line\nsecond line\n", text: "  second line", want: "  ***"},
		"set anew since":   {workflow: withEnv("key=${{ secrets.A }}"), value: phrase, want: "***"},
		"own default":      {workflow: withEnv("${{ secrets.A || 'eu-west-1' }}"), value: "eu-west-1", want: "eu-west-1"},
		"only in a string": {workflow: withEnv("${{ vars.A || 'secrets.B' }}"), value: phrase, want: phrase},
		"through env": {
			workflow: `env: {A: "${{ secrets.A }}"}` + "\n" + withEnv("${{ fromJSON(env.A).dog }}"), value: "sunshine", want: "***",
		},
		"exported by a script": {
			workflow: job("\n      - run: echo \"DOG=${{ secrets.X }}\" >> $GITHUB_ENV\n      - uses: acme/stackhand@v1"), value: phrase, want: "***",
		},
		"another step's user": {workflow: job(`[{run: x, env: {USER: "${{ secrets.U }}"}}, {uses: acme/stackhand@v1}]`), name: "USER", value: "runner", want: "runner"},
		"another action's user": {
			workflow: job(`[{uses: acme/ftp@v1, env: {USER: "${{ secrets.U }}"}}, {uses: acme/stackhand@v1}]`), name: "USER", value: "runner", want: "runner",
		},
		"beside a secret in a script": {
			workflow: job(`[{run: "build DOG=$DOG NPM=${{ secrets.A }}"}, {uses: acme/stackhand@v1}]`), value: "v1.2.3", want: "v1.2.3",
		},
		"exported over the job's own": {
			workflow: job(`[{run: "echo DOG=${{ secrets.X }} >> $GITHUB_ENV"}, {uses: acme/stackhand@v1}]`) + `    env: {DOG: "${{ vars.A }}"}`, value: phrase, want: "***",
		},
		"a step's output": {
			workflow: job(`[{run: "echo dog=${{ secrets.X }} >> $GITHUB_OUTPUT"}, {uses: acme/stackhand@v1, env: {DOG: "${{ steps.a.outputs.dog }}"}}]`), value: phrase, want: "***",
		},
		"env as one expression": {workflow: job(ours) + "    env: ${{ fromJSON(secrets.ENV) }}", value: phrase, want: "***"},
		"only in another job": {
			workflow: job(ours) + `  other: {env: {DOG: "${{ secrets.ZONE }}"}, steps: ` + ours + "}", value: "eu-west-1b", want: "eu-west-1b",
		},
		"another job's": {
			workflow: withEnv("${{ vars.ZONE }}") + `  other: {env: {DOG: "${{ secrets.ZONE }}"}, steps: ` + ours + "}", value: "eu-west-1b", want: "eu-west-1b",
		},
		"overruled by our step": {
			workflow: job(`[{uses: actions/checkout@v5}, {uses: acme/stackhand@v1, env: {DOG: "${{ vars.A }}"}}]`) + `    env: {DOG: "${{ secrets.X }}"}`,
			value:    random, want: random,
		},
		"steps that disagree": {
			workflow: job(`[{uses: a/stackhand@v1, env: {DOG: "${{ vars.A }}"}}, {uses: a/stackhand@v1, env: {DOG: "${{ secrets.A }}"}}]`), value: phrase, want: "***",
		},
	})
}

func TestRandomValuesAreHiddenUnlessTheyAreShownToBePlain(t *testing.T) {
	examples := map[string]example{
		"exported":             {workflow: withEnv("x"), name: "SENTRY", value: random, want: "***"},
		"under a plain name":   {name: "DB_USER", value: random, want: "***"},
		"in a header":          {value: "Bearer " + random, want: "Bearer ***"},
		"in a document":        {value: `{"host": "db-7Hq2Lw9Z", "session": "` + random + `"}`, text: "db-7Hq2Lw9Z " + random, want: "db-7Hq2Lw9Z ***"},
		"Pulumi Cloud's token": {value: "pul-" + commit, want: "***"},
		"base64 of a login":    {value: "YWRtaW46c3Vuc2hpbmU=", want: "***"},
		"32 hex digits":        {value: commit[:32], want: "***"},
		"64 hex digits":        {value: commit + commit[:24], want: "***"},
		"UUID":                 {value: "0f8fad5b-d9cb-469f-a165-70867728950e", want: "***"},
		"a user's GITHUB_":     {name: "GITHUB_APP", value: random, want: "***"},
		"a step's output":      {workflow: withEnv("${{ steps.a.outputs.b }}"), value: random, want: "***"},
		"all of github":        {workflow: withEnv("${{ toJSON(github) }}"), value: random, want: "***"},
		"literal, overridden":  {workflow: withEnv("placeholder"), value: random, want: "***"},
		"plain in a copy":      {workflow: withEnv("${{ vars.A }}"), isCopy: true, value: random, want: "***"},
		"literal in a copy":    {workflow: withEnv(random), isCopy: true, value: random, want: "***"},
		"secret in a copy":     {workflow: withEnv("a ${{ secrets.A }}"), isCopy: true, value: "a sunshine", want: "a ***"},
		"broken file":          {workflow: withEnv("${{ secrets.A }}") + "\t[", value: phrase, want: "***"},
		"plain in a broken":    {workflow: withEnv(random) + "\t[", value: random, want: "***"},
		"literal":              {workflow: withEnv(random), value: random, want: random},
		"vars":                 {workflow: withEnv("v-${{ vars.A }}"), value: "v-" + random, want: "v-" + random},
		"github":               {workflow: withEnv("${{ github.event.release.tag_name }}"), value: random, want: random},
		"from a matrix":        {workflow: withEnv("${{ matrix.a }}") + "    strategy: {matrix: {a: [" + random + "]}}", value: random, want: random},
		"named as a tag":       {name: "IMAGE_TAG", value: random, want: random},
	}
	for _, value := range []string{
		commit, commit[:7], commit[:12], "sha-" + commit[:7], "sha-" + commit, "main-" + commit[:12], "v1.2.3-4-g" + commit[:8], "20260101-" + commit, "shop:" + commit,
		"sha256:" + commit + commit[:24], "shop@sha256:" + commit + commit[:24], "123456789012.dkr.ecr.eu-west-1.amazonaws.com/shop:" + random,
		"eu-west-1b", "arn:aws:iam::123456789012:role/deploy-7Hq2Lw9Z", "fix-7Hq2Lw9Zr4Xc", "--max-old-space-size=4096", "/usr:/opt/7Hq2Lw9Zr4Xc/bin",
	} {
		examples[value] = example{value: value, want: value}
	}
	check(t, examples)
}

func TestConfigMap(t *testing.T) {
	check(t, map[string]example{
		"entries": {
			workflow:  withConfig("dog: ${{ secrets.A }}\nrelease: {value: ${{ vars.B }}}\nbuild: ${{ steps.a.outputs.b }}\nzone: eu-west-1b"),
			configMap: "dog: " + phrase + "\nrelease: {value: " + random + "}\nbuild: 7Hq2Lw9Zr4Xc8Mv1\nzone: eu-west-1b",
			text:      phrase + " " + random + " 7Hq2Lw9Zr4Xc8Mv1 eu-west-1b", want: "*** " + random + " *** eu-west-1b",
		},
		"escapes": {
			workflow: withConfig("zone: eu-west-1b\ndog: '${{ secrets.A }}'"), configMap: "zone: eu-west-1b\ndog: 'it''s tea'", text: "it's tea eu-west-1b", want: "*** eu-west-1b",
		},
		"comment sign": {workflow: withConfig("dog: ${{ secrets.A }}"), configMap: "dog: sunshine #1", text: "sunshine", want: "***"},
		"as JSON": {
			workflow:  withConfig(`{"zone": "eu-west-1b", "dog": ${{ toJSON(secrets.A) }}}`),
			configMap: `{"zone": "eu-west-1b", "dog": "sun\"shine"}`, text: `sun"shine eu-west-1b`, want: "*** eu-west-1b",
		},
		"whole":       {workflow: withConfig("${{ secrets.A }}"), configMap: "a: {value: sunshine}\nb: [moonlight]", text: "sunshine moonlight", want: "*** ***"},
		"no workflow": {configMap: "dog: " + random + "\nshop:imageTag: {value: 7Hq2Lw9Zr4Xc8Mv1}", text: random + " 7Hq2Lw9Zr4Xc8Mv1", want: "*** 7Hq2Lw9Zr4Xc8Mv1"},
	})
}

func TestCalledWorkflowsAndCompositeActions(t *testing.T) {
	const call = `jobs: {infra: {uses: ./.github/workflows/deploy.yml, with: {release: "${{ vars.A }}"}, secrets: inherit}}`
	called := func(template string) map[string]string {
		return map[string]string{".github/workflows/deploy.yml": withEnv(template)}
	}
	wrapper := map[string]string{"./deploy": `runs: {using: composite, steps: [{uses: acme/stackhand@v1, env: {DOG: "${{ inputs.it }}"}}]}`}
	check(t, map[string]example{
		"secret of a called workflow": {workflow: call, others: called("${{ secrets.A }}"), value: "sunshine", want: "***"},
		"plain input":                 {workflow: call, others: called("${{ inputs.release }}"), value: random, want: random},
		"workflow not at hand":        {workflow: call, value: random, want: "***"},
		"passed on by name": {
			workflow: "jobs:\n  infra:\n    uses: acme/ci/.github/workflows/deploy.yml@v1\n    secrets:\n      dog: ${{ secrets.A }}", value: phrase, want: "***",
		},
		"workflow that calls itself": {workflow: "jobs: {a: {uses: ./.github/workflows/infra.yml}, b: {uses: ./.github/workflows/infra.yml}}", value: random, want: "***"},
		"secret input of an action":  {workflow: job(`[{uses: ./deploy, with: {it: "${{ secrets.A }}"}}]`), others: wrapper, value: "sunshine", want: "***"},
		"plain input of an action":   {workflow: job(`[{uses: ./deploy, with: {it: "${{ vars.A }}"}}]`), others: wrapper, value: random, want: random},
		"action not at hand":         {workflow: job(`[{uses: acme/deploy@v1, env: {DOG: "${{ secrets.A }}"}}]`), value: "sunshine", want: "***"},
	})
}

func TestValuesInPerStack(t *testing.T) {
	filled := func(expression string) string {
		return job(`[{uses: acme/stackhand@v1, with: {per-stack: "prod: {env: {DOG: ${{ ` + expression + ` }}}}"}}]`)
	}
	given := func(value string) string { return "prod: {env: {DOG: " + value + "}}" }
	check(t, map[string]example{
		"a secret":          {workflow: filled("secrets.DOG"), perStack: given(phrase), text: phrase, want: redact.Placeholder},
		"a variable":        {workflow: filled("vars.DOG"), perStack: given(random), text: random, want: random},
		"of unknown origin": {perStack: given(random), text: random, want: redact.Placeholder},
	})
}
