package run

import (
	"path"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	acceptVariable = "STACKHAND_ACCEPT"
	acceptInput    = "accept: ${{ inputs.accept || vars." + acceptVariable + " }}"
)

// wayOut is nil unless a stack has a refusal that a code can lift.
func wayOut(step Step, outcomes []deploy.Outcome) *result.WayOut {
	var refused, stillNeeded []string
	for _, outcome := range outcomes {
		r := outcome.Result
		if r.Failure != nil && r.Failure.AcceptCode != "" {
			refused = append(refused, r.Failure.AcceptCode)
		} else if r.Preview || r.Failure != nil { // The new value takes the place of the one that has these.
			for _, acceptance := range r.Accepted {
				stillNeeded = append(stillNeeded, acceptance.Code)
			}
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return wayOutWith(step, append(refused, stillNeeded...))
}

func wayOutWith(step Step, codes []string) *result.WayOut {
	way := &result.WayOut{Codes: strings.Join(codes, " "), Input: acceptInput}
	trigger := step.Workflow.Trigger
	repository := step.Workflow.Repository()
	needsSecondPerson := accept.Approvals.IsIn(accept.Join(codes...))
	if !needsSecondPerson && step.InTerminal {
		return &result.WayOut{Codes: way.Codes, Advice: "Run the command again with:", Line: shellquote.Join("--accept", way.Codes)}
	}
	if !needsSecondPerson && !trigger.IsManual() {
		way.Advice = "Set the repository variable, and re-run the job:"
		way.Line = shellquote.Join("gh", "variable", "set", acceptVariable, "--repo", repository, "--body", way.Codes)
		return way
	}
	way.Advice = "Start the workflow by hand:"
	if needsSecondPerson {
		way.Advice = "Someone with write permission who is not an author of those commits starts the deploying workflow by hand:"
	}
	file, _, _ := strings.Cut(step.Host.Env["GITHUB_WORKFLOW_REF"], "@")
	if file == "" || trigger.Pull != nil { // Another workflow than this one deploys the branch.
		way.Line = "accept: " + way.Codes
		return way
	}
	ref := strings.TrimPrefix(strings.TrimPrefix(trigger.Ref, git.BranchPrefix), git.TagPrefix)
	way.Line = shellquote.Join("gh", "workflow", "run", path.Base(file), "--repo", repository, "--ref", ref, "-f", "accept="+way.Codes)
	return way
}
