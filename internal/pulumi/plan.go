package pulumi

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// planFile is a saved plan, read twice: through the SDK's types, to decide, and as it stands, to be written back.
// Writing the SDK's types would drop whatever a newer CLI has added.
type planFile struct {
	typed apitype.DeploymentPlanV1
	whole object
	body  object // the part of whole that typed describes
}

func readPlan(path string) (*planFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan := &planFile{}
	if err := jsontext.Decode(data, &plan.whole); err != nil {
		return nil, err
	}
	plan.body = plan.whole
	var versioned apitype.VersionedDeploymentPlan
	if json.Unmarshal(data, &versioned) == nil && versioned.Plan != nil {
		data = versioned.Plan
		plan.body = child(plan.whole, "plan")
	}
	return plan, jsontext.Decode(data, &plan.typed)
}

func child(parent object, path ...string) object {
	for _, name := range path {
		parent, _ = parent[name].(object)
	}
	return parent
}

// PlannedOutputChanges names the secret stack outputs that a saved plan changes. Only a plan shows that.
func PlannedOutputChanges(path string) ([]string, error) {
	plan, err := readPlan(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for urn, resource := range plan.typed.ResourcePlans {
		if !result.IsRoot(string(urn)) || resource.Goal == nil {
			continue
		}
		for name, value := range resource.Goal.OutputDiff.Updates {
			if diff.HoldsSecret(value) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

// RelaxPlan lets some of the properties that a plan changes take any value: the secret ones, which no gate can judge,
// and those for which mayVary is true. The plan still fixes every step.
func RelaxPlan(path string, mayVary func(urn, property string) bool) error {
	plan, err := readPlan(path)
	if err != nil {
		return fmt.Errorf("cannot read the preview's plan: %w", err)
	}
	for urn, resource := range plan.typed.ResourcePlans {
		if resource.Goal == nil {
			continue // A deletion has no properties.
		}
		isFree := func(name string, value any) bool { return mayVary(string(urn), name) || diff.HoldsSecret(value) }
		goal := child(plan.body, "resourcePlans", string(urn), "goal")
		relax(child(goal, "inputDiff"), resource.Goal.InputDiff, isFree)
		relax(child(goal, "outputDiff"), resource.Goal.OutputDiff, isFree)
	}
	return os.WriteFile(path, []byte(jsontext.Compact(plan.whole)), 0o600)
}

// relax makes the free values unknown in written, which is planned as it stands in the file. Any value fits an unknown one.
func relax(written object, planned apitype.PlanDiffV1, isFree func(name string, value any) bool) {
	for name, value := range planned.Adds {
		if isFree(name, value) {
			child(written, "adds")[name] = sig.UnknownStringValue
		}
	}
	for name, value := range planned.Updates {
		if isFree(name, value) {
			child(written, "updates")[name] = sig.UnknownStringValue
		}
	}
}
