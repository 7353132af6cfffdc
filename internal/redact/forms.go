package redact

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

// shownByPulumi is how much of a long value Pulumi's diff prints.
const shownByPulumi = 150

// spellings lists a secret as programs commonly print it.
func spellings(secret string) []string {
	forms := wholeSpellings(secret)
	if len(secret) > shownByPulumi {
		shown := textfile.Head(secret, shownByPulumi)
		forms = append(forms, wholeSpellings(shown)...)
	}
	return forms
}

func wholeSpellings(secret string) []string {
	forms := []string{secret}
	if strings.ContainsFunc(secret, needsEscape) {
		goJSON, _ := json.Marshal(secret) // A string always marshals.
		for _, quoted := range []string{string(goJSON), jsontext.Compact(secret), strconv.Quote(secret)} {
			forms = append(forms, quoted[1:len(quoted)-1])
		}
		query := url.QueryEscape(secret)
		forms = append(forms, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret))
	}
	if len(secret) >= minPart { // Encodings of a shorter text occur by chance.
		raw := []byte(secret)
		forms = append(forms, hex.EncodeToString(raw))
		// A diff shows an asset by the start of its hash, against which a guess of the text could be checked.
		sum := sha256.Sum256(raw)
		forms = append(forms, "content "+hex.EncodeToString(sum[:6]))
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			padded := encoding.EncodeToString(raw)
			forms = append(forms, padded, strings.TrimRight(padded, "="))
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// needsEscape reports whether JSON, Go or a URL might write the character in another way.
func needsEscape(r rune) bool {
	if r > 'z' {
		return true
	}
	return !isWordRune(r) && !strings.ContainsRune("-_.", r)
}

// embeddedBase64 lists how a secret looks inside a longer encoded text, such as "user:secret" in a Basic header.
func embeddedBase64(secret string) []string {
	const shortest = 8
	if len(secret) < shortest {
		return nil
	}
	var forms []string
	// Base64 encodes three bytes at a time, and the secret may start at any of the three.
	for skip := range 3 {
		rest := []byte(secret[skip:])
		groups := rest[:len(rest)-len(rest)%3]
		forms = append(forms, base64.StdEncoding.EncodeToString(groups), base64.URLEncoding.EncodeToString(groups))
	}
	return forms
}
