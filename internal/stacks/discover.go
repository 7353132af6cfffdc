package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/fspath"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/task"
)

// stackFileName matches Pulumi.STACK.yaml, and captures the stack's name.
var stackFileName = regexp.MustCompile(`^Pulumi\.([\w.-]+)(\.yaml|\.yml|\.json)$`)

// stackNameOf returns the name of the stack that a file configures, or "" if it is no stack file.
func stackNameOf(file string) string {
	found := stackFileName.FindStringSubmatch(path.Base(file))
	if found == nil {
		return ""
	}
	name := found[1]
	if strings.HasSuffix(name, ".deploy") {
		return "" // Pulumi Deployments keeps its settings in Pulumi.STACK.deploy.yaml.
	}
	return name
}

func isProjectFile(file string) bool {
	return slices.Contains(project.FileNames, path.Base(file))
}

func (t *tree) findProjects() error {
	dirs, stackFiles, err := t.findPulumiFiles()
	if err != nil {
		return err
	}
	units := make([]*unit, len(dirs))
	err = task.Each(len(dirs), runtime.NumCPU(), func(i int) error {
		u, err := t.load(dirs[i])
		units[i] = u
		if within(dirs[i], t.scope) {
			return err
		}
		return nil // Broken settings outside work-dir must not fail this run.
	})
	if err != nil {
		return t.shorten(err)
	}
	for _, u := range units {
		configDir, _ := t.relative(u.ConfigDir)
		configDir, _ = t.follow(configDir)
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
	for _, file := range t.files {
		if !strings.HasPrefix(path.Base(file), "Pulumi.") || t.isVendored(file) {
			continue
		}
		if !fspath.Exists(t.absolute(file)) {
			if t.sparse && within(file, t.scope) {
				return nil, nil, fmt.Errorf("the sparse checkout lacks %s; check out everything, or narrow work-dir", file)
			}
			continue // Deleted, but not yet committed.
		}
		dir := path.Dir(file)
		if isProjectFile(file) {
			projectDirs = append(projectDirs, dir)
		} else if stackNameOf(file) != "" {
			stackFiles[dir] = append(stackFiles[dir], file)
		}
	}
	slices.Sort(projectDirs)
	return slices.Compact(projectDirs), stackFiles, nil
}

// load always returns a project. Its error is about the settings, without which the order could be wrong.
func (t *tree) load(dir string) (u *unit, err error) {
	u = &unit{dir: dir, inScope: within(dir, t.scope)}
	u.Project, u.loadErr = project.Load(t.absolute(dir))
	if u.loadErr != nil {
		name := cmp.Or(project.GuessName(t.absolute(dir)), filepath.Base(t.absolute(dir)))
		u.Project = project.Named(name, t.absolute(dir))
	}
	u.unreadable = errors.Join(u.loadErr, u.ProgramErr)
	u.settings, err = readSettings(u.Dir)
	u.ignored = u.settings.ignoredFrom(dir)
	return u, err
}

func (t *tree) addStacks(u *unit, files []string) {
	for _, file := range files {
		name := stackNameOf(file)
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
