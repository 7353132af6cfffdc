package result

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/cause"
	"github.com/stackhand/stackhand/internal/redact"
)

// WithoutRandomWords is a copy of a redacted failure for the log of a run whose new secrets are not known. Of nil, it is nil.
func (f *Failure) WithoutRandomWords() *Failure {
	if f == nil || f.Reason == ReasonCancelled {
		return f
	}
	hidden := *f
	hidden.Causes = slices.Clone(f.Causes)
	for i, one := range f.Causes {
		if one.isOfBackend() {
			continue
		}
		one.source = source{}
		one.Message = redact.HideRandomWords(one.Message)
		one.LastStatus = redact.HideRandomWords(one.LastStatus)
		one.Warnings = slices.Clone(one.Warnings)
		for j, warning := range one.Warnings {
			one.Warnings[j] = redact.HideRandomWords(warning)
		}
		hidden.Causes[i] = one
	}
	return &hidden
}

// redact passes every text of the failure through clean.
//
// A message was made by dropping, moving and joining lines of Pulumi's text, and a secret that lost a line that way
// would no longer be recognised. So Pulumi's text is redacted whole, and the message is made from it again.
func (f *Failure) redact(clean func(string) string) {
	f.NextStep = clean(f.NextStep)
	f.AcceptCode = clean(f.AcceptCode)
	for i := range f.NotRun {
		f.NotRun[i] = clean(f.NotRun[i])
	}
	// One crash, with up to a megabyte of output, can be the evidence of every resource.
	done := map[source]Cause{}
	for i := range f.Causes {
		one := &f.Causes[i]
		if one.source.evidence != (cause.Evidence{}) {
			redacted, isDone := done[one.source]
			if !isDone {
				redacted = one.source.redact(clean)
				done[one.source] = redacted
			}
			one.Message = redacted.Message
			one.source = redacted.source
		}
		// Joining lines can also bring the halves of a secret together.
		one.Message = clean(one.Message)
		one.URN = clean(one.URN)
		one.id = clean(one.id)
		one.File = clean(one.File)
		one.LastStatus = clean(one.LastStatus)
		for j := range one.Warnings {
			one.Warnings[j] = clean(one.Warnings[j])
		}
	}
}

func (s source) redact(clean func(string) string) Cause {
	s.evidence.Error = clean(s.evidence.Error)
	s.evidence.Printed = clean(s.evidence.Printed)
	s.before = clean(s.before)
	s.after = clean(s.after)
	return Cause{Message: s.before + s.evidence.Message() + s.after, source: s}
}
