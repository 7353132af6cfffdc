package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A secret that is not known yet can only be told by its looks. The exact text usually follows later, so these rules
// suspect far more than those for a part of a known secret, which is hidden for good.

var (
	// shortPiece is a run of up to four letters and digits as people write them: Pod, TLS, 443, k8s, v1, IPv4, IDs.
	shortPiece = regexp.MustCompile(`^(?:[A-Z]?[a-z]*|[A-Z]+s?|[a-z]*\d+[a-z]?|[A-Z]+\d+|IPv\d)$`)
	quantity   = regexp.MustCompile(`^[\d.]{1,5}(?:[kKMGT]i?B?|m|ms|s)$`)
	// hump is one word of a name such as ErrImagePull.
	hump = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// oddSymbols are two of those that a name, a path and an address do not have.
	oddSymbols = regexp.MustCompile(`[!#$%&?~^*+=@()\[\]{}<>].*[!#$%&?~^*+=@()\[\]{}<>]`)
	// rareInWords is a run of consonants that hardly any word has.
	rareInWords = regexp.MustCompile(`[b-df-gj-km-np-qv-xz]{4}|q[^ul]`)
	// cloudID is a UUID, or an id such as those of EC2.
	cloudID = regexp.MustCompile(`^(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z-]+-[0-9a-f]{17})$`)
)

// enclosingMarks stand around a word in a sentence or a document.
const enclosingMarks = `"'()[]{}<>.,:;*` + "`"

// HideRandomWords returns text with a placeholder for each word that may be a generated secret, in any encoding.
// Known secrets have to be taken out first: one that has lost a word would no longer be recognised.
func HideRandomWords(text string) string {
	var hidden strings.Builder
	for word := range strings.FieldsSeq(text) {
		space, rest, _ := strings.Cut(text, word)
		text = rest
		if mayBeGenerated(word) {
			word = Placeholder
		}
		hidden.WriteString(space)
		hidden.WriteString(word)
	}
	return hidden.String() + text
}

// HasRandomWord reports whether HideRandomWords would hide anything.
func HasRandomWord(text string) bool { return HideRandomWords(text) != text }

func mayBeGenerated(word string) bool {
	// Longer words are not worth the time of the patterns below.
	const longestJudged = 200
	if len(word) < minPart || len(word) > longestJudged {
		return len(word) > longestJudged
	}
	inner := strings.Trim(word, enclosingMarks)
	if quantity.MatchString(inner) {
		return false
	}
	hasOddSymbols := oddSymbols.MatchString(inner) && strings.ContainsFunc(inner, unicode.IsUpper)
	_, isEncoded := decodeBase64(inner)
	if hasOddSymbols || isEncoded || hasPasswordSymbols(word) || looksRandom(inner) {
		return true
	}
	return slices.ContainsFunc(piecesOf(word), mayBeGeneratedPiece)
}

func mayBeGeneratedPiece(piece string) bool {
	const longestNumber = 5
	switch {
	case len(piece) <= longestAbbreviation:
		return !shortPiece.MatchString(piece)
	case !strings.ContainsFunc(piece, unicode.IsLetter):
		return len(piece) > longestNumber
	}
	return isRandomPiece(piece) || slices.ContainsFunc(hump.FindAllString(piece, -1), isNoWord)
}

func isNoWord(letters string) bool {
	const longestRealWord = 16
	lower := strings.ToLower(letters)
	isAbbreviation := len(letters) <= longestAbbreviation && letters == strings.ToUpper(letters)
	lacksVowel := !strings.ContainsAny(lower, "aeiouy") && !strings.HasPrefix(lower, "http")
	return !isAbbreviation && (lacksVowel || len(letters) > longestRealWord || rareInWords.MatchString(lower))
}

// LikelyTokens lists the words of a message that are more likely a credential than the name or id of something.
func LikelyTokens(message string) []string {
	const shortestToken = 12 // The random parts of a pod's name, or of an auto-name, are shorter.
	isLong := func(piece string) bool { return len(piece) >= shortestToken && isRandomPiece(piece) }
	var tokens []string
	for _, line := range lines(message) {
		tokens = append(tokens, URLSecrets(line)...)
		for _, word := range randomWords(line, false) {
			word = strings.Trim(word, enclosingMarks)
			isToken := slices.ContainsFunc(piecesOf(word), isLong) || hasPasswordSymbols(word)
			if isToken && !cloudID.MatchString(word) && !commitID.MatchString(word) && !digest.MatchString(word) {
				tokens = append(tokens, word)
			}
		}
	}
	return tokens
}
