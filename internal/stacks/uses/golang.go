package uses

import (
	"go/parser"
	"go/token"
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// goWorkspace is a go.work, with the folder of each local module by its path.
type goWorkspace struct {
	dir     string
	modules map[string]string
}

// folderOf finds the local module that provides an import path. Of nested modules, the innermost does.
func (w *goWorkspace) folderOf(importPath string) (folder string, isLocal bool) {
	for prefix := range fspath.Ancestry(importPath) {
		folder, isLocal = w.modules[prefix]
		if isLocal {
			return folder, true
		}
	}
	return "", false
}

func (m *manifests) addGoUses(uses *directUses, dir string) error {
	moduleDir, found := m.nearest(dir, "go.mod")
	if !found {
		return nil
	}
	module, err := project.GoModule(m.Absolute(moduleDir))
	if err != nil {
		return err
	}
	if module == nil || module.Module == nil {
		return nil
	}
	uses.addFiles(moduleDir, "go.mod", "go.sum")
	for _, replace := range module.Replace {
		if modfile.IsDirectoryPath(replace.New.Path) {
			m.addFolder(uses, moduleDir, replace.New.Path)
		}
	}
	wanted := m.imports(dir)
	for _, imported := range wanted {
		// A program in a larger module uses that module's other packages.
		rest, isOwn := strings.CutPrefix(imported, module.Module.Mod.Path+"/")
		if isOwn {
			m.addFolder(uses, moduleDir, rest)
		} else if imported == module.Module.Mod.Path {
			uses.folders = append(uses.folders, m.rootPackage(moduleDir)...)
		}
	}
	workspace, err := m.goWorkspaceOf(moduleDir)
	if workspace == nil {
		return err
	}
	uses.addFiles(workspace.dir, "go.work", "go.work.sum")
	for _, required := range module.Require {
		wanted = append(wanted, required.Mod.Path)
	}
	for _, name := range wanted {
		local, isLocal := workspace.folderOf(name)
		if isLocal && local != moduleDir {
			uses.folders = append(uses.folders, local)
		}
	}
	return nil
}

// rootPackage lists a module's top-level Go files. Its folder would stand for every project in the module.
func (m *manifests) rootPackage(moduleDir string) (files []string) {
	for _, file := range fspath.Under(m.All, moduleDir) {
		if path.Dir(file) == moduleDir && strings.HasSuffix(file, ".go") {
			files = append(files, file)
		}
	}
	return files
}

// imports lists what the Go files below dir import. go.mod is not enough: within a go.work, a module can be imported
// without being required.
func (m *manifests) imports(dir string) []string {
	paths := m.importsOfFile(dir) // rootPackage puts single files in the place of a folder.
	for _, file := range fspath.Under(m.All, dir) {
		paths = append(paths, m.importsOfFile(file)...)
	}
	return paths
}

func (m *manifests) importsOfFile(file string) []string {
	isSource := strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go")
	if !isSource || m.IsVendored(file) {
		return nil
	}
	// A file with a mistake further down still gives its imports.
	parsed, _ := parser.ParseFile(token.NewFileSet(), m.Absolute(file), nil, parser.ImportsOnly)
	if parsed == nil {
		return nil
	}
	var paths []string
	for _, spec := range parsed.Imports {
		// A leading slash goes with the quotes, because ancestry needs a relative path.
		paths = append(paths, strings.Trim(spec.Path.Value, "\"`/"))
	}
	return paths
}

func (m *manifests) goWorkspaceOf(moduleDir string) (*goWorkspace, error) {
	dir, found := m.nearest(moduleDir, "go.work")
	if !found {
		return nil, nil
	}
	known := m.goWorks[dir]
	if known != nil {
		return known, nil
	}
	file := m.Absolute(path.Join(dir, "go.work"))
	text, err := textfile.Read(file, maxManifestSize)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(file, []byte(text), nil)
	if err != nil {
		return nil, err
	}
	workspace := &goWorkspace{dir: dir, modules: map[string]string{}}
	add := func(module, folder string) {
		relative, inside := m.resolve(dir, folder)
		if inside {
			workspace.modules[module] = relative
		}
	}
	for _, use := range work.Use {
		text, _ := textfile.Read(project.Join(m.Absolute(dir), path.Join(use.Path, "go.mod")), maxManifestSize)
		add(modfile.ModulePath([]byte(text)), use.Path)
	}
	for _, replace := range work.Replace {
		if modfile.IsDirectoryPath(replace.New.Path) {
			add(replace.Old.Path, replace.New.Path)
		}
	}
	m.goWorks[dir] = workspace
	return workspace, nil
}
