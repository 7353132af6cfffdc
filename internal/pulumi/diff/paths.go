package diff

import "github.com/pulumi/pulumi/sdk/v3/go/common/resource"

// shapes is a set of paths in which all list indexes count as one: an insertion shifts them.
type shapes struct {
	ends     bool
	children map[any]*shapes
}

type anyIndex struct{}

func shapeOf(element any) any {
	_, isIndex := element.(int)
	if isIndex {
		return anyIndex{}
	}
	return element
}

func (s *shapes) add(path resource.PropertyPath) {
	for _, element := range path {
		if s.children == nil {
			s.children = map[any]*shapes{}
		}
		key := shapeOf(element)
		if s.children[key] == nil {
			s.children[key] = &shapes{}
		}
		s = s.children[key]
	}
	s.ends = true
}

// overlaps reports whether path lies in one of the set's, or one of them lies in it.
func (s *shapes) overlaps(path resource.PropertyPath) bool {
	for _, element := range path {
		if s.ends {
			return true
		}
		s = s.children[shapeOf(element)]
		if s == nil {
			return false
		}
	}
	return true
}

// leadsInto reports whether the set has paths that lie in path, and none that covers it whole.
func (s *shapes) leadsInto(path resource.PropertyPath) bool {
	for _, element := range path {
		if s.ends {
			return false
		}
		s = s.children[shapeOf(element)]
		if s == nil {
			return false
		}
	}
	return !s.ends
}

// lookUp follows a path. What lies within a secret is secret, and what lies within an unknown value is unknown.
func lookUp(value any, path resource.PropertyPath) any {
	for _, element := range path {
		if value == SecretText || value == UnknownText {
			return value
		}
		value = childOf(value, element)
	}
	return value
}

func childOf(value, element any) any {
	switch element := element.(type) {
	case string:
		fields, _ := value.(object)
		return fields[element]
	case int:
		list, _ := value.([]any)
		if element >= 0 && element < len(list) {
			return list[element]
		}
	}
	return nil
}

// placeFinder knows the list items that a path leads through. It is for paths at which the inputs show no change.
type placeFinder struct {
	before, after any
	// lists are by their paths.
	lists map[string]*List
}

func newPlaceFinder(before, after any) placeFinder {
	return placeFinder{before: before, after: after, lists: map[string]*List{}}
}

func (f placeFinder) find(path resource.PropertyPath) (at place) {
	for _, element := range path {
		index, isIndex := element.(int)
		_, isList := lookUp(f.after, at.path).([]any)
		if !isIndex || !isList || lookUp(f.after, at.child(index).path) == nil {
			at = at.child(element)
			continue
		}
		item := f.listAt(at.path).newItem(index)
		item.before = item.after
		at = at.intoItem(item)
	}
	return at
}

func (f placeFinder) listAt(path resource.PropertyPath) *List {
	key := spell(path)
	if f.lists[key] == nil {
		before, _ := lookUp(f.before, path).([]any)
		after, _ := lookUp(f.after, path).([]any)
		names, _, namedBy := itemNames(after, nil)
		f.lists[key] = &List{NamedBy: namedBy, path: path, before: before, after: after, names: names}
	}
	return f.lists[key]
}

// trimTo leaves out of an output the fields that the input does not set: defaults, status, and what others wrote.
func trimTo(output, input any) any {
	outputFields, outputIsObject := output.(object)
	inputFields, inputIsObject := input.(object)
	if outputIsObject && inputIsObject {
		trimmed := object{}
		for key, value := range inputFields {
			if outputFields[key] != nil {
				trimmed[key] = trimTo(outputFields[key], value)
			}
		}
		return trimmed
	}
	outputItems, outputIsList := output.([]any)
	inputItems, inputIsList := input.([]any)
	if !outputIsList || !inputIsList {
		return output
	}
	trimmed := make([]any, len(outputItems))
	for i, item := range outputItems {
		trimmed[i] = trimTo(item, childOf(inputItems, i))
	}
	return trimmed
}
