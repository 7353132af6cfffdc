package nodejs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
)

// LockFiles maps each lock file to the manager that writes it.
var LockFiles = map[string]string{
	"package-lock.json":   "npm",
	"npm-shrinkwrap.json": "npm",
	"pnpm-lock.yaml":      "pnpm",
	"yarn.lock":           "yarn",
	"bun.lock":            "bun",
	"bun.lockb":           "bun",
}

// Install is the command that installs a project's dependencies without changing its lock file.
type Install struct {
	Manager     string
	Args        []string
	Dir         string // the lock file's folder, because "npm ci" in a workspace member removes the other members' packages
	LockFile    string
	ClassicYarn bool // the lock file is that of Yarn 1
}

// FindInstall works out how to install the program in dir. preferred is the manager that Pulumi.yaml names, if any.
func FindInstall(dir, preferred string) (*Install, error) {
	manifest, err := NearestManifest(dir)
	if err != nil {
		return nil, err
	}
	if manifest == nil {
		return nil, fmt.Errorf("there is no package.json in %s or above it", dir)
	}
	workspace, belowAnother, err := enclosingWorkspace(manifest.Dir)
	if err != nil {
		return nil, err
	}
	// A member with a lock file of its own is installed by itself only if its workspace has none.
	if len(lockFilesIn(workspace.Root)) == 0 && len(lockFilesIn(manifest.Dir)) > 0 {
		workspace = &Workspace{Root: manifest.Dir}
		belowAnother = true
	}
	if preferred == "auto" {
		preferred = ""
	}
	declared := declaredManager(workspace, manifest)
	install, err := chooseManager(workspace.Root, cmp.Or(preferred, declared))
	if err != nil {
		return nil, err
	}
	switch install.Manager {
	case "npm":
		install.Args = []string{"ci"}
		if belowAnother {
			install.Args = append(install.Args, "--prefix", install.Dir)
		}
	case "pnpm":
		if belowAnother { // Otherwise pnpm installs that workspace, and reports success.
			install.Args = append(install.Args, "--ignore-workspace")
		}
	case "yarn":
		if err := install.adaptToYarn(workspace); err != nil {
			return nil, err
		}
	}
	return install, nil
}

// declaredManager is the name in "packageManager", such as "yarn" for "yarn@4.1.0". The workspace's root has the say.
func declaredManager(workspace *Workspace, member *Manifest) string {
	declared := member.PackageManager
	root, _ := ReadManifest(workspace.Root)
	if root != nil && root.PackageManager != "" {
		declared = root.PackageManager
	}
	name, _, _ := strings.Cut(declared, "@")
	return name
}

// enclosingWorkspace returns the workspace that the package in dir belongs to, or one of the package alone.
// belowAnother says that the package lies in the folder of a workspace without being a member of any.
func enclosingWorkspace(dir string) (workspace *Workspace, belowAnother bool, err error) {
	for folder := range fspath.Upwards(dir) {
		found, err := ReadWorkspace(folder)
		if err != nil {
			return nil, false, err
		}
		if found == nil {
			continue
		}
		if found.Includes(dir) {
			return found, false, nil
		}
		belowAnother = true
	}
	return &Workspace{Root: dir}, belowAnother, nil
}

func lockFilesIn(dir string) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(LockFiles)) {
		if fspath.Exists(dir, name) {
			found = append(found, name)
		}
	}
	return found
}

// chooseManager picks the manager by the lock files in dir. named, if not empty, rules out all other managers.
func chooseManager(dir, named string) (*Install, error) {
	found := lockFilesIn(dir)
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no lock file, and is no member of a workspace that has one; commit one, or use install-command", dir)
	}
	var fitting []string
	for _, name := range found {
		if named == "" || LockFiles[name] == named {
			fitting = append(fitting, name)
		}
	}
	if len(fitting) == 0 {
		return nil, fmt.Errorf("the project names %s as its package manager, but %s has only %s", named, dir, strings.Join(found, " and "))
	}
	manager := LockFiles[fitting[0]]
	for _, name := range fitting {
		if LockFiles[name] != manager {
			return nil, fmt.Errorf(`%s has %s; delete the stale one, or set "packageManager" in package.json`, dir, strings.Join(found, " and "))
		}
	}
	return &Install{Manager: manager, Args: []string{"install", "--frozen-lockfile"}, Dir: dir, LockFile: fitting[0]}, nil
}

// LocalPath returns the folder or file that a dependency's range names, if it names one.
func LocalPath(wanted string) (string, bool) {
	for _, protocol := range []string{"file:", "link:", "portal:"} {
		path, isLocal := strings.CutPrefix(wanted, protocol)
		if isLocal {
			return path, true
		}
	}
	path := strings.TrimPrefix(wanted, "workspace:")
	return path, strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../")
}
