package stacks

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// Selected is a stack to run. Its JSON is a job matrix's entry.
type Selected struct {
	WorkDir   string `json:"work-dir"`
	StackName string `json:"stack-name"`
	Project   string `json:"project"`
	Reason    string `json:"reason"`

	Wave int `json:"-"` // from 0
	// After has the indexes of the selected stacks that it follows, directly or through stacks that are not selected.
	After []int `json:"-"`
	// ChangedElsewhere names its upstreams that have changed, and that the query leaves out.
	ChangedElsewhere []string         `json:"-"`
	Source           *project.Project `json:"-"`
	// Problem is why it cannot run: its project file, its state or its history could not be read.
	Problem error `json:"-"`
	// These three are set only if its state has been read.
	IsMissing bool           `json:"-"`
	IsEmpty   bool           `json:"-"`
	Outline   pulumi.Outline `json:"-"`
	// Deployed is the commit of its last up, if its history has been read.
	Deployed string `json:"-"`
	// IsCurrent is set for a stack that is selected only because an upstream is. It may read from the backend.
	IsCurrent func(context.Context) bool `json:"-"`
}

// Key is "project/stack".
func (s Selected) Key() string { return KeyOf(s.Project, s.StackName) }

// Named is the stack without how it was selected.
func (s Selected) Named() Named { return Named{Project: s.Source, Name: s.StackName} }

// KeyOf is the Key of the stack that a project means by a name.
func KeyOf(ownProject, name string) string {
	parts := strings.Split(name, "/")
	if len(parts) > 2 {
		ownProject = parts[len(parts)-2]
	}
	return ownProject + "/" + parts[len(parts)-1]
}

// Selection is the answer to a Query, in deploy order.
type Selection struct {
	Stacks []Selected
	Remarks
	// LeftOut has the keys of the stacks that only Query.Narrow keeps from being selected.
	LeftOut []string
	// Covered has the keys of all stacks that work-dir and stack-name leave. NarrowFitsNone means that Query.Narrow fits
	// none of them.
	Covered        []string
	NarrowFitsNone bool
	// Stranded has a line for each stack that would stay, and reads or may read a selected one. It is complete only with
	// Backend.ReadsEveryState.
	Stranded []string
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

func (s *stack) isChosen() bool { return s.reason != "" && s.isAskedFor && !s.isLeftOut }

// In ordered, which these three take, each stack comes after its upstream ones.

func selectDependents(ordered []*stack) {
	for _, s := range ordered {
		for _, upstream := range s.after {
			if upstream.reason != "" && s.reason == "" && s.retiredBy == nil {
				s.selectFor("depends on " + upstream.String())
				s.onlyFollows = true
			}
		}
	}
}

func selectUpstreams(ordered []*stack) {
	for _, s := range slices.Backward(ordered) {
		for _, upstream := range s.after {
			if s.isChosen() && upstream.isAskedFor {
				upstream.selectFor(s.String() + " depends on it")
			}
		}
	}
}

// choose numbers the waves, and returns the stacks to run in order.
func choose(ordered []*stack) []*stack {
	var chosen []*stack
	for _, s := range ordered {
		for _, upstream := range s.after {
			s.wave = max(s.wave, upstream.nextWave)
		}
		// A stack that does not run takes up no wave, but still keeps the stacks before and after it in order.
		s.nextWave = s.wave
		if s.isChosen() {
			s.nextWave++
			chosen = append(chosen, s)
		}
	}
	slices.SortFunc(chosen, func(a, b *stack) int {
		return cmp.Or(a.wave-b.wave, strings.Compare(a.project.dir, b.project.dir), strings.Compare(a.name, b.name))
	})
	return chosen
}

func (c *Checkout) selection(chosen []*stack, v *surveyor) *Selection {
	t := c.tree
	q := c.query
	selection := &Selection{Stacks: []Selected{}, Remarks: t.said, Stranded: t.stranded(chosen)}
	selection.NarrowFitsNone = q.Narrow != "" && !slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.isAskedFor && !s.isLeftOut })
	for _, s := range t.stacks {
		if s.isAskedFor {
			selection.Covered = append(selection.Covered, s.String())
		}
		if s.reason != "" && s.isAskedFor && s.isLeftOut {
			selection.LeftOut = append(selection.LeftOut, s.String())
		}
	}
	index := map[*stack]int{}
	for i, s := range chosen {
		index[s] = i
		selected := Selected{
			WorkDir:   c.workDirOf(t.Absolute(s.project.dir)),
			StackName: q.nameOf(s),
			Project:   s.project.Name,
			Reason:    s.reason,
			Wave:      s.wave,
			Source:    s.project.Project,
			IsMissing: s.state.isMissing,
			IsEmpty:   s.state.isEmpty(),
			Outline:   s.state.Outline,
			Deployed:  s.history.History.LastUp().Commit(),
		}
		if !q.IsForOtherJobs {
			selected.Problem = cmp.Or(s.state.err, s.refusal)
		}
		if s.onlyFollows {
			selected.IsCurrent = func(ctx context.Context) bool {
				facts, err := c.factsOf(ctx, v, s)
				return c.standingOf(ctx, s, facts, err).State == standing.Current
			}
		}
		if s.project.loadErr != nil {
			selected.Problem = result.Because(result.ReasonInput, t.shorten(s.project.loadErr))
		}
		for _, upstream := range s.upstreams((*stack).isChosen) {
			switch {
			case upstream.isChosen():
				selected.After = append(selected.After, index[upstream])
			case upstream.reason != "" && !t.selectsAll && s.retiredBy == nil:
				selected.ChangedElsewhere = append(selected.ChangedElsewhere, upstream.String())
			}
		}
		selection.Stacks = append(selection.Stacks, selected)
	}
	return selection
}

// workDirOf spells a folder for the work-dir input.
func (c *Checkout) workDirOf(dir string) string {
	workspace, _ := filepath.EvalSymlinks(c.query.Workspace)
	relative, err := filepath.Rel(workspace, dir)
	if err != nil {
		return filepath.ToSlash(dir)
	}
	return filepath.ToSlash(relative)
}

// stranded looks at every reference in a state, and not only at those that have become order.
func (t *tree) stranded(chosen []*stack) (lines []string) {
	for _, s := range t.stacks {
		// A stack reference never leaves its backend, but that of a project which cannot be read is not known.
		couldBeRead := func(other *stack) bool {
			return other != s && (s.project.loadErr != nil || other.state.place == s.state.place)
		}
		whyUnknown := cmp.Or(t.shorten(s.project.loadErr), s.state.err)
		upstreams := slices.Concat(s.after, t.readBy(s))
		upstream := slices.IndexFunc(upstreams, func(other *stack) bool { return other != s && other.isChosen() })
		switch {
		case whyUnknown != nil && slices.ContainsFunc(chosen, couldBeRead):
			lines = append(lines, fmt.Sprintf("%s may depend on one, and cannot be read: %v", s, whyUnknown))
		case upstream >= 0 && !s.isChosen() && !s.state.isEmpty():
			lines = append(lines, fmt.Sprintf("%s depends on %s", s, upstreams[upstream]))
		}
	}
	return lines
}
