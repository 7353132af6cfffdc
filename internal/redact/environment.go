package redact

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// credentialWord matches the name of a credential. Short words such as "pat" count only as a whole part of the name.
	credentialWord = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|connection_?string|` +
		`(key|pass)$|(api|access|private)key|(^|[_-])(key|pat|pass|pw)[_-]|(^|[_-])(pat|pw|pin|auth|dsn|sig|signature)$|_pwd$`)
	// locationWord matches a name that says where a credential is or how it is used, such as TOKEN_FILE.
	locationWord = regexp.MustCompile(`(?i)_(file|path|dir|url|uri|endpoint|name|provider|manager|type|method|ttl|arn|region|scope|namespace|` +
		`prefix|length|version|key_id)$|(cache|public)_?key|key_vault`)
	plainWord = regexp.MustCompile(`^[a-z]*$`)
	// userInfo captures a URL's user and password, or in a third group a user who has no password.
	userInfo = regexp.MustCompile(`[a-zA-Z][\w+.-]*://(?:([^/\s:]*):([^/\s]*)|([^/\s:@]*))@`)
	// slashedPassword captures a generated password with a slash, which was put into a database's URL without escapes.
	// It does not match if only digits come before the slash, because that is a port and a path.
	slashedPassword = regexp.MustCompile(`://[\w.-]*:(\d*[^\d/\s@,;"'$\{][^/\s@,;"']*/[^\s@,;"']*)@`)
	// queryValue captures the name and the value of a URL's parameter.
	queryValue = regexp.MustCompile(`[?&]([\w.-]+)=([^&\s#]+)`)
)

func credentialName(name string) bool {
	return credentialWord.MatchString(name) && !locationWord.MatchString(name)
}

// Environment lists the secrets in variables that are named like credentials, and the passwords of URLs in any.
func Environment(env map[string]string) []string {
	var secrets []string
	for name, value := range env {
		if strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "STATE_") {
			continue // The inputs' own rules say which are secret.
		}
		secrets = append(secrets, URLSecrets(value)...)
		isWebhook := strings.Contains(strings.ToLower(name), "webhook") && strings.Contains(value, "://")
		looksSecret := credentialName(name) || isWebhook
		if looksSecret && !namesFile(value) {
			secrets = append(secrets, Credential(value)...)
		}
	}
	return secrets
}

// Credential lists the texts to hide for a token or a passphrase. A short plain word, such as "test", is left alone.
func Credential(value string) []string {
	if plainWord.MatchString(value) && len(value) < minPart {
		return nil
	}
	f := &finder{origin: FromConfig}
	f.text("password", value)
	return f.texts()
}

func namesFile(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// URLSecrets lists the passwords, tokens and signatures of the URLs in text, as written and decoded.
func URLSecrets(text string) []string {
	if !strings.Contains(text, "://") {
		return nil
	}
	const shortestTokenAsUser = 16
	var written []string
	for _, found := range userInfo.FindAllStringSubmatch(text, -1) {
		user := found[1] + found[3]
		password := found[2]
		hasNoRealPassword := password == "" || password == "x-oauth-basic"
		if len(user) >= shortestTokenAsUser && hasNoRealPassword {
			written = append(written, user)
		}
		if significant(password, minCredential) {
			written = append(written, password)
		} else if password != "" {
			written = append(written, ":"+password+"@") // Too short to hide outside its URL.
		}
	}
	for _, found := range slashedPassword.FindAllStringSubmatch(text, -1) {
		if significant(found[1], minPart) {
			written = append(written, found[1])
		}
	}
	for _, found := range queryValue.FindAllStringSubmatch(text, -1) {
		shortest := minPart
		if strings.EqualFold(found[1], "password") {
			shortest = minCredential
		}
		if credentialName(found[1]) && significant(found[2], shortest) {
			written = append(written, found[2])
		}
	}
	secrets := slices.Clone(written)
	for _, secret := range written {
		decoded, err := url.PathUnescape(secret)
		if err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
	}
	return secrets
}
