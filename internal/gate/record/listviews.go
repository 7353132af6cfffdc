package record

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// Items without names usually have a field that could be one, such as a rule's port. Which that is shows only in what all
// merges have edited, so a list has a view for each field. In that, it is a list of names, and for each name a list of parts.

// namesPath is where a view has the names.
const namesPath = "names"

// maxViewsOfList bounds the room and the time for a list of few items with many fields, all of which tell those apart.
const maxViewsOfList = 8

// parts has a content by its fields. Each has the digest of its value, or one for each item if it is a list.
type parts map[string][]string

func (c describedChange) viewsOfLists(items map[*diff.ListItem]listItem) (views []view) {
	var lists []*describedList
	valuesIn := map[*describedList][]int{}
	isHidden := map[*describedList]bool{}
	for i, value := range c.values {
		for _, one := range value.property.Within {
			list := items[one].list
			if valuesIn[list] == nil {
				lists = append(lists, list)
			}
			valuesIn[list] = append(valuesIn[list], i)
			isHidden[list] = isHidden[list] || !value.isPlain() || !items[one].isCounted()
		}
	}
	for _, list := range lists {
		if list.namedBy == "" && !isHidden[list] && len(valuesIn[list]) <= maxViewValues {
			views = append(views, c.viewsOfList(list, valuesIn[list])...)
		}
	}
	return views
}

func (c describedChange) viewsOfList(list *describedList, standsFor []int) (views []view) {
	contents := slices.Concat(list.oldItems, list.newItems)
	if slices.ContainsFunc(contents, func(one content) bool { return len(one.whyOpen) > 0 }) {
		return nil
	}
	var items []parts
	for _, one := range contents {
		items = append(items, partsOf(one))
	}
	if all(items, func(item parts) bool { return len(item) == 1 }) {
		return nil
	}
	for _, field := range slices.Sorted(maps.Keys(items[0])) {
		before, wereNamed := namedBy(field, items[:len(list.oldItems)])
		after, areNamed := namedBy(field, items[len(list.oldItems):])
		if wereNamed && areNamed && len(views) < maxViewsOfList {
			viewed := c.viewedAs(list.slot+field, diff.Objects(before, after))
			views = append(views, view{describedChange: viewed, slot: list.slot, within: list.outer, isList: true, standsFor: standsFor})
		}
	}
	return views
}

func partsOf(one content) parts {
	leaves := map[string]map[int][]string{}
	for path, text := range one.leaves {
		field, index, within := cutFirstIndex(path)
		if leaves[field] == nil {
			leaves[field] = map[int][]string{}
		}
		leaves[field][index] = append(leaves[field][index], field+within+" "+text)
	}
	item := parts{}
	for field, byIndex := range leaves {
		for _, index := range slices.Sorted(maps.Keys(byIndex)) {
			item[field] = append(item[field], digestOfSet(byIndex[index]))
		}
	}
	return item
}

// cutFirstIndex has all of a path as the field if it leads into no list. within starts with "[]" if it does.
func cutFirstIndex(path string) (field string, index int, within string) {
	for _, place := range enclosingPlaces(path) {
		element := strings.TrimSuffix(strings.TrimPrefix(place[len(field):], "["), "]")
		index, err := strconv.Atoi(element)
		if err == nil {
			return field, index, "[]" + path[len(place):]
		}
		field = place
	}
	return path, 0, ""
}

// namedBy is one side of a view. It returns false if the field does not tell the items apart.
func namedBy(field string, items []parts) (viewed map[string]any, areNamed bool) {
	viewed = map[string]any{}
	names := []any{}
	for _, item := range items {
		name := digest(16, item[field])
		if item[field] == nil || viewed[name] != nil {
			return nil, false
		}
		viewed[name] = item.inOrder()
		names = append(names, name)
	}
	viewed[namesPath] = names
	return viewed, true
}

func (p parts) inOrder() (digests []any) {
	for _, field := range slices.Sorted(maps.Keys(p)) {
		for _, one := range p[field] {
			digests = append(digests, one)
		}
	}
	return digests
}
