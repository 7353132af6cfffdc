package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// Export is a whole state, still encrypted. Its fields stay as they are, so that those of a newer CLI survive a copy.
type Export struct {
	Version    int
	Features   []string
	Deployment map[string]json.RawMessage
	// HasUnknowns means that an output stands for a value that only an update will tell.
	HasUnknowns bool
}

// Export reads the state whole. If there is no such stack, IsNotFound holds for the error.
func (s Stack) Export(ctx context.Context) (*Export, error) {
	text, err := s.read(ctx, "read the state of the stack "+s.Name, "stack", "export")
	if err != nil {
		return nil, err
	}
	var untyped apitype.UntypedDeployment
	if err := decodeObject(text, "pulumi stack export", &untyped); err != nil {
		return nil, err
	}
	state := &Export{Version: untyped.Version, Features: untyped.Features}
	if len(untyped.Deployment) > 0 && json.Unmarshal(untyped.Deployment, &state.Deployment) != nil {
		return nil, errNotAState
	}
	return state, nil
}

// OnlyOutputs is as much of the state as a stack reference reads.
func (e *Export) OnlyOutputs() (*Export, error) {
	var resources []json.RawMessage
	if len(e.Deployment["resources"]) > 0 && json.Unmarshal(e.Deployment["resources"], &resources) != nil {
		return nil, errNotAState
	}
	return e.withResources(slices.DeleteFunc(resources, func(text json.RawMessage) bool {
		var one apitype.ResourceV3
		err := json.Unmarshal(text, &one)
		isRoot := err == nil && result.IsRoot(string(one.URN)) && one.Parent == ""
		return !isRoot
	}))
}

func (e *Export) withResources(resources any) (*Export, error) {
	text, err := json.Marshal(resources)
	deployment := map[string]json.RawMessage{"resources": text}
	for _, name := range []string{"manifest", "secrets_providers"} {
		if e.Deployment[name] != nil {
			deployment[name] = e.Deployment[name]
		}
	}
	return &Export{Version: e.Version, Features: e.Features, Deployment: deployment}, err
}

// WithPlannedOutputs is OnlyOutputs as it will be after an update. plans are those of previews of that update.
// An output in which two of them differ, such as an auto-name, will have yet another value, and so becomes unknown.
func (e *Export) WithPlannedOutputs(plans []string) (*Export, error) {
	if len(plans) == 0 {
		return nil, ErrNoPlannedOutputs
	}
	urn, outputs, err := plannedOutputs(plans[0])
	if err != nil {
		return nil, err
	}
	_, again, err := plannedOutputs(plans[len(plans)-1])
	if err != nil {
		return nil, err
	}
	canBeDecrypted := e.Deployment["secrets_providers"] != nil
	for name, value := range outputs {
		// Two encryptions of one secret always differ.
		isSettled := withoutSecrets(value) == withoutSecrets(again[name])
		isUnreadable := diff.HoldsSecret(value) && !canBeDecrypted
		if !isSettled || isUnreadable {
			outputs[name] = sig.UnknownStringValue
		}
	}
	planned, err := e.withResources([]apitype.ResourceV3{{URN: urn, Type: resource.RootStackType, Outputs: outputs}})
	planned.HasUnknowns = slices.Contains(redact.Texts(nil, outputs), sig.UnknownStringValue)
	return planned, err
}

func withoutSecrets(value any) string {
	return jsontext.Compact(replaceSecrets("", value, func(string, object) any { return diff.SecretText }))
}

// ErrNoPlannedOutputs means that a preview has not said what its outputs will be.
var ErrNoPlannedOutputs = errors.New("the preview's plan lacks the stack's outputs")

func plannedOutputs(path string) (resource.URN, object, error) {
	plan, err := readPlan(path)
	if err != nil {
		return "", nil, err
	}
	for urn, planned := range plan.typed.ResourcePlans {
		if result.IsRoot(string(urn)) && planned.Goal != nil && planned.Goal.Parent == "" {
			return urn, maps.Clone(planned.Outputs), nil
		}
	}
	return "", nil, ErrNoPlannedOutputs
}
