package result

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/redact"
)

// Leads are what events say about secrets that the state does not hold, and about what is no secret.
type Leads struct {
	Upstreams []Upstream
	Secrets   []redact.Secret
	Plain     []string
}

// Upstream is a stack whose secret outputs the program has read.
type Upstream struct {
	Name string
	// Outputs has a mark in place of each secret.
	Outputs map[string]any
}

// TakeLeads returns the leads that have come since the last call.
func (c *Collector) TakeLeads() Leads {
	leads := c.leads
	c.leads = Leads{}
	return leads
}

// notePlain takes the inputs of a changing resource. Those of the others are in the state.
func (l *Leads) notePlain(s step) {
	if s.New != nil && !changesNothing(s.Op) {
		l.Plain = redact.Texts(append(l.Plain, s.URN), s.New.Inputs)
	}
}

// noteNewlySecret takes the credentials that a change marks as secret for the first time. The state still has them in
// clear, so the diff would publish a password in the very pull request that protects it.
func (l *Leads) noteNewlySecret(properties []Property) {
	for _, property := range properties {
		text, wasText := property.Old.(string)
		if !wasText || text == diff.SecretText || property.New != diff.SecretText {
			continue
		}
		key := property.Path
		if property.Item != "" && strings.HasSuffix(key, ".value") {
			key = property.Item
		}
		// As a part of an object, the text is hidden only if it is a credential or holds one.
		l.Secrets = append(l.Secrets, redact.Secret{Origin: redact.FromResource, Value: map[string]any{key: text}})
	}
}

func (l *Leads) noteOutputs(s step) {
	isRead := s.Op == apitype.OpRead || s.Op == apitype.OpReadReplacement
	if IsRoot(s.URN) {
		l.Plain = redact.Texts(l.Plain, s.New.Outputs)
	}
	outputs, _ := s.New.Outputs["outputs"].(map[string]any)
	if isRead && IsStackReference(s.URN) && diff.HoldsSecret(outputs) {
		// The id is the name too, and Pulumi does not blank secret config in it.
		l.Upstreams = append(l.Upstreams, Upstream{Name: s.New.ID, Outputs: outputs})
	}
	metadata, _ := s.New.Outputs["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	manifest, wasApplied := annotations[diff.LastApplied].(string)
	if wasApplied && diff.HoldsSecret(s.New.Outputs) {
		l.Secrets = append(l.Secrets, redact.Secret{Origin: redact.FromResource, Value: manifest})
	}
}

func (l *Leads) noteExposed(values map[string]any) {
	for path, value := range values {
		l.Secrets = append(l.Secrets, redact.Secret{Origin: redact.FromResource, Key: path, Value: value})
	}
}
