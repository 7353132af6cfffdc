package result

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
	"github.com/stackhand/stackhand/internal/redact"
)

// Past these budgets whole messages are dropped. Cutting one could leave half a secret that nothing would recognise.
const (
	warningBudget = 4 << 20
	errorBudget   = 16 << 20
	stderrBudget  = 1 << 20
	lastWarnings  = 3
)

// messages keeps the diagnostics that a report or a diagnosis may need.
type messages struct {
	errors       []Cause
	warnings     []Notice
	warningIndex map[Notice]int
	lastStatus   map[string]string
	lastWarnings map[string][]string
	ids          map[string]string // the resources' own in their clouds, by URN
	stderr       []string          // the end of what the program and plugins printed

	errorSize, warningSize, stderrSize int
}

func newMessages() messages {
	return messages{
		warningIndex: map[Notice]int{},
		lastStatus:   map[string]string{},
		lastWarnings: map[string][]string{},
		ids:          map[string]string{},
	}
}

func tidy(message string) string {
	return strings.Trim(strings.TrimRight(redact.StripColour(message), " \t\r\n"), "\n")
}

func (m *messages) add(d apitype.DiagnosticEvent) {
	if d.Severity == "debug" {
		return
	}
	text := tidy(d.Message)
	if text == "" {
		return
	}
	urn := d.URN
	if IsRoot(urn) {
		urn = ""
	}
	switch {
	case d.Severity == "error":
		m.addError(urn, text)
	case d.Severity == "warning":
		m.addWarning(urn, text, d.Ephemeral)
	case urn != "":
		m.lastStatus[urn] = text
	case d.Severity == "info#err" || cause.IsCompilerError(text):
		m.addPrinted(text)
	}
}

// noteID remembers a resource's id, which its errors may quote.
func (m *messages) noteID(urn, id string) {
	if id != "" {
		m.ids[urn] = id
	}
}

func (m *messages) addError(urn, text string) {
	if m.errorSize >= errorBudget {
		return
	}
	m.errors = append(m.errors, Cause{URN: urn, Message: text})
	m.errorSize += len(text)
}

func (m *messages) addPrinted(text string) {
	m.stderr = append(m.stderr, text)
	m.stderrSize += len(text)
	for len(m.stderr) > 1 && m.stderrSize > stderrBudget {
		m.stderrSize -= len(m.stderr[0])
		m.stderr = m.stderr[1:]
	}
}

// addWarning keeps an ephemeral warning, which is a passing status, only in case its resource fails.
func (m *messages) addWarning(urn, text string, ephemeral bool) {
	recent := slices.DeleteFunc(m.lastWarnings[urn], func(other string) bool { return other == text })
	recent = append(recent, text)
	m.lastWarnings[urn] = recent[max(len(recent)-lastWarnings, 0):]

	key := Notice{URN: urn, Message: text}
	i, repeated := m.warningIndex[key]
	if repeated {
		m.warnings[i].Count++
		return
	}
	if ephemeral || m.warningSize+len(text) > warningBudget {
		return
	}
	m.warningIndex[key] = len(m.warnings)
	m.warnings = append(m.warnings, Notice{URN: urn, Message: text, Count: 1})
	m.warningSize += len(text)
}
