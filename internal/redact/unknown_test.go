package redact

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLongWaitStaysReadable(t *testing.T) {
	for _, line := range []string{
		" +  kubernetes:apps/v1:Deployment web creating (12s) [1/2] Waiting for app ReplicaSet to be available (0/3 Pods available)",
		`warning: containers with unready status: [nginx] -- [ErrImagePull] Back-off pulling image "registry.example/shop/nginx:1.27.3"`,
		"0/3 nodes are available: 3 Insufficient memory, requested 512Mi. PersistentVolumeClaim is not bound (CrashLoopBackOff)",
		"aws:rds:Instance orders-db updating (0.45s) still modifying db.t3.micro in eu-west-1b, strengths lengths postgresql",
	} {
		assert.Equal(t, line, HideRandomWords(line))
	}
}

func TestGeneratedSecretsAreHiddenBeforeTheyAreKnown(t *testing.T) {
	const (
		lower   = "abcdefghijklmnopqrstuvwxyz"
		upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		digits  = "0123456789"
		samples = 1000
	)
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		alphabet string
		length   int
		// mayMiss is how many of the samples may spell something that reads like words.
		mayMiss int
	}{
		{lower + upper + digits + "!@#$%&*()-_=+[]{}<>:?", 16, samples / 200},
		{lower + upper + digits, 16, 0},
		{lower + upper + digits, 8, samples / 20},
		{lower + digits, 20, 0},
		{upper + digits, 20, 0},
		{"0123456789abcdef", 32, 0},
		{digits, 6, 0},
		{lower, 20, 0},
	} {
		missed := 0
		for range samples {
			secret := make([]byte, c.length)
			for i := range secret {
				secret[i] = c.alphabet[random.IntN(len(c.alphabet))]
			}
			for _, form := range []string{string(secret), url.QueryEscape(string(secret)), base64.StdEncoding.EncodeToString(secret), hex.EncodeToString(secret)} {
				if !HasRandomWord(`connecting with "` + form + `".`) {
					missed++
					break
				}
			}
		}
		assert.LessOrEqual(t, missed, c.mayMiss, "%d of %s", c.length, c.alphabet)
	}
}

func TestLikelyTokens(t *testing.T) {
	for message, want := range map[string][]string{
		"issued q8ZrT3xWv1LmN5bK, valid for a day":                {"q8ZrT3xWv1LmN5bK"},
		"try postgres://app:sunshine@db/shop":                     {"sunshine"},
		"[Pod default/web-7d9f8b6c5-x2kq9]: not ready":            nil,
		"request 0f8fad5b-d9cb-469f-a165-70867728950e is pending": nil,
		"stopping i-0a1b2c3d4e5f67890 at commit 3f2a9c81d07b":     nil,
	} {
		assert.ElementsMatch(t, want, LikelyTokens(message), message)
	}
}

func TestPhraseInASecretObject(t *testing.T) {
	value := object{"note": "tea-for-two", "mode": "read-only", "name": "my-own-shop", "plan": "pay-per-request"}
	set, masks := learn(Secret{Origin: FromConfig, Key: "shop:db", Value: value}, "pay-per-request")
	assert.Equal(t, "*** read-only my-own-shop pay-per-request", set.Text("tea-for-two read-only my-own-shop pay-per-request"))
	assert.NotContains(t, masks, "tea-for-two")
}
