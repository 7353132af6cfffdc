package redact

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// maxDepth bounds how often a document or an encoding inside a text is opened in turn.
const maxDepth = 6

var (
	// field finds "key=value" and "key: value" anywhere in a line: connection strings, flags, YAML in flow style.
	field = regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*(?:"([^"]+)"|'([^']+)'|([^\s"',;&{}]+))`)
	// assignment is a whole line of a YAML, INI, TOML or env file.
	assignment = regexp.MustCompile(`^(?:- +|export +)?["']?([\w./-]+)["']?(?::(?:\s+|$)|\s*=\s*)(.*)$`)
	// spacedField is a credential after a space: a flag, a header's scheme, a field of .netrc. It captures the flag and the value.
	spacedField = regexp.MustCompile(`(?i)(?:(--[\w-]*(?:password|token|secret))|\bbearer|\bbasic|^token|\bpassword) +["']?([^\s"',;]+)`)
	pemBlock    = regexp.MustCompile(`(?s)-----BEGIN [^\n-]+-----(.*?)-----END (?:[^\n-]+-----)?`)
	pemBreak    = regexp.MustCompile(`\\r|\\n|\s`)
	base64Text  = regexp.MustCompile(`^[\w+/-]{6,}={0,2}$`)
	// phrase is three words or more. A setting, such as "read-only", seldom has that many.
	phrase = regexp.MustCompile(`^\pL+(?:[ _-]\pL+){2,}\d*[.!]?$`)

	// Each of these finds a key and its value.
	keyedForms = []*regexp.Regexp{
		// A field of a connection string ends only at a semicolon, and may be in braces.
		regexp.MustCompile(`;\s*([\w ]+)=\{([^}]+)\}`),
		regexp.MustCompile(`;\s*([\w ]+)=([^;"'{]+)`),
		// An XML element, and a setting of a .NET application.
		regexp.MustCompile(`<([\w.:-]+)(?: [^<>]*)?>([^<>]+)</`),
		regexp.MustCompile(`\b(?:key|name)="([^"]+)" +value="([^"]+)"`),
		// A whole line of .netrc. In a sentence, an ordinary word after "password" is none.
		regexp.MustCompile(`^(?:machine \S+ +login \S+ +)?(password) +(\S+)$`),
	}
	// Each of these finds a password by its place.
	placedPasswords = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[\s="'])[\w.-]+:(\S+)@(?:tcp|unix)\(`),                // a MySQL DSN
		regexp.MustCompile(`\bcurl .*(?:-u|--user) +["']?[\w.@-]+:([^\s"'$][^\s"']*)`), // curl's login
		regexp.MustCompile(`^[\w.*-]+:(?:\d{2,5}|\*):[\w*-]+:[\w.@*-]+:(\S+)$`),        // a line of .pgpass
		regexp.MustCompile(`\brequirepass +["']?([^\s"']+)`),                           // Redis
	}
)

// finder collects the credentials within a secret.
type finder struct {
	origin Origin
	found  []finding
	depth  int
}

func (f *finder) add(found finding) { f.found = append(f.found, found) }

func (f *finder) texts() []string {
	var texts []string
	for _, found := range f.found {
		texts = append(texts, found.text)
	}
	return texts
}

func (f *finder) addCredential(text string, shortest int) {
	if significant(text, shortest) {
		f.add(finding{text: text, isCredential: true})
	}
}

func (f *finder) foundCredentialSince(first int) bool {
	return slices.ContainsFunc(f.found[first:], func(found finding) bool { return !found.isGuess })
}

// deeper runs search one level further inside a text, unless that is too deep.
func (f *finder) deeper(search func()) {
	if f.depth < maxDepth {
		f.depth++
		search()
		f.depth--
	}
}

// value searches a decoded JSON value that stands under key.
func (f *finder) value(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			f.value(keyOfField(key, value, name), value[name])
		}
	case []any:
		for i, item := range value {
			f.value(keyOfItem(key, value, i), item)
		}
	default:
		text, isScalar := scalarText(value)
		if isScalar {
			f.text(key, text)
		}
	}
}

// text searches one leaf of a secret.
func (f *finder) text(key, text string) {
	text = strings.TrimSpace(text)
	if !significant(text, minCredential) {
		return
	}
	isNamed := namesCredential(key, text)
	if isNamed {
		f.addCredential(text, minCredential)
	}
	// The user has marked this very object as secret, and not a provider, so its prose may be a passphrase.
	isDeclared := f.origin != FromResource && f.depth == 0
	if isDeclared && classifyKey(key) == otherKey && phrase.MatchString(text) {
		f.add(finding{text: text, isGuess: true, neverMasked: true})
	}
	first := len(f.found)
	decoded, isEncoded := decodeBase64(text)
	if !isEncoded {
		f.inside(key, text)
		if isNamed && isMultiline(text) && !f.foundCredentialSince(first) {
			f.everyLine(text, true)
		}
		return
	}
	f.deeper(func() { f.text(key, decoded) })
	_, password, isLogin := strings.Cut(decoded, ":")
	if isNamed && isLogin && !strings.ContainsAny(decoded, " \n/{") {
		f.addCredential(password, minCredential) // Docker's "auth" and a Basic header hold user:password.
	}
	if len(f.found) > first {
		isCertain := f.foundCredentialSince(first)
		f.add(finding{text: text, isGuess: !isCertain, isCredential: isCertain})
	}
}

// inside searches a text for what it holds, whatever is done about the text itself.
func (f *finder) inside(key, text string) {
	document, isJSON := decodeJSON(text)
	if isJSON {
		f.deeper(func() { f.value(key, document) })
		return
	}
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		for _, line := range pemBreak.Split(block[1], -1) {
			f.addCredential(line, minPart)
		}
	}
	text = pemBlock.ReplaceAllString(text, "")
	if isMultiline(text) {
		f.deeper(func() { f.document(key, text) })
		return
	}
	f.line(key, text)
}

// document searches a text of several lines. Only a parser knows what YAML's nesting and escapes mean. Only the lines
// show comments and a value as it is written, and they also serve for INI, env files, scripts and broken YAML.
func (f *finder) document(key, text string) {
	parsed, isYAML := decodeYAML(text)
	if isYAML {
		f.value(key, parsed)
	}
	f.eachLine(lines(text), isYAML)
}

func (f *finder) eachLine(all []string, wasParsed bool) {
	openKey := ""  // of a value that starts on the next line
	itemName := "" // the "name:" that a following "value:" belongs to
	for _, line := range all {
		match := assignment.FindStringSubmatch(line)
		isPadding := match != nil && strings.Trim(match[2], "=") == "" && strings.HasSuffix(line, "=")
		if match == nil || isPadding {
			f.text(openKey, strings.Trim(strings.TrimPrefix(line, "- "), `"',`))
			continue
		}
		key := match[1]
		value := strings.Trim(match[2], `"',`)
		openKey = ""
		switch {
		case strings.Trim(value, "|>+-") == "":
			openKey = key
		case key == "name":
			itemName = value
		case key == "value" && itemName != "":
			key = itemName
		case key == "key" && wasParsed:
			key = "name" // The parser has seen whether it is a selector's.
		}
		f.text(key, value)
		uncommented, _, hasComment := strings.Cut(match[2], " #")
		if hasComment {
			f.text(key, strings.Trim(uncommented, `"', `))
		}
	}
}

// line searches a text of one line.
func (f *finder) line(key, text string) {
	for _, secret := range URLSecrets(text) {
		f.add(finding{text: secret, isCredential: true})
	}
	if strings.ContainsAny(text, ":=") {
		for _, match := range field.FindAllStringSubmatch(withoutAddresses(text), -1) {
			value := match[2] + match[3] + match[4]
			if namesCredential(match[1], value) {
				f.addCredential(value, minCredential)
			}
		}
	}
	f.knownForms(text)
	if strings.Contains(text, " ") {
		for _, match := range spacedField.FindAllStringSubmatch(text, -1) {
			flag, value := match[1], match[2]
			// "the password is" and "basic auth" are prose, but a word after "--token" is its value.
			if !isOrdinaryWord(value) || classifyKey(flag) == credentialKey {
				f.deeper(func() { f.text("password", value) })
			}
		}
	}
	for _, word := range randomWords(text, classifyKey(key) == plainKey) {
		f.add(finding{text: word, isGuess: true})
	}
}

// knownForms searches a line for the notations that "key=value" does not cover.
func (f *finder) knownForms(text string) {
	if !strings.ContainsAny(text, " ;<:") {
		return
	}
	for _, form := range keyedForms {
		for _, match := range form.FindAllStringSubmatch(text, -1) {
			value := strings.TrimSpace(match[2])
			if namesCredential(match[1], value) {
				f.addCredential(value, minCredential)
			}
		}
	}
	for _, form := range placedPasswords {
		for _, match := range form.FindAllStringSubmatch(text, -1) {
			f.addCredential(match[1], minCredential)
		}
	}
}

// withoutAddresses drops what only looks like fields: "secret:name" in an ARN, "token-service:8080" in a URL.
func withoutAddresses(text string) string {
	words := strings.Fields(text)
	words = slices.DeleteFunc(words, func(word string) bool {
		isURL := strings.Contains(word, "://") && !strings.Contains(word, ";")
		return isURL || isAddress(word)
	})
	return strings.Join(words, " ")
}

func isMultiline(text string) bool { return strings.ContainsAny(text, "\r\n") }

// lines lists the lines that are not empty, without the space around them.
func lines(text string) []string {
	all := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range all {
		all[i] = strings.TrimSpace(line)
	}
	return all
}

func isDocument(all []string) bool {
	return slices.ContainsFunc(all, func(line string) bool {
		// A line of base64 can end in "=" too.
		isAssignment := assignment.MatchString(line) && !strings.HasSuffix(line, "=")
		return isAssignment || strings.HasPrefix(line, "#!")
	})
}

func decodeJSON(text string) (document any, ok bool) {
	opensDocument := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	if !opensDocument || !json.Valid([]byte(text)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&document)
	return document, err == nil
}

// decodeYAML gives the documents of a text in the form of decoded JSON, with each scalar as a text.
func decodeYAML(text string) (documents []any, ok bool) {
	const maxSize = 256 << 10 // The parser needs many times a text's size.
	if len(text) > maxSize {
		return nil, false
	}
	for root, err := range yamldoc.Documents(text) {
		isStructure := yamldoc.IsMap(root) || yamldoc.IsList(root)
		isScalar := !yamldoc.IsNull(root) && !isStructure
		if err != nil || isScalar {
			return nil, false
		}
		documents = append(documents, valueOf(root))
	}
	return documents, true
}

func valueOf(node *yamldoc.Node) any {
	switch {
	case yamldoc.IsNull(node):
		return nil
	case yamldoc.IsMap(node):
		fields := map[string]any{}
		for _, pair := range yamldoc.Pairs(node) {
			fields[pair.Key] = valueOf(pair.Value)
		}
		return fields
	case yamldoc.IsList(node):
		var items []any
		for _, item := range yamldoc.Items(node) {
			items = append(items, valueOf(item))
		}
		return items
	}
	return node.Value
}

// decodeBase64 opens a text that is the base64 form of another text, as every value of a Kubernetes Secret is.
func decodeBase64(text string) (decoded string, ok bool) {
	if !base64Text.MatchString(text) || isOrdinaryWord(text) {
		return "", false
	}
	unpadded := strings.TrimRight(text, "=")
	raw, err := base64.RawStdEncoding.Strict().DecodeString(unpadded)
	if err != nil {
		raw, err = base64.RawURLEncoding.Strict().DecodeString(unpadded)
	}
	if err != nil || !utf8.Valid(raw) {
		return "", false
	}
	isBinary := strings.ContainsFunc(string(raw), func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
	return string(raw), !isBinary
}
