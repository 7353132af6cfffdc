package diff

import (
	"maps"
	"reflect"
	"slices"
)

type object = map[string]any

// Objects lists the leaves in which two objects of an event or a state differ.
func Objects(before, after map[string]any) []Property {
	return properties(compare(nil, place{}, readableObject(before), readableObject(after)))
}

// compare appends the leaves in which two values differ. What is added or removed is listed leaf by leaf too.
func compare(found []leaf, at place, before, after any) []leaf {
	oldObject, wasObject := before.(object)
	newObject, isObject := after.(object)
	bothObjects := (wasObject || before == nil) && (isObject || after == nil)
	if bothObjects && len(oldObject)+len(newObject) > 0 {
		for _, key := range keysOf(oldObject, newObject) {
			found = compare(found, at.child(key), oldObject[key], newObject[key])
		}
		return found
	}
	if equal(before, after) {
		return found
	}
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	bothLists := (wasList || before == nil) && (isList || after == nil)
	if bothLists && len(oldList)+len(newList) > 0 {
		return compareLists(found, at, oldList, newList)
	}
	return append(found, leaf{place: at, before: before, after: after})
}

func equal(before, after any) bool {
	oldContent, wasContent := before.(content)
	newContent, isContent := after.(content)
	if wasContent && isContent {
		return oldContent.hash == newContent.hash // The path differs between checkouts.
	}
	return reflect.DeepEqual(before, after)
}

func keysOf(objects ...object) []string {
	var keys []string
	for _, one := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(one))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
