// Package standing is the one answer to "what is deployed". The selection, the guards and status all ask it.
//
// A stack is current only where that is proved. A question that cannot be answered is never taken for a yes or a no.
package standing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

// State is a stack's standing in a word.
type State string

// The states. Of gives none of Held, Orphaned and Retired, which take GitHub, a list of the backend's stacks, and stackhand.yaml.
const (
	Current       State = "current"
	Pending       State = "pending"
	Failed        State = "failed"
	NeverDeployed State = "never-deployed"
	Held          State = "held"
	Orphaned      State = "orphaned"
	Retired       State = "retired"
	// Unknown is for a stack whose state or history, or whose commit's place in the repository, cannot be read.
	Unknown State = "unknown"
)

// Standing is how what a stack runs is related to the checkout.
type Standing struct {
	State State
	// Reason says why it is not current.
	Reason string
	// Later is a later commit of the run's branch that the stack runs, or "". A deploy of the checkout would then go back.
	Later string
	// IsMixed means that it runs only a part of that, as after a partial up of a commit that is not later.
	IsMixed bool
	// Deploy is the last complete up. It is empty if there is none, or the stack has been destroyed since.
	Deploy pulumi.Update
	// Err is why the state is Unknown.
	Err error
}

// Stack is what a backend has of one stack.
type Stack struct {
	History pulumi.History
	State   pulumi.Outline
}

// Facts are all that is known of a stack, but for git.
type Facts struct {
	Stack
	Project string
	// Config is the step's config-map. With HasWholeConfig, a key that it lacks is a change too.
	Config         stackconfig.Map
	HasWholeConfig bool
	Upstreams      []Upstream
}

// Checkout answers for git. An error means "cannot tell".
type Checkout interface {
	// IsLater reports whether a deploy's commit comes after the checkout's, on the run's own branch.
	IsLater(ctx context.Context, deploy pulumi.Update) (bool, error)
	// Difference says why the stack's files are not known to be those of a commit, or is "".
	Difference(ctx context.Context, commit string) (string, error)
	// LaterAlike finds a later commit of the run's branch in which the stack's files are those of the given one, or "".
	LaterAlike(ctx context.Context, commit string) (string, error)
}

// CannotTell is the standing of a stack about which something could not be read.
func CannotTell(reason string, err error) Standing {
	return Standing{State: Unknown, Reason: reason, Err: err}
}

// Of gives a stack's standing.
func Of(ctx context.Context, facts Facts, checkout Checkout) Standing {
	found := facts.sinceDeploy()
	if !found.Deploy.IsDeploy() {
		return found.withRetirement(ctx, facts.History, checkout)
	}
	commit := found.Deploy.Commit()
	isLater, err := checkout.IsLater(ctx, found.Deploy)
	if err != nil {
		return found.unplaced(err)
	}
	if isLater {
		found.Later = commit
		found.IsMixed = hasUpThatIsNotLater(ctx, facts.History, checkout)
	}
	found.pendingFor(whyNotOfItsCommit(found.Deploy))
	if found.State == Current && !isLater { // The run for a later commit had a config-map of its own.
		otherFiles, err := checkout.Difference(ctx, commit)
		if err != nil {
			return found.unplaced(err)
		}
		otherConfig := facts.WhyOtherConfig(found.Deploy)
		if otherFiles != "" && otherConfig == "" {
			// The run for a revert, or for a pull request that was deployed before its merge, finds nothing to do and leaves no
			// entry. The stack runs that commit all the same.
			found.Later, err = checkout.LaterAlike(ctx, commit)
		}
		if err != nil {
			return found.unknown("git cannot tell whether the branch has since taken this commit's changes back", err)
		}
		if found.Later == "" {
			found.pendingFor(cmp.Or(otherFiles, otherConfig))
		}
	}
	for _, upstream := range facts.Upstreams {
		found.pendingFor(upstream.whyChangedSince(found.Deploy))
	}
	return found
}

// withRetirement keeps an older run from deploying a stack that a later commit has retired. Only that destroy leaves a note.
func (s Standing) withRetirement(ctx context.Context, history pulumi.History, checkout Checkout) Standing {
	for _, update := range history.SinceLastDeploy() {
		_, hasNote := update.Note()
		if update.IsUp() || !hasNote {
			continue
		}
		isLater, err := checkout.IsLater(ctx, update)
		if err != nil {
			return s.unknown("git cannot tell whether a later commit has retired it", err)
		}
		if isLater {
			return Standing{State: Current, Later: update.Commit()}
		}
		break
	}
	return s
}

func hasUpThatIsNotLater(ctx context.Context, history pulumi.History, checkout Checkout) bool {
	return slices.ContainsFunc(history.SinceLastDeploy(), func(update pulumi.Update) bool {
		if !update.IsUp() || update.IsDeploy() {
			return false
		}
		isLater, err := checkout.IsLater(ctx, update)
		return !isLater || err != nil
	})
}

// Refusal is nil unless a run that must not go back can neither deploy the stack nor call it deployed.
func (s Standing) Refusal() error {
	if s.IsMixed {
		message := fmt.Sprintf("The stack has parts of %.7s, a later commit of this branch, and parts of another.", s.Later)
		return result.Fail(result.ReasonBehindBase, message, "Nothing was changed. Run the workflow for the branch's newest commit.")
	}
	return s.Err
}

// pendingFor keeps the first reason, and does nothing for "".
func (s *Standing) pendingFor(reason string) {
	if s.State == Current && reason != "" {
		s.State = Pending
		s.Reason = reason
	}
}

func (s Standing) unplaced(err error) Standing {
	return s.unknown(fmt.Sprintf("git cannot tell whether its last deploy, of %.7s, is later than this commit", s.Deploy.Commit()), err)
}

func (s Standing) unknown(reason string, err error) Standing {
	unknown := CannotTell(reason, err)
	unknown.Deploy = s.Deploy
	return unknown
}

// whyNotOfItsCommit is "" if a deploy has applied what its commit says, and nothing else.
func whyNotOfItsCommit(deploy pulumi.Update) string {
	switch {
	case deploy.Commit() == "":
		return "its last deploy names no commit"
	case deploy.HadEdits():
		return "its last deploy had uncommitted edits"
	case deploy.HadFlag("config", "config-file"):
		return "its last deploy had other config than its stack file"
	}
	return ""
}

// WhyOtherConfig is "" if a deploy is known to have had the step's config-map.
func (f Facts) WhyOtherConfig(deploy pulumi.Update) string {
	otherValue := f.Config.DifferenceFrom(deploy.Config, f.Project)
	note, hasNote := deploy.Note()
	if otherValue == "" && f.HasWholeConfig && hasNote && note.ConfigKeys != f.Config.KeysDigest() {
		return "config-map has other keys than at its last deploy"
	}
	return otherValue
}
