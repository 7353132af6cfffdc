package testlab

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// TokenSubject is that of every token of an Issuer.
	TokenSubject = "repo:octo/infra:ref:refs/heads/main"
	awsAudience  = "sts.amazonaws.com"
	requestToken = "request-token-of-the-job"
)

var urlSafe = base64.RawURLEncoding.EncodeToString

// Issuer is GitHub's OIDC issuer, for a job with "id-token: write".
type Issuer struct {
	URL string
	// Role is the one that an S3 which trusts the issuer lets a token assume, until that token expires.
	Role string

	key  *rsa.PrivateKey
	life time.Duration

	mu     sync.Mutex
	tokens []string
}

// NewIssuer gives tokens that last for the given time.
func NewIssuer(job *Job, life time.Duration) *Issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(job.T, err)
	client := sha1.Sum([]byte(awsAudience))
	i := &Issuer{Role: "arn:minio:iam:::role/" + urlSafe(client[:]), key: key, life: life}
	api := http.NewServeMux()
	api.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, object{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	})
	api.Handle("/keys", Answer(http.StatusOK, object{"keys": []object{{"kty": "RSA", "alg": "RS256", "kid": "k", "n": urlSafe(key.N.Bytes()), "e": "AQAB"}}}))
	api.HandleFunc("/token", i.issue)
	i.URL = Serve(job.T, api)
	job.Env["ACTIONS_ID_TOKEN_REQUEST_URL"] = i.URL + "/token?api-version=2.0"
	job.Env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = requestToken
	return i
}

// Trust has the settings with which MinIO takes the issuer's tokens.
func (i *Issuer) Trust() []string {
	return []string{
		"MINIO_IDENTITY_OPENID_CONFIG_URL=" + i.URL + "/.well-known/openid-configuration",
		"MINIO_IDENTITY_OPENID_CLIENT_ID=" + awsAudience,
		"MINIO_IDENTITY_OPENID_ROLE_POLICY=readwrite",
	}
}

// Tokens lists those that it has given.
func (i *Issuer) Tokens() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.tokens)
}

func (i *Issuer) issue(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+requestToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	now := time.Now()
	claims, _ := json.Marshal(object{
		"iss": i.URL, "aud": r.FormValue("audience"), "sub": TokenSubject, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(i.life).Unix(),
	})
	text := urlSafe([]byte(`{"alg":"RS256","typ":"JWT","kid":"k"}`)) + "." + urlSafe(claims)
	sum := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, sum[:])
	i.mu.Lock()
	defer i.mu.Unlock()
	i.tokens = append(i.tokens, text+"."+urlSafe(signature))
	Reply(w, http.StatusOK, object{"value": i.tokens[len(i.tokens)-1]})
}

// AudienceOf is the one that a token is for.
func AudienceOf(token string) string {
	var claims struct{ Aud string }
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	_ = json.Unmarshal(payload, &claims)
	return claims.Aud
}
