package record

import (
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// An item without a name is known by a digest of its content. Where a preview has unknown values, its record says in which
// fields, so that a later run can leave out the same ones and get the same digest.

// unknownValue stands for all that lies in such a field.
const unknownValue = "unknown"

// content is an item with its unchanged leaves too. It is the zero value where there is none.
type content struct {
	// leaves are by their paths within the item, and redacted as for a comment.
	leaves map[string]string
	digest string
}

func (s Setting) contentOf(item *diff.ListItem, leaves []diff.Property) content {
	if len(leaves) == 0 {
		return content{}
	}
	described := content{leaves: map[string]string{}}
	for _, leaf := range leaves {
		value := s.describe(leaf)
		text := value.shown.after
		if value.whyOpen == result.WasUnknown {
			text = unknownValue
		}
		described.leaves[s.fieldOf(item, leaf)] = text
	}
	described.digest = described.digestWithout(func(string) bool { return false })
	return described
}

// fieldOf is "" for an item that is a single value.
func (s Setting) fieldOf(item *diff.ListItem, leaf diff.Property) string {
	return s.name(strings.TrimPrefix(leaf.Path, item.Path()))
}

// enclosingFields starts with the item as a whole.
func enclosingFields(field string) []string {
	return slices.Concat([]string{""}, enclosingPlaces(field))
}

func (c content) digestWithout(isUnknown func(field string) bool) string {
	var texts []string
	for field, text := range c.leaves {
		around := enclosingFields(field)
		unknown := slices.IndexFunc(around, isUnknown)
		if unknown >= 0 {
			field = around[unknown]
			text = unknownValue
		}
		texts = append(texts, field+" "+text)
	}
	return digestOfSet(texts)
}

func (c content) unknownFields() (fields []string) {
	for field, text := range c.leaves {
		if text == unknownValue {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// factsOfUnknowns numbers the sets of fields that are unknown in the items of a list.
func factsOfUnknowns(id string, list *describedList) (facts []fact) {
	numbers := map[string]int{}
	for _, one := range list.contents {
		fields := one.unknownFields()
		_, hasNumber := numbers[digestOfSet(fields)]
		if len(fields) == 0 || hasNumber {
			continue
		}
		number := len(numbers)
		numbers[digestOfSet(fields)] = number
		facts = append(facts, unknownSetFact(id, list.slot, number))
		for _, field := range fields {
			facts = append(facts, unknownFieldFact(id, list.slot, number, field))
		}
	}
	return facts
}

// spelling is how a record has an item's content.
type spelling struct {
	digest string
	// isUnknown is nil if the record has all of the content, or has not got it.
	isUnknown func(field string) bool
}

func (r Record) spellingOf(id string, list *describedList, one content) spelling {
	isRecorded := func(digest string) bool { return r.hasSide(touchedFact(id, list.slot+digest)) }
	for number := 0; r.hasSide(unknownSetFact(id, list.slot, number)); number++ {
		isUnknown := func(field string) bool { return r.hasSide(unknownFieldFact(id, list.slot, number, field)) }
		digest := one.digestWithout(isUnknown)
		if !isRecorded(one.digest) && isRecorded(digest) {
			return spelling{digest: digest, isUnknown: isUnknown}
		}
	}
	return spelling{digest: one.digest}
}
