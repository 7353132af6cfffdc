package uses

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

// aliases say where imports that are not relative lead. They come from a tsconfig.json and those that it extends, or from
// "imports" in a package.json.
type aliases struct {
	// files are those that they were read from.
	files []string
	// baseURL is "" if none is set.
	baseURL string
	// targets has, for each pattern, paths that are relative to baseURL or else to targetsDir.
	targets    map[string][]string
	targetsDir string
	err        error
}

// resolve lists the paths that a specifier can stand for.
func (a *aliases) resolve(specifier string) (paths []string) {
	dir := a.targetsDir
	if a.baseURL != "" {
		dir = a.baseURL
		paths = append(paths, path.Join(dir, specifier))
	}
	for pattern, targets := range a.targets {
		before, after, hasStar := strings.Cut(pattern, "*")
		middle, hasStart := strings.CutPrefix(specifier, before)
		middle, hasEnd := strings.CutSuffix(middle, after)
		fits := hasStart && hasEnd && (hasStar || middle == "")
		if !fits {
			continue
		}
		for _, target := range targets {
			paths = append(paths, path.Join(dir, strings.Replace(target, "*", middle, 1)))
		}
	}
	return paths
}

// aliasesAround returns those that hold for the files of a folder.
func (m *manifests) aliasesAround(dir string) (all []*aliases) {
	for _, name := range []string{"tsconfig.json", "jsconfig.json", "package.json"} {
		folder, found := m.nearest(dir, name)
		if found {
			all = append(all, m.aliasesIn(path.Join(folder, name)))
		}
	}
	return all
}

func (m *manifests) aliasesIn(file string) *aliases {
	known := m.aliases[file]
	if known != nil {
		return known
	}
	found := &aliases{}
	m.aliases[file] = found
	if path.Base(file) == "package.json" {
		m.readPackageImports(found, file)
	} else {
		found.err = m.readTSConfig(found, file)
	}
	return found
}

// readTSConfig reads the files that a tsconfig.json extends first, so that its own settings replace theirs.
func (m *manifests) readTSConfig(into *aliases, file string) error {
	if slices.Contains(into.files, file) {
		return nil // Files can extend each other in a loop.
	}
	into.files = append(into.files, file)
	var config struct {
		Extends         any
		CompilerOptions struct {
			BaseURL string
			Paths   map[string][]string
		}
	}
	if err := m.readJSON(file, &config); err != nil {
		return err
	}
	dir := path.Dir(file)
	var problems []error
	for _, extended := range textsIn(config.Extends) {
		for _, other := range m.extendedFiles(dir, extended) {
			problems = append(problems, m.readTSConfig(into, other))
		}
	}
	if config.CompilerOptions.BaseURL != "" {
		into.baseURL = path.Join(dir, config.CompilerOptions.BaseURL)
	}
	if config.CompilerOptions.Paths != nil {
		into.targets = config.CompilerOptions.Paths
		into.targetsDir = dir
	}
	return errors.Join(problems...)
}

// extendedFiles finds an entry of "extends", which is a relative path or lies in a package of the workspace.
func (m *manifests) extendedFiles(dir, entry string) []string {
	target := path.Join(dir, entry)
	if !isRelativeSpecifier(entry) {
		member, isMember := m.membersAround(dir)[packageOf(entry)]
		if !isMember {
			return nil
		}
		target = member + strings.TrimPrefix(entry, packageOf(entry))
	}
	candidates := []string{target, target + ".json", path.Join(target, "tsconfig.json")}
	return slices.DeleteFunc(candidates, func(file string) bool { return !m.isFile(file) })
}

func (m *manifests) readPackageImports(into *aliases, file string) {
	var manifest struct{ Imports map[string]any }
	_ = m.readJSON(file, &manifest) // The reader of its dependencies reports a broken one.
	into.targets = map[string][]string{}
	into.targetsDir = path.Dir(file)
	for pattern, conditions := range manifest.Imports {
		into.targets[pattern] = textsIn(conditions)
	}
}

// readJSON allows comments and trailing commas, as TypeScript does. A file that is gone or empty says nothing.
func (m *manifests) readJSON(file string, into any) error {
	text, err := textfile.Read(m.Absolute(file), maxManifestSize)
	isEmpty := err == nil && strings.TrimSpace(text) == ""
	if errors.Is(err, fs.ErrNotExist) || isEmpty {
		return nil
	}
	if err != nil {
		return err
	}
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err == nil {
		err = json.Unmarshal(standard, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return nil
}

// textsIn lists the strings of a decoded value, at any depth.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}
