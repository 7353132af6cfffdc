package testlab

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

func decode(r *http.Request, into any) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, _ = gzip.NewReader(r.Body)
	}
	_ = json.NewDecoder(body).Decode(into)
}

// Vault starts a transit engine, and returns the variables with which Pulumi finds it.
func Vault(t testing.TB) map[string]string {
	const token = "token-of-the-test-vault"
	const prefix = "vault:v1:"
	transit := func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Plaintext, Ciphertext string }
		decode(r, &asked)
		if r.Header.Get("X-Vault-Token") != token {
			Reply(w, http.StatusForbidden, object{"errors": []string{"permission denied"}})
			return
		}
		// One reply serves both to encrypt and to decrypt.
		data := object{"ciphertext": prefix + asked.Plaintext, "plaintext": strings.TrimPrefix(asked.Ciphertext, prefix)}
		Reply(w, http.StatusOK, object{"data": data})
	}
	return map[string]string{"VAULT_SERVER_TOKEN": token, "VAULT_SERVER_URL": Serve(t, http.HandlerFunc(transit))}
}

// CloudToken is the access token that a Cloud accepts.
const CloudToken = "pul-0f1e2d3c4b5a69788796a5b4"

// Cloud is as much of Pulumi Cloud's API as the real CLI needs for one stack, and GitHub's OIDC endpoint.
type Cloud struct {
	URL       string
	Conflicts int            // how many updates to refuse as locked
	Exchange  map[string]any // the last token exchange
	// RemoteConfig keeps the stack's config in an ESC environment.
	RemoteConfig bool

	mu         sync.Mutex
	deployment json.RawMessage
	openings   int
}

// NewCloud starts a service that has the stack octo/shop/dev.
func NewCloud(t testing.TB) *Cloud {
	const stack = "/api/stacks/octo/shop/dev"
	c := &Cloud{deployment: json.RawMessage("{}")}
	api := http.NewServeMux()
	api.Handle("/", Answer(http.StatusOK, object{}))
	api.Handle("/api/stacks/", Answer(http.StatusNotFound, object{"code": 404, "message": "Not Found"}))
	api.Handle("POST /api/stacks/octo/shop", Answer(http.StatusOK, object{}))
	api.Handle(stack+"/", Answer(http.StatusOK, object{"status": "succeeded", "version": 1, "token": "lease"}))
	api.Handle("GET /api/user", Answer(http.StatusOK, object{"githubLogin": "octo"}))
	api.HandleFunc("GET "+stack, func(w http.ResponseWriter, _ *http.Request) {
		about := object{"orgName": "octo", "projectName": "shop", "stackName": "dev"}
		if c.RemoteConfig {
			about["config"] = object{"environment": "shop/dev"}
		}
		Reply(w, http.StatusOK, about)
	})
	api.HandleFunc("GET "+stack+"/export", func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, object{"version": 3, "deployment": c.deployment})
	})
	api.HandleFunc("PATCH "+stack+"/update/1/checkpoint", func(_ http.ResponseWriter, r *http.Request) {
		var saved struct{ Deployment json.RawMessage }
		decode(r, &saved)
		c.deployment = saved.Deployment
	})
	api.HandleFunc("POST "+stack+"/{kind}", c.serveStack)
	api.HandleFunc("/api/esc/environments/", c.serveEnvironment)
	c.URL = Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		authorization := r.Header.Get("Authorization")
		switch {
		case r.URL.Path == "/oidc" && authorization == "Bearer "+requestToken:
			Reply(w, http.StatusOK, object{"value": "jwt-for-" + r.FormValue("audience")})
		case r.URL.Path == "/api/oauth/token":
			c.exchange(w, r)
		case authorization == "token "+CloudToken || authorization == "update-token lease":
			api.ServeHTTP(w, r)
		default:
			Reply(w, http.StatusUnauthorized, object{"code": 401, "message": "Unauthorized"})
		}
	}))
	return c
}

// EnvironmentSecret is the secret setting "session" of every ESC environment. Its plain one is "region".
const EnvironmentSecret = "minted-for-one-opening"

// Openings counts how often an ESC environment was opened.
func (c *Cloud) Openings() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.openings
}

func (c *Cloud) serveEnvironment(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		c.openings++
		Reply(w, http.StatusOK, object{"id": "opened"})
		return
	}
	settings := object{"shop:region": object{"value": "us-east-1"}, "shop:session": object{"value": EnvironmentSecret, "secret": true}}
	Reply(w, http.StatusOK, object{"properties": object{"pulumiConfig": object{"value": settings}}})
}

// OIDCEnv is what the runner sets for a job with "id-token: write".
func (c *Cloud) OIDCEnv() map[string]string {
	return map[string]string{"ACTIONS_ID_TOKEN_REQUEST_URL": c.URL + "/oidc?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": requestToken}
}

func (c *Cloud) exchange(w http.ResponseWriter, r *http.Request) {
	c.Exchange = nil
	decode(r, &c.Exchange)
	if c.Exchange["subject_token"] != "jwt-for-urn:pulumi:org:octo" {
		Reply(w, http.StatusBadRequest, object{"error": "invalid_request", "error_description": "no policy allows this"})
		return
	}
	Reply(w, http.StatusOK, object{"access_token": CloudToken})
}

// serveStack starts updates, and "encrypts" by changing nothing.
func (c *Cloud) serveStack(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Plaintext, Ciphertext   string
		Plaintexts, Ciphertexts []string
	}
	decode(r, &asked)
	plaintexts := map[string]string{}
	for _, text := range asked.Ciphertexts {
		plaintexts[text] = text
	}
	if r.PathValue("kind") == "update" && c.Conflicts > 0 {
		c.Conflicts--
		Reply(w, http.StatusConflict, object{"code": 409, "message": "Conflict: Another update is currently in progress."})
		return
	}
	Reply(w, http.StatusOK, object{
		"updateID": "1", "ciphertext": asked.Plaintext, "plaintext": asked.Ciphertext, "ciphertexts": asked.Plaintexts, "plaintexts": plaintexts,
	})
}
