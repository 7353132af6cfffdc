package run

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	acceptVariable = "STACKHAND_ACCEPT"
	acceptInput    = "accept: ${{ inputs.accept || vars." + acceptVariable + " }}"
	// maxKeptCodes lets old codes drop out of the variable in time.
	maxKeptCodes = 100
)

// wayOut is nil unless a stack has a refusal that a code can lift.
func wayOut(step Step, outcomes []deploy.Outcome) *result.WayOut {
	var codes []string
	for _, outcome := range outcomes {
		failure := outcome.Result.Failure
		if failure != nil && failure.AcceptCode != "" {
			codes = append(codes, failure.AcceptCode)
		}
	}
	if len(codes) == 0 {
		return nil
	}
	way := &result.WayOut{Codes: strings.Join(codes, " "), Input: acceptInput}
	// The new value takes the place of the one that the step has had, on which another stack or step may rely.
	given := step.Settings.Deploy.Gates.Accept
	kept := slices.DeleteFunc(slices.Clone(given), func(code string) bool { return strings.Contains(way.Codes, code) })
	value := strings.Join(slices.Concat(codes, kept[:min(len(kept), maxKeptCodes)]), " ")
	trigger := step.Workflow.Trigger
	repository := step.Workflow.Repository()
	needsSecondPerson := accept.Approvals.IsIn(accept.Join(codes...))
	if !needsSecondPerson && step.InTerminal {
		return &result.WayOut{Codes: way.Codes, Advice: "Run the command again with:", Line: shellquote.Join("--accept", value)}
	}
	if !needsSecondPerson && !trigger.IsManual() {
		way.Advice = "Set the repository variable, and re-run the job:"
		way.Line = shellquote.Join("gh", "variable", "set", acceptVariable, "--repo", repository, "--body", value)
		return way
	}
	way.Advice = "Start the workflow by hand:"
	if needsSecondPerson {
		way.Advice = "Someone with write permission who is not an author of those commits starts, by hand, a workflow that deploys the branch. " +
			"That needs the trigger workflow_dispatch, with an input accept:"
	}
	file, _, _ := strings.Cut(step.Host.Env["GITHUB_WORKFLOW_REF"], "@")
	if file == "" || trigger.Pull != nil { // Another workflow than this one deploys the branch.
		if needsSecondPerson && trigger.Pull != nil {
			way.Advice = "The base branch has to be deployed first, and then this can run again. " + way.Advice
		}
		way.Line = "accept: " + value
		return way
	}
	ref := strings.TrimPrefix(strings.TrimPrefix(trigger.Ref, git.BranchPrefix), git.TagPrefix)
	start := shellquote.Join("gh", "workflow", "run", path.Base(file), "--repo", repository, "--ref", ref)
	way.Line = start + otherInputs(step.Event, step.Host.Log.Secrets()) + " -f " + shellquote.Join("accept="+value)
	return way
}

// otherInputs are the flags that repeat a manual run's inputs. Without them, the next run would do other work than was refused.
// The shell asks for a secret one: quoted, it would get past the redactor, and hidden, it would be deployed as stars.
func otherInputs(event actions.Event, secrets *redact.Set) (flags string) {
	for _, name := range slices.Sorted(maps.Keys(event.Inputs)) {
		value := fmt.Sprint(event.Inputs[name])
		switch {
		case name == "accept" || event.Inputs[name] == nil || value == "":
		case secrets.Text(value) != value || len(redact.RandomParts(name, value)) > 0:
			variable := "INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
			flags += fmt.Sprintf(` -f %s="${%s:?set this variable first}"`, shellquote.Join(name), variable)
		default:
			flags += " -f " + shellquote.Join(name+"="+value)
		}
	}
	return flags
}
