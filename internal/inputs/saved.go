package inputs

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
)

// Within nested composite actions, the runner gives the post step another step's inputs. So the main step saves its own.

const (
	savedName = "inputs.json"
	tokenKey  = "github-token"
)

// Save writes the values to the step's private folder. It leaves out config-map, which may hold secrets, and which the main step
// writes to the stack file. The token stays off the disk too, unless there is a commit status to end should the step be killed.
func (in Inputs) Save(dir string) error {
	needed := maps.Clone(in.values)
	needed[configMapKey] = ""
	if !in.ObeysComment() {
		delete(needed, tokenKey)
	}
	text, err := json.Marshal(needed)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, savedName), text, 0o600)
}

// WithSaved lets the values that Save has written overrule v, unless the folder is gone.
func (v Values) WithSaved(dir string) Values {
	all := maps.Clone(v)
	text, err := os.ReadFile(filepath.Join(dir, savedName))
	if dir == "" || err != nil || json.Unmarshal(text, &all) != nil {
		return v
	}
	return all
}
