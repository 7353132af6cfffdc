package stacks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/project"
)

var (
	vendored      = []string{"node_modules", "vendor", ".venv", "venv", "site-packages", ".pulumi", ".git"}
	stackFileName = regexp.MustCompile(`^Pulumi\.([\w.-]+)(\.yaml|\.yml|\.json)$`)
)

// tree is a checkout's projects and stacks. Paths in it are relative to root, with forward slashes.
type tree struct {
	root, scope     string
	sparse          bool
	files, links    []string // sorted
	projects        []*unit
	stacks          []*stack
	warnings, notes []string
}

// unit is a project of the checkout.
type unit struct {
	*project.Project
	dir             string
	inScope, warned bool
	settings        settings
	stacks          []*stack
}

type stack struct {
	project        *unit
	name, file     string
	after          []*stack
	reason         string // empty unless it is selected
	wave, nextWave int
}

func (s *stack) String() string { return s.project.Name + "/" + s.name }

func readTree(ctx context.Context, repository *git.Repository, workDir string) (t *tree, err error) {
	t = &tree{root: workDir}
	if repository != nil {
		t.root, t.sparse = repository.Root, repository.IsSparse(ctx)
		t.files, t.links, err = repository.Files(ctx)
	} else {
		err = fs.WalkDir(os.DirFS(workDir), ".", func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && slices.Contains(vendored, entry.Name()) {
				return fs.SkipDir
			}
			t.files = append(t.files, file)
			return err
		})
	}
	slices.Sort(t.files)
	slices.Sort(t.links)
	t.scope, _ = t.relative(workDir)
	return t, err
}

func (t *tree) absolute(relative string) string {
	return filepath.Join(t.root, filepath.FromSlash(relative))
}

func (t *tree) relative(absolute string) (relative string, inside bool) {
	relative, err := filepath.Rel(t.root, absolute)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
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
	end, _ := slices.BinarySearch(sorted, dir+"0") // "0" follows "/".
	return sorted[start:end]
}

func within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// isVendored ignores the folders of the scope itself, which the user has asked for by name.
func (t *tree) isVendored(file string) bool {
	folders := strings.Split(path.Dir(strings.TrimPrefix(file, t.scope+"/")), "/")
	return slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(vendored, folder) })
}

func (t *tree) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

// stackNameOf is "" for any other file. Pulumi Deployments keeps its settings in Pulumi.STACK.deploy.yaml.
func stackNameOf(file string) string {
	if found := stackFileName.FindStringSubmatch(path.Base(file)); found != nil && !strings.HasSuffix(found[1], ".deploy") {
		return found[1]
	}
	return ""
}

func (t *tree) findProjects() error {
	var dirs []string
	stackFiles := map[string][]string{}
	for _, file := range t.files {
		name := path.Base(file)
		if !strings.HasPrefix(name, "Pulumi.") || t.isVendored(file) {
			continue
		}
		if _, err := os.Stat(t.absolute(file)); err != nil {
			if t.sparse && within(file, t.scope) {
				return fmt.Errorf("the sparse checkout lacks %s; check out everything, or narrow work-dir", file)
			}
			continue // Deleted, but not yet committed.
		}
		if slices.Contains(project.FileNames, name) {
			dirs = append(dirs, path.Dir(file))
		} else if stackNameOf(file) != "" {
			stackFiles[path.Dir(file)] = append(stackFiles[path.Dir(file)], file)
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	units, problems := make([]*unit, len(dirs)), make([]error, len(dirs))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, dir := range dirs {
		group.Go(func() error {
			if units[i], problems[i] = t.load(dir); !within(dir, t.scope) {
				problems[i] = nil
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, u := range units {
		if u != nil {
			configDir, _ := t.relative(u.ConfigDir)
			configDir, _ = t.follow(configDir)
			t.addStacks(u, stackFiles[configDir])
			t.projects = append(t.projects, u)
		}
	}
	return t.shorten(errors.Join(problems...))
}

// shorten makes the paths in an error relative.
func (t *tree) shorten(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.ReplaceAll(err.Error(), t.root+string(filepath.Separator), ""))
}

func (t *tree) load(dir string) (*unit, error) {
	loaded, err := project.Load(t.absolute(dir))
	if err != nil {
		return nil, err
	}
	u := &unit{Project: loaded, dir: dir, inScope: within(dir, t.scope)}
	u.settings, err = readSettings(loaded.Dir)
	return u, errors.Join(err, loaded.ProgramErr)
}

func (t *tree) addStacks(u *unit, files []string) {
	for _, file := range files {
		name := stackNameOf(file)
		expected := path.Join(path.Dir(file), filepath.Base(u.StackFile(name)))
		if file != expected && slices.Contains(files, expected) || u.stack(name) != nil {
			continue
		}
		if file != expected && u.inScope {
			t.warnf("Pulumi ignores %s: it reads %s, with the extension of the project file.", file, path.Base(expected))
		}
		s := &stack{project: u, name: name, file: file}
		u.stacks, t.stacks = append(u.stacks, s), append(t.stacks, s)
	}
}

func (u *unit) stack(name string) *stack {
	if i := slices.IndexFunc(u.stacks, func(s *stack) bool { return s.name == name }); i >= 0 {
		return u.stacks[i]
	}
	return nil
}
