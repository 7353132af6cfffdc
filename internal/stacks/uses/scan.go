package uses

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/toolchain/nodejs"
)

// A program is never run or parsed to find what it uses. Its text is searched for what looks like an import or a path.
// A false find selects one stack too many, and a missed one leaves a change undeployed, so the search is generous.

// syntax is how a file names other files.
type syntax int

const (
	notScanned syntax = iota
	javaScript
	python
	otherCode
	// configuration has paths without quotes too.
	configuration
)

var syntaxByExtension = map[string]syntax{
	".ts": javaScript, ".tsx": javaScript, ".mts": javaScript, ".cts": javaScript,
	".js": javaScript, ".jsx": javaScript, ".mjs": javaScript, ".cjs": javaScript,
	".py": python,
	".go": otherCode, ".cs": otherCode, ".fs": otherCode, ".vb": otherCode, ".java": otherCode, ".kt": otherCode, ".sh": otherCode,
	".yaml": configuration, ".yml": configuration, ".json": configuration,
}

var (
	// toolFile matches the files of tests and tools, whose paths say nothing about a deploy.
	toolFile = regexp.MustCompile(`_test\.(?:go|py)$|\.(?:test|spec)\.\w+$|^(?:test_.*|conftest)\.py$|^\.|^(?:jest|vitest|eslint|prettier)\.config\.|^[jt]sconfig.*\.json$`)
	// ownManifests have readers of their own, or belong to a build tool.
	ownManifests = []string{"package.json", "project.json", "pnpm-workspace.yaml"}
)

func syntaxOf(file string) syntax { return syntaxByExtension[strings.ToLower(path.Ext(file))] }

// isScannedWithItsFolder is false for a file that counts only if something names it.
func isScannedWithItsFolder(file string) bool {
	if syntaxOf(file) == notScanned {
		return false
	}
	name := path.Base(file)
	hasOwnReader := slices.Contains(ownManifests, name) || nodejs.LockFiles[name] != "" || project.StackNameOf(name) != "" || project.IsSettingsFile(name)
	mayBeToolFile := name[0] == '.' || strings.Contains(name, "test") || strings.Contains(name, "spec") || strings.Contains(name, "config")
	isToolFile := mayBeToolFile && toolFile.MatchString(name)
	return !hasOwnReader && !isToolFile
}

// findings are what one file's text names, as it is written there.
type findings struct {
	// specifiers are JavaScript's imports, and modules Python's. A relative module starts with its dots.
	specifiers, modules []string
	paths               []namedPath
	// searchPaths are the folders that the file adds to sys.path.
	searchPaths []namedPath
	// mentionsReference says that the file seems to read another stack.
	mentionsReference bool
}

func scan(text string, kind syntax) findings {
	found := findings{mentionsReference: kind != configuration && strings.Contains(text, "StackReference")}
	if kind == python {
		text = spellOutParents(joinImportLines(text))
	}
	for _, joined := range joinedTexts(text) {
		found.paths = append(found.paths, pathsIn(joined, false)...)
	}
	for line := range strings.Lines(joinPathParts(text)) {
		switch kind {
		case javaScript:
			line = found.takeSpecifiers(line)
		case python:
			line = found.takeModules(line)
		case otherCode:
			found.paths = append(found.paths, embeddedBy(line)...)
		}
		found.paths = append(found.paths, pathsIn(line, kind == configuration)...)
	}
	return found
}
