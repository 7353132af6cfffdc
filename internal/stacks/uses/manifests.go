package uses

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const maxManifestSize = 16 << 20

// manifests reads each of a checkout's package manifests once.
type manifests struct {
	*index
	workspaces map[string]*nodeWorkspace
	goWorks    map[string]*goWorkspace
	pyprojects map[string]*pyproject
	aliases    map[string]*aliases
}

func newManifests(x *index) *manifests {
	return &manifests{
		index:      x,
		workspaces: map[string]*nodeWorkspace{},
		goWorks:    map[string]*goWorkspace{},
		pyprojects: map[string]*pyproject{},
		aliases:    map[string]*aliases{},
	}
}

// directUses is what one folder's or file's own manifests and text name.
type directUses struct {
	// files count only themselves. Of folders, the uses count too, in the same language.
	files, folders []string
	// reached are files and folders in any language, whose uses count too.
	reached []string

	// What these lead to depends on the project that uses them.
	paths               []namedPath
	specifiers, modules []string
	importRoots         []string

	// referring are the files that seem to read another stack.
	referring []string
	err       error
}

// addFolder adds a path that is absolute or relative to dir, if it lies in the checkout.
func (m *manifests) addFolder(uses *directUses, dir, target string) {
	relative, inside := m.resolve(dir, target)
	if inside {
		uses.folders = append(uses.folders, relative)
	}
}

func (m *manifests) addNearest(uses *directUses, dir string, names []string) {
	folder, found := m.nearest(dir, names...)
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
func (m *manifests) addMatches(uses *directUses, dir string, pattern *regexp.Regexp, glob string) {
	files, _ := filepath.Glob(filepath.Join(m.Absolute(dir), glob))
	for _, file := range files {
		text, _ := textfile.Read(file, maxManifestSize)
		for _, found := range pattern.FindAllStringSubmatch(text, -1) {
			target := strings.ReplaceAll(found[1], `\`, "/")
			if strings.HasSuffix(path.Ext(target), "proj") {
				target = path.Dir(target)
			}
			m.addFolder(uses, dir, target)
		}
	}
}
