package diff

import "github.com/pulumi/pulumi/sdk/v3/go/common/resource"

// ListItem is an item in which two lists differ. Its content may be secret, and is only handed out as properties.
type ListItem struct {
	// Name is "" in a list whose items have none.
	Name string
	// These are of the two lists.
	OldLength, NewLength int

	path resource.PropertyPath
	// Both of these are nil if the difference is not in the inputs.
	before, after any
	hidden        []resource.PropertyPath
}

// Path ends in the item's index in the new list, or in the old one if it is gone.
func (i *ListItem) Path() string { return spell(i.path) }

// List is the path of its list.
func (i *ListItem) List() string { return spell(i.path[:len(i.path)-1]) }

// Index is the last part of its path.
func (i *ListItem) Index() int {
	index, _ := i.path[len(i.path)-1].(int)
	return index
}

// IsNew reports whether only the new list has the item.
func (i *ListItem) IsNew() bool { return i.before == nil && i.after != nil }

// IsGone reports whether only the old list has the item.
func (i *ListItem) IsGone() bool { return i.before != nil && i.after == nil }

// OldLeaves has all of the old item, each leaf as the New of a property.
func (i *ListItem) OldLeaves() []Property { return i.compare(nil, i.before) }

// NewLeaves has all of the new item.
func (i *ListItem) NewLeaves() []Property { return i.compare(nil, i.after) }

// Edits are all leaves in which the two differ, also those that the provider has not named.
func (i *ListItem) Edits() []Property { return i.compare(i.before, i.after) }

func (i *ListItem) compare(before, after any) []Property {
	return properties(markHidden(compare(nil, place{path: i.path}, before, after), i.hidden))
}
