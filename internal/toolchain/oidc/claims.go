package oidc

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// usualLife is that of GitHub's tokens.
const usualLife = 5 * time.Minute

// claims are what a token says. They are not verified: only the cloud relies on them.
type claims struct {
	Subject  string `json:"sub"`
	IssuedAt int64  `json:"iat"`
	Expires  int64  `json:"exp"`
}

// claimsOf is empty for a token that cannot be read.
func claimsOf(token string) (found claims) {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(payload)
	_ = json.Unmarshal(text, &found)
	return found
}

// life is that of a token which has just been issued. Where it can, it goes by the issuer's clock alone: a runner's may be off.
func (c claims) life(now time.Time) time.Duration {
	start := now
	if c.IssuedAt != 0 {
		start = time.Unix(c.IssuedAt, 0)
	}
	life := time.Unix(c.Expires, 0).Sub(start)
	if life <= 0 {
		return usualLife
	}
	return life
}
