package redact

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// commitID is one as a whole. Among other words, as in an image's tag, only commitPiece counts.
	commitID    = regexp.MustCompile(`^[0-9a-f]{7,12}$`)
	commitPiece = regexp.MustCompile(`^g?(?:[0-9a-f]{7,10}|[0-9a-f]{40})$`)
	digest      = regexp.MustCompile(`(?:^|@)sha(?:256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)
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
	// The name says nothing: a password is as secret under DB_USER. Within a document, each key does.
	return slices.DeleteFunc(f.texts(), func(text string) bool { return !looksRandom(text) || namesVersion(text) })
}

// namesVersion reports whether a word is random only for the one commit id or digest in it.
func namesVersion(word string) bool {
	if commitID.MatchString(word) || digest.MatchString(word) {
		return true
	}
	random := slices.DeleteFunc(piecesOf(word), func(piece string) bool { return !isRandomPiece(piece) })
	return len(random) == 1 && commitPiece.MatchString(random[0]) && !hasPasswordSymbols(word) && !cloudID.MatchString(word)
}

// IsCommonplace reports whether a value is one ordinary word, a small number, or the path of a file.
func IsCommonplace(value string) bool { return isOrdinaryWord(value) || namesFile(value) }
