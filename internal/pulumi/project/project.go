// Package project reads what a checkout declares: Pulumi.yaml, and the plugins and stacks that a program uses.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
)

// FileNames are the names of a project file, in Pulumi's order of preference.
var FileNames = []string{"Pulumi.json", "Pulumi.yaml", "Pulumi.yml"}

// nameLine matches a top-level "name:" in YAML, and captures its value without the quotes.
var nameLine = regexp.MustCompile(`(?m)^name:\s*["']?([\w.-]+)`)

// ErrNoProject means that a folder has no project file.
var ErrNoProject = errors.New("has no Pulumi.yaml")

// Project is a parsed Pulumi.yaml.
type Project struct {
	File, Dir  string
	Name       string
	Runtime    string
	BackendURL string
	ProgramDir string // Dir, unless "main" says otherwise
	ConfigDir  string // where the stack files are
	// ProgramErr is why a YAML program could not be read. A destroy does not need it, and an up reports it itself.
	ProgramErr error
	IsStandIn  bool

	root    *yamldoc.Node // of the project file, without a program's sections
	program yamlSummary   // empty for other runtimes
}

// Load reads the project in dir.
func Load(dir string) (*Project, error) {
	for _, name := range FileNames {
		path := filepath.Join(dir, name)
		if isFile(path) {
			return LoadFile(path)
		}
	}
	return nil, fmt.Errorf("%s %w", dir, ErrNoProject)
}

// Nearest reads the project in dir or the closest folder above it, as the CLI does.
func Nearest(dir string) (*Project, error) {
	for folder := range fspath.Upwards(dir) {
		p, err := Load(folder)
		if !errors.Is(err, ErrNoProject) {
			return p, err
		}
	}
	return nil, fmt.Errorf("%s %w", dir, ErrNoProject)
}

// Named stands for a project of which only the name is left.
func Named(name, dir string) *Project {
	return &Project{Name: name, Dir: dir, ProgramDir: dir, ConfigDir: dir}
}

// NewStandIn writes a project that has only a name, and an empty program, to a new folder in scratch. In that, Pulumi can
// destroy a stack whose own project or stack file is gone.
func NewStandIn(scratch, name string) (*Project, error) {
	dir, err := os.MkdirTemp(scratch, "stand-in-")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), fmt.Appendf(nil, "name: %q\nruntime: yaml\n", name), 0o600)
	}
	if err != nil {
		return nil, err
	}
	p, err := Load(dir)
	if err == nil {
		p.IsStandIn = true
	}
	return p, err
}

// HasFile is false for nil, and for a project that Named has made.
func (p *Project) HasFile() bool { return p != nil && p.File != "" }

// RequiredCLI is the project's requiredPulumiVersion, or "".
func (p *Project) RequiredCLI() string { return yamldoc.Text(p.root, "requiredPulumiVersion") }

// HasPackages reports whether the project declares packages, for which Pulumi generates SDKs.
func (p *Project) HasPackages() bool { return len(yamldoc.Pairs(yamldoc.Get(p.root, "packages"))) > 0 }

// GuessName finds the name in a project file that does not parse, or returns "".
func GuessName(dir string) string {
	for _, name := range FileNames {
		text, _ := textfile.Read(filepath.Join(dir, name), maxManifestSize)
		if NameIn(text) != "" {
			return NameIn(text)
		}
	}
	return ""
}

// NameIn finds the name in the text of a project file, even of a broken one. It is "" if there is none.
func NameIn(text string) string {
	root, err := yamldoc.ParseFile(textfile.Clean(text))
	if err == nil {
		return yamldoc.Text(root, "name")
	}
	found := nameLine.FindStringSubmatch(text)
	if found == nil {
		return ""
	}
	return found[1]
}

// LoadFile reads a project file.
func LoadFile(path string) (*Project, error) {
	root, err := yamldoc.Load(path)
	if err != nil {
		return nil, err
	}
	runtime := cmp.Or(yamldoc.Text(root, "runtime"), yamldoc.Text(root, "runtime", "name"))
	p := &Project{
		File:       path,
		Dir:        filepath.Dir(path),
		root:       yamldoc.Without(root, programSections...),
		Name:       yamldoc.Text(root, "name"),
		Runtime:    strings.ToLower(runtime),
		BackendURL: yamldoc.Text(root, "backend", "url"),
	}
	if p.Name == "" {
		return nil, fmt.Errorf(`%s: line 1: a project needs a "name"`, path)
	}
	// A "config" that is text is the old spelling of stackConfigDir.
	configDir := cmp.Or(yamldoc.Text(root, "stackConfigDir"), yamldoc.Text(root, "config"))
	// Pulumi puts even an absolute stackConfigDir below the project's folder.
	p.ConfigDir = filepath.Join(p.Dir, configDir)
	main := Join(p.Dir, yamldoc.Text(root, "main"))
	p.ProgramDir = programDir(main)
	if p.Runtime == "yaml" {
		program, err := p.loadProgram(main, root)
		p.ProgramErr = err
		p.program = yamlProgram{root: program}.summarize(yamldoc.Get(root, "packages"))
	}
	return p, nil
}

// programDir is the folder of "main", which names a folder, a file, or a pattern of files.
func programDir(main string) string {
	isPattern := strings.ContainsAny(filepath.Base(main), "*?")
	if isPattern || isFile(main) {
		return filepath.Dir(main)
	}
	return main
}

// loadProgram finds a YAML program. It is in the project file only if no other file holds it.
func (p *Project) loadProgram(main string, projectFile *yamldoc.Node) (*yamldoc.Node, error) {
	candidates := []string{
		main,
		filepath.Join(p.ProgramDir, "Main.json"),
		filepath.Join(p.ProgramDir, "Main.yaml"),
		filepath.Join(p.ProgramDir, "Pulumi.yaml"),
	}
	for _, path := range candidates {
		if path != p.File && isFile(path) {
			return yamldoc.Load(path)
		}
	}
	return projectFile, nil
}

// Option is a setting under runtime.options.
func (p *Project) Option(name string) string { return yamldoc.Text(p.root, "runtime", "options", name) }

// StackFile is where a stack's config is, or will be.
func (p *Project) StackFile(stack string) string {
	// A full name is organization/project/stack, and the file has only the last part.
	nameStart := strings.LastIndexByte(stack, '/') + 1
	return filepath.Join(p.ConfigDir, "Pulumi."+stack[nameStart:]+filepath.Ext(p.File))
}

// LocalPaths lists the folders of the project's local packages and plugins.
func (p *Project) LocalPaths() []string {
	var paths []string
	for _, entry := range yamldoc.Pairs(yamldoc.Get(p.root, "packages")) {
		source := packageSource(entry.Value)
		if source == "" {
			continue
		}
		path := Join(p.Dir, source)
		if strings.HasPrefix(source, ".") || fspath.Exists(path) {
			paths = append(paths, path)
		}
	}
	for _, kind := range yamldoc.Pairs(yamldoc.Get(p.root, "plugins")) {
		for _, entry := range yamldoc.Items(kind.Value) {
			paths = append(paths, Join(p.Dir, yamldoc.Text(entry, "path")))
		}
	}
	return paths
}

// Join resolves a path that is absolute, or relative to dir.
func Join(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
