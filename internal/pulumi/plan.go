package pulumi

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

type object = map[string]any

func field(value any, name string) object {
	parent, _ := value.(object)
	child, _ := parent[name].(object)
	return child
}

// readPlan returns a saved plan, and the goal of each resource in it.
func readPlan(path string) (plan object, goals map[string]object, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = jsontext.Decode(data, &plan)
	}
	goals = map[string]object{}
	for _, body := range []object{plan, field(plan, "plan")} {
		for urn, resource := range field(body, "resourcePlans") {
			goals[urn] = field(resource, "goal")
		}
	}
	return plan, goals, err
}

// PlannedOutputChanges names the secret stack outputs that a saved plan changes. Only a plan shows that.
func PlannedOutputChanges(path string) (names []string, err error) {
	_, goals, err := readPlan(path)
	for urn, goal := range goals {
		for name, value := range field(goal["outputDiff"], "updates") {
			if result.IsRoot(urn) && diff.HoldsSecret(value) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names, err
}

// RelaxPlan lets some of the properties that a plan changes take any value: the secret ones, which no gate can judge,
// and those for which isFree is true. The plan still fixes every step.
func RelaxPlan(path string, isFree func(urn, property string) bool) error {
	plan, goals, err := readPlan(path)
	if err != nil {
		return fmt.Errorf("cannot read the preview's plan: %w", err)
	}
	for urn, goal := range goals {
		for _, changes := range []any{goal["inputDiff"], goal["outputDiff"]} {
			for _, values := range []object{field(changes, "adds"), field(changes, "updates")} {
				for name, value := range values {
					if isFree(urn, name) || diff.HoldsSecret(value) {
						values[name] = sig.UnknownStringValue
					}
				}
			}
		}
	}
	data, _ := json.Marshal(plan) // It was decoded from JSON.
	return os.WriteFile(path, data, 0o600)
}
