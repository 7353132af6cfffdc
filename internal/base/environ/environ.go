// Package environ holds a process environment as a value, so that nothing reads or changes the real one.
package environ

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Env is a process environment.
type Env map[string]string

// Parse reads the "NAME=value" list of os.Environ.
func Parse(list []string) Env {
	env := Env{}
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		if name != "" {
			env[usualSpelling(name)] = value
		}
	}
	return env
}

// usualSpelling makes up for Windows, which ignores case and has "Path". Only the names that we look up are changed,
// because some programs do mind the case of the others.
func usualSpelling(name string) string {
	upper := strings.ToUpper(name)
	isOurs := upper == "PATH" || strings.HasPrefix(upper, "PULUMI_")
	if runtime.GOOS == "windows" && isOurs {
		return upper
	}
	return name
}

// With returns a copy with more variables.
func (e Env) With(more map[string]string) Env {
	env := make(Env, len(e)+len(more))
	maps.Copy(env, e)
	maps.Copy(env, more)
	return env
}

// Without returns a copy that lacks the variables for which drop is true.
func (e Env) Without(drop func(name string) bool) Env {
	env := e.With(nil)
	maps.DeleteFunc(env, func(name, _ string) bool { return drop(name) })
	return env
}

// List is the inverse of Parse.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
