package result

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi/cause"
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
	ReasonBackend           Reason = "backend"
	ReasonStackNotFound     Reason = "stack-not-found"
	ReasonLocked            Reason = "locked"
	ReasonProgram           Reason = "program"
	ReasonResource          Reason = "resource"
	ReasonPolicy            Reason = "policy"
	ReasonUnexpectedChanges Reason = "unexpected-changes"
	ReasonNotPreviewed      Reason = "not-previewed"
	ReasonForbiddenChange   Reason = "forbidden-change"
	ReasonNotApproved       Reason = "not-approved"
	ReasonNotAuthorized     Reason = "not-authorized"
	ReasonBehindBase        Reason = "behind-base"
	ReasonHeld              Reason = "held"
	ReasonUnknownHistory    Reason = "unknown-history"
	ReasonCancelled         Reason = "cancelled"
	ReasonOther             Reason = "other"
)

// Failure explains why a run failed. It is an error.
type Failure struct {
	Reason   Reason   `json:"reason"`
	Causes   []Cause  `json:"causes"`
	NextStep string   `json:"nextStep,omitempty"`
	NotRun   []string `json:"notRun,omitempty"`
	// AcceptCode lifts a gate's refusal.
	AcceptCode string `json:"acceptCode,omitempty"`
}

// Cause is one error, with its whole message. An error that many resources had is one Cause for each.
type Cause struct {
	URN     string `json:"urn,omitempty"`
	Message string `json:"message"`
	File    string `json:"file,omitempty"` // relative to the workspace
	Line    int    `json:"line,omitempty"`

	// WaitedSeconds and LastStatus are set for a timeout.
	WaitedSeconds int    `json:"waitedSeconds,omitempty"`
	LastStatus    string `json:"lastStatus,omitempty"`
	// Warnings are the resource's last ones. A provider may give the reason for an error only there.
	Warnings []string `json:"warnings,omitempty"`

	// source is what Message was made from, so that it can be made again once the run's secrets are known.
	source source
	// id is the resource's in its cloud. It is only compared, never shown.
	id string
	// isSilence marks a command of ours that got no answer in time.
	isSilence bool
}

// source is an error as Pulumi gave it, and the words of our own that stand around it.
type source struct {
	evidence      cause.Evidence
	before, after string
}

func newCause(evidence cause.Evidence) Cause {
	return Cause{Message: evidence.Message(), source: source{evidence: evidence}}
}

// Fail makes a failure with one cause.
func Fail(reason Reason, message, nextStep string) *Failure {
	return &Failure{Reason: reason, Causes: []Cause{{Message: message}}, NextStep: nextStep}
}

// Silence is the failure of a command that got no answer in time. The message must not quote Pulumi.
func Silence(message string) *Failure {
	return &Failure{Reason: ReasonBackend, Causes: []Cause{{Message: message, isSilence: true}}, NextStep: silenceAdvice}
}

// MayPass reports whether the backend or the key service failed in a way that often ends by itself.
func (f *Failure) MayPass() bool {
	return slices.ContainsFunc(f.Causes, func(one Cause) bool {
		fault := one.source.evidence.Outage().Fault
		return fault == cause.Unreachable || fault == cause.ServerError
	})
}

// IsSilence reports whether a command got no answer in time.
func (f *Failure) IsSilence() bool {
	return slices.ContainsFunc(f.Causes, func(one Cause) bool { return one.isSilence })
}

// IsOutage reports whether the backend or the key service failed in any way, also by refusing the job's credentials.
func (f *Failure) IsOutage() bool {
	return f.IsSilence() || slices.ContainsFunc(f.Causes, Cause.isOutage)
}

func (f *Failure) Error() string {
	texts := make([]string, len(f.Causes))
	for i, one := range f.Causes {
		texts[i] = one.String()
	}
	return strings.Join(texts, "\n")
}

// Within is the failure of a command as part of a longer error, whose text holds the failure's own.
func (f *Failure) Within(text string) *Failure {
	wrapped := Fail(f.Reason, text, f.NextStep)
	before, after, found := strings.Cut(text, f.Error())
	if found && len(f.Causes) == 1 {
		wrapped.Causes[0].source = source{f.Causes[0].source.evidence, before, after}
	}
	return wrapped
}

// Brief is each different cause once, within limit bytes. It cuts, so call it only on a redacted failure.
func (f *Failure) Brief(limit int) string {
	const shortest = 600
	groups := f.Groups()
	shown := groups[:min(len(groups), max(limit/shortest, 1))]
	var texts []string
	for _, group := range shown {
		texts = append(texts, textfile.Shorten(group.String(), limit/len(shown)))
	}
	more := len(groups) - len(shown)
	if more > 0 {
		texts = append(texts, fmt.Sprintf("… and %d more errors", more))
	}
	return strings.Join(texts, "\n")
}

func (c Cause) String() string {
	if c.URN == "" {
		return c.details()
	}
	return Label(c.URN) + ": " + c.details()
}

// Original is the error as Pulumi gave it, which is also how its log has it.
func (c Cause) Original() string {
	if c.source.evidence.Error == "" {
		return c.Message
	}
	return c.source.evidence.Error
}

func (c Cause) details() string {
	text := c.Message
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
