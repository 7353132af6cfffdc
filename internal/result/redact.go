package result

import (
	"slices"

	"github.com/stackhand/stackhand/internal/redact"
)

// WithheldNotice stands for text that cannot be published.
const WithheldNotice = "Pulumi's text is only in the job's log, with each random-looking word hidden: " +
	"the secrets that this run made could not be read, so they cannot be removed from it."

const droppedNotice = "Pulumi's text is not shown anywhere: the stack's secrets could not be read, so they cannot be removed from it."

// WhereTheTextIs stands for text that was withheld.
func (r *Result) WhereTheTextIs() string {
	if r.TextDropped {
		return droppedNotice
	}
	return WithheldNotice
}

// Redact removes secrets and colour from every text. Nothing is cut before this, so that no secret is left half seen.
func (r *Result) Redact(secrets *redact.Set) {
	clean := func(texts ...*string) {
		for _, text := range texts {
			*text = secrets.Text(*text)
		}
	}
	cleanList := func(list []string) {
		for i := range list {
			clean(&list[i])
		}
	}
	cleanProperties := func(properties []Property) {
		for i, p := range properties {
			properties[i] = RedactProperty(p, secrets)
		}
	}
	cleanChanges := func(changes []Change) {
		for i := range changes {
			change := &changes[i]
			clean(&change.URN, &change.RenamedFrom, &change.ImportID, &change.OtherStack)
			change.OldInputs = nil
			if change.LooksLike != nil {
				clean(change.LooksLike.texts()...)
			}
			cleanList(change.Parents)
			cleanList(change.ForcedBy)
			cleanProperties(change.Properties)
			cleanProperties(change.Options)
		}
	}
	clean(&r.Project, &r.Stack, &r.UpdateURL, &r.Remark, &r.Behind, &r.Hold)
	cleanChanges(r.Changes)
	if r.Possible != nil {
		cleanChanges(r.Possible.Changes)
		for i := range r.Possible.HangsOn {
			clean(&r.Possible.HangsOn[i].Stack)
			cleanList(r.Possible.HangsOn[i].Outputs)
		}
	}
	for i := range r.Accepted {
		clean(&r.Accepted[i].Code, &r.Accepted[i].By)
		cleanList(r.Accepted[i].Refused)
	}
	if r.WayOut != nil {
		clean(&r.WayOut.Codes, &r.WayOut.Line)
	}
	cleanProperties(r.OutputChanges)
	if r.Outputs != nil {
		r.Outputs, _ = secrets.Value(r.Outputs).(map[string]any)
	}
	for i := range r.Policies {
		clean(&r.Policies[i].Name, &r.Policies[i].Level, &r.Policies[i].URN, &r.Policies[i].Message)
	}
	for i := range r.Warnings {
		clean(&r.Warnings[i].URN, &r.Warnings[i].Message)
	}
	for i := range r.Standings {
		clean(r.Standings[i].texts()...)
	}
	cleanList(r.Pending)
	cleanList(r.Running)
	if r.Review != nil {
		cleanList(r.Review.Late)
		cleanList(r.Review.Provisional)
		for i := range r.Review.NotCompared {
			clean(&r.Review.NotCompared[i].URN, &r.Review.NotCompared[i].Path)
		}
	}
	if r.Job != nil {
		clean(r.Job.texts()...)
	}
	if r.Failure != nil {
		r.Failure.redact(secrets.Text)
	}
}

// WithholdText drops all that a program or provider could have put a secret in.
func (r *Result) WithholdText() {
	r.TextWithheld = true
	r.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), func(warning Notice) bool { return !warning.IsOurs })
	r.Policies = nil
	r.OutputChanges = nil
	if r.Review != nil {
		r.Review = &Review{Pulls: r.Review.Pulls, Late: r.Review.Late, Provisional: r.Review.Provisional}
	}
	for i := range r.Changes {
		r.Changes[i].Properties = nil
		r.Changes[i].ImportID = ""
	}
	if r.Failure == nil || r.Failure.Reason == ReasonCancelled {
		return
	}
	standIn := "The error is in the job's log."
	if r.TextDropped {
		standIn = "The error cannot be shown."
	}
	withheld := *r.Failure
	withheld.Causes = nil
	for _, one := range r.Failure.Causes {
		if !one.isOfBackend() {
			one = Cause{URN: one.URN, Message: standIn}
		}
		withheld.Causes = append(withheld.Causes, one)
	}
	r.Failure = &withheld
}
