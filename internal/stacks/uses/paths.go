package uses

import (
	"regexp"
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
	// isFromOwnFolder means that the code joins it to the folder of its own file, and not to the one that it runs in.
	isFromOwnFolder bool
}

// hasKnownBase is false for a path such as "apps/api", which a program may join to any folder above its own.
func (p namedPath) hasKnownBase() bool { return p.text == ".." || strings.Contains(p.text, "./") }

var (
	// pathInParts matches `"..", "apps", "api"`, also with "/" or "+" between the parts.
	pathInParts = regexp.MustCompile(`["'](?:\./|/?(?:\.\.?/)*\.\./?)["']\)?(?:\s*[,/+]\s*["'][^"'\n]*["'])+`)
	partBorder  = regexp.MustCompile(`["']\)?\s*[,/+]\s*["']`)
	// searchesText matches a line that looks for dots in a text, as a check of a path does.
	searchesText = regexp.MustCompile(`(?i)(?:contains|includes|prefix|startswith|indexof|split|replace\w*)\(|[=!]=|["'] (?:not )?in `)
)

// joinPathParts makes one text of a path that is written in parts. Alone, its ".." would stand for a whole folder.
func joinPathParts(text string) string {
	join := func(parts string) string { return partBorder.ReplaceAllString(parts, "/") }
	if strings.Contains(text, "..") || strings.Contains(text, `"./"`) {
		text = strings.NewReplacer(`..\\`, "../", `..\`, "../").Replace(text)
		text = pathInParts.ReplaceAllStringFunc(text, join)
	}
	return text
}

// embeddedBy lists what a line of Go embeds.
func embeddedBy(line string) (paths []namedPath) {
	patterns, isDirective := strings.CutPrefix(line, "//go:embed ")
	if !isDirective {
		return nil
	}
	for _, pattern := range strings.Fields(patterns) {
		start, _, isPrefix := strings.Cut(strings.TrimPrefix(strings.Trim(pattern, quotes), "all:"), "*")
		paths = append(paths, namedPath{text: "./" + start, isPrefix: isPrefix, isFromOwnFolder: true})
	}
	return paths
}

// pathsIn finds the relative paths in one line. One that starts with no dot needs quotes, unless mayLackQuotes.
func pathsIn(line string, mayLackQuotes bool) (paths []namedPath) {
	if !strings.Contains(line, "/") && !strings.Contains(line, "..") && !strings.Contains(line, `}\`) {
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
		afterVariable := pathAfterVariable(line[:start], word)
		start += length + 1
		if afterVariable != "" {
			paths = append(paths, namedPath{text: afterVariable, isPrefix: goesOn(rest), isFromOwnFolder: strings.HasPrefix(afterVariable, "./")})
		}
		if !looksLikePath(word, isQuoted || mayLackQuotes) {
			continue
		}
		isOnlyDots := strings.Trim(word, "./") == ""
		if isOnlyDots && searchesText.MatchString(line) {
			continue
		}
		isFromOwnFolder := strings.Contains(line, "__dirname") || strings.Contains(line, "__file__") || strings.Contains(line, "import.meta")
		// What comes before a slash at the start is a variable for the file's folder, or "file:/".
		word = strings.ReplaceAll(strings.TrimLeft(word, "/"), `\`, "/")
		paths = append(paths, namedPath{text: word, isPrefix: goesOn(rest), isFromOwnFolder: isFromOwnFolder})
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
	isRelativeWithSlash := word == afterSlashes && strings.Contains(word, "/")
	return isValue && (word == ".." || isRelativeWithSlash)
}

// goesOn reports whether the text after a path adds to it.
func goesOn(rest string) bool {
	if rest == "" {
		return false
	}
	isConcatenated := strings.HasPrefix(strings.TrimLeft(rest, quotes+" "), "+")
	return isConcatenated || strings.ContainsRune(wildcards, rune(rest[0]))
}
