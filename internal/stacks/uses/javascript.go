package uses

import (
	"path"
	"regexp"
	"strings"
)

// specifier captures what an import, an export or a require names.
var specifier = regexp.MustCompile(`\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']\s*(\+?)`)

var moduleExtensions = []string{".ts", ".tsx", ".mts", ".cts", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".json"}

// takeSpecifiers returns the line without them: as a path, "../lib" would stand for a whole folder.
func (f *findings) takeSpecifiers(line string) string {
	mayImport := strings.Contains(line, "from") || strings.Contains(line, "import") || strings.Contains(line, "require")
	if !mayImport {
		return line
	}
	return specifier.ReplaceAllStringFunc(line, func(statement string) string {
		found := specifier.FindStringSubmatch(statement)
		isComputed := found[2] != ""
		if isComputed {
			return statement
		}
		f.specifiers = append(f.specifiers, found[1])
		return " "
	})
}

func isRelativeSpecifier(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	return first == "." || first == ".."
}

// filesOfModule lists what an import of target can mean. It takes every candidate, and not only the one that wins.
func (x *index) filesOfModule(target string) (files []string) {
	candidates := []string{target}
	// TypeScript imports "x.ts" under the name "x.js".
	stem := target
	if syntaxOf(target) == javaScript {
		stem = strings.TrimSuffix(target, path.Ext(target))
	}
	for _, extension := range moduleExtensions {
		candidates = append(candidates, stem+extension, path.Join(target, "index"+extension))
	}
	for _, candidate := range candidates {
		if x.isFile(candidate) {
			files = append(files, candidate)
		}
	}
	// Its manifest may name any file of a package as the entry.
	if x.isFile(path.Join(target, "package.json")) && !x.holdsProject(target) {
		files = append(files, target)
	}
	return files
}

// packageOf is the package in a specifier such as "@acme/lib/net".
func packageOf(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}
