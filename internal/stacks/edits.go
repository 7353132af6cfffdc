package stacks

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// othersEdits leaves out what an earlier step of ours may have written: dependencies, a plan, and parts of the stack files.
func (c *Checkout) othersEdits(ctx context.Context) []git.Change {
	t := c.tree
	plan, _ := t.Relative(c.query.Plan)
	return slices.DeleteFunc(slices.Clone(c.edits), func(edit git.Change) bool {
		if edit.IsUntracked && (t.IsVendored(edit.Path) || edit.Path == plan) {
			return true
		}
		index := slices.IndexFunc(t.stacks, func(s *stack) bool { return s.file == edit.Path })
		if index < 0 || edit.Deleted {
			return false
		}
		committed, _ := c.repository.TextAt(ctx, c.head, edit.Path) // A new file is compared with an empty one.
		return stackconfig.HasOnlyOwnEdits(t.Absolute(edit.Path), t.stacks[index].project.Name, committed, c.query.configOf(c.query.named(t.stacks[index])))
	})
}

// whyEdited names an edit that concerns a stack, or is "".
func (c *Checkout) whyEdited(ctx context.Context, s *stack) (string, error) {
	if len(c.edits) == 0 {
		return "", nil
	}
	if c.editImpact == nil {
		found, err := c.impactOf(c.head, c.othersEdits(ctx))
		if err != nil {
			return "", err
		}
		c.editImpact = found
	}
	if c.editImpact.reasons[s] == "" {
		return "", nil
	}
	return c.editImpact.reasons[s] + " and is not committed", nil
}

// Note is what an up of a stack leaves in its history. whyEdited is "" unless the note says that there are edits.
func (c *Checkout) Note(ctx context.Context, p *project.Project, stackName string) (note pulumi.Note, whyEdited string) {
	note = pulumi.Note{Commit: c.head, HasEdits: true, ConfigKeys: c.query.configOf(Named{p, stackName}).KeysDigest()}
	if c.head == "" {
		return note, ""
	}
	note.Folder = c.FolderID(p)
	if len(c.edits) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		whyEdited = "the checkout has uncommitted edits"
		s := c.find(ctx, p, stackName)
		if s != nil {
			why, err := c.whyEdited(ctx, s)
			if err == nil {
				whyEdited = why
			}
		}
	}
	if c.editsErr != nil {
		whyEdited = c.editsErr.Error()
	}
	note.HasEdits = whyEdited != ""
	return note, whyEdited
}

// FolderID is that of a project's folder, in a git checkout.
func (c *Checkout) FolderID(p *project.Project) string { return pulumi.FolderID(c.folderOf(p)) }

// folderOf is a project's within the repository.
func (c *Checkout) folderOf(p *project.Project) string {
	dir, _ := filepath.EvalSymlinks(p.Dir)
	folder, _ := filepath.Rel(c.repository.Root, dir)
	return filepath.ToSlash(folder)
}

// find is nil if the tree cannot be read, or lacks the stack.
func (c *Checkout) find(ctx context.Context, p *project.Project, stackName string) *stack {
	if c.load(ctx) != nil {
		return nil
	}
	u := c.tree.projectIn(p.Dir)
	if u == nil {
		return nil
	}
	return u.stack(pulumi.ShortName(stackName))
}
