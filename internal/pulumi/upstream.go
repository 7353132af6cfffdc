package pulumi

import (
	"context"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// UpstreamSecrets reads the secret outputs of a stack that the program refers to. It needs no more access than the
// reference itself did.
func (s Stack) UpstreamSecrets(ctx context.Context, upstream result.Upstream) ([]redact.Secret, error) {
	other := Stack{CLI: s.CLI, Env: s.Env, Dir: s.Dir, Backend: s.Backend, Name: upstream.Name, Retry: s.Retry}
	text, err := other.read(ctx, "read the outputs of the referenced stack "+other.Name, "stack", "output", "--json", "--show-secrets")
	if printed(err, "incorrect passphrase") { // Pulumi has had the same one, and has given the program no secret.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var values map[string]any
	if err := decodeObject(text, "pulumi stack output", &values); err != nil {
		return nil, err
	}
	return markedSecrets("", upstream.Outputs, values), nil
}

// markedSecrets picks out of values what marks, which has the same shape, says is secret.
func markedSecrets(key string, marks, values any) (secrets []redact.Secret) {
	markFields, marksAreObject := marks.(object)
	valueFields, valuesAreObject := values.(object)
	markItems, marksAreList := marks.([]any)
	valueItems, valuesAreList := values.([]any)
	switch {
	case !diff.HoldsSecret(marks):
		return nil
	case !diff.IsSecret(marks) && marksAreObject && valuesAreObject:
		for name, mark := range markFields {
			secrets = append(secrets, markedSecrets(name, mark, valueFields[name])...)
		}
	case marksAreList && valuesAreList && len(markItems) == len(valueItems):
		for i, mark := range markItems {
			secrets = append(secrets, markedSecrets(key, mark, valueItems[i])...)
		}
	default:
		secrets = append(secrets, redact.Secret{Origin: redact.FromResource, Key: key, Value: values})
	}
	return secrets
}
