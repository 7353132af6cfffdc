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

	"github.com/stackhand/stackhand/internal/textfile"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

// FileNames are the names of a project file, in Pulumi's order of preference.
var FileNames = []string{"Pulumi.json", "Pulumi.yaml", "Pulumi.yml"}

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

	root, program *yamldoc.Node
}

// Load reads the project in dir.
func Load(dir string) (*Project, error) {
	for _, name := range FileNames {
		if path := filepath.Join(dir, name); isFile(path) {
			return LoadFile(path)
		}
	}
	return nil, fmt.Errorf("%s %w", dir, ErrNoProject)
}

// GuessName finds the name in a project file that does not parse, or returns "".
func GuessName(dir string) string {
	for _, name := range FileNames {
		text, _ := textfile.Read(filepath.Join(dir, name), maxManifestSize)
		if found := nameLine.FindStringSubmatch(text); found != nil {
			return found[1]
		}
	}
	return ""
}

// LoadFile reads a project file.
func LoadFile(path string) (*Project, error) {
	root, err := yamldoc.Load(path)
	if err != nil {
		return nil, err
	}
	p := &Project{
		File: path, Dir: filepath.Dir(path), root: root,
		Name:       yamldoc.Text(root, "name"),
		Runtime:    strings.ToLower(cmp.Or(yamldoc.Text(root, "runtime"), yamldoc.Text(root, "runtime", "name"))),
		BackendURL: yamldoc.Text(root, "backend", "url"),
	}
	if p.Name == "" {
		return nil, fmt.Errorf(`%s: line 1: a project needs a "name"`, path)
	}
	// A "config" that is text is the old spelling of stackConfigDir.
	p.ConfigDir = Join(p.Dir, cmp.Or(yamldoc.Text(root, "stackConfigDir"), yamldoc.Text(root, "config")))
	main := Join(p.Dir, yamldoc.Text(root, "main"))
	if p.ProgramDir = main; isFile(main) || strings.ContainsAny(filepath.Base(main), "*?") {
		p.ProgramDir = filepath.Dir(main)
	}
	if p.Runtime == "yaml" {
		p.ProgramErr = p.loadProgram(main)
	}
	return p, nil
}

// loadProgram finds a YAML program, which need not be in the project file.
func (p *Project) loadProgram(main string) (err error) {
	p.program = p.root
	for _, path := range []string{main, filepath.Join(p.ProgramDir, "Main.json"), filepath.Join(p.ProgramDir, "Main.yaml"), filepath.Join(p.ProgramDir, "Pulumi.yaml")} {
		if path != p.File && isFile(path) {
			p.program, err = yamldoc.Load(path)
			break
		}
	}
	return err
}

// Option is a setting under runtime.options.
func (p *Project) Option(name string) string { return yamldoc.Text(p.root, "runtime", "options", name) }

// StackFile is where a stack's config is, or will be.
func (p *Project) StackFile(stack string) string {
	return filepath.Join(p.ConfigDir, "Pulumi."+stack[strings.LastIndexByte(stack, '/')+1:]+filepath.Ext(p.File))
}

// LocalPaths lists the folders of the project's local packages and plugins.
func (p *Project) LocalPaths() []string {
	var paths []string
	for _, entry := range yamldoc.Pairs(yamldoc.Get(p.root, "packages")) {
		source := cmp.Or(entry.Value.Value, yamldoc.Text(entry.Value, "source"))
		if _, err := os.Stat(Join(p.Dir, source)); source != "" && (err == nil || strings.HasPrefix(source, ".")) {
			paths = append(paths, Join(p.Dir, source))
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
