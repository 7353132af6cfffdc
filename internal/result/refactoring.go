package result

import (
	"maps"
	"slices"
	"strings"
)

// Refactoring is a rename or a move that nobody has declared, with the way to declare it.
type Refactoring struct {
	// URN is that of the new resource. Stack has it, and is "" for the deleted one's own.
	URN    string  `json:"urn"`
	Stack  string  `json:"stack,omitempty"`
	Pastes []Paste `json:"pastes"`
	// IsMade means that the run has created the new one, which is then in the way.
	IsMade bool `json:"made,omitempty"`
}

// Paste is some lines, and where they go.
type Paste struct {
	// File is "" for the options of the new resource.
	File     string `json:"file,omitempty"`
	Language string `json:"language"`
	Lines    string `json:"lines"`
}

// Sentence says what a deletion looks like. quote marks a name as one.
func (f *Refactoring) Sentence(deleted string, quote func(string) string) string {
	_, oldName := SplitURN(deleted)
	_, name := SplitURN(f.URN)
	switch {
	case f.Stack != "" && f.IsMade:
		return quote(oldName) + " seems to have moved to " + quote(f.Stack) + ", where this run has already made a new one. " +
			"First get rid of that, by a destroy of that stack with the target " + quote(f.URN) + "."
	case f.Stack != "":
		return quote(oldName) + " seems to have moved to " + quote(f.Stack) + "."
	case name == oldName:
		return quote(oldName) + " seems to have got another parent."
	}
	return quote(oldName) + " seems to have been renamed to " + quote(name) + "."
}

// Instruction comes before a paste's lines.
func (f *Refactoring) Instruction(paste Paste, quote func(string) string) string {
	_, name := SplitURN(f.URN)
	if paste.File == "" {
		return "To keep it, add to the options of " + quote(name) + ":"
	}
	return "To keep it, add to " + quote(paste.File) + ":"
}

// Plain is all of it for a log.
func (f *Refactoring) Plain(deleted string) string {
	asItIs := func(text string) string { return text }
	text := f.Sentence(deleted, asItIs)
	for _, paste := range f.Pastes {
		text += "\n" + f.Instruction(paste, asItIs) + "\n  " + strings.ReplaceAll(paste.Lines, "\n", "\n  ")
	}
	return text
}

func (f *Refactoring) texts() []*string {
	texts := []*string{&f.URN, &f.Stack}
	for i := range f.Pastes {
		texts = append(texts, &f.Pastes[i].File, &f.Pastes[i].Language, &f.Pastes[i].Lines)
	}
	return texts
}

// Restate puts other changes in the place of the result's, and counts them.
func (r *Result) Restate(changes []Change) {
	counts := maps.Clone(r.Counts)
	if counts == nil {
		counts = map[string]int{}
	}
	count := func(list []Change, by int) {
		for _, change := range list {
			if change.Progress == Planned || change.TookEffect() {
				counts[change.Op] += by
			}
		}
	}
	count(r.Changes, -1)
	count(changes, 1)
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count <= 0 })
	r.Counts = counts
	r.Changes = slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int { return strings.Compare(a.URN, b.URN) })
	if r.HasChanges != nil || slices.ContainsFunc(changes, Change.TookEffect) {
		r.HasChanges = new(len(changes)+len(r.OutputChanges) > 0)
	}
}
