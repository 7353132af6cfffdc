package stacks

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	quotes = "\"'`"
	// wildcards start the part of a path that only a run can tell, as in "../env/${stack}.yaml" or "../k8s/*.yaml".
	wildcards     = "$*{%[?"
	pathDelimiter = quotes + wildcards + " \t\r\n,;:=#()<>}]"
	maxPathLength = 500
)

// namedPath is a relative path in a file's text.
type namedPath struct {
	text string
	// isPrefix means that the path goes on in a way that only a run can tell.
	isPrefix bool
}

// hasKnownBase is false for a path such as "apps/api", which a program may join to any folder above its own.
func (p namedPath) hasKnownBase() bool { return p.text == ".." || strings.Contains(p.text, "./") }

var (
	// pathInParts matches `"..", "apps", "api"`, also with "/" or "+" between the parts.
	pathInParts = regexp.MustCompile(`["']/?(?:\.\.?/)*\.\./?["']\)?(?:\s*[,/+]\s*["'][^"'\n]*["'])+`)
	partBorder  = regexp.MustCompile(`["']\)?\s*[,/+]\s*["']`)

	// These are Python's ways to a folder above that of the file: Path(__file__).parents[2], .parent.parent, and
	// dirname(dirname(__file__)).
	parentByIndex  = regexp.MustCompile(`\.parents\[(\d)\]`)
	parentOfParent = regexp.MustCompile(`(?:\.parent\b){2,}`)
	nestedDirname  = regexp.MustCompile(`(?:[\w.]*dirname\(\s*){2,}(?:[\w.]+\()*__file__\)+`)
)

// joinPathParts makes one text of a path that is written in parts. Alone, its ".." would stand for a whole folder.
func joinPathParts(text string) string {
	if !strings.Contains(text, "..") {
		return text
	}
	text = strings.NewReplacer(`..\\`, "../", `..\`, "../").Replace(text)
	return pathInParts.ReplaceAllStringFunc(text, func(parts string) string { return partBorder.ReplaceAllString(parts, "/") })
}

// spellOutParents puts a path of dots in the place of each Python expression that climbs from the file's folder.
func spellOutParents(text string) string {
	if !strings.Contains(text, "__file__") {
		return text
	}
	up := func(levels int) string { return ` "./` + strings.Repeat("../", levels) + `"` }
	text = parentByIndex.ReplaceAllStringFunc(text, func(expression string) string {
		levels, _ := strconv.Atoi(parentByIndex.FindStringSubmatch(expression)[1])
		return up(levels)
	})
	text = parentOfParent.ReplaceAllStringFunc(text, func(expression string) string { return up(strings.Count(expression, ".parent") - 1) })
	return nestedDirname.ReplaceAllStringFunc(text, func(expression string) string { return up(strings.Count(expression, "dirname(") - 1) })
}

// pathsIn finds the relative paths in one line. One that starts with no dot needs quotes, unless mayLackQuotes.
func pathsIn(line string, mayLackQuotes bool) (paths []namedPath) {
	if !strings.Contains(line, "/") && !strings.Contains(line, "..") {
		return nil
	}
	for start := 0; start < len(line); {
		length := strings.IndexAny(line[start:], pathDelimiter)
		if length < 0 {
			length = len(line) - start
		}
		word := line[start : start+length]
		rest := line[start+length:]
		isQuoted := start > 0 && strings.ContainsRune(quotes, rune(line[start-1]))
		start += length + 1
		if !looksLikePath(word, isQuoted || mayLackQuotes) {
			continue
		}
		// What comes before a slash at the start is a variable for the file's folder, or "file:/".
		word = strings.ReplaceAll(strings.TrimLeft(word, "/"), `\`, "/")
		paths = append(paths, namedPath{text: word, isPrefix: goesOn(rest)})
		closingQuote := strings.IndexAny(rest, quotes)
		mayHaveSpaces := isQuoted && strings.HasPrefix(rest, " ") && closingQuote > 0
		if mayHaveSpaces {
			paths = append(paths, namedPath{text: word + rest[:closingQuote]})
		}
	}
	return paths
}

func looksLikePath(word string, isValue bool) bool {
	word = strings.TrimRight(word, `\`)
	afterSlashes := strings.TrimLeft(word, "/")
	switch {
	case len(word) > maxPathLength || afterSlashes == "":
		return false
	case strings.HasPrefix(afterSlashes, "../") || strings.HasPrefix(afterSlashes, "./") || word == "/..":
		return true
	}
	return isValue && (word == ".." || word == afterSlashes && strings.Contains(word, "/"))
}

// goesOn reports whether the text after a path adds to it.
func goesOn(rest string) bool {
	if rest == "" {
		return false
	}
	isConcatenated := strings.HasPrefix(strings.TrimLeft(rest, quotes+" "), "+")
	return isConcatenated || strings.ContainsRune(wildcards, rune(rest[0]))
}
