package diff

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/stackhand/stackhand/internal/base/textfile"
)

const (
	// The library stops looking after about a hundred edits, and returns all between as one. Each round finds more.
	maxRounds = 100
	// excerptContext is how much of a long line is shown on either side of an edit.
	excerptContext = 40
)

var token = regexp.MustCompile(`(?s)[\pL\pN]{1,32}|.`)

// Hunk is a run of lines that gave way to others.
type Hunk struct {
	Line           int // where it starts in the new text, from 1
	Removed, Added []string
}

// Lines compares two texts line by line.
func Lines(before, after string) []Hunk {
	oldLines, newLines := strings.Split(before, "\n"), strings.Split(after, "\n")
	var all []Hunk
	for _, h := range hunks(oldLines, newLines) {
		all = append(all, Hunk{Line: h.ReplStart + 1, Removed: oldLines[h.Start:h.End], Added: newLines[h.ReplStart:h.ReplEnd]})
	}
	return all
}

// Excerpt is one edit of a long line, with a little of the text around it.
type Excerpt struct{ Before, After string }

// Excerpts compares two long lines word by word. Edits that lie close together share an excerpt.
func Excerpts(before, after string) []Excerpt {
	// Splitting costs far more than comparing, and most edits are small.
	skipped := max(sharedPrefix(before, after)-2*excerptContext, 0)
	skipped = len(textfile.Head(before, skipped))
	oldTokens, newTokens := token.FindAllString(before[skipped:], -1), token.FindAllString(after[skipped:], -1)
	oldOffsets, newOffsets := offsets(oldTokens, skipped), offsets(newTokens, skipped)

	var edits []lcs.Diff // in bytes
	for _, h := range hunks(oldTokens, newTokens) {
		edit := lcs.Diff{Start: oldOffsets[h.Start], End: oldOffsets[h.End], ReplStart: newOffsets[h.ReplStart], ReplEnd: newOffsets[h.ReplEnd]}
		last := len(edits) - 1
		if last >= 0 && edit.Start-edits[last].End <= excerptContext {
			edits[last].End, edits[last].ReplEnd = edit.End, edit.ReplEnd
		} else {
			edits = append(edits, edit)
		}
	}
	var all []Excerpt
	for _, edit := range edits {
		all = append(all, Excerpt{Before: around(before, edit.Start, edit.End), After: around(after, edit.ReplStart, edit.ReplEnd)})
	}
	return all
}

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// offsets lists where each token starts, and last where the text ends.
func offsets(tokens []string, start int) []int {
	all := []int{start}
	for _, one := range tokens {
		start += len(one)
		all = append(all, start)
	}
	return all
}

func around(line string, start, end int) string {
	head, tail := textfile.Tail(line[:start], excerptContext), textfile.Head(line[end:], excerptContext)
	if len(head) < start {
		head = "…" + head
	}
	if len(tail) < len(line)-end {
		tail += "…"
	}
	return head + line[start:end] + tail
}

// hunks lists the runs in which two sequences differ.
func hunks(before, after []string) []lcs.Diff {
	rounds := 0
	var refine func(whole lcs.Diff) []lcs.Diff
	refine = func(whole lcs.Diff) []lcs.Diff {
		rounds++
		var all []lcs.Diff
		for _, part := range lcs.DiffLines(before[whole.Start:whole.End], after[whole.ReplStart:whole.ReplEnd]) {
			part = lcs.Diff{
				Start: whole.Start + part.Start, End: whole.Start + part.End,
				ReplStart: whole.ReplStart + part.ReplStart, ReplEnd: whole.ReplStart + part.ReplEnd,
			}
			mayHideMore := part != whole && part.End-part.Start > 2 && part.ReplEnd-part.ReplStart > 2
			if mayHideMore && rounds < maxRounds {
				all = slices.Concat(all, refine(part))
			} else {
				all = append(all, part)
			}
		}
		return all
	}
	return refine(lcs.Diff{End: len(before), ReplEnd: len(after)})
}
