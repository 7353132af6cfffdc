package stacks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
)

var vendored = []string{"node_modules", "vendor", ".venv", "venv", "site-packages", ".pulumi", ".git"}

// tree is a checkout's projects and stacks. Paths in it are relative to root, with forward slashes.
type tree struct {
	root         string
	scope        string // the folder that work-dir names
	sparse       bool
	files, links []string // sorted
	projects     []*unit
	stacks       []*stack
	// named has the projects by their name, and by "./" and their folder.
	named map[string][]*unit
	// ignored are the patterns that hold for all projects.
	ignored []string
	// selectsAll means that nothing was compared.
	selectsAll bool

	said      Remarks
	hasWarned map[string]bool
}

// Remarks are what a selection has to tell the user.
type Remarks struct {
	Warnings, Notes []string
	// LeftAlone has a sentence for each stack that is ahead of this run.
	LeftAlone []string
	// Unclaimed are the changed files that select nothing.
	Unclaimed []string
}

// unit is a project of the checkout.
type unit struct {
	*project.Project
	dir      string
	inScope  bool
	settings settings
	ignored  []string
	stacks   []*stack
	// loadErr is why its project file cannot be read. unreadable is about that file or any manifest that it uses.
	loadErr, unreadable error
	// referring are the files of its program that seem to read another stack.
	referring []string
}

type stack struct {
	project    *unit
	name, file string
	isAskedFor bool
	isLeftOut  bool // by Query.Narrow
	after      []*stack
	// vagueReference is one in a YAML program whose stack only a run can tell.
	vagueReference string
	state          surveyed

	reason string // empty unless it is selected
	// isAhead means that it has been deployed from a later commit than the run's.
	isAhead  bool
	wave     int
	nextWave int // the earliest wave for a stack that comes after this one
}

// surveyed is what a stack's state has shown.
type surveyed struct {
	// place tells backends apart. It is "" if no backend was asked.
	place string
	// err is why the state is not known.
	err                error
	isMissing, isEmpty bool
	references         []string
	outlook            pulumi.Outlook
	// outputs are its own, and seen those that it last read under each of references.
	outputs pulumi.OutputDigests
	seen    map[string]pulumi.OutputDigests
}

func (s surveyed) isKnown() bool { return s.place != "" && s.err == nil }

// selectFor selects a stack. The first reason given is the one that is shown.
func (s *stack) selectFor(reason string) {
	if s.reason == "" && !s.isAhead {
		s.reason = reason
	}
}

func (s *stack) String() string { return s.project.Name + "/" + s.name }

func readTree(ctx context.Context, repository *git.Repository, workDir string) (*tree, error) {
	t := &tree{root: workDir, named: map[string][]*unit{}, hasWarned: map[string]bool{}}
	var err error
	if repository == nil {
		t.files, err = walk(workDir)
	} else {
		t.root = repository.Root
		t.sparse = repository.IsSparse(ctx)
		t.files, t.links, err = repository.Files(ctx)
	}
	if err != nil {
		return nil, err
	}
	slices.Sort(t.files)
	slices.Sort(t.links)
	t.scope, _ = t.relative(workDir)
	return t, nil
}

// walk lists a folder that is not in a git checkout.
func walk(dir string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(vendored, entry.Name()) {
			return fs.SkipDir
		}
		files = append(files, file)
		return nil
	})
	return files, err
}

func (t *tree) absolute(relative string) string {
	return filepath.Join(t.root, filepath.FromSlash(relative))
}

func (t *tree) relative(absolute string) (relative string, inside bool) {
	relative, err := filepath.Rel(t.root, absolute)
	inside = err == nil && filepath.IsLocal(relative)
	return filepath.ToSlash(relative), inside
}

// resolve turns a path that is absolute, or relative to dir, into a path of the checkout.
func (t *tree) resolve(dir, target string) (relative string, inside bool) {
	return t.relative(project.Join(t.absolute(dir), target))
}

// ancestry yields a path and each folder above it, up to and including ".".
func ancestry(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := file
		for yield(at) {
			if at == "." || at == "/" {
				return
			}
			at = path.Dir(at)
		}
	}
}

func (t *tree) has(file string) bool {
	_, found := slices.BinarySearch(t.files, file)
	return found
}

// under returns the part of a sorted list that lies below dir.
func under(sorted []string, dir string) []string {
	if dir == "." {
		return sorted
	}
	start, _ := slices.BinarySearch(sorted, dir+"/")
	end, _ := slices.BinarySearch(sorted, dir+"0") // "0" is the character after "/", so this is just past the last path below dir.
	return sorted[start:end]
}

func within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// isVendored reports whether a file lies in a folder of dependencies. The folders that lead to work-dir do not count,
// because the user has asked for them by name.
func (t *tree) isVendored(file string) bool {
	for folder := range strings.SplitSeq(strings.TrimPrefix(file, t.scope+"/"), "/") {
		if slices.Contains(vendored, folder) {
			return true
		}
	}
	return false
}

func (t *tree) warnf(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if !t.hasWarned[warning] {
		t.hasWarned[warning] = true
		t.said.Warnings = append(t.said.Warnings, warning)
	}
}

// shorten makes the paths in an error relative.
func (t *tree) shorten(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.ReplaceAll(err.Error(), t.root+string(filepath.Separator), ""))
}

// stack returns the project's stack of that name, or nil.
func (u *unit) stack(name string) *stack {
	for _, s := range u.stacks {
		if s.name == name {
			return s
		}
	}
	return nil
}
