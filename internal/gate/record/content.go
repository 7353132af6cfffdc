package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// An item without a name is known by a digest of its content. Where a preview has unknown, hidden or volatile values, its
// record says in which fields, so that a later run can leave out the same ones and get the same digest.

// hasManyLines keeps a text out of a digest. It may be YAML with a secret in another spelling, which only its edits show.
const hasManyLines = "many lines"

var anyCommit = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)

var reasonsToLeaveOut = append([]string{hasManyLines}, reasonsToBeOpen...)

// content is an item with its unchanged leaves too. It is the zero value where there is none.
type content struct {
	// leaves are by their fields, and redacted as for a comment. A field is a path within the item.
	leaves map[string]string
	// whyOpen has the fields that digest leaves out.
	whyOpen map[string]string
	digest  string
	// isRedacted means that it has a secret which another run need not know.
	isRedacted bool
	// hasEarlierCommit marks an old content that is spelled as if it had the run's.
	hasEarlierCommit bool
}

func (s Setting) contentOf(item *diff.ListItem, leaves []diff.Property) content {
	if len(leaves) == 0 {
		return content{}
	}
	described := content{leaves: map[string]string{}, whyOpen: map[string]string{}}
	for _, leaf := range leaves {
		value := s.describe(leaf)
		field := s.fieldOf(item, value)
		described.leaves[field] = value.shown.after
		described.isRedacted = described.isRedacted || value.shown.after != value.raw.after
		text, _ := leaf.New.(string)
		if value.whyOpen != "" {
			described.whyOpen[field] = value.whyOpen
		} else if strings.Contains(text, "\n") {
			described.whyOpen[field] = hasManyLines
		}
	}
	described.digest = described.digestWithout(described.whyLeftOut)
	return described
}

// oldContentOf gives an item that the list still has, with the run's commit, that content. Each deploy has put its own there.
func (s Setting) oldContentOf(item *diff.ListItem, list *describedList) content {
	old := s.contentOf(item, item.OldLeaves())
	respelled := content{leaves: map[string]string{}, whyOpen: old.whyOpen, isRedacted: old.isRedacted, hasEarlierCommit: true}
	for field, text := range old.leaves {
		respelled.leaves[field] = anyCommit.ReplaceAllString(text, commitText)
	}
	if maps.Equal(respelled.leaves, old.leaves) {
		return old
	}
	respelled.digest = respelled.digestWithout(respelled.whyLeftOut)
	if len(indexesOf(respelled, list.newItems)) == 0 {
		return old
	}
	return respelled
}

// fieldOf is "" for the item as a whole.
func (s Setting) fieldOf(item *diff.ListItem, value describedValue) string {
	field, isWithin := strings.CutPrefix(value.place, s.name(item.Path()))
	if !isWithin {
		return ""
	}
	return field
}

// enclosingFields starts with the item as a whole.
func enclosingFields(field string) []string {
	return slices.Concat([]string{""}, enclosingPlaces(field))
}

func (c content) whyLeftOut(field string) string { return c.whyOpen[field] }

func (c content) isWhollyOpen() bool { return c.whyOpen[""] != "" }

// leaveOpen takes a field within a JSON or YAML text for all of that text.
func (c *content) leaveOpen(field, why string) {
	for _, around := range enclosingFields(field) {
		_, isLeaf := c.leaves[around]
		if isLeaf {
			field = around
		}
	}
	if c.digest == "" || c.whyOpen[field] != "" {
		return
	}
	c.whyOpen[field] = why
	c.digest = c.digestWithout(c.whyLeftOut)
}

func (c content) digestWithout(whyLeftOut func(field string) string) string {
	var texts []string
	for field, text := range c.leaves {
		around := enclosingFields(field)
		open := slices.IndexFunc(around, func(outer string) bool { return whyLeftOut(outer) != "" })
		if open >= 0 {
			texts = append(texts, openKey(around[open])+whyLeftOut(around[open]))
		} else {
			texts = append(texts, field+" "+text)
		}
	}
	return digestOfSet(texts)
}

// factsOfOpenFields numbers the sets of fields that are open in the changed items of a list.
func factsOfOpenFields(id string, list *describedList) (facts []fact) {
	var sets []map[string]string
	for index, one := range list.newItems {
		isNumbered := slices.ContainsFunc(sets, func(set map[string]string) bool { return maps.Equal(set, one.whyOpen) })
		if len(one.whyOpen) == 0 || isNumbered || list.keeps(index) {
			continue
		}
		facts = append(facts, openSetFact(id, list.slot, len(sets)))
		for field, why := range one.whyOpen {
			facts = append(facts, openFieldFact(id, list.slot, len(sets), field, why))
		}
		sets = append(sets, one.whyOpen)
	}
	return facts
}
