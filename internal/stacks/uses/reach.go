package uses

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// Reach is all that a project, or one stack's config, depends on in the checkout, through any number of libraries.
type Reach struct {
	Used map[string]bool
	// Referring are the files that seem to read another stack.
	Referring []string
	// Err is about manifests that cannot be read, so that Used may lack something.
	Err error
}

// walker works out one reach.
type walker struct {
	Reach
	graph   *Graph
	project *project.Project
	// dir is the project's folder.
	dir string
	// runDirs are the folders that a relative path in the program may start from.
	runDirs []string
	aliases []*aliases
	members map[string]string

	queue []code
	seen  map[code]bool
	// A Python module is looked for under every root, whichever of the two is found first.
	modules, importRoots map[string]bool
}

func (g *Graph) newWalker(p *project.Project, dir string) *walker {
	w := &walker{
		Reach: Reach{Used: map[string]bool{}}, graph: g, project: p, dir: dir, runDirs: []string{dir},
		seen: map[code]bool{}, modules: map[string]bool{}, importRoots: map[string]bool{},
	}
	programDir, inside := g.Relative(p.ProgramDir)
	if inside && programDir != dir {
		w.runDirs = append(w.runDirs, programDir)
	}
	return w
}

// ReachOfProject takes the project's folder in the checkout.
func (g *Graph) ReachOfProject(p *project.Project, dir string) Reach {
	w := g.newWalker(p, dir)
	w.queue = g.ownCode(p, dir)
	if w.queue[0].language == "nodejs" {
		w.readNodeSettings()
	}
	return w.walk()
}

// ReachOfStack follows the paths in a stack's config.
func (g *Graph) ReachOfStack(p *project.Project, dir, stackFile string) Reach {
	w := g.newWalker(p, dir)
	w.addPaths(g.scanFile(stackFile).paths)
	return w.walk()
}

// ownCode lists a project's folder, that of its program, and its local plugins and packages.
func (g *Graph) ownCode(p *project.Project, dir string) []code {
	language := strings.Replace(p.Runtime, "bun", "nodejs", 1)
	own := []code{{dir: dir, language: language}}
	programDir, inside := g.Relative(p.ProgramDir)
	if inside {
		// A "main" in another package may be built from that package's other folders.
		packageDir, found := g.nearest(programDir, "package.json")
		if found && !fspath.Within(dir, packageDir) {
			programDir = packageDir
		}
		own = append(own, code{dir: programDir, language: language})
	}
	for _, local := range p.LocalPaths() {
		localDir, inside := g.Relative(local)
		if inside {
			own = append(own, code{dir: localDir})
		}
	}
	return own
}

// readNodeSettings finds what decides the imports of every file that the program loads, wherever that file lies.
func (w *walker) readNodeSettings() {
	programDir := w.runDirs[len(w.runDirs)-1]
	w.members = w.graph.membersAround(programDir)
	w.aliases = w.graph.aliasesAround(programDir)
	chosen, inside := w.graph.resolve(w.dir, w.project.Option("tsconfig"))
	if inside && w.graph.Has(chosen) {
		w.aliases = append(w.aliases, w.graph.aliasesIn(chosen))
	}
	for _, one := range w.aliases {
		w.use(one.files)
		w.Err = errors.Join(w.Err, one.err)
	}
}

func (w *walker) walk() Reach {
	for len(w.queue) > 0 {
		next := w.queue[0]
		w.queue = w.queue[1:]
		target, links := w.graph.Follow(next.dir)
		w.use(links)
		next.dir = target
		if w.seen[next] {
			continue
		}
		w.seen[next] = true
		w.Used[next.dir] = true
		w.take(w.graph.usesOf(next), next.language)
	}
	// A project owns its folder. Listed as used, the folder would also cover the projects nested in it.
	delete(w.Used, w.dir)
	return w.Reach
}

func (w *walker) take(uses directUses, language string) {
	w.use(uses.files)
	for _, dir := range uses.folders {
		w.queue = append(w.queue, code{dir: dir, language: language})
	}
	w.follow(uses.reached)
	w.addPaths(uses.paths)
	for _, specifier := range uses.specifiers {
		w.follow(w.graph.throughAliases(w.aliases, specifier))
		// A workspace's packages can be imported without being declared.
		member, isMember := w.members[packageOf(specifier)]
		if isMember {
			w.follow([]string{member})
		}
	}
	w.addPythonImports(uses.modules, uses.importRoots)
	w.Referring = append(w.Referring, uses.referring...)
	w.Err = errors.Join(w.Err, uses.err)
}

func (w *walker) use(paths []string) {
	for _, used := range paths {
		w.Used[used] = true
	}
}

func (w *walker) follow(targets []string) {
	for _, target := range targets {
		if target == "." { // There is nothing more to find.
			w.Used[target] = true
		} else if !w.graph.isOwnedBy(target, w.dir) {
			w.queue = append(w.queue, code{dir: target})
		}
	}
}

func (w *walker) addPaths(paths []namedPath) {
	for _, named := range paths {
		bases := w.runDirs
		if !named.hasKnownBase() {
			bases = slices.Collect(fspath.Ancestry(w.dir))
		}
		for _, base := range bases {
			// Without dots, a name of the project's own folder or one around it is more likely a label than a path.
			isLabel := !named.hasKnownBase() && fspath.Within(w.dir, path.Join(base, named.text))
			if !isLabel {
				w.follow(w.graph.named(base, named))
			}
		}
	}
}

func (w *walker) addPythonImports(modules, roots []string) {
	for _, root := range roots {
		if w.importRoots[root] || leavesRoot(root) {
			continue
		}
		w.importRoots[root] = true
		for module := range w.modules {
			w.follow(w.graph.filesOfPythonModule(root, module))
		}
	}
	for _, module := range modules {
		if w.modules[module] {
			continue
		}
		w.modules[module] = true
		for root := range w.importRoots {
			w.follow(w.graph.filesOfPythonModule(root, module))
		}
	}
}
