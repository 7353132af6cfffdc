// Package diff finds what has changed between two values: by path in objects, lists and documents, by line in text.
package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// The notes of a Property.
const (
	// NoteUncertain marks a secret beside which something has changed: Pulumi does not say which secret it was.
	NoteUncertain = "may have changed"
	// NoteHidden marks a value that the program has asked not to show.
	NoteHidden = "hidden by hideDiffs"
)

// Property is one leaf that differs. A side that lacks it is nil.
type Property struct {
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
	// Item is the name of the innermost list item that the path leads through, if it has one.
	Item string `json:"item,omitempty"`
	// Within are the list items that the path leads through or to, outermost first. Their leaves share them.
	Within []*ListItem `json:"-"`
	// Note says what the two values cannot, such as that the item has moved.
	Note string `json:"note,omitempty"`
	// Edits are the differences within a text that is a JSON or YAML document.
	Edits []Property `json:"edits,omitempty"`
}

// Top is the start of the path that names a top-level property. It equals the Path of Whole for that name.
func (p Property) Top() string {
	quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(p.Path, "["))
	if err == nil {
		return "[" + quoted + "]"
	}
	end := strings.IndexAny(p.Path, ".[")
	if end < 0 {
		return p.Path
	}
	return p.Path[:end]
}

// AddWhole adds each of the whole changes whose property the list does not have yet.
func AddWhole(list, wholes []Property) []Property {
	isListed := map[string]bool{}
	for _, property := range list {
		isListed[property.Top()] = true
	}
	for _, whole := range wholes {
		if !isListed[whole.Path] {
			list = append(list, whole)
		}
	}
	return list
}

// Whole is a change of a top-level property as a whole.
func Whole(name string, before, after any) Property {
	return Property{Path: spell(resource.PropertyPath{name}), Old: before, New: after}
}

// place is where a comparison has got to.
type place struct {
	path   resource.PropertyPath
	within []*ListItem
	// shiftedIn is the outermost list in which the path leads through an item that is new, gone or at another index.
	shiftedIn resource.PropertyPath
}

func (p place) child(element any) place {
	p.path = append(slices.Clip(p.path), element)
	return p
}

// intoItem is for the place of the item's list.
func (p place) intoItem(item ListItem) place {
	p = p.child(item.Index)
	p.within = append(slices.Clip(p.within), &item)
	return p
}

// itemName is that of the innermost item that has one, or "".
func (p place) itemName() string {
	for _, item := range slices.Backward(p.within) {
		if item.Name != "" {
			return item.Name
		}
	}
	return ""
}

// leaf is a Property whose path can still be compared with others.
type leaf struct {
	place
	before, after any
	note          string
}

func properties(leaves []leaf) []Property {
	var all []Property
	for _, found := range leaves {
		all = append(all, Property{
			Path: spell(found.path), Old: display(found.before), New: display(found.after), Note: found.note,
			Item: found.itemName(), Within: found.within,
		})
	}
	return all
}

var plainName = regexp.MustCompile(`^[\w-]+$`)

// spell writes a path as result-file has it. The SDK reads this notation, but would itself quote a name with a dash.
func spell(path resource.PropertyPath) string {
	var text strings.Builder
	for i, element := range path {
		name, isField := element.(string)
		switch {
		case !isField:
			fmt.Fprintf(&text, "[%d]", element)
		case !plainName.MatchString(name):
			text.WriteString("[" + strconv.Quote(name) + "]")
		case i == 0:
			text.WriteString(name)
		default:
			text.WriteString("." + name)
		}
	}
	return text.String()
}
