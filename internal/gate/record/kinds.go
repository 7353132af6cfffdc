package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// The kinds of change that are no operation of their own. Their names are part of the stored format.
const (
	replaceButRetain = "replace, retained"
	deleteButRetain  = "delete, retained"
	deleteOldCopy    = "delete, old copy"
)

// standsFor lists, for a change that would happen now, the other kinds of previewed change that it can be the rest of.
// None of them does less harm.
var standsFor = map[string][]string{
	// A resource that was made and never became ready is updated. A replacement may turn out not to be needed.
	result.Update:    {result.Create, result.Import, result.Replace, replaceButRetain},
	deleteOldCopy:    {result.Replace, replaceButRetain},
	replaceButRetain: {result.Replace},
	deleteButRetain:  {result.Delete},
}

func kindOf(change result.Change) string {
	switch {
	case change.OldCopy:
		return deleteOldCopy
	case change.Op == result.Replace && change.Retained:
		return replaceButRetain
	case change.Op == result.Delete && change.Retained:
		return deleteButRetain
	case change.Op == result.Rename:
		return result.Update
	}
	return change.Op
}

// kindsThatCover includes the kind itself.
func kindsThatCover(kind string) []string { return slices.Concat([]string{kind}, standsFor[kind]) }

// isCreation reports whether a change lists all of a resource's properties, so that leaving one out is a change too.
func isCreation(kind string) bool { return kind == result.Create || kind == result.Import }
