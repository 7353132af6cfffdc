package uses

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/toolchain/nodejs"
)

// nodeWorkspace is a workspace with its members' folders by package name. Workspace is nil for a folder that has none.
type nodeWorkspace struct {
	*nodejs.Workspace
	members map[string]string
	// broken are the members whose name cannot be read. Any package may depend on them.
	broken []string
	err    error
}

// membersAround returns the members of the closest workspace from dir upwards, or nil.
func (m *manifests) membersAround(dir string) map[string]string {
	for folder := range fspath.Ancestry(dir) {
		workspace := m.nodeWorkspaceAt(folder)
		if workspace.Workspace != nil {
			return workspace.members
		}
	}
	return nil
}

func (m *manifests) addNodeUses(uses *directUses, dir string) error {
	packageDir, found := m.nearest(dir, "package.json")
	manifest, err := nodejs.ReadManifest(m.Absolute(packageDir))
	if !found || manifest == nil {
		return err
	}
	uses.addFiles(packageDir, "package.json")
	lockDir := packageDir
	var members map[string]string
	for folder := range fspath.Ancestry(packageDir) {
		workspace := m.nodeWorkspaceAt(folder)
		if workspace.err != nil {
			return workspace.err
		}
		if workspace.Workspace != nil && workspace.Includes(manifest.Dir) {
			lockDir = folder
			members = workspace.members
			uses.addFiles(folder, "package.json", "pnpm-workspace.yaml")
			uses.files = append(uses.files, workspace.broken...)
			break
		}
	}
	uses.addFiles(lockDir, slices.Collect(maps.Keys(nodejs.LockFiles))...)
	wanted := manifest.Installed()
	maps.Copy(wanted, manifest.PeerDependencies)
	for dependency, version := range wanted {
		local, isLocal := nodejs.LocalPath(version)
		if isLocal {
			m.addFolder(uses, packageDir, local)
			continue
		}
		name := packageName(dependency, version)
		member, isMember := members[name]
		if isMember {
			uses.folders = append(uses.folders, member)
			continue
		}
		// An installed package that lies outside node_modules is a link to source in the checkout.
		installed := nodejs.Resolve(manifest.Dir, name)
		if installed != "" && !strings.Contains(installed, "node_modules") {
			m.addFolder(uses, packageDir, installed)
		}
	}
	return nil
}

// packageName sees through an alias such as "short": "workspace:@scope/real@*".
func packageName(dependency, version string) string {
	target, isInWorkspace := strings.CutPrefix(version, "workspace:")
	versionStart := strings.LastIndexByte(target, '@')
	if isInWorkspace && versionStart > 0 {
		return target[:versionStart]
	}
	return dependency
}

func (m *manifests) nodeWorkspaceAt(dir string) *nodeWorkspace {
	known := m.workspaces[dir]
	if known != nil {
		return known
	}
	workspace := &nodeWorkspace{members: map[string]string{}}
	m.workspaces[dir] = workspace
	workspace.Workspace, workspace.err = nodejs.ReadWorkspace(m.Absolute(dir))
	if workspace.Workspace == nil {
		return workspace
	}
	for _, member := range m.possibleMembers(dir) {
		target, _ := m.Follow(member)
		isPackage := m.Has(path.Join(target, "package.json"))
		if !isPackage || !workspace.Includes(m.Absolute(member)) {
			continue
		}
		manifest, err := nodejs.ReadManifest(m.Absolute(member))
		if err != nil {
			workspace.broken = append(workspace.broken, member)
		}
		if manifest != nil {
			workspace.members[manifest.Name] = member
		}
	}
	return workspace
}

// possibleMembers lists the packages below dir, and the symbolic links, each of which may lead to one.
func (m *manifests) possibleMembers(dir string) []string {
	candidates := slices.Clone(fspath.Under(m.links, dir))
	for _, file := range fspath.Under(m.All, dir) {
		if path.Base(file) == "package.json" && !strings.Contains(file, "node_modules/") {
			candidates = append(candidates, path.Dir(file))
		}
	}
	return candidates
}
