package pulumi

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// Plan is what a saved plan allows.
type Plan struct {
	resources map[string]apitype.ResourcePlanV1
}

// OpenPlan reads a saved plan. It decrypts nothing.
func OpenPlan(path string) (Plan, error) {
	file, err := readPlan(path)
	if err != nil {
		return Plan{}, fmt.Errorf("cannot read the plan %s: %w", path, err)
	}
	plan := Plan{resources: map[string]apitype.ResourcePlanV1{}}
	for urn, resource := range file.typed.ResourcePlans {
		plan.resources[string(urn)] = resource
	}
	return plan, nil
}

// Changes lists the plan's steps as changes without properties.
func (p Plan) Changes() []result.Change {
	var changes []result.Change
	for _, urn := range slices.Sorted(maps.Keys(p.resources)) {
		for _, op := range foldSteps(p.resources[urn].Steps) {
			changes = append(changes, result.Change{URN: urn, Op: op})
		}
	}
	return changes
}

// foldSteps turns one resource's steps into the operations of its changes. A replacement is several steps.
func foldSteps(steps []apitype.OpType) []string {
	var ops []string
	for _, step := range steps {
		switch step {
		case apitype.OpCreate, apitype.OpUpdate, apitype.OpDelete, apitype.OpImport:
			ops = append(ops, string(step))
		case apitype.OpReplace, apitype.OpCreateReplacement, apitype.OpImportReplacement:
			ops = append(ops, result.Replace)
		}
	}
	deletesOldCopy := slices.Contains(steps, apitype.OpDeleteReplaced) && !slices.Contains(ops, result.Replace)
	if deletesOldCopy {
		ops = append(ops, result.Delete)
	}
	slices.Sort(ops)
	return slices.Compact(ops)
}

// Tree has the resources that the plan keeps or makes.
func (p Plan) Tree() result.Tree {
	tree := result.Tree{}
	for urn, resource := range p.resources {
		if resource.Goal != nil {
			tree[urn] = result.Node{Parent: string(resource.Goal.Parent), IsComponent: !resource.Goal.Custom}
		}
	}
	return tree
}

// Beyond names what the plan allows and another one does not, one resource a line.
func (p Plan) Beyond(other Plan, mayVary func(urn, property string) bool) []string {
	var lines []string
	for _, change := range p.Changes() {
		if result.IsBookkeeping(change.URN) {
			continue
		}
		subject := result.Label(change.URN) + ": " + change.Op
		if !slices.Contains(foldSteps(other.resources[change.URN].Steps), change.Op) {
			lines = append(lines, subject+" was not previewed")
			continue
		}
		var differing []string
		theirs := other.inputs(change.URN)
		for name, value := range p.inputs(change.URN) {
			previewed, isChangedInBoth := theirs[name]
			isHeld := !mayVary(change.URN, name) && !diff.HoldsSecret(value)
			hasOtherValue := isHeld && !reflect.DeepEqual(value, previewed)
			if !isChangedInBoth || hasOtherValue {
				differing = append(differing, name)
			}
		}
		if len(differing) > 0 {
			slices.Sort(differing)
			lines = append(lines, subject+" differs from the preview in "+result.Few(differing))
		}
	}
	return lines
}

// inputs are the top-level properties that a resource gets anew or loses.
func (p Plan) inputs(urn string) object {
	inputs := object{}
	goal := p.resources[urn].Goal
	if goal != nil {
		maps.Copy(inputs, goal.InputDiff.Adds)
		maps.Copy(inputs, goal.InputDiff.Updates)
		for _, name := range goal.InputDiff.Deletes {
			inputs[name] = nil
		}
	}
	return inputs
}
