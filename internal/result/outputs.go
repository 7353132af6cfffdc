package result

import (
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
)

// The events have the stack's outputs too, but blank its secrets and leave out the text of its assets.

func outputsOf(state *apitype.StepEventStateMetadata) map[string]any {
	if state == nil {
		return nil
	}
	return state.Outputs
}

func isFaithful(value any) bool {
	return !slices.ContainsFunc(redact.Texts(nil, value), func(text string) bool {
		return text == sig.Key || strings.Contains(text, diff.SecretText) || strings.Contains(text, "[credential]")
	})
}

// OutputChanges lists the stack outputs that differ, as far as events show: a changed secret does not.
func (c *Collector) OutputChanges() []Property {
	if c.root == nil {
		return nil
	}
	changes := diff.Objects(outputsOf(c.root.Old), outputsOf(c.root.New))
	if c.worstCase == nil {
		return changes
	}
	return withUnknownProperties(c.worstCase.OutputChanges, changes)
}

// Outputs are those that a complete run has left, with "[secret]" for each that the events do not have as it is.
// They are nil if the events have none.
func (c *Collector) Outputs() map[string]any {
	if !c.Complete() || c.root == nil {
		return nil
	}
	outputs := map[string]any{}
	for name, value := range outputsOf(c.root.New) {
		outputs[name] = value
		if !isFaithful(value) {
			outputs[name] = diff.SecretText
		}
	}
	return outputs
}

// Contradicts reports whether a state's outputs are surely not those of this run. Only texts are sure to be spelt alike.
func (c *Collector) Contradicts(ofState map[string]any) bool {
	for name, value := range c.Outputs() {
		text, isText := value.(string)
		isComparable := isText && text != diff.SecretText && text != sig.UnknownStringValue && ofState[name] != diff.SecretText
		if isComparable && ofState[name] != text {
			return true
		}
	}
	return false
}

// SawSecrets reports whether a resource that was changed or read, or the stack's outputs, hold a secret.
func (c *Collector) SawSecrets() bool {
	if c.readSecrets {
		return true
	}
	return c.root != nil && diff.HoldsSecret(outputsOf(c.root.New))
}

// MadeNoSecret reports whether the events prove that the run has left no secret that the state did not have before.
func (c *Collector) MadeNoSecret() bool {
	hasFailedStep := slices.ContainsFunc(c.changes.all, func(change *trackedChange) bool { return change.Progress != Done })
	return c.Complete() && !hasFailedStep && !c.readSecrets && c.root != nil && isFaithful(outputsOf(c.root.New))
}

// LeftStateAlone reports whether the events prove that the run made no secret, and that the stack's outputs are
// still the given ones. They cannot prove that of an output that is, or holds, a secret.
func (c *Collector) LeftStateAlone(outputs map[string]any) bool {
	if !c.MadeNoSecret() || len(c.changes.all) > 0 || c.root.New == nil {
		return false
	}
	latest := c.root.New.Outputs
	return len(latest)+len(outputs) == 0 || reflect.DeepEqual(latest, outputs)
}
