package nodejs

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/textfile"
)

const maxLockFileSize = 256 << 20

var localSuffix = regexp.MustCompile(`@(?:file:|link:|\.).*`)

// LockFiles maps each lock file to the manager that writes it.
var LockFiles = map[string]string{
	"package-lock.json": "npm", "npm-shrinkwrap.json": "npm", "pnpm-lock.yaml": "pnpm",
	"yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun",
}

// Install is the frozen install of a project.
type Install struct {
	Manager     string
	Args        []string
	Dir         string // of the lock file: run in a member, "npm ci" would remove its siblings' packages
	LockFile    string
	ClassicYarn bool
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
		workspace, belowAnother = &Workspace{Root: manifest.Dir}, true
	}
	declared := manifest.PackageManager
	if root, _ := ReadManifest(workspace.Root); root != nil {
		declared = cmp.Or(root.PackageManager, declared)
	}
	declared, _, _ = strings.Cut(declared, "@")
	if preferred == "auto" {
		preferred = ""
	}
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
		return install, install.adaptToYarn(workspace)
	}
	return install, nil
}

// enclosingWorkspace returns the workspace that the package belongs to, or one of the package alone.
func enclosingWorkspace(dir string) (workspace *Workspace, belowAnother bool, err error) {
	for folder := range fspath.Upwards(dir) {
		found, err := ReadWorkspace(folder)
		if err != nil || found != nil && found.Includes(dir) {
			return found, false, err
		}
		belowAnother = belowAnother || found != nil
	}
	return &Workspace{Root: dir}, belowAnother, nil
}

func lockFilesIn(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(LockFiles)), func(name string) bool { return !fspath.Exists(dir, name) })
}

func chooseManager(dir, named string) (*Install, error) {
	found := lockFilesIn(dir)
	fitting := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return named != "" && LockFiles[name] != named })
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("%s has no lock file, and is no member of a workspace that has one; commit one, or use install-command", dir)
	case len(fitting) == 0:
		return nil, fmt.Errorf("the project names %s as its package manager, but %s has only %s", named, dir, strings.Join(found, " and "))
	case slices.ContainsFunc(fitting, func(name string) bool { return LockFiles[name] != LockFiles[fitting[0]] }):
		return nil, fmt.Errorf(`%s has %s; delete the stale one, or set "packageManager" in package.json`, dir, strings.Join(found, " and "))
	}
	return &Install{Manager: LockFiles[fitting[0]], Args: []string{"install", "--frozen-lockfile"}, Dir: dir, LockFile: fitting[0]}, nil
}

func (i *Install) adaptToYarn(workspace *Workspace) error {
	lock, err := textfile.Read(filepath.Join(i.Dir, i.LockFile), maxLockFileSize)
	if err != nil {
		return err
	}
	if strings.Contains("\n"+lock, "\n__metadata:") {
		i.Args = []string{"install", "--immutable"}
		return nil
	}
	i.ClassicYarn = true
	return checkClassicLock(lock, workspace)
}

// checkClassicLock does what Yarn 1's --frozen-lockfile omits: it notices a member that has outrun the lock file.
func checkClassicLock(lock string, workspace *Workspace) error {
	locked := map[string]bool{}
	for line := range strings.SplitSeq(lock, "\n") {
		if heading, ok := strings.CutSuffix(line, ":"); ok && !strings.HasPrefix(line, " ") {
			for entry := range strings.SplitSeq(heading, ", ") {
				locked[lockEntry(strings.Trim(entry, `"`))] = true
			}
		}
	}
	members, err := workspace.members()
	if err != nil {
		return err
	}
	// Yarn ignores a member without a name or a version.
	members = slices.DeleteFunc(members, func(m *Manifest) bool { return m.Dir != workspace.Root && (m.Name == "" || m.Version == "") })
	for _, member := range members {
		for name, wanted := range member.Installed() {
			isMember := slices.ContainsFunc(members, func(m *Manifest) bool { return m.Name == name })
			if strings.HasPrefix(wanted, ".") {
				wanted = "file:" + wanted
			}
			if !isMember && !locked[lockEntry(name+"@"+wanted)] {
				return fmt.Errorf("yarn.lock is stale: %s asks for %s@%s, which it lacks; run yarn install and commit the lock file",
					filepath.Join(member.Dir, "package.json"), name, wanted)
			}
		}
	}
	return nil
}

// lockEntry drops a local dependency's path, which Yarn respells in the lock file.
func lockEntry(entry string) string { return localSuffix.ReplaceAllString(entry, "@local") }

// LocalPath returns the folder or file that a dependency's range names, if it names one.
func LocalPath(wanted string) (string, bool) {
	for _, protocol := range []string{"file:", "link:", "portal:"} {
		if path, ok := strings.CutPrefix(wanted, protocol); ok {
			return path, true
		}
	}
	path := strings.TrimPrefix(wanted, "workspace:")
	return path, strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../")
}
