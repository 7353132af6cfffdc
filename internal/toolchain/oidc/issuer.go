// Package oidc gets the job's OIDC tokens from GitHub. It keeps them fresh in files for the clouds' SDKs, and trades one for a
// Pulumi Cloud access token. It works with any CLI version.
package oidc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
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

// Issuer is GitHub's, as the job's variables name it. Every token that passes through it is masked.
type Issuer struct {
	Env  environ.Env
	HTTP func() *http.Client
	Log  *actions.Log
}

// Token returns a new one.
func (i Issuer) Token(ctx context.Context, audience string) (string, error) {
	address, err := url.Parse(i.Env["ACTIONS_ID_TOKEN_REQUEST_URL"])
	bearer := i.Env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
	if err != nil || address.Host == "" || bearer == "" {
		return "", errors.New(`this job cannot ask for an OIDC token: add "id-token: write" to its permissions. Runs for a fork's pull request never have it`)
	}
	query := address.Query()
	query.Set("audience", audience)
	address.RawQuery = query.Encode()
	token, err := i.ask(ctx, http.MethodGet, address.String(), bearer, nil, "value")
	if err != nil {
		return "", fmt.Errorf(`GitHub gave no OIDC token (does the job have "id-token: write"?): %w`, err)
	}
	return token, nil
}

// ask returns the token in one field of a JSON reply.
func (i Issuer) ask(ctx context.Context, method, address, bearer string, body []byte, field string) (string, error) {
	client := *i.HTTP()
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
			i.Log.Mask(token)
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
