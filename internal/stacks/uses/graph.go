package uses

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

var (
	// ownFolderMark matches the ways in which code finds the folder that it lies in.
	ownFolderMark = regexp.MustCompile(`__file__|__dirname|import\.meta|importlib|pkgutil`)
	quotedName    = regexp.MustCompile("[\"'`}]/?([\\w][\\w./-]*)")
)

// Graph knows what each folder and file of the checkout uses directly.
type Graph struct {
	*manifests
	direct map[code]directUses
	// scanned has the projects' own folders, which are most of what there is to read.
	scanned map[string][]scannedFile
}

// code is a folder of source, or one file. If the language is "", the folder's files decide it.
type code struct{ dir, language string }

type scannedFile struct {
	findings
	path string
	err  error
}

// NewGraph scans the folders of the projects. deleted are the files that a change has taken out of the checkout.
func NewGraph(files *Files, projectDirs, deleted []string) (*Graph, error) {
	x := newIndex(files, projectDirs, deleted)
	g := &Graph{manifests: newManifests(x), direct: map[code]directUses{}, scanned: map[string][]scannedFile{}}
	folders := make([][]scannedFile, len(x.projectDirs))
	err := task.Each(len(folders), runtime.NumCPU(), func(i int) error {
		folders[i] = g.scanFolder(x.projectDirs[i])
		return nil
	})
	for i, dir := range x.projectDirs {
		g.scanned[dir] = folders[i]
	}
	return g, err
}

// scanFolder leaves out the files that name nothing.
func (g *Graph) scanFolder(dir string) (files []scannedFile) {
	for _, source := range g.sourcesIn(dir) {
		file := g.scanFile(source)
		names := len(file.specifiers) + len(file.modules) + len(file.paths) + len(file.searchPaths)
		if names > 0 || file.mentionsReference || file.err != nil {
			files = append(files, file)
		}
	}
	return files
}

func (g *Graph) scanFile(file string) scannedFile {
	kind := syntaxOf(file)
	text, err := textfile.Read(g.Absolute(file), maxManifestSize)
	// A large JSON or YAML file is data. Only code that cannot be read may hide an import.
	isFolder := err != nil && g.isFolder(file)
	if errors.Is(err, fs.ErrNotExist) || kind == configuration || isFolder {
		err = nil
	}
	return scannedFile{findings: scan(text, kind), path: file, err: err}
}

func (g *Graph) usesOf(c code) directUses {
	uses, known := g.direct[c]
	if known {
		return uses
	}
	if g.Has(c.dir) {
		g.addUsesOfFile(&uses, c)
	} else {
		g.addUsesOfFolder(&uses, c)
	}
	for _, list := range []*[]string{&uses.reached, &uses.specifiers, &uses.modules, &uses.importRoots} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	g.direct[c] = uses
	return uses
}

func (g *Graph) addUsesOfFolder(uses *directUses, c code) {
	for _, link := range fspath.Under(g.links, c.dir) {
		if project.StackNameOf(link) == "" {
			uses.folders = append(uses.folders, link)
		}
	}
	isWrittenIn := func(language string, endings ...string) bool {
		if c.language != "" {
			return c.language == language
		}
		return slices.ContainsFunc(fspath.Under(g.All, c.dir), func(file string) bool {
			return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(file, ending) })
		})
	}
	var problems []error
	if isWrittenIn("nodejs", "package.json", ".ts", ".js") {
		problems = append(problems, g.addNodeUses(uses, c.dir))
		for _, settings := range g.aliasesAround(c.dir) { // A library is compiled with its own.
			uses.files = append(uses.files, settings.files...)
		}
	}
	if isWrittenIn("go", "go.mod", ".go") {
		problems = append(problems, g.addGoUses(uses, c.dir))
	}
	if isWrittenIn("python", pyprojectName, "requirements.txt", ".py") {
		problems = append(problems, g.addPythonUses(uses, c.dir))
	}
	if c.language == "dotnet" {
		g.addDotnetUses(uses, c.dir)
	}
	files, isScanned := g.scanned[c.dir]
	if !isScanned {
		files = g.scanFolder(c.dir)
	}
	for _, file := range files {
		problems = append(problems, g.addFindings(uses, file))
	}
	// The folder itself counts already. A project further down is not a part of it, so a way into one has to stay.
	uses.reached = slices.DeleteFunc(uses.reached, func(target string) bool { return g.isOwnedBy(target, c.dir) })
	uses.err = errors.Join(problems...)
}

func (g *Graph) isOwnedBy(target, dir string) bool {
	for at := range fspath.Ancestry(target) {
		_, isProject := slices.BinarySearch(g.projectDirs, at)
		if at == dir || isProject {
			return at == dir
		}
	}
	return false
}

// addUsesOfFile is for a file that is used without its folder.
func (g *Graph) addUsesOfFile(uses *directUses, c code) {
	dir := path.Dir(c.dir)
	kind := syntaxOf(c.dir)
	switch {
	case kind == javaScript:
		uses.err = g.addNodeUses(uses, dir)
	case kind == python:
		uses.err = g.addPythonUses(uses, dir)
	case c.language == "go":
		uses.err = g.addGoUses(uses, c.dir)
	case path.Ext(c.dir) == ".txt":
		g.addRequirements(uses, dir, path.Base(c.dir))
	}
	if kind == notScanned || slices.Contains(ownManifests, path.Base(c.dir)) {
		return
	}
	scanErr := g.addFindings(uses, g.scanFile(c.dir))
	uses.err = errors.Join(uses.err, scanErr)
	uses.reached = append(uses.reached, g.neighboursNamedIn(c.dir)...)
}

// neighboursNamedIn finds the data that a library keeps beside its code, and names without any dots or slashes.
func (g *Graph) neighboursNamedIn(file string) (neighbours []string) {
	text, _ := textfile.Read(g.Absolute(file), maxManifestSize)
	if !ownFolderMark.MatchString(text) {
		return nil
	}
	for _, found := range quotedName.FindAllStringSubmatch(text, -1) {
		target := path.Join(path.Dir(file), found[1])
		isDataFolder := g.isFolder(target) && !g.holdsProject(target)
		if g.isFile(target) || isDataFolder {
			neighbours = append(neighbours, target)
		}
	}
	return neighbours
}

// addFindings resolves what the file's own place is enough for, and keeps the rest for each project that uses the file.
func (g *Graph) addFindings(uses *directUses, file scannedFile) error {
	dir := path.Dir(file.path)
	if file.mentionsReference {
		uses.referring = append(uses.referring, file.path)
	}
	for _, named := range file.paths {
		uses.reached = append(uses.reached, g.named(dir, named)...)
		// A relative path in code is relative to the folder in which the program runs.
		isCode := syntaxOf(file.path) != configuration || project.IsProjectFile(file.path) || path.Base(file.path) == "Main.yaml"
		isSettled := named.isFromOwnFolder && named.hasKnownBase()
		if isCode && !isSettled {
			uses.paths = append(uses.paths, named)
		}
	}
	for _, named := range file.searchPaths {
		uses.importRoots = append(uses.importRoots, path.Join(dir, named.text))
	}
	for _, module := range file.modules {
		if strings.HasPrefix(module, ".") {
			uses.reached = append(uses.reached, g.filesOfRelativeImport(dir, module)...)
		} else {
			uses.modules = append(uses.modules, module)
		}
	}
	if len(file.modules) > 0 {
		uses.importRoots = append(uses.importRoots, g.importRootsAbove(dir)...)
	}
	if len(file.specifiers) == 0 {
		return file.err
	}
	around := g.aliasesAround(dir)
	for _, specifier := range file.specifiers {
		if isRelativeSpecifier(specifier) {
			uses.reached = append(uses.reached, g.imported(path.Join(dir, specifier))...)
			continue
		}
		uses.specifiers = append(uses.specifiers, specifier)
		uses.reached = append(uses.reached, g.throughAliases(around, specifier)...)
	}
	return file.err
}

func (g *Graph) imported(target string) []string {
	if leavesRoot(target) {
		return nil
	}
	files := g.filesOfModule(target)
	if len(files) == 0 {
		return g.behindBuildOutput(target)
	}
	return files
}

func (g *Graph) throughAliases(all []*aliases, specifier string) (files []string) {
	for _, one := range all {
		for _, target := range one.resolve(specifier) {
			isBuilt := slices.ContainsFunc(strings.Split(target, "/"), func(name string) bool { return slices.Contains(buildFolders, name) })
			if isBuilt {
				files = append(files, g.imported(target)...)
			} else if !leavesRoot(target) {
				files = append(files, g.filesOfModule(target)...)
			}
		}
	}
	return files
}
