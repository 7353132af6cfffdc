package reviewstack

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// usualName is that of a review stack by default. It decides only whether a stack that is not ours is worth a warning.
var usualName = regexp.MustCompile(`^pr-\d+$`)

// Swept is what a sweep came to.
type Swept struct {
	// Stacks are those that were to be destroyed.
	Stacks   []Outcome
	Warnings []string
}

// sweeper goes through the stacks of one project.
type sweeper struct {
	Swept
	request  deploy.Request
	workflow forge.Workflow
	ttl      time.Duration
}

// Sweep destroys the project's review stacks whose time is over. GitHub starts no run for the closing of a pull request that
// has a conflict, so nothing else would. The request's stack name gives only the organization.
func Sweep(ctx context.Context, request deploy.Request, workflow forge.Workflow, ttl time.Duration) (Swept, error) {
	project := request.Tools.Stack(request.Stack)
	if err := project.CheckTags("review"); err != nil {
		return Swept{}, err
	}
	names, err := project.Siblings(ctx, pulumi.OrganizationOf(request.Stack.Name))
	s := &sweeper{request: request, workflow: workflow, ttl: ttl}
	s.request.Later = nil
	for _, name := range names {
		if ctx.Err() == nil {
			s.visit(ctx, name)
		}
	}
	return s.Swept, errors.Join(err, ctx.Err())
}

func (s *sweeper) warnf(format string, args ...any) {
	s.request.Log.Warnf(format, args...)
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *sweeper) visit(ctx context.Context, name string) {
	request := s.request
	request.Stack.Name = name
	stack := request.Tools.Stack(request.Stack)
	tags, err := stack.Tags(ctx)
	if err != nil {
		s.warnf("The stack %s is left as it is, because its tags cannot be read: %v", name, err)
		return
	}
	own, isOurs := readMark(tags, s.workflow, pulumi.ShortName(name))
	if !isOurs {
		if tags[markTag] != "" || usualName.MatchString(pulumi.ShortName(name)) {
			s.warnf("The stack %s is left as it is: command review did not create it under that name for this repository.", name)
		}
		return
	}
	because, err := s.whyOver(ctx, stack, own)
	if err != nil {
		s.warnf("The stack %s is left as it is: %v", name, err)
		return
	}
	if because == "" {
		request.Log.Infof("The stack %s stays: pull request #%d is open.", name, own.pull)
		return
	}
	isStillOver := func(ctx context.Context) bool {
		again, err := s.whyOver(ctx, stack, own)
		return err == nil && again != ""
	}
	outcome := destroy(ctx, request, &ownership{workflow: s.workflow, pull: own.pull, isStillOver: isStillOver}, because)
	if outcome.WhyLeft != "" {
		s.Warnings = append(s.Warnings, outcome.WhyLeft)
		return
	}
	outcome.Result.Project = request.Stack.Project
	outcome.Result.Stack = name
	s.Stacks = append(s.Stacks, outcome)
}

// whyOver starts a sentence, or is "" for a stack that stays.
func (s *sweeper) whyOver(ctx context.Context, stack pulumi.Stack, own mark) (string, error) {
	pull, err := s.workflow.LookUp(ctx, own.pull)
	if err != nil {
		return "", fmt.Errorf("pull request #%d cannot be looked up: %w", own.pull, err)
	}
	if !pull.IsOpen {
		return "The pull request is closed", nil
	}
	if s.ttl == 0 {
		return "", nil
	}
	updates, err := stack.SinceLastDeploy(ctx)
	if err != nil {
		return "", fmt.Errorf("its history cannot be read: %w", err)
	}
	if time.Since(lastDeployed(own, updates)) < s.ttl {
		return "", nil
	}
	return "The pull request has not been deployed for " + s.ttl.String(), nil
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
