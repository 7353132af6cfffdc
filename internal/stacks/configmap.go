package stacks

import (
	"context"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// A stack's config-map lies in the workflows, and so in none of the stack's own files.

// selectByConfig selects what the up after a merge would deploy for its config-map alone. Only an edit of the workflows can
// have taken the last entry away.
func (c *Checkout) selectByConfig(ctx context.Context, v *surveyor, compared comparison) error {
	hasOtherWorkflows := TouchWorkflows(compared.changes)
	return task.Each(len(c.tree.stacks), parallelReads, func(i int) error {
		s := c.tree.stacks[i]
		if !s.isAskedFor || s.reason != "" {
			return nil
		}
		facts := standing.Facts{Project: s.project.Name, Config: c.query.configOf(c.query.named(s)), HasWholeConfig: true}
		if len(facts.Config.Entries) == 0 && !hasOtherWorkflows {
			return nil
		}
		history, err := v.history(ctx, s)
		deploy, isDeployed := history.LastDeploy()
		switch {
		case err != nil && s.state.isKnown(): // A state that cannot be read has a warning of its own.
			s.selectFor("its history cannot be read, so config-map may have changed")
		case isDeployed:
			s.selectFor(facts.WhyOtherConfig(deploy))
		}
		if s.reason == "" && git.IsCommitID(deploy.Commit()) && c.takesBackConfigMap(ctx, deploy.Commit(), compared.base) {
			s.selectFor("a change of config-map that it has yet to get may be taken back")
		}
		return nil
	})
}

// takesBackConfigMap reports whether the checkout undoes an edit that a base has made, since a deploy, to a workflow with a
// config-map. Its preview then shows nothing, and the stack still changes if that edit is deployed first.
func (c *Checkout) takesBackConfigMap(ctx context.Context, deployed, base string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, isKnown := c.takenBack[[2]string{deployed, base}]
	if isKnown {
		return answer
	}
	changes, _ := c.changesBetween(ctx, base, c.head) // If git cannot tell, the deploy is only refused.
	answer = slices.ContainsFunc(changes, func(change git.Change) bool {
		if !isOfWorkflows(change) {
			return false
		}
		if _, err := c.repository.Obtain(ctx, deployed); err != nil {
			return false
		}
		textAt := func(commit string) string {
			text, _ := c.repository.TextAt(ctx, commit, change.Path) // A file that is not there has no lines.
			return text
		}
		return takesBackALine(textAt(deployed), textAt(base), textAt(c.head))
	})
	c.takenBack[[2]string{deployed, base}] = answer
	return answer
}

// takesBackALine goes by all lines, because an expression can fill config-map from anywhere in its workflow. Only the
// versions of actions, which change often, do not count.
func takesBackALine(deployed, base, head string) bool {
	if !strings.Contains(strings.ToLower(deployed+base+head), "config-map") {
		return false
	}
	counts := map[string][3]int{}
	for version, text := range []string{deployed, base, head} {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			count := counts[line]
			count[version]++
			counts[line] = count
		}
	}
	for line, count := range counts {
		isActionVersion := strings.HasPrefix(strings.TrimLeft(line, "- "), "uses:")
		wasAddedOrLost := count[1] - count[0]
		isLostOrAdded := count[2] - count[1]
		if line != "" && !isActionVersion && wasAddedOrLost*isLostOrAdded < 0 {
			return true
		}
	}
	return false
}

// ChangesWorkflows takes a commit that IsChangedBy has been able to compare with its parent.
func (c *Checkout) ChangesWorkflows(ctx context.Context, commit string) bool {
	parent, err := c.repository.Obtain(ctx, commit+"^")
	if err != nil {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, err := c.changesBetween(ctx, parent, commit)
	return err != nil || TouchWorkflows(changes)
}

// TouchWorkflows reports whether some changes may have given a step another config-map.
func TouchWorkflows(changes []git.Change) bool { return slices.ContainsFunc(changes, isOfWorkflows) }

func isOfWorkflows(change git.Change) bool { return fspath.Within(change.Path, ".github") }
