package run

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
)

// This file keeps a sweep from destroying a review stack before those that read it.

// swept is a stack that a sweep has looked at.
type swept struct {
	stacks.Named
	stack pulumi.Stack
	// guard is nil for one that stays.
	guard   *review.Ownership
	warning string

	// references are those of its state, and projectsBefore what the checkout says. With whyUnread, it may read any.
	references, projectsBefore []string
	whyUnread                  error
}

// isBeside reports whether two stacks are of the same pull request, in different projects.
func (s swept) isBeside(other swept) bool {
	return pulumi.ShortName(s.Name) == pulumi.ShortName(other.Name) && s.Project.Name != other.Project.Name
}

func (s swept) mayRead(other swept) bool {
	isIt := func(name string) bool { return stacks.KeyOf(s.Project.Name, name) == keyOf(other.Named) }
	return s.isBeside(other) && (s.whyUnread != nil || slices.ContainsFunc(s.references, isIt) || slices.Contains(s.projectsBefore, other.Project.Name))
}

// learnReads reads the state of each stack beside which another one is to be destroyed.
func (s sweep) learnReads(ctx context.Context, all []swept) error {
	var readers []*swept
	for i := range all {
		if slices.ContainsFunc(all, func(other swept) bool { return other.guard != nil && all[i].isBeside(other) }) {
			readers = append(readers, &all[i])
		}
	}
	return task.Each(len(readers), runtime.NumCPU(), func(i int) error {
		one := readers[i]
		state, err := one.stack.EncryptedState(ctx)
		switch {
		case err == nil && !state.IsEmpty():
			one.references = state.References
			one.projectsBefore = s.repository.checkout.ProjectsBefore(one.Project, s.step.Settings.Deploy.ConfigFrom)
		case err != nil && !pulumi.IsNotFound(err) && (one.guard != nil || one.Project.HasFile()): // Any other is most likely another team's.
			one.whyUnread = err
		}
		return nil
	})
}

// keepWhatIsRead takes the guard from each stack that one which stays may read, directly or not.
func keepWhatIsRead(all []swept) {
	for i := range all {
		reader := slices.IndexFunc(all, func(other swept) bool { return other.guard == nil && other.mayRead(all[i]) })
		if all[i].guard != nil && reader >= 0 {
			all[i].guard = nil
			all[i].warning = fmt.Sprintf("The stack %s is left as it is, because %s stays and may read it.", keyOf(all[i].Named), keyOf(all[reader].Named))
			keepWhatIsRead(all)
			return
		}
	}
}

// orderReadersFirst takes the jobs of some stacks, in their order.
func orderReadersFirst(jobs []Job, all []swept) {
	for i, reader := range all {
		for j, upstream := range all {
			mayRead := reader.mayRead(upstream) || (jobs[i].Problem != nil && reader.isBeside(upstream))
			if mayRead && !waitsFor(jobs, i, j, map[int]bool{}) {
				jobs[j].Selected.After = append(jobs[j].Selected.After, i)
			}
		}
	}
}

// waitsFor also holds for a job and itself.
func waitsFor(jobs []Job, later, earlier int, visited map[int]bool) bool {
	if later == earlier || visited[later] {
		return later == earlier
	}
	visited[later] = true
	return slices.ContainsFunc(jobs[later].Selected.After, func(next int) bool { return waitsFor(jobs, next, earlier, visited) })
}
