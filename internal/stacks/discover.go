package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

func (t *tree) findProjects() error {
	dirs, stackFiles, err := t.findPulumiFiles()
	if err != nil {
		return err
	}
	units := make([]*unit, len(dirs))
	err = task.Each(len(dirs), runtime.NumCPU(), func(i int) error {
		u, err := t.load(dirs[i])
		units[i] = u
		if fspath.Within(dirs[i], t.Scope) {
			return err
		}
		return nil // Broken settings outside work-dir must not fail this run.
	})
	if err != nil {
		return t.shorten(err)
	}
	for _, u := range units {
		configDir, _ := t.Relative(u.ConfigDir)
		configDir, _ = t.Follow(configDir)
		t.addStacks(u, stackFiles[configDir])
		t.projects = append(t.projects, u)
		t.named[u.Name] = append(t.named[u.Name], u)
		t.named["./"+u.dir] = []*unit{u}
	}
	return nil
}

// findPulumiFiles returns the sorted folders that hold a project, and the stack files by their folder.
func (t *tree) findPulumiFiles() (projectDirs []string, stackFiles map[string][]string, err error) {
	stackFiles = map[string][]string{}
	for _, file := range t.All {
		if !strings.HasPrefix(path.Base(file), "Pulumi.") || t.IsVendored(file) || t.isSkipped(file) {
			continue
		}
		if !fspath.Exists(t.Absolute(file)) {
			if t.IsSparse && fspath.Within(file, t.Scope) {
				return nil, nil, fmt.Errorf("the sparse checkout lacks %s; check out everything, or narrow work-dir", file)
			}
			continue // Deleted, but not yet committed.
		}
		dir := path.Dir(file)
		if project.IsProjectFile(file) {
			projectDirs = append(projectDirs, dir)
		} else if project.StackNameOf(file) != "" {
			stackFiles[dir] = append(stackFiles[dir], file)
		}
	}
	slices.Sort(projectDirs)
	return slices.Compact(projectDirs), stackFiles, nil
}

// load always returns a project. Its error is about the settings, without which the order could be wrong.
func (t *tree) load(dir string) (u *unit, err error) {
	u = &unit{dir: dir, inScope: fspath.Within(dir, t.Scope)}
	u.Project, u.loadErr = project.Load(t.Absolute(dir))
	if u.loadErr != nil {
		name := cmp.Or(project.GuessName(t.Absolute(dir)), filepath.Base(t.Absolute(dir)))
		u.Project = project.Named(name, t.Absolute(dir))
	}
	u.unreadable = errors.Join(u.loadErr, u.ProgramErr)
	u.settings, err = readSettings(u.Dir)
	u.ignored = u.settings.ignoredFrom(dir)
	return u, err
}

func (t *tree) addStacks(u *unit, files []string) {
	for _, file := range files {
		name := project.StackNameOf(file)
		expected := path.Join(path.Dir(file), filepath.Base(u.StackFile(name)))
		hasWrongExtension := u.HasFile() && file != expected
		isShadowed := hasWrongExtension && slices.Contains(files, expected)
		if isShadowed || u.stack(name) != nil {
			continue
		}
		if hasWrongExtension && u.inScope {
			t.warnf("Pulumi ignores %s: it reads %s, with the extension of the project file.", file, path.Base(expected))
		}
		s := &stack{project: u, name: name, file: file}
		u.stacks = append(u.stacks, s)
		t.stacks = append(t.stacks, s)
	}
}
