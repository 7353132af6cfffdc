package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
)

const (
	stateName     = "STACKHAND"
	stateVariable = "STATE_" + stateName
)

// ErrUnset means that the runner named no file to write to.
var ErrUnset = errors.New("is not set")

// Pair is a named value.
type Pair struct{ Name, Value string }

// ValidOutputName reports whether the runner's parser reads name back as it was written.
func ValidOutputName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && !strings.Contains(name, "=") &&
		!strings.Contains(name+"<", "<<") && !strings.ContainsFunc(name, unicode.IsControl)
}

// SetOutputs writes step outputs.
func (e Env) SetOutputs(outputs []Pair) error { return e.appendPairs("GITHUB_OUTPUT", outputs...) }

// Export sets variables for later steps.
func (e Env) Export(variables ...Pair) error { return e.appendPairs("GITHUB_ENV", variables...) }

// AddPath puts a folder first on the PATH of later steps.
func (e Env) AddPath(dir string) error { return e.appendTo("GITHUB_PATH", dir+"\n") }

// AddSummary appends Markdown to the job summary.
func (e Env) AddSummary(markdown string) error { return e.appendTo("GITHUB_STEP_SUMMARY", markdown) }

// SaveState hands a value to the post step. The last one saved counts.
func (e Env) SaveState(value string) error {
	return e.appendPairs("GITHUB_STATE", Pair{stateName, value})
}

// SavedState is what the main step passed to SaveState.
func (e Env) SavedState() string { return e[stateVariable] }

func (e Env) appendPairs(variable string, pairs ...Pair) error {
	var text strings.Builder
	for _, pair := range pairs {
		// No value can guess the delimiter, so none can end early and forge another entry.
		delimiter := "stackhand_" + rand.Text()
		fmt.Fprintf(&text, "%s<<%s\n%s\n%s\n", pair.Name, delimiter, pair.Value, delimiter)
	}
	return e.appendTo(variable, text.String())
}

func (e Env) appendTo(variable, text string) error {
	if e[variable] == "" {
		return fmt.Errorf("%s %w", variable, ErrUnset)
	}
	file, err := os.OpenFile(e[variable], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", variable, err)
	}
	before, statErr := file.Stat()
	if _, err = file.WriteString(text); err != nil && statErr == nil {
		_ = file.Truncate(before.Size()) // Half an entry would make the runner reject the file.
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", variable, err)
	}
	return nil
}
