// Package stackconfig reads the config-map input, and reads and edits a stack's config file.
package stackconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/yamldoc"
)

const entryFormat = "an entry is key: value, or key: {value: v, secret: bool, path: bool}"

// Entry is one setting of config-map.
type Entry struct {
	Key    string // as written
	Path   Path   // of one element, unless the entry says "path: true"
	Value  any    // a string, or a list or object as decoded JSON
	Secret bool
}

// Map is a parsed config-map.
type Map struct {
	Entries  []Entry
	Warnings []string // where pulumi/actions would have stored something else
}

// ParseMap reads YAML or JSON. It reports every bad entry, and never quotes a value.
func ParseMap(text string) (Map, error) {
	var parsed Map
	root, err := yamldoc.Parse(text)
	switch {
	case err != nil:
		return parsed, fmt.Errorf("is neither YAML nor JSON: %w", err)
	case !yamldoc.IsNull(root) && !yamldoc.IsMap(root):
		return parsed, errors.New("is not a map; " + entryFormat)
	}
	var problems []error
	seen := map[string]bool{}
	for _, pair := range yamldoc.Pairs(root) {
		err := parsed.add(pair)
		if seen[pair.Key] {
			err = errors.New("is given twice")
		}
		if seen[pair.Key] = true; err != nil {
			problems = append(problems, fmt.Errorf("the key %q (line %d) %w", pair.Key, pair.Line, err))
		}
	}
	return parsed, errors.Join(append(problems, parsed.conflicts()...)...)
}

func (m *Map) add(pair yamldoc.Pair) (err error) {
	entry, node, isPath := Entry{Key: pair.Key, Path: Path{pair.Key}}, pair.Value, false
	// In any letter case, so that {Value: v, Secret: true} is refused and not stored in clear.
	if yamldoc.Get(node, "value") != nil || slices.ContainsFunc(yamldoc.Pairs(node), func(p yamldoc.Pair) bool { return strings.EqualFold(p.Key, "secret") }) {
		if isPath, err = m.readOptions(&entry, node); err != nil {
			return err
		}
		node = yamldoc.Get(node, "value")
	}
	if isPath {
		if entry.Path, err = ParsePath(pair.Key); err != nil {
			return err
		}
	}
	if err := checkKey(entry.Path.Root()); err != nil {
		return err
	}
	if entry.Value, err = convert(node); err != nil {
		return err
	}
	isScalar := !yamldoc.IsMap(node) && !yamldoc.IsList(node)
	if _, isText := entry.Value.(string); isScalar && !isText && (len(entry.Path) == 1 || entry.Secret) {
		entry.Value = cmp.Or(yamldoc.Text(node), "null") // Only a plain field inside an object has a type.
	}
	if difference := differenceFromPeer(node); difference != "" && !isPath && node != pair.Value {
		m.Warnings = append(m.Warnings, fmt.Sprintf("config-map: %q %s.", pair.Key, difference))
	}
	m.Entries = append(m.Entries, entry)
	return nil
}

func (m *Map) readOptions(entry *Entry, node *yamldoc.Node) (isPath bool, err error) {
	for _, option := range yamldoc.Pairs(node) {
		switch option.Key {
		case "value", "objectValue": // "pulumi config --json" writes both.
		case "path":
			isPath, err = flag(option)
		case "secret":
			entry.Secret, err = flag(option)
			// Storing in clear what used to be encrypted is the worse surprise.
			if err == nil && !entry.Secret && option.Value.ShortTag() == "!!str" && option.Value.Value != "" {
				entry.Secret = true
				m.Warnings = append(m.Warnings, fmt.Sprintf("config-map: %q stays a secret, as with pulumi/actions, "+
					"because its \"secret\" is text; write secret: false without quotes.", entry.Key))
			}
		default:
			// Not quoted: in flow style, a comma turns the rest of a secret into a key.
			err = errors.New("has a field other than value, secret and path; quote a value that holds a comma")
		}
		if err != nil {
			return false, err
		}
	}
	if yamldoc.Get(node, "value") == nil {
		return false, errors.New("has no value; " + entryFormat)
	}
	return isPath, nil
}

func flag(option yamldoc.Pair) (bool, error) {
	word := strings.ToLower(strings.TrimSpace(yamldoc.Text(option.Value)))
	isTrue := slices.Contains([]string{"true", "yes", "on", "1"}, word)
	if !isTrue && !slices.Contains([]string{"false", "no", "off", "0", ""}, word) || len(option.Value.Content) > 0 {
		return false, fmt.Errorf("has a %q that is neither true nor false", option.Key)
	}
	return isTrue, nil
}

func checkKey(key string) error {
	parts := strings.Split(key, ":")
	if len(parts) == 3 && parts[1] == "config" {
		parts = slices.Delete(parts, 1, 2)
	}
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(key, "=\n\x00") {
		return errors.New("is not name or namespace:name")
	}
	return nil
}

// conflicts finds paths into a value that another entry makes text or secret.
func (m *Map) conflicts() []error {
	opaque := map[string]bool{}
	for _, entry := range m.Entries {
		if _, isText := entry.Value.(string); len(entry.Path) == 1 && (isText || entry.Secret) {
			opaque[entry.Path.Root()] = true
		}
	}
	var problems []error
	for _, entry := range m.Entries {
		if len(entry.Path) > 1 && opaque[entry.Path.Root()] {
			problems = append(problems, fmt.Errorf("the key %q is a path into %q, which is also set as a whole", entry.Key, entry.Path.Root()))
		}
	}
	return problems
}

// Secrets lists the secret entries.
func (m Map) Secrets() []redact.Secret {
	var secrets []redact.Secret
	for _, entry := range m.Entries {
		if entry.Secret {
			secrets = append(secrets, redact.Secret{Origin: redact.FromConfig, Key: entry.Path.lastName(), Value: entry.Value})
		}
	}
	return secrets
}
