package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

// manifestNames are the files that an install could rewrite. Node's managers have flags that protect their lock files.
var manifestNames = []string{
	"go.mod", "go.sum", "pyproject.toml", "uv.lock", "poetry.lock", "packages.lock.json", "package.json",
}

// manifests has the content of a program's manifests and lock files, by path.
type manifests map[string][]byte

// nearest finds a file in dir or the closest folder above it, or returns "".
func nearest(dir, name string) string {
	for folder := range fspath.Upwards(dir) {
		if fspath.Exists(folder, name) {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

func readManifests(dir string) manifests {
	found := manifests{}
	for _, name := range manifestNames {
		path := nearest(dir, name)
		content, err := os.ReadFile(path)
		if err == nil {
			found[path] = content
		}
	}
	return found
}

// restore puts back each file that has changed. It fails if more has changed than the file's layout.
func (m manifests) restore() error {
	var problems []error
	for _, path := range slices.Sorted(maps.Keys(m)) {
		now, _ := os.ReadFile(path)
		if bytes.Equal(now, m[path]) {
			continue
		}
		problems = append(problems, textfile.Replace(path, m[path]))
		if !meansTheSame(path, m[path], now) {
			problems = append(problems, fmt.Errorf("%s is stale: the install had to change it. It has been put back; install locally, and commit the change", path))
		}
	}
	return errors.Join(problems...)
}

func meansTheSame(path string, before, after []byte) bool {
	if filepath.Base(path) == "package.json" {
		return dependenciesIn(before) != nil && reflect.DeepEqual(dependenciesIn(before), dependenciesIn(after))
	}
	return slices.Equal(strings.Fields(textfile.Clean(string(before))), strings.Fields(textfile.Clean(string(after))))
}

// dependenciesIn leaves out the rest of a package.json, to which Corepack adds a field by itself.
func dependenciesIn(content []byte) any {
	var manifest struct{ Dependencies, DevDependencies, OptionalDependencies map[string]any }
	if err := json.Unmarshal([]byte(textfile.Clean(string(content))), &manifest); err != nil {
		return nil
	}
	return manifest
}
