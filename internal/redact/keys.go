package redact

import (
	"regexp"
	"slices"
	"strings"
)

// keyKind is what a key's name says about its value.
type keyKind int

const (
	otherKey      keyKind = iota
	credentialKey         // password, apiToken, tls.key
	plainKey              // host, image, secretName
)

var (
	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInAWord   = regexp.MustCompile(`[^a-z0-9]+`)

	// These patterns see a key in lower case, with "_" between its words.

	// referenceKey names where a credential is, or how it is used, and not the credential.
	referenceKey = regexp.MustCompile(`_(names?|files?|paths?|dir|url|uri|endpoint|provider|manager|type|method|mode|ttl|arn|ref|scopes?|` +
		`namespace|prefix|length|version|policy|enabled|expiration|expiry|seconds|days|count|timeout|lifetime|` +
		`host|hostname|region|username|issuer|audience|algorithm|class|store|backend)$|key_(id|header)$|(^|_)(bypass|compass)$|` +
		`(^|_)(existing_\w*secret\w*|pull_secrets?|` +
		`(public|cache|topology|partition|hash|range|sort|routing|label|tag|object|s3|password|username)_?keys?)$`)
	credentialKeyName = regexp.MustCompile(`token|secret|passw|passphrase|credential|connection_?string|authorization|` +
		`(api|access|private)_?key(_|$)|key_data$|(key|pass|pwd)(_?\d+)?$|(^|_)(keys|pw|pat|pin|auth|dsn|sig|signature|salt)$|(^|_)(pw|pwd|pass)_`)
	plainKeyName = regexp.MustCompile(`(^|_)(names?|namespace|hosts?|hostname|server|address|domain|endpoint|url|uri|region|zone|location|` +
		`user|username|email|image|repository|tag|digest|version|kind|type|engine|database|dbname|cluster|context|path|arn)$`)
	// collectionKey names an object in which every field is a credential.
	collectionKey = regexp.MustCompile(`(^|_)(passwords?|passphrases?|tokens|secrets|keys)$`)
)

// words spells "aws:secretKey", "SECRET-KEY" and "secret.key" alike.
func words(key string) string {
	key = key[strings.LastIndexByte(key, ':')+1:]
	key = strings.ToLower(wordBoundary.ReplaceAllString(key, "${1}_${2}"))
	return strings.Trim(notInAWord.ReplaceAllString(key, "_"), "_")
}

func classifyKey(key string) keyKind {
	if key == "" {
		return otherKey
	}
	spelled := words(key)
	isReference := referenceKey.MatchString(spelled)
	switch {
	case !isReference && credentialKeyName.MatchString(spelled):
		return credentialKey
	case plainKeyName.MatchString(spelled):
		return plainKey
	}
	return otherKey
}

// namesCredential reports whether a part of a secret is a credential because of its key.
func namesCredential(key, value string) bool {
	if classifyKey(key) != credentialKey {
		return false
	}
	// As in "key: password" and "auth: basic".
	isVague := strings.EqualFold(key, "key") || strings.EqualFold(key, "auth")
	return !isVague || !isOrdinaryWord(value)
}

// keyOfField is the key that speaks for a field of an object, which stands under parentKey.
func keyOfField(parentKey string, object map[string]any, name string) string {
	lower := strings.ToLower(name)
	if lower == "value" {
		for _, label := range []string{"name", "Name", "key", "Key"} {
			text, isLabelled := object[label].(string)
			if isLabelled {
				return text // {name: DB_PASSWORD, value: …}
			}
		}
		return parentKey
	}
	if lower == "key" && isSelector(object) {
		return "name"
	}
	inCollection := collectionKey.MatchString(words(parentKey)) && classifyKey(parentKey) == credentialKey
	if inCollection && classifyKey(name) == otherKey && !referenceKey.MatchString(words(name)) {
		return parentKey // {passwords: {alice: …}}
	}
	return name
}

// isSelector reports whether an object's "key" names something else, as in a tag, a toleration or a secretKeyRef.
func isSelector(object map[string]any) bool {
	hasCompanion := slices.ContainsFunc([]string{"value", "Value", "values", "operator", "effect", "path"}, func(name string) bool {
		return object[name] != nil
	})
	key, _ := object["key"].(string)
	isReference := object["name"] != nil && !looksRandom(key)
	return hasCompanion || isReference
}

// keyOfItem is the key that speaks for an item of a list: in a command's arguments, the flag before it.
func keyOfItem(listKey string, list []any, index int) string {
	if index == 0 {
		return listKey
	}
	previous, _ := list[index-1].(string)
	item, _ := list[index].(string)
	followsFlag := strings.HasPrefix(previous, "--") && !strings.ContainsAny(previous, "= ")
	if followsFlag && !strings.HasPrefix(item, "--") {
		return previous
	}
	return listKey
}
