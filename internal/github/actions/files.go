package actions

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/stackhand/stackhand/internal/base/environ"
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
	if name == "" || name != strings.TrimSpace(name) {
		return false
	}
	// The parser splits a line at "=" or "<<". A last "<" would join the "<<" that we write after the name.
	hasSeparator := strings.Contains(name, "=") || strings.Contains(name, "<<") || strings.HasSuffix(name, "<")
	return !hasSeparator && !strings.ContainsFunc(name, unicode.IsControl)
}

// SetOutputs writes step outputs.
func SetOutputs(env environ.Env, outputs []Pair) error {
	return appendPairs(env, "GITHUB_OUTPUT", outputs...)
}

// Export sets variables for later steps.
func Export(env environ.Env, variables ...Pair) error {
	return appendPairs(env, "GITHUB_ENV", variables...)
}

// AddPath puts a folder first on the PATH of later steps.
func AddPath(env environ.Env, dir string) error { return appendTo(env, "GITHUB_PATH", dir+"\n") }

// AddSummary appends Markdown to the job summary.
func AddSummary(env environ.Env, markdown string) error {
	return appendTo(env, "GITHUB_STEP_SUMMARY", markdown)
}

// SaveState hands a value to the post step. The last one saved counts.
func SaveState(env environ.Env, value string) error {
	return appendPairs(env, "GITHUB_STATE", Pair{stateName, value})
}

// SavedState is what the main step passed to SaveState.
func SavedState(env environ.Env) string { return env[stateVariable] }

func appendPairs(env environ.Env, variable string, pairs ...Pair) error {
	var text strings.Builder
	for _, pair := range pairs {
		// No value can guess the delimiter, so none can end early and forge another entry.
		delimiter := "stackhand_" + rand.Text()
		fmt.Fprintf(&text, "%s<<%s\n%s\n%s\n", pair.Name, delimiter, pair.Value, delimiter)
	}
	return appendTo(env, variable, text.String())
}

func appendTo(env environ.Env, variable, text string) error {
	if env[variable] == "" {
		return fmt.Errorf("%s %w", variable, ErrUnset)
	}
	file, err := os.OpenFile(env[variable], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", variable, err)
	}
	before, statErr := file.Stat()
	_, writeErr := file.WriteString(text)
	if writeErr != nil && statErr == nil {
		_ = file.Truncate(before.Size()) // Half an entry would make the runner reject the file.
	}
	closeErr := file.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return fmt.Errorf("cannot write %s: %w", variable, err)
	}
	return nil
}
