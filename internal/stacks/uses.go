package stacks

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/textfile"
)

const maxManifestSize = 16 << 20

var (
	pythonLockFiles = []string{"uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt"}
	// pythonLocalPath captures a relative path in pyproject.toml (path = "../lib") or in a requirements file
	// (../lib, -e ../lib, -r ../base.txt, name @ file:../lib).
	pythonLocalPath = regexp.MustCompile(`(?m)(?:path\s*=\s*["']|^(?:-[erc]\s+)?(?:[\w-]+\s*@\s*)?(?:file:)?)(\.\.?/[^\s"'\[]*)`)
	// projectReference captures the path of another project in a .NET project file.
	projectReference = regexp.MustCompile(`<ProjectReference\s+Include="([^"]+)"`)
)

// useGraph follows what code uses within the checkout.
type useGraph struct {
	*tree
	direct     map[code]directUses
	workspaces map[string]*nodeWorkspace
	goWorks    map[string]*goWorkspace
}

// code is a folder of source. If the language is "", the folder's manifests decide it.
type code struct{ dir, language string }

// directUses is what one folder's own manifests and imports name.
type directUses struct {
	files   []string
	folders []string // whose own uses count too
	err     error
}

func newUseGraph(t *tree) *useGraph {
	return &useGraph{
		tree:       t,
		direct:     map[code]directUses{},
		workspaces: map[string]*nodeWorkspace{},
		goWorks:    map[string]*goWorkspace{},
	}
}

// usedBy lists the files and folders that a project depends on, through any number of libraries.
func (g *useGraph) usedBy(u *unit) ([]string, error) {
	queue := g.ownCode(u)
	used := map[string]bool{}
	seen := map[code]bool{}
	var problems []error
	for len(queue) > 0 {
		next := queue[0]
		queue = queue[1:]
		target, links := g.follow(next.dir)
		for _, link := range links {
			used[link] = true
		}
		next.dir = target
		if seen[next] {
			continue
		}
		seen[next] = true
		used[next.dir] = true
		uses := g.usesOf(next)
		for _, file := range uses.files {
			used[file] = true
		}
		for _, dir := range uses.folders {
			queue = append(queue, code{dir: dir, language: next.language})
		}
		problems = append(problems, uses.err)
	}
	// A project owns its folder. Listed as used, the folder would also cover the projects nested in it.
	delete(used, u.dir)
	return slices.Collect(maps.Keys(used)), errors.Join(problems...)
}

// ownCode lists a project's folder, that of its program, and its local plugins and packages.
func (g *useGraph) ownCode(u *unit) []code {
	language := strings.Replace(u.Runtime, "bun", "nodejs", 1)
	own := []code{{dir: u.dir, language: language}}
	programDir, inside := g.relative(u.ProgramDir)
	if inside {
		// A "main" in another package may be built from that package's other folders.
		packageDir, found := g.nearest(programDir, "package.json")
		if found && !within(u.dir, packageDir) {
			programDir = packageDir
		}
		own = append(own, code{dir: programDir, language: language})
	}
	for _, local := range u.LocalPaths() {
		dir, inside := g.relative(local)
		if inside {
			own = append(own, code{dir: dir})
		}
	}
	return own
}

func (g *useGraph) usesOf(c code) directUses {
	uses, known := g.direct[c]
	if known {
		return uses
	}
	for _, link := range under(g.links, c.dir) {
		if stackNameOf(link) == "" {
			uses.folders = append(uses.folders, link)
		}
	}
	isWrittenIn := func(language, manifest string) bool {
		if c.language == "" {
			return g.has(path.Join(c.dir, manifest))
		}
		return c.language == language
	}
	if isWrittenIn("nodejs", "package.json") {
		uses.err = g.addNodeUses(&uses, c.dir)
	}
	if isWrittenIn("go", "go.mod") {
		err := g.addGoUses(&uses, c.dir)
		uses.err = errors.Join(uses.err, err)
	}
	if isWrittenIn("python", "pyproject.toml") || isWrittenIn("python", "requirements.txt") {
		g.addNearest(&uses, c.dir, pythonLockFiles)
		g.addMatches(&uses, c.dir, pythonLocalPath, "pyproject.toml", "requirements*.txt")
	}
	if c.language == "dotnet" {
		g.addMatches(&uses, c.dir, projectReference, "*.*proj")
	}
	g.direct[c] = uses
	return uses
}

// addFolder adds a path that is absolute or relative to dir, if it lies in the checkout.
func (g *useGraph) addFolder(uses *directUses, dir, target string) {
	relative, inside := g.resolve(dir, target)
	if inside {
		uses.folders = append(uses.folders, relative)
	}
}

// nearest returns the closest folder from dir upwards that has one of the files.
func (g *useGraph) nearest(dir string, names ...string) (folder string, found bool) {
	for folder := range ancestry(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return g.has(path.Join(folder, name)) }) {
			return folder, true
		}
	}
	return "", false
}

func (g *useGraph) addNearest(uses *directUses, dir string, names []string) {
	folder, found := g.nearest(dir, names...)
	if found {
		uses.addFiles(folder, names...)
	}
}

func (d *directUses) addFiles(dir string, names ...string) {
	for _, name := range names {
		d.files = append(d.files, path.Join(dir, name))
	}
}

// addMatches adds the paths that pattern captures in dir's manifests.
func (g *useGraph) addMatches(uses *directUses, dir string, pattern *regexp.Regexp, manifests ...string) {
	for _, glob := range manifests {
		files, _ := filepath.Glob(filepath.Join(g.absolute(dir), glob))
		for _, file := range files {
			text, _ := textfile.Read(file, maxManifestSize)
			for _, found := range pattern.FindAllStringSubmatch(text, -1) {
				target := strings.ReplaceAll(found[1], `\`, "/")
				if strings.HasSuffix(path.Ext(target), "proj") {
					target = path.Dir(target)
				}
				g.addFolder(uses, dir, target)
			}
		}
	}
}
