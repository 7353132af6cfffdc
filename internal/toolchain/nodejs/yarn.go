package nodejs

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const maxLockFileSize = 256 << 20

// localSuffix matches the range of a local dependency: the end of "x@file:../x", "x@link:../x" or "x@../x".
var localSuffix = regexp.MustCompile(`@(?:file:|link:|\.).*`)

// adaptToYarn fits the install to the generation of Yarn that wrote the lock file.
func (i *Install) adaptToYarn(workspace *Workspace) error {
	lock, err := textfile.Read(filepath.Join(i.Dir, i.LockFile), maxLockFileSize)
	if err != nil {
		return err
	}
	// Only Yarn 2 and newer write a line that starts like this.
	isModern := strings.Contains("\n"+lock, "\n__metadata:")
	if isModern {
		i.Args = []string{"install", "--immutable"}
		return nil
	}
	i.ClassicYarn = true
	return checkClassicLock(lock, workspace)
}

// checkClassicLock fails if a workspace member has a dependency that the lock file lacks.
// Yarn 1's --frozen-lockfile does not notice that.
func checkClassicLock(lock string, workspace *Workspace) error {
	locked := lockedEntries(lock)
	members, err := yarnMembers(workspace)
	if err != nil {
		return err
	}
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

// lockedEntries reads the headings of a Yarn 1 lock file, which look like: "a@^1.0.0", "a@^1.2.0":
func lockedEntries(lock string) map[string]bool {
	locked := map[string]bool{}
	for line := range strings.SplitSeq(lock, "\n") {
		heading, endsInColon := strings.CutSuffix(line, ":")
		if !endsInColon || strings.HasPrefix(line, " ") {
			continue
		}
		for entry := range strings.SplitSeq(heading, ", ") {
			unquoted := strings.Trim(entry, `"`)
			locked[lockEntry(unquoted)] = true
		}
	}
	return locked
}

// yarnMembers lists the root and the members that Yarn installs. It ignores one without a name or a version.
func yarnMembers(workspace *Workspace) ([]*Manifest, error) {
	all, err := workspace.members()
	if err != nil {
		return nil, err
	}
	var members []*Manifest
	for _, member := range all {
		isComplete := member.Name != "" && member.Version != ""
		if isComplete || member.Dir == workspace.Root {
			members = append(members, member)
		}
	}
	return members, nil
}

// lockEntry drops a local dependency's path, which Yarn respells in the lock file.
func lockEntry(entry string) string { return localSuffix.ReplaceAllString(entry, "@local") }
