package redact

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stackhand/stackhand/internal/base/jsontext"
)

// Origin says where a secret value comes from, which decides how far it is hidden. docs/security.md has the rules.
type Origin int

// The origins.
const (
	// FromResource is a resource's property or an upstream stack's output. There may be thousands, so they are kept
	// out of what we write, but not masked for the rest of the job.
	FromResource Origin = iota
	// FromConfig is a secret setting of the stack.
	FromConfig
	// FromOutput is a secret output of the stack itself.
	FromOutput
)

// Secret is a decoded JSON value that Pulumi treats as secret.
type Secret struct {
	Origin Origin
	Key    string // the name of the output, setting or property
	Value  any
}

// A hidden text is blanked wherever it occurs, so texts below these lengths are left alone.
const (
	minDeclared   = 2 // a secret output or setting, as a whole
	minCredential = 4 // a resource's secret property, or a part under a key such as "password"
	minPart       = 6 // any other text
)

// harmlessWords would spoil every log, and give nothing away.
var harmlessWords = map[string]bool{
	"true": true, "false": true, "null": true, "[secret]": true, "default": true, "localhost": true, "pulumi": true,
}

// finding is one text to hide.
type finding struct {
	text string
	// isGuess marks a text that is not hidden if the stack also has it as plain text.
	isGuess bool
	// isCredential marks a text that opens something. Only those are taken out of a plain stack output.
	isCredential bool
	// isVerbatim marks a text whose encodings are not looked for.
	isVerbatim bool
	// neverMasked keeps a text from the runner, wherever the secret comes from.
	neverMasked bool
}

// findings lists the texts to hide for a secret: the whole of it first, then its credentials.
func (s Secret) findings() []finding {
	f := &finder{origin: s.Origin}
	text, isScalar := scalarText(s.Value)
	if isScalar {
		f.wholeText(s.Key, text)
		return f.found
	}
	text = jsontext.Compact(s.Value)
	if significant(text, minPart) {
		// A provider marks whole structures as secret for one leaf's sake, and those are large and many.
		ofResource := s.Origin == FromResource
		f.add(finding{text: text, isGuess: ofResource, isVerbatim: ofResource})
	}
	f.value(s.Key, s.Value)
	return f.found
}

// wholeText hides a text that is secret as a whole, and the credentials in it.
func (f *finder) wholeText(key, text string) {
	shortest := minDeclared
	if f.origin == FromResource {
		shortest = minCredential
	}
	if !significant(text, shortest) {
		return
	}
	text = strings.TrimSpace(text)
	isNamed := classifyKey(key) == credentialKey
	isOnlyAWord := !isNamed && f.origin != FromOutput && isOrdinaryWord(text)
	f.add(finding{text: text, isGuess: isOnlyAWord, neverMasked: isOnlyAWord, isCredential: isNamed || looksRandom(text)})

	decoded, isEncoded := decodeBase64(text)
	if isEncoded {
		f.deeper(func() { f.wholeText(key, decoded) })
		return
	}
	first := len(f.found)
	f.inside(key, text)
	if isMultiline(text) && !f.foundCredentialSince(first) {
		f.everyLine(text, isNamed)
	}
}

// everyLine hides the lines of a secret text that has no credential to single out. A mask cannot span lines, and
// Pulumi indents what it prints, so the text would not be recognised as a whole.
func (f *finder) everyLine(text string, isNamed bool) {
	all := lines(text)
	hasStructure := isDocument(all)
	if f.origin == FromResource && !isNamed && hasStructure {
		return // A manifest or a script, which is secret for the sake of something that was put into it.
	}
	shortest := minDeclared
	if hasStructure || f.origin == FromResource {
		shortest = minPart
	}
	for _, line := range all {
		if significant(line, shortest) && !isPlainLine(line) {
			f.add(finding{text: line, isGuess: !isNamed && f.origin != FromOutput, isCredential: isNamed})
		}
	}
}

// isPlainLine reports whether a line of a document only opens a section, or gives a name, a host or the like.
func isPlainLine(line string) bool {
	match := assignment.FindStringSubmatch(line)
	if match == nil || strings.HasSuffix(line, "=") {
		return false
	}
	value := match[2]
	isOneName := classifyKey(match[1]) == plainKey && !strings.Contains(value, " ")
	return value == "" || isOneName
}

// significant reports whether a text is long enough, and says enough, to be worth hiding.
func significant(text string, shortest int) bool {
	text = strings.TrimSpace(text)
	if utf8.RuneCountInString(text) < shortest {
		return false
	}
	isPEMFrame := strings.HasPrefix(text, "-----") && strings.HasSuffix(text, "-----") && strings.Count(text, "-----") == 2
	isPunctuation := strings.Trim(text, "{}[](),:\"'-=*#| \t\r\n") == ""
	isHarmless := len(text) < 16 && harmlessWords[strings.ToLower(text)]
	return !isPEMFrame && !isPunctuation && !isHarmless
}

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
