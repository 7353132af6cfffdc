package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// How Pulumi marks special values in events and state.
const (
	SignatureKey    = "4dabf18193072939515e22adb298388d"
	SecretSignature = "1b47061264138c4ac30d75fd1eb44270"
	UnknownValue    = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
)

// What stands for a value that cannot be shown.
const (
	SecretText  = "[secret]"
	UnknownText = "[unknown]"
)

var (
	plainName   = regexp.MustCompile(`^[\w-]+$`)
	bookkeeping = map[string]bool{"__defaults": true, "__meta": true, "__internal": true}
)

// Decode reads JSON and keeps the spelling of its numbers.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// properties decodes a resource's inputs or outputs, with special values as text.
func properties(data json.RawMessage) map[string]any {
	var object map[string]any
	_ = Decode(data, &object) // It is absent, or part of an event that parsed.
	for key, value := range object {
		object[key] = readable(value)
	}
	return object
}

func readable(value any) any {
	switch value := value.(type) {
	case string:
		if value == UnknownValue {
			return UnknownText
		}
	case []any:
		for i, item := range value {
			value[i] = readable(item)
		}
	case map[string]any:
		if value[SignatureKey] == SecretSignature {
			return SecretText
		}
		if hash, isAsset := value["hash"].(string); isAsset && value[SignatureKey] != nil {
			return "[content " + hash + "]" // Its path differs between checkouts.
		}
		for key, item := range value {
			value[key] = readable(item)
		}
	}
	return value
}

// Difference lists the leaves in which two objects differ.
func Difference(before, after map[string]any) []Property {
	if len(before) == 0 && len(after) == 0 {
		return nil
	}
	return appendDifference(nil, "", before, after)
}

func appendDifference(found []Property, path string, before, after any) []Property {
	oldObject, wasObject := before.(map[string]any)
	newObject, isObject := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
	case (wasObject || before == nil) && (isObject || after == nil) && len(oldObject)+len(newObject) > 0:
		keys := slices.Concat(slices.Collect(maps.Keys(oldObject)), slices.Collect(maps.Keys(newObject)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if !bookkeeping[key] || path != "" && key != "__defaults" {
				found = appendDifference(found, fieldPath(path, key), oldObject[key], newObject[key])
			}
		}
	case (wasList || before == nil) && (isList || after == nil) && len(oldList)+len(newList) > 0:
		for i := range max(len(oldList), len(newList)) {
			found = appendDifference(found, fmt.Sprintf("%s[%d]", path, i), item(oldList, i), item(newList, i))
		}
	default:
		found = append(found, Property{path, before, after})
	}
	return found
}

func item(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

func fieldPath(parent, key string) string {
	switch {
	case !plainName.MatchString(key):
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

// Within reports whether the leaf is, or lies in, the top-level property of that name.
func (p Property) Within(name string) bool {
	rest, found := strings.CutPrefix(p.Path, fieldPath("", name))
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// changedProperties compares inputs, or for a refresh what the provider has read.
func changedProperties(s step, isRefresh bool) []Property {
	before, after := properties(s.Old.Inputs), properties(s.New.Inputs)
	if isRefresh {
		before, after = properties(s.Old.Outputs), properties(s.New.Outputs)
	}
	found := Difference(before, after)
	// The provider also sees a changed secret, and an input that no longer matches the real resource.
	for _, key := range slices.Sorted(slices.Values(s.Diffs)) {
		if after[key] == nil || !reflect.DeepEqual(before[key], after[key]) {
			continue
		}
		actual := appendDifference(nil, fieldPath("", key), properties(s.Old.Outputs)[key], after[key])
		if len(actual) == 0 {
			actual = []Property{{fieldPath("", key), before[key], after[key]}}
		}
		found = append(found, actual...)
	}
	return found
}
