package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// A stack needs no stack file if stack-name spells its name out and the backend has it. That does not hold for one whose
// file was deleted: whoever did that does not want it deployed, least of all without its config.

// validProjectName matches those that Pulumi accepts. A template has a placeholder there.
var validProjectName = regexp.MustCompile(`^[\w.-]+$`)

// addUnfiled gives each project the stack that the pattern spells out, if it may have one of that name.
func (t *tree) addUnfiled(q Query) {
	name := q.literalStack()
	for _, u := range t.projects {
		if name == "" || u.stack(name) != nil || !u.inScope || !q.fits(u.Name, name) || !validProjectName.MatchString(u.Name) {
			continue
		}
		file, _ := t.Relative(u.StackFile(name))
		s := &stack{project: u, name: name, file: file, isUnfiled: true}
		if q.RulesOut != nil && q.RulesOut(q.named(s)) {
			continue
		}
		u.stacks = append(u.stacks, s)
		t.stacks = append(t.stacks, s)
	}
}

// confirmUnfiled drops those that turn out not to count, and then links the rest.
func (c *Checkout) confirmUnfiled(ctx context.Context, v *surveyor) error {
	t := c.tree
	unfiled := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isUnfiled })
	if len(unfiled) == 0 {
		return nil
	}
	counts := make([]bool, len(unfiled))
	err := task.Each(len(unfiled), parallelReads, func(i int) error {
		counts[i] = c.countsWithoutFile(ctx, v, unfiled[i])
		return nil
	})
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	for i, s := range unfiled {
		if !counts[i] {
			isIt := func(other *stack) bool { return other == s }
			t.stacks = slices.DeleteFunc(t.stacks, isIt)
			s.project.stacks = slices.DeleteFunc(s.project.stacks, isIt)
		}
	}
	return t.link()
}

// countsWithoutFile keeps a stack of which that cannot be told, so that it fails and is not passed over.
func (c *Checkout) countsWithoutFile(ctx context.Context, v *surveyor, s *stack) bool {
	v.readState(ctx, s)
	if s.state.place == "" {
		return false
	}
	if s.state.isMissing {
		return isUnderEarlierName(ctx, v, s)
	}
	history, err := v.history(ctx, s)
	wasDeleted := false
	if err == nil && c.head != "" {
		deploy, _ := history.LastDeploy()
		wasDeleted, err = c.wasDeleted(ctx, s, deploy)
	}
	if err != nil {
		failure := result.Explain(err, result.ReasonOther).Within(fmt.Sprintf("%s has no stack file, and whether it is to be run cannot be told: %v", s, err))
		failure.NextStep = strings.TrimSpace(failure.NextStep + " If it is not, leave its project out with stack-name, work-dir or skip:.")
		s.state.err = failure
	}
	isListedOnAGuess := err != nil && c.query.IsForOtherJobs && !c.NeedsBackend()
	return !wasDeleted && !isListedOnAGuess
}

// isUnderEarlierName also holds if that cannot be told.
func isUnderEarlierName(ctx context.Context, v *surveyor, s *stack) bool {
	return slices.ContainsFunc(v.declared.Of(s.project.Name, RenamedFrom), func(line Declaration) bool {
		name := path.Join(cmp.Or(v.query.organization(), selfManagedOrganization), line.From, s.name)
		_, err := v.OpenBeside(v.open(s), name).EncryptedState(ctx)
		return !pulumi.IsNotFound(err)
	})
}

// wasDeleted takes the stack's last deploy. Without one, it goes through the whole history.
func (c *Checkout) wasDeleted(ctx context.Context, s *stack, deploy pulumi.Update) (wasThere bool, err error) {
	has := func(commit, file string) bool {
		_, err := c.repository.TextAt(ctx, commit, file)
		return err == nil
	}
	err = c.repository.ObtainCommit(ctx, deploy.Commit())
	switch {
	case err == nil:
		wasThere = has(deploy.Commit(), s.file) || has(c.head, s.file)
		if !wasThere {
			earlier := c.stackFileAt(ctx, s, deploy)
			wasThere = earlier != s.file && has(deploy.Commit(), earlier)
		}
	case errors.Is(err, git.ErrUnknownRevision):
		wasThere, err = c.repository.HasHad(ctx, c.head, s.file)
	}
	return wasThere, result.BecauseOfGit(result.ReasonUnknownHistory, err)
}

// stackFileAt is where a stack's file belonged at a deploy, since which the project's folder may have moved.
func (c *Checkout) stackFileAt(ctx context.Context, s *stack, deploy pulumi.Update) string {
	if deploy.Folder() == pulumi.FolderID(s.project.dir) {
		return s.file
	}
	folder, isFound := c.folderAt(ctx, deploy)
	withinProject, err := filepath.Rel(s.project.dir, s.file)
	if !isFound || err != nil {
		return s.file
	}
	return path.Join(folder, filepath.ToSlash(withinProject))
}
