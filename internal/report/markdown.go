package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackhand/stackhand/internal/textfile"
)

// Text from outside appears only in code spans and fenced blocks, where GitHub makes nothing of markup,
// links or @-mentions.

const (
	maxSpanSize = 300
	maxLineSize = 2000
	// noteSize is room for a line that says how much was left out.
	noteSize = 56
)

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

func longestBacktickRun(text string) (longest int) {
	for rest := text; ; {
		start := strings.IndexByte(rest, '`')
		if start < 0 {
			return longest
		}
		after := strings.TrimLeft(rest[start:], "`")
		longest, rest = max(longest, len(rest)-start-len(after)), after
	}
}

// code makes a code span.
func code(text string) string {
	text = printable(textfile.Shorten(text, maxSpanSize))
	run := longestBacktickRun(text)
	if run > 0 || strings.TrimSpace(text) == "" {
		text = " " + text + " "
	}
	ticks := strings.Repeat("`", run+1)
	return ticks + text + ticks
}

// cell makes a code span for a table, where even a span's pipe would end the cell.
func cell(text string) string {
	return strings.ReplaceAll(code(strings.ReplaceAll(text, `\|`, `\ |`)), "|", `\|`)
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
	b.before, b.after = "<details><summary>"+title+"</summary>\n\n"+b.before, b.after+"\n</details>\n"
	return b
}

// render returns the block and a blank line within budget bytes, and whether anything is missing from it.
func (b block) render(budget int) (text string, cut bool) {
	room := budget - len(b.before) - len(b.after) - len("\n")
	lines := b.lines
	if size(lines) > room && len(b.shorter) > 0 {
		next := b.shorter[0]()
		next.shorter = b.shorter[1:]
		text, _ = next.render(budget)
		return text, true
	}
	if size(lines) > room {
		if b.keepEnd {
			lines = slices.Clone(lines)
			slices.Reverse(lines)
		}
		fitting := 0
		for room -= noteSize; fitting < len(lines) && len(lines[fitting]) < room; fitting++ {
			room -= len(lines[fitting]) + 1
		}
		if cut = len(lines) > 0; fitting == 0 {
			return "", cut
		}
		lines = append(lines[:fitting:fitting], fmt.Sprintf("%s… %d more lines not shown", b.prefix, len(lines)-fitting))
		if b.keepEnd {
			slices.Reverse(lines)
		}
	}
	if len(lines) == 0 {
		return "", false
	}
	return b.before + strings.Join(lines, "\n") + "\n" + b.after + "\n", cut
}

func size(lines []string) (total int) {
	for _, line := range lines {
		total += len(line) + 1
	}
	return total
}
