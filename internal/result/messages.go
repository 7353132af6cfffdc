package result

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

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
	stderr       []string // the end of what the program and plugins printed

	errorSize, warningSize, stderrSize int
}

func newMessages() messages {
	return messages{warningIndex: map[Notice]int{}, lastStatus: map[string]string{}, lastWarnings: map[string][]string{}}
}

func tidy(message string) string {
	return strings.Trim(strings.TrimRight(redact.StripColour(message), " \t\r\n"), "\n")
}

func (m *messages) add(d apitype.DiagnosticEvent) {
	if d.Severity == "debug" {
		return
	}
	if IsRoot(d.URN) {
		d.URN = ""
	}
	switch text := tidy(d.Message); {
	case text == "":
	case d.Severity == "error":
		if m.errorSize < errorBudget {
			m.errors, m.errorSize = append(m.errors, Cause{URN: d.URN, Message: text}), m.errorSize+len(text)
		}
	case d.Severity == "warning":
		m.addWarning(d, text)
	case d.URN != "":
		m.lastStatus[d.URN] = text
	case d.Severity == "info#err":
		m.stderr, m.stderrSize = append(m.stderr, text), m.stderrSize+len(text)
		for len(m.stderr) > 1 && m.stderrSize > stderrBudget {
			m.stderr, m.stderrSize = m.stderr[1:], m.stderrSize-len(m.stderr[0])
		}
	}
}

func (m *messages) addWarning(d apitype.DiagnosticEvent, text string) {
	recent := append(slices.DeleteFunc(m.lastWarnings[d.URN], func(other string) bool { return other == text }), text)
	m.lastWarnings[d.URN] = recent[max(len(recent)-lastWarnings, 0):]
	key := Notice{URN: d.URN, Message: text}
	if i, repeated := m.warningIndex[key]; repeated {
		m.warnings[i].Count++
	} else if !d.Ephemeral && m.warningSize+len(text) <= warningBudget {
		m.warningIndex[key], m.warningSize = len(m.warnings), m.warningSize+len(text)
		m.warnings = append(m.warnings, Notice{d.URN, text, 1})
	}
}
