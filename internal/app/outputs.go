package app

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

const (
	maxErrorMessage = 4000
	// keptOutput is the one output that a stack cannot take over, so that all the others can still be had.
	keptOutput = "result-file"
)

func (s *step) writeOutputs(r *result.Result, stdout string, written files) error {
	values := map[string]string{"output": stdout, "update-url": r.UpdateURL, "pulumi-version": r.PulumiVersion}
	maps.Copy(values, written)
	maps.Copy(values, s.listing.outputs)
	if s.blindedOutputs != nil {
		values["stack-outputs"] = jsontext.Compact(s.withoutCredentials(s.blindedOutputs))
	}
	if r.ExitCode != nil {
		values["exit-code"] = strconv.Itoa(*r.ExitCode)
	}
	if r.HasChanges != nil {
		values["has-changes"] = strconv.FormatBool(*r.HasChanges)
	}
	if r.Counts != nil {
		values["change-counts"] = jsontext.Compact(r.Counts)
	}
	if r.Failure != nil {
		values["failure-reason"], values["error-message"] = string(r.Failure.Reason), r.Failure.Brief(maxErrorMessage)
	}
	if s.plugins != nil {
		values["plugin-pins"] = s.secrets.Text(strings.Join(s.plugins.PinLines(), "\n"))
	}
	var pairs []runner.Pair
	for _, output := range inputs.Outputs {
		pairs = append(pairs, runner.Pair{Name: output.Name, Value: values[output.Name]})
	}
	return s.warnIfUnset(runner.SetOutputs(s.env, append(pairs, s.stackOutputs(pairs)...)), "the outputs are")
}

// withoutCredentials hides as little as it can, because later steps compute with these values.
func (s *step) withoutCredentials(outputs map[string]any) map[string]any {
	credentials := s.secrets.Credentials()
	clean := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		clean[name] = credentials.Value(outputs[name])
		if strings.Count(jsontext.Compact(clean[name]), redact.Placeholder) > strings.Count(jsontext.Compact(outputs[name]), redact.Placeholder) {
			s.log.Warnf("The stack output %q is not marked secret, but holds a credential. That part is hidden in stack-outputs. Mark the output as a secret.", name)
		}
	}
	return clean
}

// stackOutputs come after ours, because the runner lets the last of a name win, in any letter case.
func (s *step) stackOutputs(ours []runner.Pair) (pairs []runner.Pair) {
	if s.env["GITHUB_OUTPUT"] == "" {
		return nil
	}
	taken := map[string]string{}
	for _, pair := range ours {
		taken[pair.Name] = "this action's output " + pair.Name
	}
	for _, name := range slices.Sorted(maps.Keys(s.outputs)) {
		folded := strings.ToLower(name)
		if !runner.ValidOutputName(name) || folded == keptOutput {
			s.log.Warnf("The stack output %q cannot be a step output of that name. It is in stack-outputs.", name)
			continue
		}
		if other, clashes := taken[folded]; clashes {
			s.log.Warnf("The stack output %q replaces %s. The file in result-file has both.", name, other)
		}
		taken[folded] = "the stack output " + strconv.Quote(name)
		pairs = append(pairs, runner.Pair{Name: name, Value: outputText(s.outputs[name])})
	}
	return pairs
}

func outputText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	return jsontext.Compact(value)
}
