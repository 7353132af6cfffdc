// Package nodejs reads what a Node.js project declares: manifests, workspaces, its package manager, its providers.
package nodejs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

const maxManifestSize = 16 << 20

// Manifest is a package.json.
type Manifest struct {
	Dir                  string `json:"-"`
	Name, Version        string
	PackageManager       string
	Workspaces           json.RawMessage
	Dependencies         map[string]string
	DevDependencies      map[string]string
	OptionalDependencies map[string]string
	PeerDependencies     map[string]string
	Pulumi               struct {
		Resource              bool
		Name, Version, Server string
	}
}

// ReadManifest reads dir's package.json. It returns nil if there is none.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, "package.json")
	text, err := textfile.Read(path, maxManifestSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	manifest := &Manifest{Dir: dir}
	err = json.Unmarshal([]byte(text), manifest)
	// Only bad syntax is an error. A field of an unexpected type stays empty, and is the package manager's to judge.
	syntax, isMalformed := errors.AsType[*json.SyntaxError](err)
	if isMalformed {
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return nil, fmt.Errorf("%s: line %d: %w", path, line, syntax)
	}
	return manifest, nil
}

// NearestManifest reads the package.json in dir or the closest folder above it, or returns nil.
func NearestManifest(dir string) (*Manifest, error) {
	for folder := range fspath.Upwards(dir) {
		manifest, err := ReadManifest(folder)
		if manifest != nil || err != nil {
			return manifest, err
		}
	}
	return nil, nil
}

// Installed lists what installing this package from its source brings, by name, with the range asked for.
func (m *Manifest) Installed() map[string]string {
	all := map[string]string{}
	maps.Copy(all, m.DevDependencies)
	maps.Copy(all, m.Dependencies)
	maps.Copy(all, m.OptionalDependencies)
	return all
}
