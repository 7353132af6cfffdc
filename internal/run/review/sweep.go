package review

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// usualName is that of a review stack by default. It decides only whether a stack that is not ours is worth a warning.
var usualName = regexp.MustCompile(`^pr-\d+$`)

// Over is a review stack whose time is over, with the way to destroy it.
type Over struct {
	Spec  deploy.Spec
	Guard *Ownership
}

// Sweep finds a project's review stacks whose time is over. GitHub starts no run for the closing of a pull request that has
// a conflict, so nothing else would destroy them.
type Sweep struct {
	// Spec is what the inputs have asked for. Its stack's name gives only the organization.
	Spec     deploy.Spec
	Workflow github.Workflow
	// TTL is how long a stack lives without a deploy. With 0, there is no limit.
	TTL time.Duration
	Log *actions.Log
}

// Find also returns a warning for each stack that is left alone in doubt. project is Spec's stack.
func (s Sweep) Find(ctx context.Context, project pulumi.Stack) (over []Over, warnings []string, err error) {
	if err := project.CheckTags("review"); err != nil {
		return nil, nil, err
	}
	names, err := project.Siblings(ctx, pulumi.OrganizationOf(project.Name))
	for _, name := range names {
		stack := project
		stack.Name = name
		guard, warning := s.judge(ctx, stack)
		if ctx.Err() != nil {
			break
		}
		if warning != "" {
			s.Log.Warnf("%s", warning)
			warnings = append(warnings, warning)
		}
		if guard != nil {
			spec := asDestroy(s.Spec)
			spec.Stack.Name = name
			over = append(over, Over{Spec: spec, Guard: guard})
		}
	}
	return over, warnings, errors.Join(err, ctx.Err())
}

// judge returns no guard for a stack that stays.
func (s Sweep) judge(ctx context.Context, stack pulumi.Stack) (guard *Ownership, warning string) {
	tags, err := stack.Tags(ctx)
	if err != nil {
		return nil, fmt.Sprintf("The stack %s is left as it is, because its tags cannot be read: %v", stack.Name, err)
	}
	own, isOurs := readMark(tags, s.Workflow, pulumi.ShortName(stack.Name))
	if !isOurs {
		if tags[markTag] != "" || usualName.MatchString(pulumi.ShortName(stack.Name)) {
			warning = fmt.Sprintf("The stack %s is left as it is: command review did not create it under that name for this repository.", stack.Name)
		}
		return nil, warning
	}
	because, err := whyOver(ctx, s.Workflow, stack, own, s.TTL)
	if err != nil {
		return nil, fmt.Sprintf("The stack %s is left as it is: %v", stack.Name, err)
	}
	if because == "" {
		s.Log.Infof("The stack %s stays: pull request #%d is open.", stack.Name, own.pull)
		return nil, ""
	}
	return &Ownership{Pull: own.pull, workflow: s.Workflow, overBecause: because, isSwept: true, ttl: s.TTL}, ""
}

// whyOver starts a sentence, or is "" for a stack that stays.
func whyOver(ctx context.Context, workflow github.Workflow, stack pulumi.Stack, own mark, ttl time.Duration) (string, error) {
	pull, err := workflow.LookUp(ctx, own.pull)
	if err != nil {
		return "", fmt.Errorf("pull request #%d cannot be looked up: %w", own.pull, err)
	}
	if !pull.IsOpen {
		return "The pull request is closed", nil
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
