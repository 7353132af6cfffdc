package stackconfig

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
)

// Recorded is the config of an update, as "pulumi stack history" prints it.
type Recorded map[string]RecordedSetting

// RecordedSetting has no value if any part of it is secret, unless the history has been decrypted.
type RecordedSetting struct{ Value *string }

// leaf is one text, number or the like in an entry of config-map. An empty list or object is one too.
type leaf struct {
	entry Entry
	path  Path
	value any
}

// InOrder puts the entries that set a value as a whole first, because a path may lead into such a value.
func InOrder(entries []Entry) []Entry {
	whole := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return len(entry.Path) > 1 })
	paths := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return len(entry.Path) == 1 })
	return slices.Concat(whole, paths)
}

// leaves are what the entries leave in the config, once all are applied.
func (m Map) leaves() (leaves []leaf) {
	for _, entry := range InOrder(m.Entries) {
		if len(entry.Path) > 1 {
			leaves = slices.DeleteFunc(leaves, func(earlier leaf) bool {
				shared := min(len(earlier.path), len(entry.Path))
				return slices.Equal(earlier.path[:shared], entry.Path[:shared])
			})
		}
		leaves = appendLeaves(leaves, leaf{entry: entry, path: entry.Path, value: entry.Value})
	}
	return leaves
}

func appendLeaves(leaves []leaf, at leaf) []leaf {
	items, _ := at.value.([]any)
	fields, _ := at.value.(map[string]any)
	if len(items)+len(fields) == 0 {
		return append(leaves, at)
	}
	below := func(element, value any) leaf {
		return leaf{entry: at.entry, path: slices.Concat(at.path, Path{element}), value: value}
	}
	for i, item := range items {
		leaves = appendLeaves(leaves, below(i, item))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		leaves = appendLeaves(leaves, below(name, fields[name]))
	}
	return leaves
}

// KeysDigest stands for all but the values, so that it confirms no guess of a secret. It is "" without entries.
func (m Map) KeysDigest() string {
	var keys []string
	for _, one := range m.leaves() {
		_, isText := one.value.(string)
		keys = append(keys, fmt.Sprintf("%q text=%t secret=%t", one.path.String(), isText, one.entry.Secret))
	}
	if len(keys) == 0 {
		return ""
	}
	slices.Sort(keys)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(keys, "\n"))))
}

// MayTouchSecrets reports whether a comparison may need the decrypted history. One secret field hides its whole setting.
func (m Map) MayTouchSecrets() bool {
	return slices.ContainsFunc(m.Entries, func(entry Entry) bool { return entry.Secret || len(entry.Path) > 1 })
}

// DifferenceFrom says why an update is not known to have had the entries' values, or is "". It never quotes one.
func (m Map) DifferenceFrom(recorded Recorded, project string) string {
	for _, one := range m.leaves() {
		setting, isSet := recorded[fullKey(project, one.path.Root())]
		switch {
		case isSet && setting.Value == nil:
			return fmt.Sprintf("%s in config-map cannot be compared, because the stack's secrets cannot be read", one.entry.Key)
		case !isSet || !one.isIn(*setting.Value):
			return fmt.Sprintf("%s in config-map has changed", one.entry.Key)
		}
	}
	return ""
}

// isIn takes a setting's text, which is JSON for a list or an object. Pulumi makes text of any leaf that it encrypts.
func (l leaf) isIn(setting string) bool {
	if len(l.path) == 1 {
		return setting == textOf(l.value)
	}
	var found any
	if jsontext.Decode([]byte(setting), &found) != nil {
		return false
	}
	for _, element := range l.path[1:] {
		found = child(found, element)
	}
	isNull := found == nil || found == "" // Pulumi may keep a null as either.
	return textOf(found) == textOf(l.value) || (l.value == nil && isNull)
}

// child is nil where a value has no such field or item.
func child(value, element any) any {
	index, isIndex := element.(int)
	items, _ := value.([]any)
	fields, _ := value.(map[string]any)
	switch {
	case !isIndex:
		return fields[fmt.Sprint(element)]
	case index < len(items):
		return items[index]
	}
	return nil
}

func textOf(value any) string {
	text, isText := value.(string)
	if isText {
		return text
	}
	return jsontext.Compact(value)
}

// fullKey has the project's namespace, unless it has another.
func fullKey(project, key string) string {
	key = strings.Replace(key, ":config:", ":", 1)
	if strings.Contains(key, ":") {
		return key
	}
	return project + ":" + key
}
