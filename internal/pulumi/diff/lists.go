package diff

import (
	"encoding/json"
	"fmt"
	"slices"
)

const (
	absent = -1
	// maxComparedPairs bounds the search for the new item that is most like an old one.
	maxComparedPairs = 10_000
	// manifestField has the name of a Kubernetes object, which counts together with its kind.
	manifestField = "metadata.name"
)

// nameFields are the fields by which list items are commonly known, best first.
var nameFields = []string{manifestField, "name", "Name", "Sid", "key", "Key", "id"}

// pair is an item's index in the old list and in the new one. Either may be absent.
type pair struct {
	before, after int
	moved         bool
}

// compareLists matches items by name or by content, so that one inserted item does not read as a change of all after it.
func compareLists(found []leaf, at place, before, after []any) []leaf {
	oldNames, newNames, namedBy := itemNames(before, after)
	areNamed := namedBy != ""
	var pairs []pair
	if areNamed {
		pairs = pairByName(oldNames, newNames)
	} else {
		pairs = pairByContent(before, after)
	}
	list := &List{NamedBy: namedBy, path: at.path, before: before, after: after, names: newNames}
	for _, p := range pairs {
		var oldItem, newItem any
		index, names := p.before, oldNames
		if p.before != absent {
			oldItem = before[p.before]
		}
		if p.after != absent {
			newItem = after[p.after]
			index, names = p.after, newNames
		}
		name := ""
		if areNamed {
			name = names[index]
		}
		item := at.intoItem(ListItem{List: list, Index: index, Name: name, before: oldItem, after: newItem})
		if p.before != p.after && item.shiftedIn == nil {
			item.shiftedIn = at.path
		}
		if p.moved {
			found = append(found, leaf{place: item, note: fmt.Sprintf("moved from position %d", p.before)})
		}
		found = compare(found, item, oldItem, newItem)
	}
	return found
}

// itemNames finds a field that tells all the items of each list apart. It is "" if there is none.
func itemNames(before, after []any) (oldNames, newNames []string, field string) {
	for _, field := range nameFields {
		oldNames, oldOK := distinctNames(before, field)
		newNames, newOK := distinctNames(after, field)
		if oldOK && newOK {
			return oldNames, newNames, field
		}
	}
	return nil, nil, ""
}

func nameOf(item object, field string) string {
	if field == manifestField {
		return manifestName(item)
	}
	name, _ := item[field].(string)
	return name
}

// manifestName names a Kubernetes object.
func manifestName(item object) string {
	kind, _ := item["kind"].(string)
	metadata, _ := item["metadata"].(object)
	name, _ := metadata["name"].(string)
	if kind == "" || name == "" {
		return ""
	}
	return kind + "/" + name
}

func distinctNames(list []any, field string) (names []string, ok bool) {
	seen := map[string]bool{}
	for _, item := range list {
		fields, _ := item.(object)
		name := nameOf(fields, field)
		if name == "" || name == SecretText || name == UnknownText || seen[name] {
			return nil, false
		}
		seen[name] = true
		names = append(names, name)
	}
	return names, true
}

// pairByName also notices an item that has changed its place: the order of rules and of init containers matters.
func pairByName(before, after []string) []pair {
	oldIndex := map[string]int{}
	for i, name := range before {
		oldIndex[name] = i
	}
	stays := map[string]bool{}
	for _, name := range after {
		_, stays[name] = oldIndex[name]
	}
	goes := func(name string) bool { return !stays[name] }
	newOrder := slices.DeleteFunc(slices.Clone(after), goes)
	moved := map[string]bool{}
	for _, h := range hunks(slices.DeleteFunc(slices.Clone(before), goes), newOrder) {
		for _, name := range newOrder[h.ReplStart:h.ReplEnd] {
			moved[name] = true
		}
	}
	var pairs []pair
	for i, name := range before {
		if !stays[name] {
			pairs = append(pairs, pair{before: i, after: absent})
		}
	}
	for i, name := range after {
		if stays[name] {
			pairs = append(pairs, pair{before: oldIndex[name], after: i, moved: moved[name]})
		} else {
			pairs = append(pairs, pair{before: absent, after: i})
		}
	}
	return pairs
}

// pairByContent leaves out the items that both lists have, and pairs the rest where they stand in each other's place.
func pairByContent(before, after []any) []pair {
	var pairs []pair
	for _, h := range hunks(fingerprints(before), fingerprints(after)) {
		oldCount, newCount := h.End-h.Start, h.ReplEnd-h.ReplStart
		mayCompare := oldCount*newCount <= maxComparedPairs
		i, j := h.Start, h.ReplStart
		for i < h.End || j < h.ReplEnd {
			surplus := (h.ReplEnd - j) - (h.End - i)
			switch {
			case j == h.ReplEnd, mayCompare && surplus < 0 && fitsLater(after[j], before[i:i-surplus+1]):
				pairs = append(pairs, pair{before: i, after: absent})
				i++
			case i == h.End, mayCompare && surplus > 0 && fitsLater(before[i], after[j:j+surplus+1]):
				pairs = append(pairs, pair{before: absent, after: j})
				j++
			default:
				pairs = append(pairs, pair{before: i, after: j})
				i++
				j++
			}
		}
	}
	return pairs
}

// fitsLater reports whether item is more like a later candidate than like the first.
func fitsLater(item any, candidates []any) bool {
	first := sharedFields(item, candidates[0])
	return slices.ContainsFunc(candidates[1:], func(other any) bool { return sharedFields(item, other) > first })
}

func sharedFields(a, b any) (count int) {
	first, _ := a.(object)
	second, _ := b.(object)
	for key, value := range first {
		if equal(value, second[key]) {
			count++
		}
	}
	return count
}

func fingerprints(list []any) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		text, _ := json.Marshal(item) // It was decoded from JSON.
		texts[i] = string(text)
	}
	return texts
}
