package stacks

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// reach is all that a project, or one stack's config, depends on in the checkout, through any number of libraries.
type reach struct {
	used map[string]bool
	// referring are the files that seem to read another stack.
	referring []string
	// err is about manifests that cannot be read, so that used may lack something.
	err error
}

// walker works out one reach.
type walker struct {
	reach
	graph   *useGraph
	project *unit
	// runDirs are the folders that a relative path in the program may start from.
	runDirs []string
	aliases []*aliases
	members map[string]string

	queue []code
	seen  map[code]bool
	// A Python module is looked for under every root, whichever of the two is found first.
	modules, importRoots map[string]bool
}

func (g *useGraph) newWalker(u *unit) *walker {
	w := &walker{
		reach: reach{used: map[string]bool{}}, graph: g, project: u, runDirs: []string{u.dir},
		seen: map[code]bool{}, modules: map[string]bool{}, importRoots: map[string]bool{},
	}
	programDir, inside := g.relative(u.ProgramDir)
	if inside && programDir != u.dir {
		w.runDirs = append(w.runDirs, programDir)
	}
	return w
}

func (g *useGraph) reachOfProject(u *unit) reach {
	w := g.newWalker(u)
	w.queue = g.ownCode(u)
	if w.queue[0].language == "nodejs" {
		w.readNodeSettings()
	}
	return w.walk()
}

// reachOfStack follows the paths in a stack's config.
func (g *useGraph) reachOfStack(s *stack) reach {
	w := g.newWalker(s.project)
	w.addPaths(g.scanFile(s.file).paths)
	return w.walk()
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

// readNodeSettings finds what decides the imports of every file that the program loads, wherever that file lies.
func (w *walker) readNodeSettings() {
	programDir := w.runDirs[len(w.runDirs)-1]
	w.members = w.graph.membersAround(programDir)
	w.aliases = w.graph.aliasesAround(programDir)
	chosen, inside := w.graph.resolve(w.project.dir, w.project.Option("tsconfig"))
	if inside && w.graph.has(chosen) {
		w.aliases = append(w.aliases, w.graph.aliasesIn(chosen))
	}
	for _, one := range w.aliases {
		w.use(one.files)
		w.err = errors.Join(w.err, one.err)
	}
}

func (w *walker) walk() reach {
	for len(w.queue) > 0 {
		next := w.queue[0]
		w.queue = w.queue[1:]
		target, links := w.graph.follow(next.dir)
		w.use(links)
		next.dir = target
		if w.seen[next] {
			continue
		}
		w.seen[next] = true
		w.used[next.dir] = true
		w.take(w.graph.usesOf(next), next.language)
	}
	// A project owns its folder. Listed as used, the folder would also cover the projects nested in it.
	delete(w.used, w.project.dir)
	return w.reach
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
	w.referring = append(w.referring, uses.referring...)
	w.err = errors.Join(w.err, uses.err)
}

func (w *walker) use(paths []string) {
	for _, used := range paths {
		w.used[used] = true
	}
}

func (w *walker) follow(targets []string) {
	for _, target := range targets {
		if target == "." { // There is nothing more to find.
			w.used[target] = true
		} else if !w.graph.isOwnedBy(target, w.project.dir) {
			w.queue = append(w.queue, code{dir: target})
		}
	}
}

func (w *walker) addPaths(paths []namedPath) {
	for _, named := range paths {
		bases := w.runDirs
		if !named.hasKnownBase() {
			bases = slices.Collect(ancestry(w.project.dir))
		}
		for _, base := range bases {
			// Without dots, a name of the project's own folder or one around it is more likely a label than a path.
			isLabel := !named.hasKnownBase() && within(w.project.dir, path.Join(base, named.text))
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
