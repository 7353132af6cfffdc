package standing

import (
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/pulumi"
)

const leftNoEntry = "its state was changed by an update that did not finish, or is still running"

// sinceDeploy is the standing as far as the backend shows it: Current if nothing has happened since the last deploy.
func (s Stack) sinceDeploy() Standing {
	updates := s.History.SinceLastDeploy()
	deploy, isDeployed := s.History.LastDeploy()
	found := Standing{State: Current, Deploy: deploy}
	if isDeployed {
		updates = updates[:len(updates)-1]
	} else {
		found = Standing{State: NeverDeployed, Reason: "it has not been deployed"}
	}
	// Oldest first, so that the newest one that matters has the last word.
	for _, update := range slices.Backward(updates) {
		found = found.after(update)
	}
	// A refresh hides when the state was written before it, and a deleted resource leaves no time of its own.
	hasLostResources := len(updates) > 0 && found.State == Current && s.State.Counted < deploy.ResourcesLeft()
	if hasLostResources || (found.Deploy.IsDeploy() && s.History.MissesWriteAfter(deploy.EndTime, s.State)) {
		found.State = Failed
		found.Reason = leftNoEntry
	}
	if s.isOlderThanItsHistory() {
		found.pendingFor("an older state has been imported since its last deploy")
	}
	return found
}

// isOlderThanItsHistory finds a restored backup, which keeps its time and leaves no entry on a self-managed backend.
func (s Stack) isOlderThanItsHistory() bool {
	return !s.History.ListsEveryUpdate && slices.ContainsFunc(s.History.SinceLastDeploy(), func(update pulumi.Update) bool {
		return update.IsDeploy() && s.State.Written.Before(update.StartTime)
	})
}

// after takes an update that is no deploy.
func (s Standing) after(update pulumi.Update) Standing {
	isDestroy := update.Kind == apitype.DestroyUpdate
	become := func(state State, reason string) Standing {
		return Standing{State: state, Reason: reason, Deploy: s.Deploy}
	}
	switch {
	case update.IsRunning() && (update.IsUp() || isDestroy):
		return become(Pending, "an update of it is running")
	case isDestroy && update.Succeeded() && !update.IsPartial():
		return Standing{State: NeverDeployed, Reason: "it has had a destroy since its last deploy"}
	case isDestroy:
		return become(Pending, "it has had a destroy since its last deploy")
	case update.IsUp() && update.Succeeded():
		return become(Pending, "its last up left some resources out")
	case update.IsUp():
		return become(Failed, "its last up did not succeed")
	case update.TookInDrift():
		s.pendingFor("a refresh has found changes since its last deploy")
	case update.Kind == apitype.StackImportUpdate || update.HasChanges():
		s.pendingFor("an import has changed its state since its last deploy")
	}
	return s
}

// Upstream is a stack that another one comes after.
type Upstream struct {
	Stack
	Name string
	// IsUnreadable means that nothing else is known of it.
	IsUnreadable bool
	// HasOtherOutputs compares them with those that the other stack has last read. HasUnknownOutputs means that the secret
	// ones may have changed, and cannot be read.
	HasOtherOutputs, HasUnknownOutputs bool
}

// HasRunSince reports whether the upstream has had any update, even one that changed no resource, since another stack's
// deploy began. Within the second in which that did, the upstream has most likely come first.
func (u Upstream) HasRunSince(deploy pulumi.Update) bool {
	hasEntry := len(u.History.Updates) > 0 && u.History.Updates[0].EndTime.After(deploy.StartTime)
	return hasEntry || u.hasUnlistedWriteSince(deploy)
}

func (u Upstream) hasUnlistedWriteSince(deploy pulumi.Update) bool {
	return u.History.MissesWriteAfter(deploy.StartTime.Add(time.Second), u.State)
}

// whyChangedSince is "" if the upstream has changed nothing since another stack's deploy began.
func (u Upstream) whyChangedSince(deploy pulumi.Update) string {
	isSince := func(update pulumi.Update) bool { return update.EndTime.After(deploy.StartTime) }
	hasChanges := slices.ContainsFunc(u.History.Updates, func(update pulumi.Update) bool {
		return update.IsUp() && update.HasChanges() && isSince(update)
	})
	isCutShort := u.History.IsCut && isSince(u.History.Updates[len(u.History.Updates)-1])
	switch {
	case u.IsUnreadable:
		return "its upstream " + u.Name + " cannot be read"
	case u.HasOtherOutputs:
		return "the outputs of " + u.Name + " have changed since it read them"
	case u.HasUnknownOutputs:
		return "the secret outputs of " + u.Name + " cannot be compared with those that it read"
	case u.sinceDeploy().State == NeverDeployed: // It would hand on nothing but nulls.
		return ""
	case hasChanges || u.hasUnlistedWriteSince(deploy):
		return "its upstream " + u.Name + " has changed since its last deploy"
	case isCutShort:
		return "its upstream " + u.Name + " has had many updates since its last deploy"
	}
	return ""
}
