package result

import (
	"fmt"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/textfile"
)

// Reason is the kind of a failure. The set is open.
type Reason string

// The reasons.
const (
	ReasonInput             Reason = "input"
	ReasonInstall           Reason = "install"
	ReasonPlugin            Reason = "plugin"
	ReasonDependencies      Reason = "dependencies"
	ReasonAuth              Reason = "auth"
	ReasonStackNotFound     Reason = "stack-not-found"
	ReasonLocked            Reason = "locked"
	ReasonProgram           Reason = "program"
	ReasonResource          Reason = "resource"
	ReasonPolicy            Reason = "policy"
	ReasonUnexpectedChanges Reason = "unexpected-changes"
	ReasonNotPreviewed      Reason = "not-previewed"
	ReasonForbiddenChange   Reason = "forbidden-change"
	ReasonCancelled         Reason = "cancelled"
	ReasonOther             Reason = "other"
)

// Failure explains why a run failed. It is an error.
type Failure struct {
	Reason   Reason   `json:"reason"`
	Causes   []Cause  `json:"causes"`
	NextStep string   `json:"nextStep,omitempty"`
	NotRun   []string `json:"notRun,omitempty"`
}

// Cause is one error, with its whole message.
type Cause struct {
	URN     string `json:"urn,omitempty"`
	Message string `json:"message"`
	File    string `json:"file,omitempty"` // relative to the workspace
	Line    int    `json:"line,omitempty"`

	// For a timeout:
	WaitedSeconds int      `json:"waitedSeconds,omitempty"`
	LastStatus    string   `json:"lastStatus,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}

// Fail makes a failure with one cause.
func Fail(reason Reason, message, nextStep string) *Failure {
	return &Failure{Reason: reason, Causes: []Cause{{Message: message}}, NextStep: nextStep}
}

func (f *Failure) Error() string {
	texts := make([]string, len(f.Causes))
	for i, cause := range f.Causes {
		texts[i] = cause.String()
	}
	return strings.Join(texts, "\n")
}

// Brief is the cause within limit bytes. It cuts, so call it only on a redacted failure.
func (f *Failure) Brief(limit int) string {
	const shortest = 600
	shown := f.Causes[:min(len(f.Causes), max(limit/shortest, 1))]
	var texts []string
	for _, cause := range shown {
		texts = append(texts, textfile.Shorten(cause.String(), limit/len(shown)))
	}
	if more := len(f.Causes) - len(shown); more > 0 {
		texts = append(texts, fmt.Sprintf("… and %d more errors", more))
	}
	return strings.Join(texts, "\n")
}

func (c Cause) String() string {
	text := c.Message
	if c.URN != "" {
		text = Label(c.URN) + ": " + text
	}
	if c.WaitedSeconds > 0 {
		text += fmt.Sprintf("\nWaited %s.", time.Duration(c.WaitedSeconds)*time.Second)
	}
	if c.LastStatus != "" {
		text += "\nLast status: " + c.LastStatus
	}
	for _, warning := range c.Warnings {
		text += "\nWarning: " + warning
	}
	return text
}
