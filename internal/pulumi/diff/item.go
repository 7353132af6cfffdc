package diff

import "github.com/pulumi/pulumi/sdk/v3/go/common/resource"

// List is one that differs. Its items share it.
type List struct {
	// NamedBy is the field that has the names of its items, or "".
	NamedBy string

	path resource.PropertyPath
	// before and after are the old and the new list.
	before, after []any
	// names are those of the new items, or nil.
	names  []string
	hidden []resource.PropertyPath
}

// Path is spelled like that of a Property.
func (l *List) Path() string { return spell(l.path) }

// OldItems has all that it had, each as if it were gone.
func (l *List) OldItems() (items []*ListItem) {
	for index, item := range l.before {
		items = append(items, &ListItem{List: l, Index: index, before: item})
	}
	return items
}

// NewItems has all that it is to have, each as if it were new.
func (l *List) NewItems() (items []*ListItem) {
	for index := range l.after {
		item := l.newItem(index)
		items = append(items, &item)
	}
	return items
}

func (l *List) newItem(index int) ListItem {
	item := ListItem{List: l, Index: index, after: l.after[index]}
	if l.names != nil {
		item.Name = l.names[index]
	}
	return item
}

// ListItem is an item in which two lists differ. Its content may be secret, and is only handed out as properties.
type ListItem struct {
	List *List
	// Index is in the new list, or in the old one if the item is gone.
	Index int
	// Name is "" in a list whose items have none.
	Name string

	// These are equal if the difference is not in the inputs.
	before, after any
}

// Path ends in its index.
func (i *ListItem) Path() string { return spell(i.place().path) }

func (i *ListItem) place() place { return place{path: i.List.path}.child(i.Index) }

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
	return properties(markHidden(compare(nil, i.place(), before, after), i.List.hidden))
}
