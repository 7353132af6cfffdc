package uses

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

const pyprojectName = "pyproject.toml"

var (
	pythonLockFiles = []string{"uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt"}
	// pythonLocalPath captures a relative path in pyproject.toml (path = "../lib") or in a requirements file
	// (../lib, -e ../lib, -r ../base.txt, name @ file:../lib).
	pythonLocalPath      = regexp.MustCompile(`(?m)(?:path\s*=\s*["']|^(?:-[erc]\s+)?(?:[\w-]+\s*@\s*)?(?:file:)?)(\.\.?/[^\s"'\[]*)`)
	includedRequirements = regexp.MustCompile(`(?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[ =]+)([^\s#]+)`)
	// requirementName matches the name at the start of a requirement such as "acme_lib[aws]>=1".
	requirementName = regexp.MustCompile(`^[\w.-]+`)
	nameSeparators  = regexp.MustCompile(`[-_.]+`)
)

// pyproject is as much of a pyproject.toml as selection needs.
type pyproject struct {
	Project struct {
		Name         string
		Dependencies any
		Optional     any `toml:"optional-dependencies"`
	}
	Groups any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Development any `toml:"dev-dependencies"`
			Workspace   *struct{ Members []string }
		}
	}

	err error
	// members has the folders of a workspace by their packages' names. broken has those whose name cannot be read.
	members map[string]string
	broken  []string
}

// normalName is the same for all spellings of a Python package's name.
func normalName(requirement string) string {
	name := requirementName.FindString(strings.TrimSpace(requirement))
	return strings.ToLower(nameSeparators.ReplaceAllString(name, "-"))
}

func (m *manifests) pyprojectIn(dir string) *pyproject {
	known := m.pyprojects[dir]
	if known != nil {
		return known
	}
	found := &pyproject{}
	m.pyprojects[dir] = found
	file := path.Join(dir, pyprojectName)
	text, err := textfile.Read(m.Absolute(file), maxManifestSize)
	if err == nil {
		_, err = toml.Decode(text, found)
	}
	if err != nil {
		found.err = fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if found.Tool.UV.Workspace != nil {
		m.findMembers(found, dir)
	}
	return found
}

func (m *manifests) findMembers(workspace *pyproject, root string) {
	workspace.members = map[string]string{normalName(workspace.Project.Name): root}
	for _, file := range fspath.Under(m.All, root) {
		if path.Base(file) != pyprojectName || path.Dir(file) == root {
			continue
		}
		dir := path.Dir(file)
		isMember := slices.ContainsFunc(workspace.Tool.UV.Workspace.Members, func(pattern string) bool {
			return doublestar.MatchUnvalidated(path.Join(fspath.EscapeGlob(root), pattern), dir)
		})
		if !isMember {
			continue
		}
		member := m.pyprojectIn(dir)
		if member.err != nil {
			workspace.broken = append(workspace.broken, dir)
		} else {
			workspace.members[normalName(member.Project.Name)] = dir
		}
	}
}

func (m *manifests) addRequirements(uses *directUses, dir, glob string) {
	m.addMatches(uses, dir, pythonLocalPath, glob)
	m.addMatches(uses, dir, includedRequirements, glob)
}

func (m *manifests) addPythonUses(uses *directUses, dir string) error {
	m.addNearest(uses, dir, pythonLockFiles)
	m.addRequirements(uses, dir, "requirements*.txt")
	// Pulumi looks upwards for this file.
	above, found := m.nearest(dir, "requirements.txt")
	if found {
		m.addRequirements(uses, above, "requirements.txt")
	}
	packageDir, found := m.nearest(dir, pyprojectName)
	if !found {
		return nil
	}
	uses.addFiles(packageDir, pyprojectName)
	m.addMatches(uses, packageDir, pythonLocalPath, pyprojectName)
	own := m.pyprojectIn(packageDir)
	for root := range fspath.Ancestry(packageDir) {
		if !m.Has(path.Join(root, pyprojectName)) {
			continue
		}
		workspace := m.pyprojectIn(root)
		if workspace.err != nil {
			return workspace.err
		}
		if workspace.members != nil {
			uses.addFiles(root, pyprojectName)
			m.addMembers(uses, own, workspace)
			break
		}
	}
	return nil
}

// addMembers takes a declared member whole. All members share one environment, so any other can be imported as well.
func (m *manifests) addMembers(uses *directUses, own, workspace *pyproject) {
	for _, member := range workspace.members {
		uses.importRoots = append(uses.importRoots, m.importRootsOf(member)...)
	}
	uses.files = append(uses.files, workspace.broken...)
	declared := textsIn([]any{own.Project.Dependencies, own.Project.Optional, own.Groups, own.Tool.UV.Development})
	for _, requirement := range declared {
		member, isMember := workspace.members[normalName(requirement)]
		// Of a package with projects in it, only what is imported counts.
		if isMember && !m.holdsProject(member) {
			uses.folders = append(uses.folders, member)
		}
	}
}
