package pulumi

import (
	"bytes"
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
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// Export is a whole state, still encrypted. Its fields stay as they are, so that those of a newer CLI survive a copy.
type Export struct {
	Version    int
	Features   []string
	Deployment map[string]json.RawMessage
	// Unknown names the outputs that hold a value which only an update will tell.
	Unknown []string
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

// Planned is what the previews of one update say about a stack's outputs.
type Planned struct {
	// Plans are their files. An output in which two of them differ, such as an auto-name, will have yet another value.
	Plans []string
	// UnknownSecrets are as Stack.UnknownSecretOutputs gives them.
	UnknownSecrets []string
}

// PlannedStates are OnlyOutputs as it will be after an update.
type PlannedStates struct {
	// WorstCase has an unknown value wherever only the update will tell.
	WorstCase *Export
	// The others suppose that such a value stays as it is deployed. In Node.js, a new one would make them all unknown again.
	// So IfUnchanged has a stand-in for it, and ForUnchangedReader lacks a new output that has one.
	IfUnchanged, ForUnchangedReader *Export
}

// WithPlannedOutputs takes the previews of an update.
func (e *Export) WithPlannedOutputs(planned Planned) (states PlannedStates, err error) {
	if len(planned.Plans) == 0 {
		return states, ErrNoPlannedOutputs
	}
	urn, outputs, err := plannedOutputs(planned.Plans[0])
	if err != nil {
		return states, err
	}
	_, again, err := plannedOutputs(planned.Plans[len(planned.Plans)-1])
	if err != nil {
		return states, err
	}
	deployed, err := e.outputs()
	if err != nil {
		return states, err
	}
	canBeDecrypted := e.Deployment["secrets_providers"] != nil
	unchanged := object{}
	for name, value := range outputs {
		// Two encryptions of one secret always differ.
		isSettled := withoutSecrets(value) == withoutSecrets(again[name])
		isUnreadable := diff.HoldsSecret(value) && !canBeDecrypted
		if !isSettled || isUnreadable {
			outputs[name] = sig.UnknownStringValue
		}
		unchanged[name] = withDeployed(outputs[name], deployed[name])
		if slices.Contains(planned.UnknownSecrets, name) && deployed[name] != nil {
			unchanged[name] = deployed[name]
		}
	}
	newSecrets := slices.DeleteFunc(slices.Clone(planned.UnknownSecrets), func(name string) bool { return deployed[name] != nil })
	known := maps.Clone(unchanged)
	maps.DeleteFunc(known, func(name string, value any) bool {
		return deployed[name] == nil && (holdsUnknown(value) || slices.Contains(newSecrets, name))
	})
	var worstErr, unchangedErr error
	states.WorstCase, worstErr = e.withOutputs(urn, outputs, unknownNames(outputs, planned.UnknownSecrets))
	states.IfUnchanged, unchangedErr = e.withStandIns(urn, unchanged, newSecrets)
	states.ForUnchangedReader, err = e.withOutputs(urn, known, unknownNames(known, nil))
	return states, errors.Join(worstErr, unchangedErr, err)
}

func (e *Export) outputs() (object, error) {
	only, err := e.OnlyOutputs()
	if err != nil {
		return nil, err
	}
	var roots []apitype.ResourceV3
	if err := jsontext.Decode(only.Deployment["resources"], &roots); err != nil || len(roots) == 0 {
		return nil, err
	}
	return roots[0].Outputs, nil
}

func (e *Export) withOutputs(root resource.URN, outputs object, unknown []string) (*Export, error) {
	state, err := e.withResources([]apitype.ResourceV3{{URN: root, Type: resource.RootStackType, Outputs: outputs}})
	state.Unknown = unknown
	return state, err
}

func unknownNames(outputs object, unknownSecrets []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(outputs)), func(name string) bool {
		return !holdsUnknown(outputs[name]) && !slices.Contains(unknownSecrets, name)
	})
}

// withStandIns still names the outputs that have them as Unknown.
func (e *Export) withStandIns(root resource.URN, outputs object, unknownSecrets []string) (*Export, error) {
	const standIn = "known-after-deploy"
	filled := maps.Clone(outputs)
	for _, name := range unknownSecrets {
		filled[name] = standIn
	}
	state, err := e.withOutputs(root, filled, unknownNames(outputs, unknownSecrets))
	state.Deployment["resources"] = bytes.ReplaceAll(state.Deployment["resources"], []byte(sig.UnknownStringValue), []byte(standIn))
	return state, err
}

func holdsUnknown(value any) bool {
	return slices.Contains(redact.Texts(nil, value), sig.UnknownStringValue)
}

// withDeployed copies a planned value, with the deployed one in the place of each unknown part that has one.
func withDeployed(planned, deployed any) any {
	if deployed == nil || !holdsUnknown(planned) {
		return planned
	}
	switch planned := planned.(type) {
	case object:
		fields, _ := deployed.(object)
		merged := object{}
		for name, field := range planned {
			merged[name] = withDeployed(field, fields[name])
		}
		return merged
	case []any:
		items, _ := deployed.([]any)
		merged := slices.Clone(planned)
		for i := range min(len(merged), len(items)) {
			merged[i] = withDeployed(merged[i], items[i])
		}
		return merged
	}
	return deployed
}

// UnknownSecretOutputs names the secret outputs of a plan that may hold a value which only the update will tell. A plan
// encrypts that like any other. Where only the CLI has the key, they are all that change, if any resource does.
func (s Stack) UnknownSecretOutputs(ctx context.Context, path string, encryption stackconfig.Encryption) (names []string) {
	plan, err := readPlan(path)
	if err != nil {
		return nil
	}
	changing := object{}
	changesResources := false
	for urn, planned := range plan.typed.ResourcePlans {
		if !result.IsRoot(string(urn)) {
			changesResources = changesResources || len(foldSteps(planned.Steps)) > 0
		} else if planned.Goal != nil {
			maps.Copy(changing, planned.Goal.OutputDiff.Adds)
			maps.Copy(changing, planned.Goal.OutputDiff.Updates)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changing)) {
		if !diff.HoldsSecret(changing[name]) {
			continue
		}
		opened, err := s.openWithPassphrase(ctx, Outline{encryption: encryption, outputs: object{name: changing[name]}})
		if (err == nil && holdsUnknown(opened.outputs)) || (err != nil && changesResources) {
			names = append(names, name)
		}
	}
	return names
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
