package uses

import (
	"path"
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

var (
	// importOverLines matches a list of names in brackets.
	importOverLines = regexp.MustCompile(`\bimport\s*\((?:#[^\n]*|[^)#])*\)`)
	pythonComment   = regexp.MustCompile(`#[^\n]*`)
	fromImport      = regexp.MustCompile(`(?:^|[;:])\s*from\s+([\w.]+)\s+import\b([^#;]*)`)
	plainImport     = regexp.MustCompile(`(?:^|[;:])\s*import\s+([^#;]+)`)
	importByName    = regexp.MustCompile(`(?:import_module|__import__)\(\s*f?["']([\w.]+)`)
)

// joinImportLines puts each import on one line.
func joinImportLines(text string) string {
	text = strings.ReplaceAll(text, "\\\n", " ")
	return importOverLines.ReplaceAllStringFunc(text, func(statement string) string {
		statement = pythonComment.ReplaceAllString(statement, "")
		return strings.NewReplacer("\n", " ", "(", " ", ")", " ").Replace(statement)
	})
}

// takeModules returns what is left of the line to be searched for paths.
func (f *findings) takeModules(line string) string {
	if strings.Contains(line, "sys.path") {
		f.searchPaths = append(f.searchPaths, pathsIn(line, false)...)
		return ""
	}
	if !strings.Contains(line, "import") {
		return line
	}
	for _, found := range fromImport.FindAllStringSubmatch(line, -1) {
		module := found[1]
		f.modules = append(f.modules, module)
		if !strings.HasSuffix(module, ".") {
			module += "."
		}
		// Each name may be a module too.
		for _, name := range importedNames(found[2]) {
			f.modules = append(f.modules, module+name)
		}
	}
	for _, found := range plainImport.FindAllStringSubmatch(line, -1) {
		f.modules = append(f.modules, importedNames(found[1])...)
	}
	for _, found := range importByName.FindAllStringSubmatch(line, -1) {
		module := found[1]
		if strings.HasSuffix(module, ".") { // The rest is computed.
			module += "*"
		}
		f.modules = append(f.modules, module)
	}
	return line
}

// importedNames reads "a as b, c".
func importedNames(list string) (names []string) {
	for item := range strings.SplitSeq(list, ",") {
		words := strings.Fields(item)
		if len(words) > 0 {
			names = append(names, words[0])
		}
	}
	return names
}

// filesOfPythonModule lists what importing a module from a root runs: the module, and each package on the way to it.
// For a "*" at the end, that is every module of the package.
func (x *index) filesOfPythonModule(root, module string) (files []string) {
	addIfThere := func(file string) {
		if x.isFile(file) {
			files = append(files, file)
		}
	}
	at := root
	for part := range strings.SplitSeq(module, ".") {
		if part == "*" {
			return append(files, x.pythonFilesIn(at)...)
		}
		at = path.Join(at, part)
		addIfThere(at + ".py")
		if !x.isFolder(at) {
			break
		}
		addIfThere(path.Join(at, "__init__.py"))
	}
	return files
}

func (x *index) pythonFilesIn(dir string) (files []string) {
	for _, file := range fspath.Under(x.known, dir) {
		if path.Dir(file) == dir && syntaxOf(file) == python {
			files = append(files, file)
		}
	}
	return files
}

// filesOfRelativeImport takes a module such as "..lib.charts", imported by a file in dir.
func (x *index) filesOfRelativeImport(dir, module string) []string {
	name := strings.TrimLeft(module, ".")
	dots := len(module) - len(name)
	root := path.Join(dir, strings.Repeat("../", dots-1))
	files := x.filesOfPythonModule(root, "__init__")
	if name == "" {
		return files
	}
	return append(files, x.filesOfPythonModule(root, name)...)
}

// importRootsAbove lists where the package that encloses a folder may start. No file need mark that place.
func (x *index) importRootsAbove(dir string) (roots []string) {
	for folder := range fspath.Ancestry(dir) {
		roots = append(roots, x.importRootsOf(folder)...)
	}
	return roots
}

func (x *index) importRootsOf(folder string) []string {
	source := path.Join(folder, "src")
	if x.isFolder(source) {
		return []string{folder, source}
	}
	return []string{folder}
}
