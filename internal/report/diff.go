package report

import (
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	maxValueSize  = 240
	maxValueLines = 30
	valueContext  = 40
)

func diff(r *result.Result, hideOutputs bool) block {
	var lines []string
	add := func(title string, properties []result.Property) {
		if len(properties) > 0 {
			lines = append(lines, "@@ "+title+" @@")
		}
		for _, property := range properties {
			lines = append(lines, propertyLines(property)...)
		}
	}
	for _, change := range byOperation(r.Changes) {
		add(change.Op+" "+result.Label(change.URN), change.Properties)
	}
	if !hideOutputs {
		add("stack outputs", r.OutputChanges)
	}
	return fenced("diff", lines).folded("Property diff")
}

func propertyLines(p result.Property) []string {
	oldText, wasText := p.Old.(string)
	newText, isText := p.New.(string)
	if wasText && isText && strings.Contains(oldText, "\n") && strings.Contains(newText, "\n") {
		return append([]string{"  " + p.Path + ":"}, changedLines(strings.Split(oldText, "\n"), strings.Split(newText, "\n"))...)
	}
	before, after := spell(p.Old), spell(p.New)
	// Two long values are shown from just before where they part.
	if shared := sharedPrefix([]byte(before), []byte(after)) - valueContext; shared > maxValueSize/2 {
		before, after = "…"+textfile.Tail(before, len(before)-shared), "…"+textfile.Tail(after, len(after)-shared)
	}
	var lines []string
	if p.Old != nil {
		lines = append(lines, "- "+p.Path+": "+textfile.Shorten(before, maxValueSize))
	}
	if p.New != nil {
		lines = append(lines, "+ "+p.Path+": "+textfile.Shorten(after, maxValueSize))
	}
	return lines
}

func spell(value any) string {
	if value == result.SecretText || value == result.UnknownText {
		return fmt.Sprint(value)
	}
	return redact.CompactJSON(value)
}

// changedLines shows what lies between the lines that two texts start and end with alike.
func changedLines(before, after []string) []string {
	start := sharedPrefix(before, after)
	before, after = before[start:], after[start:]
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return append(signed("-", before), signed("+", after)...)
}

func signed(sign string, texts []string) []string {
	var lines []string
	for _, text := range texts[:min(len(texts), maxValueLines)] {
		lines = append(lines, sign+"     "+textfile.Shorten(text, maxValueSize))
	}
	if more := len(texts) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%s     … %d more lines", sign, more))
	}
	return lines
}

func sharedPrefix[T comparable](a, b []T) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
