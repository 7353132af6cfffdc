package redact

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func setOf(secrets ...string) *Set {
	set := &Set{}
	set.Add(secrets...)
	return set
}

func inChunks(t *testing.T, newFilter func(io.Writer) *Filter, text string, size func() int) string {
	var out strings.Builder
	filter := newFilter(&out)
	for text != "" {
		n := min(size(), len(text))
		_, err := filter.Write([]byte(text[:n]))
		require.NoError(t, err)
		text = text[n:]
	}
	require.NoError(t, filter.Close())
	return out.String()
}

// naive is the specification: each run of overlapping matches becomes one placeholder, and the rest is kept.
func naive(set *Set, text string) string {
	text = StripColour(text)
	var out strings.Builder
	covered := 0
	for i := range len(text) {
		end := i
		for pattern := range set.patterns {
			if strings.HasPrefix(text[i:], pattern) {
				end = max(end, i+len(pattern))
			}
		}
		if i >= covered && end > i {
			out.WriteString(Placeholder)
		} else if i >= covered {
			out.WriteByte(text[i])
		}
		covered = max(covered, end)
	}
	return out.String()
}

func checkAgainstNaive(t *testing.T, secrets []string, text string, size func() int) {
	set := setOf(secrets...)
	got := inChunks(t, set.Filter, text, size)
	require.Equal(t, naive(set, text), got, "secrets %q in %q", secrets, text)
	for _, secret := range secrets {
		if secret = StripColour(secret); secret != "" && !strings.Contains(secret, "*") {
			require.NotContains(t, got, secret)
		}
	}
}

func TestAnySecretsTextAndChunking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "ab", "aab", "\n", "é", "\x1b[31m", "\x1b", "<{%reset%}>", "<{", "[0m"}
	word := func(from []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	for range 3000 {
		secrets := []string{word(pieces[:6], 3), word(pieces[:6], 6), word(pieces[:6], 6)}
		checkAgainstNaive(t, secrets, word(slices.Concat(pieces, secrets), 30), func() int { return 1 + random.IntN(9) })
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("hunter2", "ter2x", "my hun\x1b[1mter2x!", uint8(2))
	f.Add("a\nb", "<{%", "a\n<{%fg 1%}>b<{%", uint8(0))
	f.Fuzz(func(t *testing.T, first, second, text string, size uint8) {
		checkAgainstNaive(t, []string{first, second}, text, func() int { return int(size) + 1 })
	})
}

func TestColourIsKeptAroundASecretThatItSplits(t *testing.T) {
	got := inChunks(t, setOf("hunter2").ColourFilter, "\x1b[32mok\x1b[0m hun\x1b[1mter2\x1b[0m.", func() int { return 3 })
	assert.Equal(t, "\x1b[32mok\x1b[0m ***\x1b[1m\x1b[0m.", got)
}

func TestOnlyAPossibleSecretIsHeldBack(t *testing.T) {
	var out strings.Builder
	_, err := setOf("hunter2").Filter(&out).Write([]byte("a line\nhunt"))
	require.NoError(t, err)
	assert.Equal(t, "a line\n", out.String())
}

func TestEncodedForms(t *testing.T) {
	const secret = `p<a>ss "w?~~rd`
	set := setOf(secret)
	for _, form := range []string{`p\u003ca\u003ess \"w?~~rd`, `p<a>ss \"w?~~rd`, "p%3Ca%3Ess+%22w%3F~~rd", fmt.Sprintf("%x", secret), base64.RawURLEncoding.EncodeToString([]byte(secret))} {
		assert.Equal(t, "***", set.Text(form), form)
	}
	for _, user := range []string{"u:", "me:", "you:"} {
		assert.Contains(t, set.Text(base64.StdEncoding.EncodeToString([]byte(user+secret))), "***", user)
	}
}

func TestEnvironment(t *testing.T) {
	assert.ElementsMatch(t, []string{"aws-secret", "npm-token", "proxy-pass", "ssh-key", "Zq9x7", "https://hook/1"}, Environment(map[string]string{
		"AWS_SECRET_ACCESS_KEY": "aws-secret", "NPM_TOKEN": "npm-token", "HTTPS_PROXY": "http://me:proxy-pass@proxy",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "/var/run/token", "GOOGLE_APPLICATION_CREDENTIALS": t.TempDir(), "USE_SECRETS": "true",
		"SSH_KEY_PROD": "ssh-key", "PGPASS": "Zq9x7", "SLACK_WEBHOOK_URL": "https://hook/1", "TOKEN_SCOPE": "create", "CACHE_KEY": "release", "DB_PASSWORD": "test",
		"AWS_REGION": "eu-west-1", "PWD": "/somewhere/else", "SSH_AUTH_SOCK": "agent-socket", "KEYBOARD": "colemak",
	}))
}

func BenchmarkFilterWith1000Secrets(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 4))
	set := &Set{}
	var text []byte
	for i := range 1000 {
		secret := fmt.Sprintf("%s%x", []string{"ghp_", "pw-", "AKIA", ""}[i%4], random.Uint64())
		set.Add(secret)
		for range 10 {
			text = fmt.Appendf(text, " +  aws:s3:Bucket logs-%x \x1b[32mcreated\x1b[0m (0.53s) urn:pulumi:prod::shop::aws:s3:Bucket\n", random.Uint32())
		}
		text = append(text, secret...)
	}
	filter := set.Filter(io.Discard)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		for chunk := range slices.Chunk(text, 32<<10) {
			_, _ = filter.Write(chunk)
		}
	}
}
