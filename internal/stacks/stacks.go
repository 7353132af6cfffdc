// Package stacks works out which stacks of a monorepo a change touches, and in which order to deploy them.
package stacks

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/runner"
)

// Query says what to select.
type Query struct {
	Workspace, WorkDir string
	Pattern            string // for "stack" or "project/stack"
	Since              string
	All                bool
	Uncommitted        bool // changes in the working tree count too
	Event              runner.Event
	Env                environ.Env
}

// Selected is a stack to run, in the shape of a job matrix's entry.
type Selected struct {
	WorkDir   string `json:"work-dir"`
	StackName string `json:"stack-name"`
	Project   string `json:"project"`
	Reason    string `json:"reason"`

	Wave  int   `json:"-"` // from 0
	After []int `json:"-"` // the selected stacks that it directly follows, as indexes
}

// Selection is the answer to a Query, in deploy order.
type Selection struct {
	Stacks          []Selected
	Warnings, Notes []string
}

// Waves groups the stacks so that each depends only on earlier groups.
func (s *Selection) Waves() [][]Selected {
	waves := [][]Selected{}
	for _, stack := range s.Stacks {
		if stack.Wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[stack.Wave] = append(waves[stack.Wave], stack)
	}
	return waves
}

// Select answers a query. The whole repository is read even if the query narrows it,
// so that a change outside still selects what depends on it inside.
func Select(ctx context.Context, q Query) (*Selection, error) {
	workDir, err := filepath.EvalSymlinks(q.WorkDir)
	if err != nil {
		return nil, err
	}
	workspace, _ := filepath.EvalSymlinks(q.Workspace)
	repository, err := openRepository(ctx, workDir, q)
	if err != nil {
		return nil, err
	}
	t, err := readTree(ctx, repository, workDir)
	if err != nil {
		return nil, err
	}
	if err := t.findProjects(); err != nil {
		return nil, err
	}
	if err := t.link(); err != nil {
		return nil, err
	}
	changes, everything, err := t.changes(ctx, repository, q)
	if err != nil {
		return nil, err
	}
	if everything != "" {
		for _, s := range t.stacks {
			s.reason = everything
		}
	} else if err := t.selectChanged(changes); err != nil {
		return nil, err
	}
	ordered, err := t.order()
	if err != nil {
		return nil, err
	}
	return t.selection(ordered, workspace, q.Pattern), nil
}

// openRepository returns nil outside a git checkout, unless the query cannot be answered without a history.
func openRepository(ctx context.Context, workDir string, q Query) (*git.Repository, error) {
	repository, err := git.Open(ctx, workDir, q.Env)
	needsHistory := q.Since != "" && !q.All
	if errors.Is(err, git.ErrNoRepository) && !needsHistory {
		return nil, nil
	}
	return repository, err
}

// choose also selects what depends on a selected stack, numbers the waves, and returns the stacks to run in order.
// In ordered, each stack must come after its upstream ones.
func choose(ordered []*stack, pattern string) []*stack {
	var chosen []*stack
	for _, s := range ordered {
		for _, upstream := range s.after {
			if s.reason == "" && upstream.reason != "" {
				s.reason = "depends on " + upstream.String()
			}
			s.wave = max(s.wave, upstream.nextWave)
		}
		// A stack that does not run takes up no wave, but still keeps the stacks before and after it in order.
		s.nextWave = s.wave
		if s.reason != "" && s.isAskedFor(pattern) {
			s.nextWave++
			chosen = append(chosen, s)
		}
	}
	slices.SortFunc(chosen, func(a, b *stack) int {
		return cmp.Or(a.wave-b.wave, strings.Compare(a.project.dir, b.project.dir), strings.Compare(a.name, b.name))
	})
	return chosen
}

func (t *tree) selection(ordered []*stack, workspace, pattern string) *Selection {
	anyAskedFor := slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.isAskedFor(pattern) })
	if !anyAskedFor {
		t.warnf("No stack file in work-dir fits stack-name %q, so no change can select anything.", pattern)
	}
	selection := &Selection{Stacks: []Selected{}, Warnings: t.warnings, Notes: t.notes}
	index := map[*stack]int{}
	for i, s := range choose(ordered, pattern) {
		index[s] = i
		dir, err := filepath.Rel(workspace, s.project.Dir)
		if err != nil {
			dir = s.project.Dir
		}
		selected := Selected{WorkDir: filepath.ToSlash(dir), StackName: s.name, Project: s.project.Name, Reason: s.reason, Wave: s.wave}
		for _, upstream := range s.after {
			at, isChosen := index[upstream]
			if isChosen {
				selected.After = append(selected.After, at)
			}
		}
		selection.Stacks = append(selection.Stacks, selected)
	}
	return selection
}

// isAskedFor reports whether a stack lies in work-dir, and the pattern fits one of the ways to write its name.
func (s *stack) isAskedFor(pattern string) bool {
	if !s.project.inScope {
		return false
	}
	if pattern == "" {
		return true
	}
	return doublestar.MatchUnvalidated(pattern, s.name) ||
		doublestar.MatchUnvalidated(pattern, s.String()) ||
		doublestar.MatchUnvalidated(pattern, "organization/"+s.String())
}
