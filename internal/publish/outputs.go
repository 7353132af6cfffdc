package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	maxErrorMessage = 4000
	// The "output" output has to fit into a variable of a later step.
	maxOutputSize          = 120 << 10
	maxOutputSizeOnWindows = 30 << 10
)

func writeOutputs(_ context.Context, p *publication) error {
	values := p.ownOutputs()
	var pairs []actions.Pair
	for _, output := range Outputs {
		pairs = append(pairs, actions.Pair{Name: output.Name, Value: values[output.Name]})
	}
	// The stack's come after ours, because the runner lets the last of a name win.
	withSecrets := p.run.StackOutputs().Real
	for _, name := range slices.Sorted(maps.Keys(withSecrets)) {
		if canBeStepOutput(name) {
			pairs = append(pairs, actions.Pair{Name: name, Value: outputText(withSecrets[name])})
		}
	}
	return p.skipIfUnset(actions.SetOutputs(p.Env, pairs), "the outputs are")
}

func (p *publication) ownOutputs() map[string]string {
	r := p.run.Result()
	values := map[string]string{
		"output":           readForVariable(p.files[stdoutFile], p.lastRunStart),
		"stack-outputs":    p.run.StackOutputs().JSON,
		"update-url":       r.UpdateURL,
		"pulumi-version":   r.PulumiVersion,
		"plugin-pins":      p.run.Pins(),
		"requested-commit": p.run.GitHub().RequestedCommit,
	}
	maps.Copy(values, p.files)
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
		values["failure-reason"] = string(r.Failure.Reason)
		values["error-message"] = r.Failure.Brief(maxErrorMessage)
	}
	if r.WayOut != nil {
		values["accept-code"] = r.WayOut.Codes
	}
	many, isMany := p.run.Many()
	if isMany {
		addStacksOutputs(values, many)
	}
	if r.Standings != nil {
		values["stack-results"] = jsontext.Compact(stackStandings(r.Standings))
		values["stack-count"] = strconv.Itoa(len(r.Standings))
	}
	listing, isListing := p.run.Listing()
	if isListing {
		values["stack-matrix"] = listing.Matrix
		values["stack-waves"] = listing.Waves
		values["stack-count"] = strconv.Itoa(len(listing.Shown.Stacks))
	}
	return values
}

// stackResult is one value of stack-results.
type stackResult struct {
	Status        result.Status   `json:"status"`
	WorkDir       string          `json:"work-dir"`
	HasChanges    *bool           `json:"has-changes"`
	ChangeCounts  map[string]int  `json:"change-counts"`
	FailureReason result.Reason   `json:"failure-reason"`
	Outputs       json.RawMessage `json:"outputs"`
}

func stackResults(many *redacted.Many) map[string]stackResult {
	results := map[string]stackResult{}
	for i, stack := range many.Stacks {
		r := stack.Result()
		entry := stackResult{
			Status:       r.Status,
			WorkDir:      many.WorkDirs[i],
			HasChanges:   r.HasChanges,
			ChangeCounts: map[string]int{},
			Outputs:      json.RawMessage(cmp.Or(stack.StackOutputs().JSON, "{}")),
		}
		maps.Copy(entry.ChangeCounts, r.Counts)
		if r.Failure != nil {
			entry.FailureReason = r.Failure.Reason
		}
		results[many.Keys[i]] = entry
	}
	return results
}

// stackStanding is one value of stack-results for "command: status".
type stackStanding struct {
	State      string `json:"state"`
	Reason     string `json:"reason"`
	WorkDir    string `json:"work-dir"`
	Commit     string `json:"deployed-commit"`
	DeployedAt string `json:"deployed-at"`
	RunURL     string `json:"run-url"`
	Resources  int    `json:"resources"`
}

func stackStandings(standings []result.Standing) map[string]stackStanding {
	results := map[string]stackStanding{}
	for _, s := range standings {
		results[s.Key()] = stackStanding{
			State: s.State, Reason: s.Reason, WorkDir: s.WorkDir, Commit: s.Commit, DeployedAt: s.DeployedAt, RunURL: s.RunURL, Resources: s.Resources,
		}
	}
	return results
}

func addStacksOutputs(values map[string]string, many *redacted.Many) {
	values["stack-results"] = jsontext.Compact(stackResults(many))
	values["stack-count"] = strconv.Itoa(len(many.Stacks))
	if many.FirstToFail < 0 {
		return
	}
	first := many.Stacks[many.FirstToFail].Result()
	values["failure-reason"] = string(first.Failure.Reason)
	values["error-message"] = first.Key() + ": " + first.Failure.Brief(maxErrorMessage)
	if first.ExitCode != nil {
		values["exit-code"] = strconv.Itoa(*first.ExitCode)
	}
}

// canBeStepOutput lets a stack output take the name of any of our own outputs but result-file. That file has the values
// of the others, so none is lost.
func canBeStepOutput(name string) bool {
	return actions.ValidOutputName(name) && !strings.EqualFold(name, resultFile)
}

// warnOfOutputs says where later steps will not find what they expect.
func warnOfOutputs(_ context.Context, p *publication) error {
	outputs := p.run.StackOutputs()
	for _, name := range outputs.WithCredential {
		p.Log.Warnf("The stack output %q is not marked secret, but holds a credential. That part is hidden in stack-outputs. Mark the output as a secret.", name)
	}
	many, isMany := p.run.Many()
	for i := 0; isMany && i < len(many.Stacks); i++ {
		for _, name := range many.Stacks[i].StackOutputs().WithCredential {
			p.Log.Warnf("%s: the stack output %q is not marked secret, but holds a credential. That part is hidden in stack-results. Mark the output as a secret.", many.Keys[i], name)
		}
	}
	if p.Env["GITHUB_OUTPUT"] == "" {
		return nil
	}
	// The runner ignores the case of a name.
	taken := map[string]string{}
	for _, output := range Outputs {
		if output.Name == "stack-results" || output.Name == "requested-commit" {
			continue // It is empty in a step that has one stack's outputs.
		}
		taken[output.Name] = "this action's output " + output.Name
	}
	for _, name := range slices.Sorted(maps.Keys(outputs.Real)) {
		if !canBeStepOutput(name) {
			p.Log.Warnf("The stack output %q cannot be a step output of that name. It is in stack-outputs.", name)
			continue
		}
		folded := strings.ToLower(name)
		if taken[folded] != "" {
			p.Log.Warnf("The stack output %q replaces %s. The file in result-file has both.", name, taken[folded])
		}
		taken[folded] = "the stack output " + strconv.Quote(name)
	}
	return nil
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

// readForVariable reads a file from offset on, with its middle cut out if a variable could not hold it all.
func readForVariable(path string, offset int64) string {
	limit := maxOutputSize
	if runtime.GOOS == "windows" {
		limit = maxOutputSizeOnWindows
	}
	// No variable can hold a NUL, and the runner would grow each stray byte to three.
	clean := func(text string) string { return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?") }
	head, size := textfile.Section(path, offset, int64(limit))
	surplus := size - offset - int64(limit)
	if surplus <= 0 {
		return clean(head)
	}
	tail, _ := textfile.Section(path, size-int64(limit), int64(limit))
	marker := fmt.Sprintf("\n[… %s cut here; stdout-file has the whole text …]\n", textfile.Size(surplus))
	return textfile.Head(clean(head), limit/2) + marker + textfile.Tail(clean(tail), limit/2)
}
