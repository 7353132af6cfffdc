package result

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
)

// SecretHints are what events say about secrets that the state does not hold, and about what is no secret.
type SecretHints struct {
	Upstreams []Upstream
	Secrets   []redact.Secret
	Plain     []string
	// Made are the steps that have put secrets into the state, or are about to. The events have only a mark for each.
	Made []Made
	// Guesses may be secrets that the state will never have.
	Guesses []string
}

// Made is a step that has ended with a secret.
type Made struct {
	URN string
	// IsDated means that Pulumi dates the resource anew in the state, which tells its new secrets from its old ones.
	IsDated bool
}

// Upstream is a stack whose secret outputs the program has read.
type Upstream struct {
	Name string
	// Outputs has a mark in place of each secret.
	Outputs map[string]any
}

// TakeSecretHints returns the hints that have come since the last call.
func (c *Collector) TakeSecretHints() SecretHints {
	hints := c.hints
	c.hints = SecretHints{}
	return hints
}

// noteTokens looks at what a provider says while it works. Its error is left alone: the ids in that are needed.
func (c *Collector) noteTokens(d apitype.DiagnosticEvent) {
	const enough = 1000
	started, isRunning := c.running[d.URN]
	isMaking := isRunning && c.applied && makesResource(started.op)
	if !isMaking || d.Severity == "error" || len(c.tokens[d.URN]) > enough {
		return
	}
	for _, token := range redact.LikelyTokens(tidy(d.Message)) {
		if !strings.Contains(c.messages.ids[d.URN], token) {
			c.tokens[d.URN] = append(c.tokens[d.URN], token)
		}
	}
}

// End is for a run that is over. A step that has not succeeded has saved no secret, but may have made and printed one.
func (c *Collector) End() {
	for _, tokens := range c.tokens {
		c.hints.Guesses = append(c.hints.Guesses, tokens...)
	}
}

func makesResource(op apitype.OpType) bool {
	return op == apitype.OpCreate || op == apitype.OpCreateReplacement || op == apitype.OpUpdate
}

func holdsSecret(s step) bool {
	return diff.HoldsSecret(s.New.Outputs) || diff.HoldsSecret(s.New.Inputs)
}

// noteMade leaves out a stack reference, whose secrets are read from the other stack.
func (h *SecretHints) noteMade(s step) {
	keepsItsValues := s.Op == apitype.OpSame
	if isComponent(s) { // Its outputs, like the stack's own, change without a step, and never by a refresh.
		keepsItsValues = s.Op == apitype.OpRefresh
	}
	if s.New == nil || keepsItsValues || IsStackReference(s.URN) || !holdsSecret(s) {
		return
	}
	h.Made = append(h.Made, Made{URN: s.URN, IsDated: makesResource(s.Op) && !isComponent(s)})
}

// notePlain takes the inputs of a changing resource. Those of the others are in the state.
func (h *SecretHints) notePlain(s step) {
	if s.New != nil && !changesNothing(s.Op) {
		h.Plain = redact.Texts(append(h.Plain, s.URN), s.New.Inputs)
	}
}

// noteNewlySecret takes the credentials that a change marks as secret for the first time. The state still has them in
// clear, so the diff would publish a password in the very pull request that protects it.
func (h *SecretHints) noteNewlySecret(properties []Property) {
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
		h.Secrets = append(h.Secrets, redact.Secret{Origin: redact.FromResource, Value: map[string]any{key: text}})
	}
}

func (h *SecretHints) noteOutputs(s step) {
	isRead := s.Op == apitype.OpRead || s.Op == apitype.OpReadReplacement
	if IsRoot(s.URN) {
		h.Plain = redact.Texts(h.Plain, s.New.Outputs)
	}
	outputs, _ := s.New.Outputs["outputs"].(map[string]any)
	if isRead && IsStackReference(s.URN) && diff.HoldsSecret(outputs) {
		// The id is the name too, and Pulumi does not blank secret config in it.
		h.Upstreams = append(h.Upstreams, Upstream{Name: s.New.ID, Outputs: outputs})
	}
	metadata, _ := s.New.Outputs["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	manifest, wasApplied := annotations[diff.LastApplied].(string)
	if wasApplied && diff.HoldsSecret(s.New.Outputs) {
		h.Secrets = append(h.Secrets, redact.Secret{Origin: redact.FromResource, Value: manifest})
	}
}

func (h *SecretHints) noteExposed(values map[string]any) {
	for path, value := range values {
		h.Secrets = append(h.Secrets, redact.Secret{Origin: redact.FromResource, Key: path, Value: value})
	}
}
