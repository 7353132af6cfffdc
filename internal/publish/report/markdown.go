package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackhand/stackhand/internal/base/fairshare"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

// Text from outside appears only in code spans and fenced blocks, where GitHub makes nothing of markup,
// links or @-mentions.

const (
	maxSpanSize = 300
	maxLineSize = 2000
	// noteSize is room for a line that says how much was left out.
	noteSize = 56
)

// safeURL matches a URL with no character that could end a Markdown link.
var safeURL = regexp.MustCompile(`^https?://[\w.:/%?=&~+#@-]+$`)

// printable replaces what could end a line, or reorder one.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return r
		case r == '\n' || r == '\r':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029':
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func longestBacktickRun(text string) int {
	longest := 0
	rest := text
	for {
		start := strings.IndexByte(rest, '`')
		if start < 0 {
			return longest
		}
		fromRun := rest[start:]
		rest = strings.TrimLeft(fromRun, "`")
		longest = max(longest, len(fromRun)-len(rest))
	}
}

// code makes a code span.
func code(text string) string { return longCode(text, maxSpanSize) }

func longCode(text string, limit int) string {
	text = printable(textfile.Shorten(text, limit))
	run := longestBacktickRun(text)
	if run > 0 || strings.TrimSpace(text) == "" {
		text = " " + text + " "
	}
	ticks := strings.Repeat("`", run+1)
	return ticks + text + ticks
}

// cell makes a code span for a table, where even a span's pipe would end the cell.
func cell(text string) string {
	// A backslash before a pipe would cancel the backslash that escapes the pipe.
	text = strings.ReplaceAll(text, `\|`, `\ |`)
	return strings.ReplaceAll(code(text), "|", `\|`)
}

func link(label, address string) string {
	if !safeURL.MatchString(address) {
		return ""
	}
	return "[" + label + "](" + address + ")"
}

// block is a part of a report that can be cut line by line.
type block struct {
	before, after string
	lines         []string
	prefix        string // of the line that says what was cut
	keepEnd       bool
	// shorter are other forms of the block, longest first. They are tried before any line is dropped.
	shorter []func() block
}

// fenced makes a block of literal lines.
func fenced(language string, lines []string) block {
	run := 2
	for i, line := range lines {
		lines[i] = printable(textfile.Shorten(strings.TrimSuffix(line, "\r"), maxLineSize))
		run = max(run, longestBacktickRun(lines[i]))
	}
	fence := strings.Repeat("`", run+1)
	return block{before: fence + language + "\n", after: fence + "\n", lines: lines}
}

func list(heading string, items []string) block {
	return block{before: "**" + heading + "**\n\n", lines: items, prefix: "- "}
}

func (b block) folded(title string) block {
	b.before = "<details><summary>" + title + "</summary>\n\n" + b.before
	b.after = b.after + "\n</details>\n"
	return b
}

// render returns the block and a blank line within budget bytes, and whether anything is missing from it.
func (b block) render(budget int) (text string, cut bool) {
	room := budget - len(b.before) - len(b.after) - len("\n")
	if len(b.lines) == 0 || size(b.lines) <= room {
		return b.frame(b.lines), false
	}
	if len(b.shorter) > 0 {
		next := b.shorter[0]()
		next.shorter = b.shorter[1:]
		text, _ = next.render(budget)
		return text, true
	}
	return b.frame(b.linesWithin(room)), true
}

// linesWithin returns the lines that fit, with a note in place of the others. If none fits, there is no note either.
func (b block) linesWithin(room int) []string {
	candidates := slices.Clone(b.lines)
	if b.keepEnd {
		slices.Reverse(candidates)
	}
	room -= noteSize
	var kept []string
	for _, line := range candidates {
		if len(line) >= room {
			break
		}
		room -= len(line) + 1
		kept = append(kept, line)
	}
	if len(kept) == 0 {
		return nil
	}
	note := fmt.Sprintf("%s… %d more lines not shown", b.prefix, len(b.lines)-len(kept))
	kept = append(kept, note)
	if b.keepEnd {
		slices.Reverse(kept)
	}
	return kept
}

// frame puts lines between the block's start and end. A block without lines is left out.
func (b block) frame(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return b.before + strings.Join(lines, "\n") + "\n" + b.after + "\n"
}

// need is how many bytes the block takes if none of its lines is cut.
func (b block) need() int {
	if len(b.lines) == 0 {
		return 0
	}
	return len(b.before) + size(b.lines) + len(b.after) + len("\n")
}

// shareOut renders blocks within limit bytes. None is cut while another has more room.
func shareOut(limit int, blocks ...block) []string {
	needs := make([]int, len(blocks))
	for i, b := range blocks {
		needs[i] = b.need()
	}
	texts := make([]string, len(blocks))
	for i, share := range fairshare.Divide(limit, needs) {
		texts[i], _ = blocks[i].render(share)
	}
	return texts
}

func size(lines []string) (total int) {
	for _, line := range lines {
		total += len(line) + 1
	}
	return total
}
