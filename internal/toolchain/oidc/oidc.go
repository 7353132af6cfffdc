// Package oidc trades a job's OIDC token for a Pulumi Cloud access token. It works with any CLI version.
package oidc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

const (
	attempts       = 5
	requestTimeout = 30 * time.Second
	maxReplySize   = 1 << 20
)

// Login says whose token is wanted, and from where.
type Login struct {
	HTTP                     *http.Client
	Log                      *actions.Log
	CloudURL                 string
	Organization, Team, User string
	// Scope is for an organization's token.
	Scope      string
	Expiration time.Duration // 0 leaves it to Pulumi Cloud
}

// Token returns an access token. It and the job's own are masked.
func (l Login) Token(ctx context.Context, env environ.Env) (string, error) {
	address, err := url.Parse(env["ACTIONS_ID_TOKEN_REQUEST_URL"])
	bearer := env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
	if err != nil || address.Host == "" || bearer == "" {
		return "", errors.New(`this job cannot ask for an OIDC token: add "id-token: write" to its permissions`)
	}
	audience := "urn:pulumi:org:" + l.Organization
	query := address.Query()
	query.Set("audience", audience)
	address.RawQuery = query.Encode()
	identity, err := l.ask(ctx, http.MethodGet, address.String(), bearer, nil, "value")
	if err != nil {
		return "", fmt.Errorf(`GitHub gave no OIDC token (does the job have "id-token: write"?): %w`, err)
	}
	body, _ := json.Marshal(l.exchangeRequest(audience, identity)) // Texts and numbers always encode.
	endpoint := strings.TrimSuffix(l.CloudURL, "/") + "/api/oauth/token"
	token, err := l.ask(ctx, http.MethodPost, endpoint, "", body, "access_token")
	if err != nil {
		return "", fmt.Errorf("the OIDC token was refused; check the issuer and its policies in the Pulumi organization %q: %w", l.Organization, err)
	}
	return token, nil
}

// exchangeRequest asks for the token of the team or the user if one is named, and else for the organization's.
func (l Login) exchangeRequest(audience, identity string) map[string]any {
	request := map[string]any{
		"audience":           audience,
		"grant_type":         "urn:ietf:params:oauth:grant-type:token-exchange",
		"subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
		"subject_token":      identity,
	}
	kind := "organization"
	switch {
	case l.Team != "":
		kind = "team"
		request["scope"] = "team:" + l.Team
	case l.User != "":
		kind = "personal"
		request["scope"] = "user:" + l.User
	case l.Scope != "":
		request["scope"] = l.Scope
	}
	if l.Expiration > 0 {
		request["expiration"] = int64(math.Ceil(l.Expiration.Seconds()))
	}
	request["requested_token_type"] = "urn:pulumi:token-type:access_token:" + kind
	return request
}

// ask returns the token in one field of a JSON reply.
func (l Login) ask(ctx context.Context, method, address, bearer string, body []byte, field string) (string, error) {
	client := *l.HTTP
	client.Timeout = requestTimeout
	// The request holds a credential, which a redirect could send to another host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	try := func() (string, error) {
		request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err != nil {
			return "", backoff.Permanent(errors.New("the URL is malformed"))
		}
		request.Header.Set("Content-Type", "application/json")
		if bearer != "" {
			request.Header.Set("Authorization", "Bearer "+bearer)
		}
		reply, err := client.Do(request)
		if err != nil {
			return "", fetch.WithoutURL(err)
		}
		defer reply.Body.Close()
		var answer map[string]any
		_ = json.NewDecoder(io.LimitReader(reply.Body, maxReplySize)).Decode(&answer) // An error page need not be JSON.
		token, _ := answer[field].(string)
		if token != "" && reply.StatusCode == http.StatusOK {
			l.Log.Mask(token)
			return token, nil
		}
		return "", refusal(reply, answer)
	}
	delays := fetch.NewBackOff(250 * time.Millisecond)
	return backoff.Retry(ctx, try, backoff.WithBackOff(delays), backoff.WithMaxTries(attempts))
}

// refusal is the error for a reply without a token. Only a server fault or a rate limit is worth another try.
func refusal(reply *http.Response, answer map[string]any) error {
	reason := reply.Status
	for _, field := range []string{"error", "error_description", "message"} {
		text, _ := answer[field].(string)
		if text != "" {
			reason += ": " + text
		}
	}
	if reply.StatusCode >= 500 || reply.StatusCode == http.StatusTooManyRequests {
		return errors.New(reason)
	}
	return backoff.Permanent(errors.New(reason))
}
