package uses

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Python climbs from a file's folder with attributes and calls. These are rewritten as paths of dots, each after the word
// __file__, which says what they start from.

const (
	climbs = `((?:\.parent\b|\.parents\[\d\])+)`
	// maxFolderVariables bounds the passes over one file.
	maxFolderVariables = 20
)

var (
	oneClimb       = regexp.MustCompile(`\.parents\[(\d)\]|\.parent`)
	climbFromFile  = regexp.MustCompile(`__file__\)(?:\.(?:resolve|absolute)\(\))*` + climbs)
	climbFromPath  = regexp.MustCompile(`(?:"(\./[./]*)"|cwd\(\))` + climbs)
	nestedDirname  = regexp.MustCompile(`(?:[\w.]*dirname\(\s*)+(?:[\w.]+\()*__file__\)+`)
	folderVariable = regexp.MustCompile(`(?m)^(\w+)[^=\n]*=.*(__file__ "\./[./]*")\)*$`)
	parentConstant = regexp.MustCompile(`\b(?:os\.)?(?:path\.)?pardir\b`)
)

func up(levels int) string { return strings.Repeat("../", levels) }

func levelsOf(attributes string) (levels int) {
	for _, found := range oneClimb.FindAllStringSubmatch(attributes, -1) {
		index, _ := strconv.Atoi(found[1]) // A plain ".parent" has none.
		levels += index + 1
	}
	return levels
}

func spellOutParents(text string) string {
	if !strings.Contains(text, "__file__") && !strings.Contains(text, ".parent") && !strings.Contains(text, "pardir") {
		return text
	}
	text = parentConstant.ReplaceAllString(text, `".."`)
	text = climbFromFile.ReplaceAllStringFunc(text, func(expression string) string { return `__file__ "./` + up(levelsOf(expression)-1) + `"` })
	text = nestedDirname.ReplaceAllStringFunc(text, func(calls string) string { return `__file__ "./` + up(strings.Count(calls, "dirname(")-1) + `"` })
	for _, found := range folderVariable.FindAllStringSubmatch(text, maxFolderVariables) {
		text = withoutVariable(text, found[0], found[1], found[2])
	}
	return climbFromPath.ReplaceAllStringFunc(text, func(expression string) string {
		found := climbFromPath.FindStringSubmatch(expression)
		return `"` + cmp.Or(found[1], "./") + up(levelsOf(found[2])) + `"`
	})
}

// withoutVariable puts a folder in the place of each use of its variable. The definition stays, and counts as a use of the
// whole folder, because other files may import the variable. That is not so if it is there for sys.path.
func withoutVariable(text, definition, name, folder string) string {
	use := regexp.MustCompile(`\b` + name + `\b`)
	isForSearchPath := regexp.MustCompile(`sys\.path.*\b` + name + `\b`).MatchString(text)
	text = use.ReplaceAllLiteralString(strings.Replace(text, definition, "", 1), folder)
	if isForSearchPath {
		return text
	}
	return definition + "\n" + text
}
