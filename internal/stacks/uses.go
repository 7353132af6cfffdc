package stacks

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/nodejs"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/textfile"
)

const maxManifestSize = 16 << 20

var (
	pythonLockFiles  = []string{"uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt"}
	pythonLocalPath  = regexp.MustCompile(`(?m)(?:path\s*=\s*["']|^(?:-[erc]\s+)?(?:[\w-]+\s*@\s*)?(?:file:)?)(\.\.?/[^\s"'\[]*)`)
	projectReference = regexp.MustCompile(`<ProjectReference\s+Include="([^"]+)"`)
)

// useGraph follows what code uses within the checkout.
type useGraph struct {
	*tree
	direct     map[code]directUses
	workspaces map[string]*nodeWorkspace
	goWorks    map[string]*goWorkspace
}

// code is a folder of source in one language, or in any if the language is "".
type code struct{ dir, language string }

type directUses struct {
	files   []string
	folders []string // whose own uses count too
	err     error
}

func newUseGraph(t *tree) *useGraph {
	return &useGraph{t, map[code]directUses{}, map[string]*nodeWorkspace{}, map[string]*goWorkspace{}}
}

// usedBy lists the files and folders that a project depends on, through any number of libraries.
func (g *useGraph) usedBy(u *unit) ([]string, error) {
	language := strings.Replace(u.Runtime, "bun", "nodejs", 1)
	queue := []code{{u.dir, language}}
	if dir, inside := g.relative(u.ProgramDir); inside {
		// A "main" in another package may be built from that package's other folders.
		if built, found := g.nearest(dir, "package.json"); found && !within(u.dir, built) {
			dir = built
		}
		queue = append(queue, code{dir, language})
	}
	for _, local := range u.LocalPaths() {
		if dir, inside := g.relative(local); inside {
			queue = append(queue, code{dir, ""})
		}
	}
	used, seen := map[string]bool{}, map[code]bool{}
	var problems []error
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		var links []string
		next.dir, links = g.follow(next.dir)
		for _, link := range links {
			used[link] = true
		}
		if seen[next] {
			continue
		}
		seen[next], used[next.dir] = true, true
		uses := g.usesOf(next)
		for _, file := range uses.files {
			used[file] = true
		}
		for _, dir := range uses.folders {
			queue = append(queue, code{dir, next.language})
		}
		problems = append(problems, uses.err)
	}
	delete(used, u.dir) // It owns that, less the projects inside.
	return slices.Collect(maps.Keys(used)), errors.Join(problems...)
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
	speaks := func(language, manifest string) bool {
		return c.language == language || c.language == "" && g.has(path.Join(c.dir, manifest))
	}
	if speaks("nodejs", "package.json") {
		uses.err = g.addNodeUses(&uses, c.dir)
	}
	if speaks("go", "go.mod") {
		uses.err = errors.Join(uses.err, g.addGoUses(&uses, c.dir))
	}
	if speaks("python", "pyproject.toml") || speaks("python", "requirements.txt") {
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
	if relative, inside := g.relative(project.Join(g.absolute(dir), target)); inside {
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
	if folder, found := g.nearest(dir, names...); found {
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

// nodeWorkspace is a workspace with its members' folders by package name.
type nodeWorkspace struct {
	*nodejs.Workspace
	members map[string]string
	err     error
}

func (g *useGraph) addNodeUses(uses *directUses, dir string) error {
	dir, found := g.nearest(dir, "package.json")
	manifest, err := nodejs.ReadManifest(g.absolute(dir))
	if !found || manifest == nil {
		return err
	}
	uses.addFiles(dir, "package.json")
	lockDir, members := dir, map[string]string{}
	for folder := range ancestry(dir) {
		workspace := g.nodeWorkspaceAt(folder)
		if workspace.err != nil {
			return workspace.err
		}
		if workspace.Workspace != nil && workspace.Includes(manifest.Dir) {
			lockDir, members = folder, workspace.members
			uses.addFiles(folder, "package.json", "pnpm-workspace.yaml")
			break
		}
	}
	uses.addFiles(lockDir, slices.Collect(maps.Keys(nodejs.LockFiles))...)
	wanted := manifest.Installed()
	maps.Copy(wanted, manifest.PeerDependencies)
	for name, version := range wanted {
		if alias, ok := strings.CutPrefix(version, "workspace:"); ok && strings.LastIndexByte(alias, '@') > 0 {
			name = alias[:strings.LastIndexByte(alias, '@')]
		}
		if local, isLocal := nodejs.LocalPath(version); isLocal {
			g.addFolder(uses, dir, local)
		} else if member, isMember := members[name]; isMember {
			uses.folders = append(uses.folders, member)
		} else if linked := nodejs.Resolve(manifest.Dir, name); linked != "" && !strings.Contains(linked, "node_modules") {
			g.addFolder(uses, dir, linked)
		}
	}
	return nil
}

func (g *useGraph) nodeWorkspaceAt(dir string) *nodeWorkspace {
	if known := g.workspaces[dir]; known != nil {
		return known
	}
	workspace := &nodeWorkspace{members: map[string]string{}}
	g.workspaces[dir] = workspace
	if workspace.Workspace, workspace.err = nodejs.ReadWorkspace(g.absolute(dir)); workspace.Workspace == nil {
		return workspace
	}
	candidates := slices.Clone(under(g.links, dir))
	for _, file := range under(g.files, dir) {
		if path.Base(file) == "package.json" && !strings.Contains(file, "node_modules/") {
			candidates = append(candidates, path.Dir(file))
		}
	}
	for _, member := range candidates {
		if target, _ := g.follow(member); !g.has(path.Join(target, "package.json")) || !workspace.Includes(g.absolute(member)) {
			continue
		}
		manifest, err := nodejs.ReadManifest(g.absolute(member))
		if workspace.err = errors.Join(workspace.err, err); manifest != nil {
			workspace.members[manifest.Name] = member
		}
	}
	return workspace
}
