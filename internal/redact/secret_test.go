package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

const kubeconfig = `apiVersion: v1
kind: Config
clusters:
- name: production
  cluster:
    server: https://4F2A9C81D07B3E65.gr7.eu-west-1.eks.amazonaws.com
users:
- name: deployer
  user:
    token: plain-words-token # rotated monthly
`

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// learn returns a set that knows the secret, and all that the runner is told by the end of the step.
func learn(secret Secret, plain ...string) (set *Set, masks []string) {
	set = &Set{}
	masks = set.Learn(secret)
	set.AddPlain(plain...)
	return set, append(masks, set.GuessedMasks()...)
}

func TestPartsOfASecret(t *testing.T) {
	for name, c := range map[string]struct {
		value          any
		hidden, spared []string
	}{
		"short but whole": {"x9", []string{"x9"}, nil},
		"harmless whole":  {"true", nil, []string{"true"}},
		"one character":   {"1", nil, []string{"1"}},
		"punctuation":     {"!@$%", []string{"!@$%"}, nil},
		"short lines":     {"ab\ncd", []string{"ab", "cd"}, nil},
		"connection": {
			object{"engine": "postgres", "region": "eu-west-1", "user": "app-writer", "port": 5432.0, "pin": "4321", "session": "q8ZrT3xWv1LmN5bK"},
			[]string{"4321", "q8ZrT3xWv1LmN5bK"}, []string{"postgres", "eu-west-1", "app-writer", "5432"},
		},
		"kubeconfig": {
			kubeconfig, []string{"plain-words-token"},
			[]string{"production", "name: production", "deployer", "apiVersion: v1", "https://4F2A9C81D07B3E65.gr7.eu-west-1.eks.amazonaws.com"},
		},
		"kubeconfig as base64": {object{"config": encoded(kubeconfig)}, []string{"plain-words-token", encoded(kubeconfig)}, []string{"production"}},
		"Kubernetes Secret": {
			object{"password": encoded("sunshine\n"), "host": encoded("db.internal"), "DATABASE_URL": encoded("postgres://app:in-the-url@db/shop")},
			[]string{"sunshine", "in-the-url"}, []string{"db.internal", encoded("db.internal"), "postgres"},
		},
		"Docker login": {
			object{".dockerconfigjson": encoded(`{"auths": {"ghcr.io": {"auth": "` + encoded("robot:pull-pass") + `"}}}`)},
			[]string{"pull-pass"}, []string{"ghcr.io", "robot"},
		},
		"containers": {
			[]any{object{
				"name": "checkout-7d9f8b6c5d", "image": "registry.example/shop/api:3f2a9c81d07b", "args": []any{"--api-token", "by-a-flag", "--level", "verbose"},
				"env": []any{
					object{"name": "DB_PASSWORD", "value": "by-its-name"}, object{"name": "MODE", "value": "read-only"},
					object{"name": "OTHER", "valueFrom": object{"secretKeyRef": object{"name": "db-login", "key": "db-password"}}},
				},
			}},
			[]string{"by-its-name", "by-a-flag"}, []string{"checkout-7d9f8b6c5d", "3f2a9c81d07b", "read-only", "verbose", "db-login", "db-password", "DB_PASSWORD"},
		},
		"Helm values": {
			object{"existingSecret": "shop-login", "tls": object{"secretName": "shop-tls"}, "topologyKey": "kubernetes.io/hostname", "stripeKey": "sk-live-words"},
			[]string{"sk-live-words"}, []string{"shop-login", "shop-tls", "kubernetes.io/hostname"},
		},
		"collection":        {object{"passwords": object{"alice": "sunshine", "host": "db.internal"}}, []string{"sunshine"}, []string{"db.internal", "alice"}},
		"PEM":               {"-----BEGIN KEY-----\r\nMIIEvQIBADAN\r\nlastline==\n-----END KEY-----\n", []string{"MIIEvQIBADAN", "lastline=="}, []string{"-----BEGIN KEY-----"}},
		"PEM on one line":   {object{"pem": `-----BEGIN KEY-----\nplainlooking\n-----END KEY-----`}, []string{"plainlooking"}, nil},
		"JSON in text":      {"{\n \"kind\": \"Config\",\n \"token\": \"inner-token\"\n}", []string{"inner-token"}, []string{"{", "Config"}},
		"YAML over lines":   {"password: |\n  on-the-next\nenv:\n- name: API_TOKEN\n  value: of-the-pair\nzone: europe-west", []string{"on-the-next", "of-the-pair"}, []string{"europe-west"}},
		"URL":               {"postgres://app:p%40ssword@db.internal/x", []string{"p@ssword", "p%40ssword"}, []string{"app", "db.internal"}},
		"webhook":           {object{"url": "https://hooks.example/services/T01/x7Kq92LmZp04RtYb83Wd"}, []string{"x7Kq92LmZp04RtYb83Wd"}, []string{"hooks.example"}},
		"connection string": {object{"db": "Server=db.internal;User Id=app;Password=in-string;"}, []string{"in-string"}, []string{"db.internal"}},
		"flow style":        {"a: b\nl: [{password: in-flow}]", []string{"in-flow"}, nil},
		"header":            {object{"curl": "-H 'Authorization: Bearer after-bearer'"}, []string{"after-bearer"}, []string{"curl"}},
		"flags in one line": {
			object{"command": "run --token teapot --existing-secret payments # the password expires"}, []string{"teapot"}, []string{"payments", "expires"},
		},
		"kubeconfig without a credential": {
			"apiVersion: v1\nclusters:\n- name: production\n  cluster:\n    server: https://k8s.example\nnote: tea-for-two\n",
			[]string{"note: tea-for-two"}, []string{"apiVersion: v1", "clusters:", "- name: production", "server: https://k8s.example"},
		},
		"nested YAML": {
			"passwords:\n  alice: sunshine\nenv:\n- value: moonlight\n  name: DB_PASSWORD\n---\nargs:\n- --password\n- starlight\ntoken: 'it''s here'\n" +
				"tolerations:\n- key: dedicated-pool\n  operator: Exists\ntls:\n  key: dawn-light\n",
			[]string{"sunshine", "moonlight", "starlight", "it's here", "it''s here", "dawn-light"}, []string{"alice", "dedicated-pool"},
		},
		"YAML documents behind other markers": {
			"---\nkind: Role\n--- # users\npasswords:\n  alice: sunshine\n...\n---\n---\npasswords:\n  bob: moonlight\n---\n",
			[]string{"sunshine", "moonlight"}, []string{"alice"},
		},
		"PEM in YAML": {"tls.key: |\n  -----BEGIN PRIVATE KEY-----\n  MIIEvQIBADAN\n  -----END PRIVATE KEY-----\n", []string{"MIIEvQIBADAN"}, []string{"PRIVATE KEY-----"}},
		"XML": {
			"<server>\n<username>deployer</username>\n<password>sunshine</password>\n<seed>q8ZrT3xWv1LmN5bK</seed>\n<add key=\"DbPassword\" value=\"moonlight\"/>",
			[]string{"sunshine", "q8ZrT3xWv1LmN5bK", "moonlight"}, []string{"deployer", "<server>"},
		},
		"passwords by their place": {
			[]any{
				"app:in-a-dsn@tcp(db.internal:3306)/shop", "db.internal:5432:shop:app:in-pgpass", "curl -u admin:for-curl https://db.internal",
				"machine db.internal\n  login deployer\n  password sunshine", "requirepass moonlight", "Token in-a-header",
			},
			[]string{"in-a-dsn", "in-pgpass", "for-curl", "sunshine", "moonlight", "in-a-header"}, []string{"db.internal", "deployer", "admin"},
		},
		"odd passwords": {
			[]any{
				"Server=db.internal;Password=sun shine&more;", "jdbc:sqlserver://db.internal;password={in;braces}", "jdbc:postgresql://db.internal/shop?password=moon",
				"postgres://app:with/slash@db.internal/shop", "postgres://app@server:of-azure@db.internal/shop", "https://db.internal:8443/users/me@example",
			},
			[]string{"sun shine&more", "in;braces", "moon", "with/slash", "of-azure"}, []string{"db.internal", "8443/users/me"},
		},
		"keys of credentials": {
			object{"key1": "one-light", "dbpass2": "two-light", "API_KEY_PROD": "red-light", "DBPWD": "sun-light", "JWT_SALT": "sea-light", "password": object{"current": "day-light"}},
			[]string{"one-light", "two-light", "red-light", "sun-light", "sea-light", "day-light"}, nil,
		},
		"keys about credentials": {
			object{
				"TOKEN_ISSUER": "https://login.example", "SECRETS_REGION": "eu-west-1", "TOKEN_TIMEOUT": "3600", "secretProviderClass": "aws-shop", "BYPASS": "always",
				"adminPasswordKey": "admin-password", "password": object{"existingSecret": "shop-login"}, "certificates": "https://keys.example/x509/ci%40shop-482913.iam.example",
			},
			nil, []string{"https://login.example", "eu-west-1", "3600", "aws-shop", "always", "admin-password", "shop-login", "ci%40shop-482913.iam.example"},
		},
		"ARN and port": {object{"a": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-Ab12Cd", "b": "token-service:8080"}, nil, []string{"eu-west-1", "shop-Ab12Cd", "8080"}},
	} {
		t.Run(name, func(t *testing.T) {
			set, masks := learn(Secret{Origin: FromOutput, Key: "value", Value: c.value})
			assert.Subset(t, masks, c.hidden)
			for _, text := range c.hidden {
				assert.Equal(t, Placeholder, set.Text(text))
			}
			for _, text := range c.spared {
				assert.Equal(t, text, set.Text(text))
				assert.NotContains(t, masks, text)
			}
			assert.NotContains(t, strings.Join(masks, ""), "\n")
		})
	}
}

func TestHowFarASecretIsHidden(t *testing.T) {
	const random = "q8ZrT3xWv1LmN5bK"
	type treatment struct{ hidden, masked, inStackOutputs bool }
	for name, c := range map[string]struct {
		secret      Secret
		plain, text string
		want        treatment
	}{
		"output, though plain elsewhere":    {Secret{FromOutput, "user", "admin"}, "admin.example", "admin", treatment{true, true, false}},
		"config":                            {Secret{FromConfig, "shop:motto", "tea-for-two"}, "tea-for-two", "tea-for-two", treatment{true, true, false}},
		"config word":                       {Secret{FromConfig, "shop:dbUser", "admin"}, "", "admin", treatment{true, false, false}},
		"config word that is plain":         {Secret{FromConfig, "shop:dbUser", "admin"}, "admin.example", "admin", treatment{}},
		"config word under a credential":    {Secret{FromConfig, "shop:dbPassword", "admin"}, "admin.example", "admin", treatment{true, true, true}},
		"namespace that is no credential":   {Secret{FromConfig, "token-service:user", "admin"}, "admin", "admin", treatment{}},
		"random config, plain elsewhere":    {Secret{FromConfig, "shop:seed", random}, random, random, treatment{true, true, true}},
		"random part of config":             {Secret{FromConfig, "shop:db", object{"seed": random}}, "", random, treatment{true, true, false}},
		"random part that is plain":         {Secret{FromOutput, "db", object{"seed": random}}, "id-" + random, random, treatment{}},
		"resource":                          {Secret{FromResource, "content", "tea-for-two"}, "tea-for-two", "tea-for-two", treatment{true, false, false}},
		"resource word that is plain":       {Secret{FromResource, "namespace", "payments"}, "urn::payments", "payments", treatment{}},
		"credential of a resource":          {Secret{FromResource, "data", object{"password": encoded("sunshine")}}, "sunshine", "sunshine", treatment{true, false, true}},
		"whole value of a resource, base64": {Secret{FromResource, "blob", encoded("tea-for-two")}, "", "tea-for-two", treatment{true, false, false}},
		"line of a resource's manifest":     {Secret{FromResource, "manifest", "kind: Pod\nnamespace: payments"}, "", "namespace: payments", treatment{}},
	} {
		t.Run(name, func(t *testing.T) {
			set, masks := learn(c.secret, c.plain)
			got := treatment{hidden: set.Text(c.text) != c.text, inStackOutputs: set.Credentials().Text(c.text) != c.text}
			for _, mask := range masks {
				got.masked = got.masked || strings.Contains(c.text, mask)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestPlainTextCountsWheneverItIsLearnt(t *testing.T) {
	set := &Set{}
	set.AddPlain("first-earlier")
	for _, word := range []string{"earlier", "later", "late"} {
		assert.Empty(t, set.Learn(Secret{FromConfig, "name", word}))
	}
	assert.Equal(t, "earlier *** ***", set.Text("earlier later late"))
	set.AddPlain("much later")
	assert.Equal(t, "earlier later late", set.Text("earlier later late"))
}

func TestWhatLooksRandom(t *testing.T) {
	for _, name := range []string{
		"eu-west-1", "ap-southeast-2", "db.t3.2xlarge", "ReadWriteOnce", "IfNotPresent", "HTTPRoute", "postgres16", "assets-1a2b3c4", "apps/v1beta1",
		"db.c9akciq32xyz.rds.amazonaws.com:5432", "123456789012.dkr.ecr.eu-west-1.amazonaws.com/api:3f2a9c81", "shop/api@sha256:3f2a9c81d07b3e65",
		"/var/run/k8s3x9/token", "2026-01-02T03:04:05Z", "10.20.30.40/16", "ci-8f3k2j9@shop.iam.gserviceaccount.com", "LOG_LEVEL_DEBUG", "postgresql",
	} {
		assert.False(t, looksRandom(name), name)
	}
	for _, credential := range []string{
		"S3cr3t-value", "hunter2hunter2", "Summer2026!", "3f2a9c81d07b3e65", "0b8e6f52-77c1-4d0e-9a3b-5c1e77b09d44", "hvs.CAESIJ7qX", "qwzxkjhgfdsplmnb",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.signature",
	} {
		assert.True(t, looksRandom(credential), credential)
	}
}

func TestGeneratedTokensLookRandom(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for _, alphabet := range []string{letters, letters + "+/", letters + "-_", "0123456789abcdef", letters + "!#$%&*()-_=+[]{}<>:?"} {
		for range 300 {
			token := make([]byte, 24+random.IntN(20))
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			set, _ := learn(Secret{FromResource, "settings", object{"seed": string(token)}})
			require.Equal(t, Placeholder, set.Text(string(token)), string(token))
		}
	}
}

func TestMasksOfALargeSecretStayUnderTwiceItsSize(t *testing.T) {
	const size = 1 << 20
	random := rand.New(rand.NewPCG(7, 8))
	repeat := func(format string) string {
		var text strings.Builder
		for text.Len() < size {
			fmt.Fprintf(&text, format, random.Uint64(), random.Uint64())
		}
		return text.String()
	}
	for name, value := range map[string]string{
		"one word": repeat("%016x%016x"),
		"escapes":  repeat("%016x <%016x>"),
		"PEM":      "-----BEGIN KEY-----\n" + repeat("%032x%032x\n") + "-----END KEY-----",
		"JSON":     `{"tokens": [` + repeat(`"%016x%016x",`) + `"last"]}`,
		"base64":   encoded(repeat("token: %016x%016x\n"))[:size],
	} {
		t.Run(name, func(t *testing.T) {
			_, masks := learn(Secret{FromOutput, "big", value})
			total := len(strings.Join(masks, "::add-mask::\n"))
			assert.Less(t, total, 2_000_000)
			assert.Greater(t, total, size, "the secret itself is masked")
		})
	}
}

func FuzzSecret(f *testing.F) {
	f.Add("password", kubeconfig)
	f.Add("", encoded(`{"a": ["--token", "x://u:p@h"]}`))
	f.Fuzz(func(t *testing.T, key, value string) {
		set, _ := learn(Secret{FromOutput, key, value})
		value = strings.TrimSpace(value)
		if significant(value, minDeclared) && !strings.ContainsAny(value, "*\x1b<") {
			require.NotContains(t, set.Text(value), value)
		}
	})
}
