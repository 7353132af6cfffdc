package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	minRandom = 8
	// A link has short ids too. A token in its path, as in a webhook's, is longer.
	minRandomInURL = 16
	longestWord    = 14
	// A made-up name often ends in a few hex digits, such as those of Pulumi's auto-names.
	longestSuffix       = 10
	longestAbbreviation = 4 // k8s, ec2, gp3
)

var (
	ordinaryWord = regexp.MustCompile(`^(?:[A-Za-z][a-z]*|[A-Z]+|\d{1,5})$`)
	// unpronounceable tells random letters from a word.
	unpronounceable = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{6}`)
	// readablePiece is a run of letters and digits as people write them: postgres16, 2xlarge, ReadWriteOnce, HTTPRoute.
	readablePiece = regexp.MustCompile(`^(?:\d{1,14}|[A-Z]+\d{0,5}|v\d+(?:alpha|beta)\d+|` +
		`\d{0,3}(?:[A-Z]{0,5}[a-z]{2,}|If|On|No)(?:[A-Z][a-z]{2,}|If|On|To|In|Of|By|Id|[A-Z]{1,4}$)*\d{0,5})$`)
	hexSuffix = regexp.MustCompile(`^[0-9a-f]+$`)

	// address is a host, an image, an ARN, an e-mail address, a path or a time. Those are full of random ids.
	address = regexp.MustCompile(`^(?:(?:[\w.+-]+@)?(?:[A-Za-z0-9*-]+\.)+[a-z]{2,14}(?::\d+)?|` +
		`[a-z0-9.-]+(?::\d+)?(?:/[a-z0-9._-]+)+:[\w.-]+|[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?(?:/[a-z0-9._-]+)+|\S+@sha256:[0-9a-f]+|` +
		`[a-z0-9.-]+:\d{2,5}|arn:\S+|urn:\S+|\.{0,2}/[a-z0-9._-]+(?:/[\w.@-]*)+|\d{4}-\d\d-\d\dT[\d:.+Z-]+)$`)
	// dottedToken has dots as a host has, but also a long label in which the case changes, as in a JWT.
	dottedToken = regexp.MustCompile(`^(?:[\w-]+\.)*[\w-]*[a-z]\d*[A-Z]\w*[a-z]\d*[A-Z]\w*[a-z]\d*[A-Z][\w.-]*$`)
	leadingName = regexp.MustCompile(`^-{0,2}[A-Za-z][\w.-]*=([^=].*)$`)
)

// isOrdinaryWord reports whether a text is one word or a small number, such as "admin" or "5432".
func isOrdinaryWord(text string) bool {
	return len(text) <= longestWord && ordinaryWord.MatchString(text) && !unpronounceable.MatchString(text)
}

func isAddress(word string) bool {
	const longestAddress = 2048
	return len(word) <= longestAddress && address.MatchString(word) && !dottedToken.MatchString(word)
}

// looksRandom reports whether a word is more likely a generated credential than a name that somebody chose.
func looksRandom(word string) bool {
	if len(word) < minRandom || strings.ContainsFunc(word, unicode.IsSpace) || strings.Contains(word, "://") || isAddress(word) {
		return false
	}
	if hasPasswordSymbols(word) {
		return true
	}
	pieces := piecesOf(word)
	if len(pieces) > 1 && isOrdinaryWord(pieces[0]) {
		last := pieces[len(pieces)-1]
		if len(last) <= longestSuffix && hexSuffix.MatchString(last) {
			pieces = pieces[:len(pieces)-1]
		}
	}
	return slices.ContainsFunc(pieces, isRandomPiece)
}

// piecesOf lists a word's runs of ASCII letters and digits.
func piecesOf(word string) []string {
	return strings.FieldsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || !isWordRune(r) })
}

// hasPasswordSymbols knows what password rules ask for, and what password generators make.
func hasPasswordSymbols(word string) bool {
	const manySymbols = 4
	isTemplate := strings.Contains(word, "${") || strings.Contains(word, "{{")
	if !isTemplate && strings.ContainsAny(word, "!#$%^&?~") && strings.ContainsFunc(word, unicode.IsDigit) {
		return true
	}
	kinds := 0
	for _, symbol := range "!#$%^&?~*+=([{<" {
		if strings.ContainsRune(word, symbol) {
			kinds++
		}
	}
	return kinds >= manySymbols
}

func isRandomPiece(piece string) bool {
	const longestCompound = 40
	if len(piece) <= longestAbbreviation {
		return false
	}
	if len(piece) > longestCompound || !readablePiece.MatchString(piece) {
		return true
	}
	return len(piece) > minRandom && unpronounceable.MatchString(piece)
}

// randomWords lists what looks random in a line. In a value that is known to be a name, only a URL's path is searched.
func randomWords(line string, isName bool) []string {
	var found []string
	if !isName && looksRandom(line) {
		found = append(found, line)
		hasFields := strings.ContainsAny(line, `;"'`) || strings.Contains(line, "</") || leadingName.MatchString(line)
		if !hasFields {
			return found
		}
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;,"'()[]{}<>`, r) }
	for word := range strings.FieldsFuncSeq(line, isSeparator) {
		key := ""
		assigned := leadingName.FindStringSubmatch(word)
		if assigned != nil {
			key, _, _ = strings.Cut(word, "=")
			word = assigned[1]
		}
		switch {
		case strings.Contains(word, "://"):
			found = append(found, randomInURL(word)...)
		case !isName && looksRandom(word) && classifyKey(key) != plainKey:
			found = append(found, word)
		}
	}
	return found
}

func randomInURL(text string) []string {
	parsed, err := url.Parse(text)
	if err != nil {
		return nil
	}
	segments := strings.FieldsFunc(parsed.EscapedPath()+"?"+parsed.RawQuery, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	return slices.DeleteFunc(segments, func(segment string) bool {
		decoded, _ := url.PathUnescape(segment)
		return len(segment) < minRandomInURL || !looksRandom(segment) || isAddress(decoded)
	})
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
