// Package stackconfig reads the config-map input, and reads and edits a stack's config file.
package stackconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/base/yamldoc"
	"github.com/stackhand/stackhand/internal/redact"
)

// maxDepth keeps a small input from making a huge file: each level indents all lines below it.
const maxDepth = 32

const longestShownKey = 300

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
	root, err := yamldoc.Parse(text)
	if err != nil {
		return Map{}, fmt.Errorf("is neither YAML nor JSON: %w", err)
	}
	return ReadMap(root)
}

// ReadMap is ParseMap for a part of another document.
func ReadMap(root *yamldoc.Node) (parsed Map, err error) {
	if !yamldoc.IsNull(root) && !yamldoc.IsMap(root) {
		return parsed, errors.New("is not a map; " + entryFormat)
	}
	var problems []error
	seen := map[string]bool{}
	for _, pair := range yamldoc.Pairs(root) {
		err := parsed.add(pair)
		if seen[pair.Key] {
			err = errors.New("is given twice")
		}
		seen[pair.Key] = true
		if err != nil {
			problems = append(problems, fmt.Errorf("the key %q (line %d) %w", textfile.Shorten(pair.Key, longestShownKey), pair.Line, err))
		}
	}
	problems = append(problems, parsed.conflicts()...)
	return parsed, errors.Join(problems...)
}

// add reads one entry. Its error continues a sentence that starts with the key.
func (m *Map) add(pair yamldoc.Pair) (err error) {
	entry := Entry{Key: pair.Key, Path: Path{pair.Key}}
	node := pair.Value
	isPath := false
	isLongForm := hasOptions(node)
	if isLongForm {
		isPath, err = m.readOptions(&entry, node)
		if err != nil {
			return err
		}
		node = yamldoc.Get(node, "value")
	}
	if isPath {
		entry.Path, err = ParsePath(pair.Key)
		if err != nil {
			return err
		}
	}
	if err := checkKey(entry.Path.Root()); err != nil {
		return err
	}
	if len(entry.Path)+depthOf(node) > maxDepth {
		return fmt.Errorf("is nested deeper than the limit of %d levels, its path included", maxDepth)
	}
	entry.Value, err = entry.valueOf(node)
	if err != nil {
		return err
	}
	// pulumi/actions has only the long form and no paths, so only such an entry can have meant something else there.
	difference := differenceFromPulumiActions(node)
	if difference != "" && isLongForm && !isPath {
		m.Warnings = append(m.Warnings, fmt.Sprintf("config-map: %q %s.", pair.Key, difference))
	}
	m.Entries = append(m.Entries, entry)
	return nil
}

// depthOf counts the lists and objects around a value's innermost leaf.
func depthOf(node *yamldoc.Node) int {
	depth := 0
	for _, pair := range yamldoc.Pairs(node) {
		depth = max(depth, 1+depthOf(pair.Value))
	}
	for _, item := range yamldoc.Items(node) {
		depth = max(depth, 1+depthOf(item))
	}
	return depth
}

// hasOptions tells the long form, {value: v, secret: true}, from an object that is itself the value.
// "secret" counts in any letter case, so that {Value: v, Secret: true} is refused and not stored in clear.
func hasOptions(node *yamldoc.Node) bool {
	return slices.ContainsFunc(yamldoc.Pairs(node), func(pair yamldoc.Pair) bool {
		return pair.Key == "value" || strings.EqualFold(pair.Key, "secret")
	})
}

// valueOf converts the entry's value. Pulumi stores a number, boolean or null as such only in a plain field within
// an object or list. Anywhere else it is text.
func (e Entry) valueOf(node *yamldoc.Node) (any, error) {
	value, err := convert(node)
	if err != nil {
		return nil, err
	}
	_, isText := value.(string)
	isStructure := yamldoc.IsMap(node) || yamldoc.IsList(node)
	isPlainField := len(e.Path) > 1 && !e.Secret
	if isText || isStructure || isPlainField {
		return value, nil
	}
	return cmp.Or(yamldoc.Text(node), "null"), nil
}

func (m *Map) readOptions(entry *Entry, node *yamldoc.Node) (isPath bool, err error) {
	for _, option := range yamldoc.Pairs(node) {
		switch option.Key {
		case "value", "objectValue": // "pulumi config --json" writes both.
		case "path":
			isPath, err = flag(option)
		case "secret":
			entry.Secret, err = m.readSecretFlag(entry.Key, option)
		default:
			// The message does not name the field: in {value: a,b}, the comma turns the rest of a secret into one.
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

// readSecretFlag follows pulumi/actions, for which any text is true, even "false". Otherwise a value that it
// used to encrypt would now be stored in clear.
func (m *Map) readSecretFlag(key string, option yamldoc.Pair) (bool, error) {
	isSecret, err := flag(option)
	if err != nil {
		return false, err
	}
	isText := option.Value.ShortTag() == "!!str" && option.Value.Value != ""
	if isSecret || !isText {
		return isSecret, nil
	}
	m.Warnings = append(m.Warnings, fmt.Sprintf("config-map: %q stays a secret, as with pulumi/actions, "+
		"because its \"secret\" is text; write secret: false without quotes.", key))
	return true, nil
}

func flag(option yamldoc.Pair) (bool, error) {
	word := strings.ToLower(strings.TrimSpace(yamldoc.Text(option.Value)))
	isTrue := slices.Contains([]string{"true", "yes", "on", "1"}, word)
	isFalse := slices.Contains([]string{"false", "no", "off", "0", ""}, word)
	isKnownWord := isTrue || isFalse
	hasItems := len(option.Value.Content) > 0
	if !isKnownWord || hasItems {
		return false, fmt.Errorf("has a %q that is neither true nor false", option.Key)
	}
	return isTrue, nil
}

func checkKey(key string) error {
	parts := strings.Split(key, ":")
	// Pulumi still reads the old spelling, namespace:config:name.
	if len(parts) == 3 && parts[1] == "config" {
		parts = []string{parts[0], parts[2]}
	}
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(key, "=\n\x00") {
		return errors.New("is not name or namespace:name")
	}
	return nil
}

// Merge returns a project's map with later entries. Each takes the place of the earlier ones at its key, or within it.
func (m Map) Merge(project string, later Map) (Map, error) {
	fullPath := func(entry Entry) Path {
		return slices.Concat(Path{fullKey(project, entry.Path.Root())}, entry.Path[1:])
	}
	isReplaced := func(earlier Entry) bool {
		return slices.ContainsFunc(later.Entries, func(entry Entry) bool {
			return len(entry.Path) <= len(earlier.Path) && slices.Equal(fullPath(entry), fullPath(earlier)[:len(entry.Path)])
		})
	}
	merged := Map{
		Entries:  slices.Concat(slices.DeleteFunc(slices.Clone(m.Entries), isReplaced), later.Entries),
		Warnings: slices.Concat(m.Warnings, later.Warnings),
	}
	return merged, errors.Join(merged.conflicts()...)
}

// conflicts finds paths into a value that another entry makes text or secret.
func (m *Map) conflicts() []error {
	opaque := map[string]bool{}
	for _, entry := range m.Entries {
		_, isText := entry.Value.(string)
		hasNoFields := isText || entry.Secret
		if len(entry.Path) == 1 && hasNoFields {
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
