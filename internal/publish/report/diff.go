package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	// A longer value that was edited is shown only around its edits, and any other is wrapped.
	longLine = 240
	// maxNewLines is how much of a value is shown that is new, or gone, as a whole.
	maxNewLines = 200
	indentation = "    "
)

// linesPerValue are the ever shorter forms of the diff, so that one huge value cannot crowd out the other changes.
var linesPerValue = []int{5000, 400, 60, 8}

// maxUnfoldedLines is how long a diff may be that a comment shows at once.
const maxUnfoldedLines = 30

func propertyDiff(r *result.Result, o Options) block {
	write := func(limit int) block {
		var lines []string
		for _, change := range byOperation(r.Changes) {
			lines = append(lines, section(titleOf(change), change.Properties, limit)...)
		}
		if !r.HidesOutputs {
			lines = append(lines, section(outputsTitle, r.OutputChanges, limit)...)
		}
		if o.IsComment && len(lines) <= maxUnfoldedLines {
			return fenced("diff", lines)
		}
		return o.fold(fenced("diff", lines), "Property diff")
	}
	whole := write(linesPerValue[0])
	for _, limit := range linesPerValue[1:] {
		whole.shorter = append(whole.shorter, func() block { return write(limit) })
	}
	return whole
}

const outputsTitle = "stack outputs"

func titleOf(change result.Change) string { return change.Op + " " + result.Label(change.URN) }

// section gives each value at most limit lines.
func section(title string, properties []result.Property, limit int) (lines []string) {
	if len(properties) > 0 {
		lines = append(lines, "@@ "+title+" @@")
	}
	for _, property := range properties {
		lines = append(lines, valueLines(property, limit)...)
	}
	return lines
}

func valueLines(property result.Property, limit int) []string {
	if property.Old == nil || property.New == nil {
		limit = min(limit, maxNewLines)
	}
	lines := propertyLines(property, "")
	if len(lines) > limit+1 {
		lines = append(lines[:limit], fmt.Sprintf("  %s… %d more lines of this value are in result-file", indentation, len(lines)-limit))
	}
	return lines
}

func propertyLines(p result.Property, indent string) []string {
	name := indent + p.Path
	if p.Item != "" && p.Item != p.Old && p.Item != p.New {
		name += " (" + p.Item + ")"
	}
	before, after := spell(p.Old), spell(p.New)
	switch {
	case before == after:
		return []string{"! " + name + ": " + unseenChange(p)}
	case len(p.Edits) > 0:
		lines := []string{heading(p, name)}
		for _, edit := range p.Edits {
			lines = append(lines, propertyLines(edit, indent+indentation)...)
		}
		return lines
	case isMultiline(p.Old) || isMultiline(p.New):
		return multilineChange(p, name, indent+indentation)
	case p.Old == nil:
		return wrapped("+ ", name+": "+after, indent)
	case p.New == nil:
		return wrapped("- ", name+": "+before, indent)
	}
	return editedLine(name+": ", before, after, indent)
}

// unseenChange describes a change that the two values do not show.
func unseenChange(p result.Property) string {
	note := p.Note
	if note == "" {
		note = "changed"
	}
	if p.New == nil {
		return note
	}
	return textfile.Shorten(spell(p.New), longLine) + " " + note
}

// heading stands over the lines of one value.
func heading(p result.Property, name string) string {
	switch {
	case p.Old == nil:
		return "+ " + name + ":"
	case p.New == nil:
		return "- " + name + ":"
	}
	return "  " + name + ":"
}

func spell(value any) string {
	switch value {
	case nil:
		return ""
	case diff.SecretText, diff.UnknownText:
		return fmt.Sprint(value)
	}
	return jsontext.Compact(value)
}

func isMultiline(value any) bool {
	text, _ := value.(string)
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
}

func multilineChange(p result.Property, name, indent string) []string {
	oldText, wasText := p.Old.(string)
	newText, isText := p.New.(string)
	isPlaceholder := newText == diff.UnknownText || newText == diff.SecretText
	if isPlaceholder { // Most of the old lines will probably stay.
		oldLines := strings.Count(strings.TrimSuffix(oldText, "\n"), "\n") + 1
		return []string{fmt.Sprintf("- %s: (%d lines)", name, oldLines), "+ " + name + ": " + newText}
	}
	if !wasText || !isText {
		lines := append([]string{heading(p, name)}, wholeValue("- ", p.Old, indent)...)
		return append(lines, wholeValue("+ ", p.New, indent)...)
	}
	var lines []string
	if strings.Contains(oldText, "\r\n") != strings.Contains(newText, "\r\n") {
		lines = append(lines, "! "+name+": changed between CRLF and LF line ends")
		oldText = strings.ReplaceAll(oldText, "\r\n", "\n")
		newText = strings.ReplaceAll(newText, "\r\n", "\n")
	}
	for _, hunk := range diff.Lines(oldText, newText) {
		lines = append(lines, fmt.Sprintf("  %s, line %d:", name, hunk.Line))
		lines = append(lines, hunkLines(hunk, indent)...)
	}
	return lines
}

func wholeValue(sign string, value any, indent string) []string {
	if value == nil {
		return nil
	}
	text, isText := value.(string)
	if !isText {
		text = spell(value)
	}
	return signed(sign, strings.Split(strings.TrimSuffix(text, "\n"), "\n"), indent)
}

// hunkLines shows a long line that took the place of another only around its edits, and all other lines whole.
func hunkLines(hunk diff.Hunk, indent string) []string {
	isLong := func(line string) bool { return len(line) > longLine }
	removed, added := hunk.Removed, hunk.Added
	var lines []string
	for {
		i, j := slices.IndexFunc(removed, isLong), slices.IndexFunc(added, isLong)
		if i < 0 || j < 0 {
			return slices.Concat(lines, signed("- ", removed, indent), signed("+ ", added, indent))
		}
		lines = append(lines, signed("- ", removed[:i], indent)...)
		lines = append(lines, signed("+ ", added[:j], indent)...)
		lines = append(lines, editedLine(indent, removed[i], added[j], indent)...)
		removed, added = removed[i+1:], added[j+1:]
	}
}

func signed(sign string, texts []string, indent string) []string {
	var lines []string
	for _, text := range texts {
		lines = append(lines, wrapped(sign, indent+text, indent)...)
	}
	return lines
}

func editedLine(label, before, after, indent string) []string {
	excerpts := []diff.Excerpt{{Before: before, After: after}}
	if len(before) > longLine || len(after) > longLine {
		excerpts = diff.Excerpts(before, after)
	}
	var lines []string
	for _, excerpt := range excerpts {
		lines = append(lines, wrapped("- ", label+excerpt.Before, indent)...)
		lines = append(lines, wrapped("+ ", label+excerpt.After, indent)...)
	}
	return lines
}

// wrapped breaks a long line, where cutting it could drop the very edit. It breaks after a space or a comma if it can.
func wrapped(sign, text, indent string) []string {
	var lines []string
	prefix := sign
	for len(text) > 2*longLine {
		end := strings.LastIndexAny(text[:longLine], " ,") + 1
		if end < longLine/2 {
			end = longLine
		}
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		lines = append(lines, prefix+text[:end])
		text = text[end:]
		prefix = sign + indent + indentation + "↪ "
	}
	return append(lines, prefix+text)
}
