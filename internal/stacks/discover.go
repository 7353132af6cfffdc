package stacks

import (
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
		return nil // A broken project outside work-dir must not fail this run.
	})
	if err != nil {
		return t.shorten(err)
	}
	for _, u := range units {
		if u == nil {
			continue
		}
		configDir, _ := t.relative(u.ConfigDir)
		configDir, _ = t.follow(configDir)
		t.addStacks(u, stackFiles[configDir])
		t.projects = append(t.projects, u)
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

// load may return a project together with an error, if only its settings or its program are broken.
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
		hasWrongExtension := file != expected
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
