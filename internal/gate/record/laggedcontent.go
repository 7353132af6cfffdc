package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Two previews can pair the old and new items of a list in different ways. What they agree on is which contents go and come.

// coverContent judges all values of an item at once. It is for one that has no name, or had none in a preview.
func (c laggedChange) coverContent(one *diff.ListItem, values []*comparedValue) {
	item := c.listItems()[one]
	mayLackNames := func(r Reviewed) bool { return r.hasSide(openSetFact(c.id, item.list.slot, 0)) }
	if item.name != "" && !slices.ContainsFunc(c.pending, mayLackNames) {
		return
	}
	found := c.originOfContent(item)
	if found == unexplained {
		return
	}
	whyOpen := map[string]string{}
	for _, r := range c.pending {
		maps.Copy(whyOpen, r.recordedContent(c.id, item.list, item.after).whyOpen)
	}
	for _, value := range values {
		why := value.whyOpen
		for _, field := range enclosingFields(c.setting.fieldOf(one, value.describedValue)) {
			why = cmp.Or(whyOpen[field], why)
		}
		needsComparing := why == result.IsVolatile || why == hasManyLines // The content has left it out.
		if !needsComparing {
			c.coverBy(found, value, why)
		}
	}
}

// originOfContent needs an item's old content to go, and its new content to come, as the records say.
// The list must also get the length that they lead to, or a previewed edit would pass as a removal.
func (c laggedChange) originOfContent(item listItem) (found origin) {
	values := item.asValues()
	leavesEditOpen := func(r Reviewed) bool {
		open, fits := r.openContent(c.id, item.list, item.before)
		return fits && open.digest == r.recordedContent(c.id, item.list, item.after).digest
	}
	if len(values) > 1 && slices.ContainsFunc(c.pending, leavesEditOpen) { // That record cannot tell the old content from the new.
		values = []describedValue{item.list.coming(item.after)}
	}
	for _, value := range values {
		lagged := c.lagged(value)
		records := slices.DeleteFunc(slices.Clone(c.pending), func(r Reviewed) bool {
			brings := value.shown.after == inList && lagged.hasNewValue(r)
			hasSameIndex := r.becomes(c.id, item, item.after)
			// The order of a list can matter. Only another pull request excuses another index.
			return brings && !hasSameIndex && !c.isResizedBesides(r, item.list)
		})
		one := c.originOf(lagged, records)
		if one == unexplained {
			return unexplained
		}
		found = max(found, one)
	}
	if found == unexplained || !c.isLengthRight(item.list) || c.keepsTooMuch(item.list) {
		return unexplained
	}
	return found
}

// keepsWhatIsToGo reports whether a list keeps an item that the merged pull requests remove or edit. Its length then proves
// nothing: another one can go in the place of that.
func (c laggedChange) keepsWhatIsToGo(list *describedList) bool {
	for index, one := range list.contents {
		if list.keeps(index) && c.lagged(list.going(one)).timeline()[0] == hasIt {
			return true
		}
	}
	return false
}
