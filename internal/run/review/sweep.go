package review

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// usualName is that of a review stack by default.
var usualName = regexp.MustCompile(`^pr-([1-9]\d{0,8})$`)

// Sweep finds review stacks whose time is over. GitHub starts no run for the closing of a pull request that has a conflict,
// so nothing else would destroy them.
type Sweep struct {
	Workflow github.Workflow
	// Pull is set for the closing of one pull request, and is 0 in a scheduled run.
	Pull int
	Log  *actions.Log
}

// Candidate is a stack that may be a review stack.
type Candidate struct {
	pulumi.Stack
	// TTL is how long it lives without a deploy. With 0, there is no limit.
	TTL time.Duration
	// IsOfCheckout is false if its project is not in the repository. Without our tag, it is then most likely another's.
	IsOfCheckout bool
}

// Judge returns no guard for a stack that stays, and a warning if that is in doubt.
func (s Sweep) Judge(ctx context.Context, stack Candidate) (guard *Ownership, warning string) {
	name := pulumi.FullName(stack.Project, stack.Name)
	tags, err := stack.Tags(ctx)
	if err != nil {
		return nil, fmt.Sprintf("The stack %s is left as it is, because its tags cannot be read: %v", name, err)
	}
	own, isOurs := readMark(tags, s.Workflow, pulumi.ShortName(stack.Name))
	if !isOurs {
		own.pull = s.pullByName(stack.Name)
		isUnclaimed := stack.IsOfCheckout && tags[markTag] == "" && own.pull != 0 && isEmpty(ctx, stack.Stack)
		isWorthAWarning := stack.IsOfCheckout && (tags[markTag] != "" || own.pull != 0)
		switch {
		case isUnclaimed:
			stack.TTL = 0 // A run may be about to tag it.
		case isWorthAWarning:
			return nil, fmt.Sprintf("The stack %s is left as it is: command review did not create it under that name for this repository.", name)
		default:
			return nil, ""
		}
	}
	because, err := whyOver(ctx, s.Workflow, stack.Stack, own, stack.TTL)
	if err != nil {
		return nil, fmt.Sprintf("The stack %s is left as it is: %v", name, err)
	}
	if because == "" {
		s.Log.Infof("The stack %s stays: pull request #%d is open.", name, own.pull)
		return nil, ""
	}
	return &Ownership{Pull: own.pull, workflow: s.Workflow, overBecause: because, isSwept: true, ttl: stack.TTL}, ""
}

// pullByName is 0 for a name that need not be a review stack's.
func (s Sweep) pullByName(name string) int {
	found := usualName.FindStringSubmatch(pulumi.ShortName(name))
	if s.Pull != 0 || found == nil {
		return s.Pull
	}
	pull, _ := strconv.Atoi(found[1])
	return pull
}

// isEmpty is false in doubt.
func isEmpty(ctx context.Context, stack pulumi.Stack) bool {
	state, err := stack.EncryptedState(ctx)
	return err == nil && state.IsEmpty()
}

// whyOver starts a sentence, or is "" for a stack that stays.
func whyOver(ctx context.Context, workflow github.Workflow, stack pulumi.Stack, own mark, ttl time.Duration) (string, error) {
	pull, err := workflow.LookUp(ctx, own.pull)
	if err != nil {
		return "", fmt.Errorf("pull request #%d cannot be looked up: %w", own.pull, err)
	}
	if !pull.IsOpen {
		return isClosed, nil
	}
	if ttl == 0 {
		return "", nil
	}
	history, err := stack.History(ctx)
	if err != nil {
		return "", fmt.Errorf("its history cannot be read: %w", err)
	}
	if time.Since(lastDeployed(own, history.Updates)) < ttl {
		return "", nil
	}
	return "The pull request has not been deployed for " + ttl.String(), nil
}

// lastDeployed counts an up that has failed too: somebody is working on that pull request.
func lastDeployed(own mark, updates []pulumi.Update) time.Time {
	last := own.created
	for _, update := range updates {
		if update.IsUp() && update.StartTime.After(last) {
			last = update.StartTime
		}
	}
	return last
}
