package oidc

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExchangeRequest(t *testing.T) {
	for name, c := range map[string]struct {
		login             Login
		kind              string
		scope, expiration any
	}{
		"the organization":     {kind: "organization"},
		"an admin for a while": {login: Login{Scope: "admin", Expiration: time.Hour}, kind: "organization", scope: "admin", expiration: int64(3600)},
		"a team":               {login: Login{Team: "ops"}, kind: "team", scope: "team:ops"},
		"a user":               {login: Login{User: "ada"}, kind: "personal", scope: "user:ada"},
	} {
		t.Run(name, func(t *testing.T) {
			request := c.login.exchangeRequest("audience", "identity")
			assert.Equal(t, "urn:pulumi:token-type:access_token:"+c.kind, request["requested_token_type"])
			assert.Equal(t, c.scope, request["scope"])
			assert.Equal(t, c.expiration, request["expiration"])
		})
	}
}

func TestRefusal(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		final  bool
	}{
		"a refused token": {status: http.StatusBadRequest, final: true},
		"a redirect":      {status: http.StatusFound, final: true},
		"a rate limit":    {status: http.StatusTooManyRequests},
		"a server fault":  {status: http.StatusBadGateway},
	} {
		t.Run(name, func(t *testing.T) {
			err := refusal(&http.Response{StatusCode: c.status, Status: "status"}, map[string]any{"error": "why"})
			require.EqualError(t, err, "status: why")
			var permanent *backoff.PermanentError
			assert.Equal(t, c.final, errors.As(err, &permanent))
		})
	}
}
