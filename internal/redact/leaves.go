package redact

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A mask blanks its text everywhere in a job and drops job outputs that contain it, so short parts are left alone.
const (
	minWhole      = 2 // a value that is a secret as a whole
	minCredential = 4 // a part under a key such as "password"
	minLeaf       = 6 // any other part
)

var (
	harmlessWords = map[string]bool{
		"true": true, "false": true, "null": true, "[secret]": true, "default": true, "localhost": true, "pulumi": true,
	}
	credentialField = regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*["']?([^\s"',;{}]+)`)
	assignment      = regexp.MustCompile(`^(?:- +|export +)?["']?([\w.-]+)["']?(?::(?:\s+|$)|\s*=\s*)(.*)$`)
)

// Whole lists the texts to hide for a decoded JSON value that is marked secret: itself, however short, and its parts.
func Whole(value any) []string {
	parts := Parts("", value)
	text, isScalar := scalarText(value)
	if !isScalar {
		text = CompactJSON(value)
	}
	if !significant(text, minWhole) {
		return parts
	}
	if len(parts) == 0 {
		for _, line := range lines(text) {
			if significant(line, minWhole) {
				parts = append(parts, line)
			}
		}
	}
	return append(parts, text)
}

// Parts lists the texts to hide within a secret value found under key: leaves, lines, and documents inside strings.
func Parts(key string, value any) []string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			if text, _ := item.(string); !isKubernetesHeader(name, text) {
				parts = append(parts, Parts(name, item)...)
			}
		}
	case []any:
		for _, item := range value {
			parts = append(parts, Parts(key, item)...)
		}
	default:
		if text, ok := scalarText(value); ok {
			parts = textParts(key, strings.TrimSpace(text))
		}
	}
	return parts
}

func textParts(key, text string) []string {
	if !significant(text, minLeaf) && (!significant(text, minCredential) || !credentialName(key)) {
		return nil
	}
	parts := append(URLSecrets(text), text)
	if document, ok := embeddedJSON(text); ok {
		return append(parts, Parts(key, document)...)
	}
	if strings.ContainsAny(text, ":=") { // A connection string, or YAML in flow style.
		for _, field := range credentialField.FindAllStringSubmatch(text, -1) {
			if credentialName(field[1]) && significant(field[2], minCredential) {
				parts = append(parts, field[2])
			}
		}
	}
	if strings.ContainsAny(text, "\r\n") {
		for _, line := range lines(text) {
			parts = append(parts, lineParts(line)...)
		}
	}
	return parts
}

// lineParts understands the "key: value" and "KEY=value" lines of kubeconfigs, INI and env files.
func lineParts(line string) []string {
	found := assignment.FindStringSubmatch(line)
	if found == nil {
		return textParts("", line)
	}
	key, value := found[1], strings.Trim(found[2], `"',`)
	if isKubernetesHeader(key, value) || strings.HasSuffix(line, ":") && len(key) < 16 {
		return nil
	}
	return append(textParts(key, value), textParts("", line)...)
}

func isKubernetesHeader(key, value string) bool {
	return key == "apiVersion" && value != "" || key == "kind" && value != "" && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
}

func lines(text string) []string {
	all := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range all {
		all[i] = strings.TrimSpace(line)
	}
	return all
}

func embeddedJSON(text string) (document any, ok bool) {
	if text[0] != '{' && text[0] != '[' || !json.Valid([]byte(text)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&document)
	return document, err == nil
}

func significant(text string, shortest int) bool {
	text = strings.TrimSpace(text)
	isPEMFrame := strings.HasPrefix(text, "-----") && strings.HasSuffix(text, "-----") && strings.Count(text, "-----") == 2
	isStructure := strings.Trim(text, "{}[](),:\"'-=*#| \t\r\n") == ""
	return utf8.RuneCountInString(text) >= shortest && !isPEMFrame && !isStructure && !harmlessWords[strings.ToLower(text)]
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return "", false
}
