package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/result"
)

func TestHowAValueIsShown(t *testing.T) {
	filler := strings.Repeat(" filler", 50)
	for name, c := range map[string]struct {
		property result.Property
		want     string
	}{
		"edited lines": {
			result.Property{Path: "script", Old: "a\nb\nc\nd\ne", New: "a\nx\ny\nc\nd"},
			"  script, line 2:\n-     b\n+     x\n+     y\n  script, line 6:\n-     e",
		},
		"new lines": {result.Property{Path: "script", New: "a\nb\n"}, "+ script:\n+     a\n+     b"},
		"line ends": {result.Property{Path: "script", Old: "a\nb\n", New: "a\r\nb\r\n"}, "! script: changed between CRLF and LF line ends"},
		"to unknown": {
			result.Property{Path: "script", Old: "a\nb", New: "[unknown]"},
			"- script: (2 lines)\n+ script: [unknown]",
		},
		"long line": {
			result.Property{Path: "rule", Old: filler + " Deny", New: filler + " Allow"},
			"- rule: …ller filler filler filler filler filler Deny\"\n+ rule: …ller filler filler filler filler filler Allow\"",
		},
		"long line beside a new one": {
			result.Property{Path: "script", Old: "a\n" + filler + " Deny", New: "a\nb\n" + filler + " Allow"},
			"  script, line 2:\n+     b\n-     …ller filler filler filler filler filler Deny\n+     …ller filler filler filler filler filler Allow",
		},
		"secret":     {result.Property{Path: "password", Old: "[secret]", New: "[secret]"}, "! password: [secret] changed"},
		"named item": {result.Property{Path: "env[2].value", Item: "MODE", Old: "a", New: "b"}, "- env[2].value (MODE): \"a\"\n+ env[2].value (MODE): \"b\""},
		"moved item": {result.Property{Path: "env[2]", Item: "MODE", Note: "moved from position 0"}, "! env[2] (MODE): moved from position 0"},
		"document": {
			result.Property{Path: "policy", Old: "{…}", New: "{ …}", Edits: []result.Property{{Path: "Effect", Old: "Deny", New: "Allow"}}},
			"  policy:\n-     Effect: \"Deny\"\n+     Effect: \"Allow\"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(propertyLines(c.property, ""), "\n")
			assert.Equal(t, c.want, got)
		})
	}
}

func TestOneHugeValueCrowdsOutNoOtherEdit(t *testing.T) {
	huge := result.Property{Path: "data", Old: strings.Repeat("an old line\n", 4000), New: strings.Repeat("a new line\n", 4000)}
	r := &result.Result{Command: "preview", HasChanges: new(true)}
	for i, property := range []result.Property{huge, {Path: "public", Old: false, New: true}} {
		r.Changes = append(r.Changes, result.Change{URN: fmt.Sprint("urn:pulumi:s::p::t:m:T::r", i), Op: result.Update, Properties: []result.Property{property}})
	}
	text := Render(r, Options{Limit: commentLimit})
	assert.Contains(t, text, "… 7601 more lines of this value are in result-file")
	assert.Contains(t, text, "+ public: true")
	assert.Contains(t, text, "Cut or left out: the diff. The step's `result-file` has every change")
}
