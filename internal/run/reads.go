package run

import (
	"context"
	"errors"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Many stack references are computed, so only YAML programs are parsed for them. A run may be the first to show that one
// job reads another's stack.

// awaitTurn returns when a job may run. If it never may, the error says why.
func (s *scheduler) awaitTurn(ctx context.Context, r *jobRun) error {
	err := s.queue.await(ctx, r.index)
	block, isBlocked := errors.AsType[blocked](err)
	if isBlocked {
		r.blockedBy = s.runs[block.by]
	}
	return err
}

// awaitRead takes the names of the stacks that a running job has read. It returns those that were not ready for that,
// once they are.
func (s *scheduler) awaitRead(ctx context.Context, r *jobRun, reads []string) (early []*jobRun, err error) {
	var read []int
	for _, other := range s.jobsRead(r, reads) {
		read = append(read, other.index)
	}
	learnt := s.queue.learn(r.index, read)
	for _, other := range s.at(learnt.circular) {
		r.report.ReadTooEarly = addName(r.report.ReadTooEarly, other.job.Key())
	}
	early = s.at(learnt.early)
	if len(early) == 0 {
		return nil, nil
	}
	s.progress.pause(r.index, keysOf(early))
	err = s.awaitTurn(ctx, r)
	if err == nil {
		s.progress.resume(r.index)
	}
	return early, err
}

// jobsRead finds the other jobs among the stacks that one has read. A stack reference never leaves its backend.
func (s *scheduler) jobsRead(r *jobRun, reads []string) (others []*jobRun) {
	for _, name := range reads {
		other := s.byKey[stacks.KeyOf(r.stack.Project, name)]
		if other == nil || other == r || slices.Contains(others, other) {
			continue
		}
		if other.stack.Place() == r.stack.Place() && pulumi.MayBeSameOrganization(name, other.stack.Name) {
			others = append(others, other)
		}
	}
	return others
}

func (s *scheduler) at(indexes []int) (runs []*jobRun) {
	for _, i := range indexes {
		runs = append(runs, s.runs[i])
	}
	return runs
}

func keysOf(runs []*jobRun) (keys []string) {
	for _, r := range runs {
		keys = append(keys, r.job.Key())
	}
	return keys
}

func addName(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
