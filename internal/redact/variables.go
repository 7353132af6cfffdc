package redact

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	commitID = regexp.MustCompile(`^(?:[0-9a-f]{7,12}|[0-9a-f]{40})$`)
	// prefixedToken has the form of Pulumi Cloud's "pul-…". It captures the prefix, which is one of tagPrefixes in a tag.
	prefixedToken = regexp.MustCompile(`^([a-z]{2,4})[-_][0-9a-f]{40}$`)
	tagPrefixes   = []string{"sha", "git", "rev", "main", "dev", "prod", "pr", "ci"}
	digest        = regexp.MustCompile(`(?:^|@)sha(?:256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)
	// versionKey sees a name as words spells it.
	versionKey = regexp.MustCompile(`(^|_)(image|tag|digest|version|commit|sha|sha256|revision)$`)
)

// WorkflowSecret lists the texts to hide for a value that comes from a workflow's secrets. Even an ordinary word counts,
// and also where the stack holds it in clear: that is how such a secret gets into a report.
func WorkflowSecret(value string) []string {
	f := &finder{origin: FromResource}
	f.wholeText("secret", value)
	return f.texts()
}

// RandomParts lists what looks random in the value of a variable or a setting whose origin is not known. Commit ids and
// the references of images are left out, because a hidden value can be neither reviewed nor compared.
func RandomParts(name, value string) []string {
	isOneWord := len(strings.Fields(value)) == 1 && !strings.Contains(value, "://")
	isNamedVersion := isOneWord && versionKey.MatchString(words(name))
	isSearchPath := filepath.IsAbs(value) && slices.ContainsFunc(filepath.SplitList(value), namesFile)
	if isNamedVersion || isSearchPath {
		return nil
	}
	f := &finder{origin: FromResource}
	f.text("", value)
	_, isEncoded := decodeBase64(value)
	if isEncoded { // What it spells need not look random.
		f.add(finding{text: value})
	}
	// The name says nothing: a password is as secret under DB_USER. Within a document, each key does.
	return slices.DeleteFunc(f.texts(), func(text string) bool { return !looksRandom(text) || namesVersion(text) })
}

// namesVersion reports whether a word is random only for the one commit id or digest in it.
func namesVersion(word string) bool {
	if digest.MatchString(word) {
		return true
	}
	prefixed := prefixedToken.FindStringSubmatch(word)
	if prefixed != nil {
		return slices.Contains(tagPrefixes, prefixed[1])
	}
	random := slices.DeleteFunc(piecesOf(word), func(piece string) bool { return !isRandomPiece(piece) })
	// "git describe" puts a "g" before the id.
	return len(random) == 1 && commitID.MatchString(strings.TrimPrefix(random[0], "g")) && !hasPasswordSymbols(word) && !cloudID.MatchString(word)
}

// IsCommonplace reports whether a value is one ordinary word, a small number, or the path of a file.
func IsCommonplace(value string) bool { return isOrdinaryWord(value) || namesFile(value) }
