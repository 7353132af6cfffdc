package oidc

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"
)

// Login says whose Pulumi Cloud token to ask for. Without an organization, none is.
type Login struct {
	Organization, Team, User string
	// Scope is for an organization's token.
	Scope      string
	Expiration time.Duration // 0 leaves it to Pulumi Cloud
}

// AccessToken trades one of the job's tokens for it.
func (l Login) AccessToken(ctx context.Context, issuer Issuer, cloudURL string) (string, error) {
	audience := "urn:pulumi:org:" + l.Organization
	identity, err := issuer.Token(ctx, audience)
	if err != nil {
		return "", err
	}
	body, _ := json.Marshal(l.exchangeRequest(audience, identity)) // Texts and numbers always encode.
	endpoint := strings.TrimSuffix(cloudURL, "/") + "/api/oauth/token"
	token, err := issuer.ask(ctx, http.MethodPost, endpoint, "", body, "access_token")
	if err != nil {
		return "", fmt.Errorf("the OIDC token, whose subject is %q, was refused; check the issuer and its policies in the Pulumi organization %q: %w",
			claimsOf(identity).Subject, l.Organization, err)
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
