// Package runner speaks the GitHub Actions protocol: log, masks, outputs, state, summary and event.
package runner

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Env is a process environment.
type Env map[string]string

// ParseEnv reads the "NAME=value" list of os.Environ.
func ParseEnv(list []string) Env {
	env := Env{}
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		// Windows ignores case, and spells it "Path". Other names keep theirs, which some programs do read.
		if upper := strings.ToUpper(name); runtime.GOOS == "windows" && (upper == "PATH" || strings.HasPrefix(upper, "PULUMI_")) {
			name = upper
		}
		if name != "" {
			env[name] = value
		}
	}
	return env
}

// InActions reports whether a runner reads our log.
func (e Env) InActions() bool { return e["GITHUB_ACTIONS"] == "true" }

// ForChildren returns a copy without what is meant for this action alone.
func (e Env) ForChildren() Env {
	child := maps.Clone(e)
	maps.DeleteFunc(child, func(name, _ string) bool {
		return strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, stateVariable) ||
			name == "ACTIONS_RUNTIME_TOKEN" || name == "GITHUB_STATE"
	})
	return child
}

// With returns a copy with more variables.
func (e Env) With(more map[string]string) Env {
	env := maps.Clone(e)
	maps.Copy(env, more)
	return env
}

// List is the inverse of ParseEnv.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
