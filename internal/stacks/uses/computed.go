package uses

import (
	"regexp"
	"slices"
	"strings"
)

// A path may start with what only a run can tell, as in "${root}/charts/web" or join(root, "charts", "web"). The rest is
// then looked for below the project's folder, and below each one above it.

const (
	// variable stands for such a start in a text that has been joined, and ownFolder for the folder of the file itself.
	variable  = "${}"
	ownFolder = "${__dirname}"
	// reach is how far around a text its call is looked for.
	reach = 300
)

var (
	// placeholderRest is what is left of "%s/", "%(root)s/" or "$root/" after the sign that has ended the word before.
	placeholderRest = regexp.MustCompile(`^\w*[/\\]`)
	// separatorBetween matches "+ path.sep +" and its like, as all that lies between two texts.
	separatorBetween = regexp.MustCompile(`^\+\s*[\w.]*(?:[sS]ep\w*|\([\w.]+\))\s*\+$`)
	// joinCalls end the names of the calls that join their arguments, in any of the languages.
	joinCalls = []string{"join", "joinpath", "resolve", "combine", "concat", "path", "paths.get", "path.of"}
	// separatorBefore matches "+ path.sep +" and its like, at the end of the code before a text.
	separatorBefore = regexp.MustCompile(`(?i)sep\w*\)?\s*\+$`)
	// yamlParts matches the items of a list after one that is a variable, in either style and with or without quotes.
	yamlParts = regexp.MustCompile(`\$\{[^}]*\}["']?((?:(?:\s*,\s*|\s*\n\s*-\s+)["']?[\w./-]+["']?)+)`)
	yamlPart  = regexp.MustCompile(`[\w./][\w./-]*`)
)

// pathAfterVariable takes a word of a line, and all that comes before it. It is "" unless that ends with a variable.
func pathAfterVariable(before, word string) string {
	isAfterPlaceholder := before != "" && strings.ContainsRune("})%$", rune(before[len(before)-1]))
	if !isAfterPlaceholder || len(word) > maxPathLength || !placeholderRest.MatchString(word) {
		return ""
	}
	before = before[max(len(before)-reach, 0):]
	start := before[strings.LastIndexAny(before, quotes+" \t")+1:]
	isNoFile := strings.Contains(start, "://") || strings.Contains(start, "arn:") || strings.HasSuffix(start, "arn}")
	rest := strings.TrimLeft(strings.ReplaceAll(placeholderRest.ReplaceAllString(word, ""), `\`, "/"), "/")
	// With dots, the path has a start of its own.
	if isNoFile || rest == "" || strings.Contains(start+rest, "./") || strings.HasSuffix(rest, "..") {
		return ""
	}
	if strings.HasSuffix(before, "{__dirname}") {
		return "./" + rest
	}
	return rest
}

// literal is a quoted text in code. It starts and ends with its quotes.
type literal struct{ start, end int }

// literalsIn takes a quote that its line does not close for an apostrophe.
func literalsIn(text string) (literals []literal) {
	for at := 0; ; {
		skipped := strings.IndexAny(text[at:], quotes)
		if skipped < 0 {
			return literals
		}
		start := at + skipped
		at = start + 1
		length := strings.IndexAny(text[at:min(at+maxPathLength, len(text))], text[start:at]+"\n")
		if length >= 0 && text[at+length] != '\n' {
			at += length + 1
			literals = append(literals, literal{start: start, end: at})
		}
	}
}

// joinedTexts spells each path that code puts together from quoted names as one quoted text, which starts with a variable.
func joinedTexts(text string) (joined []string) {
	literals := literalsIn(text)
	for len(literals) > 0 {
		count := 1
		for count < len(literals) && areConnected(text[literals[count-1].end:literals[count].start]) {
			count++
		}
		spelt := joinLiterals(text, literals[:count])
		if spelt != "" {
			joined = append(joined, spelt)
		}
		literals = literals[count:]
	}
	if strings.Contains(text, "fn::join") {
		for _, found := range yamlParts.FindAllStringSubmatch(text, -1) {
			joined = append(joined, `"`+variable+"/"+strings.Join(yamlPart.FindAllString(found[1], -1), "/")+`"`)
		}
	}
	return joined
}

// areConnected reports whether the code between two texts may join them.
func areConnected(between string) bool {
	if len(between) > reach {
		return false
	}
	code := strings.TrimSpace(strings.TrimRight(between, "@$frR")) // These mark a kind of text.
	return code == "," || code == "/" || code == "+" || (strings.HasPrefix(code, "+") && separatorBetween.MatchString(code))
}

// joinLiterals takes texts that follow each other. It is "" unless they may be the end of a path.
func joinLiterals(text string, parts []literal) string {
	first := parts[0]
	last := parts[len(parts)-1]
	if last.end-first.start > maxPathLength {
		return ""
	}
	var path string
	for i, part := range parts {
		isConcatenated := i > 0 && strings.TrimSpace(text[parts[i-1].end:part.start]) == "+"
		if i > 0 && !isConcatenated {
			path += "/"
		}
		path += text[part.start+1 : part.end-1]
	}
	before := strings.TrimRight(text[max(first.start-reach, 0):first.start], " \t\r\n@$")
	after := text[last.end:min(last.end+reach, len(text))]
	// Two names in a row count anywhere, because the repository will hardly have such a path by chance.
	mayEndPath := len(parts) > 1 || continuesPath(before, path, after)
	hasOwnStart := strings.Contains(path, "..") // That is left to joinPathParts.
	if !mayEndPath || hasOwnStart {
		return ""
	}
	start := variable
	if strings.HasSuffix(strings.TrimRight(before, " +,"), "__dirname") {
		start = ownFolder
	}
	if goesOn(`"` + after) {
		path += variable
	}
	return `"` + start + "/" + path + `"`
}

// continuesPath reports whether the code around a single text adds that to a path.
func continuesPath(before, text, after string) bool {
	switch {
	case strings.HasSuffix(before, "+") || strings.HasSuffix(before, "+="):
		return strings.HasPrefix(text, "/") || strings.HasPrefix(text, `\`) || separatorBefore.MatchString(before)
	case strings.HasSuffix(before, "/"):
		return !strings.HasSuffix(before, "//")
	case strings.HasSuffix(before, ",") || strings.HasSuffix(before, "("):
		return strings.HasPrefix(after, "].join(") || isJoinCall(callAround(before))
	}
	return false
}

func isJoinCall(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(joinCalls, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// callAround returns the last few letters before the bracket of the call that is still open at the end of some code.
func callAround(code string) string {
	depth := 0
	for i := len(code) - 1; i >= 0; i-- {
		switch {
		case code[i] == ')':
			depth++
		case code[i] == '(' && depth == 0:
			return code[max(i-len("paths.get"), 0):i]
		case code[i] == '(':
			depth--
		}
	}
	return ""
}
