package stacks

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// This file asks git what earlier commits have declared, and which projects they had.

// nameLine starts a pattern, for git, of the line that names a project.
const nameLine = `^[[:space:]{]*"?name"?[[:space:]]*:`

// HadDeclared reports whether a commit already had a declaration, in the same file. It is false if git cannot tell.
func (c *Checkout) HadDeclared(ctx context.Context, commit string, declaration Declaration) bool {
	if c.head == "" || c.repository.ObtainCommit(ctx, commit) != nil {
		return false
	}
	return slices.ContainsFunc(settingsAt(ctx, c.repository, commit, declaration.File).declared, declaration.saysTheSameAs)
}

// DeclaredSince lists what the commits after a deployed one have declared, and the checkout's may not. It is empty for a commit
// that the repository lacks.
func (c *Checkout) DeclaredSince(ctx context.Context, deployed string) (declared Declarations, err error) {
	if c.head == "" || !git.IsCommitID(deployed) || deployed == c.head {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	declared, isKnown := c.declaredSince[deployed]
	// The usual case needs no fetch: the branch has had no commit in between.
	if isKnown || slices.Index(c.repository.Parents(ctx), deployed) == 0 {
		return declared, nil
	}
	commits, err := c.repository.CommitsTouching(ctx, deployed, c.head, project.SettingsNames)
	if err != nil && !errors.Is(err, git.ErrUnknownRevision) {
		return nil, err
	}
	for _, commit := range commits {
		around, err := c.declaredAround(ctx, commit, deployed)
		if err != nil {
			return nil, err
		}
		declared = append(declared, around...)
	}
	c.declaredSince[deployed] = declared
	return declared, nil
}

// declaredAround reads the files that a commit changes, as they are after it and before it.
func (c *Checkout) declaredAround(ctx context.Context, commit, deployed string) (declared Declarations, err error) {
	parent := c.repository.Resolve(ctx, commit+"^")
	if parent == "" { // A history that has been merged in may have a first commit of its own.
		return nil, nil
	}
	changes, err := c.repository.Changes(ctx, parent, commit)
	for _, change := range changes {
		for _, at := range []string{commit, parent} {
			if at == deployed || !project.IsSettingsFile(change.Path) {
				continue
			}
			found, _ := settingsAt(ctx, c.repository, at, change.Path).declaredIn(change.Path, projectNameAt(ctx, c.repository, at, path.Dir(change.Path)))
			declared = append(declared, found...) // No run has obeyed a file with a mistake.
		}
	}
	return declared, err
}

// HasHadProject reports whether any commit has had a project of that name.
func (c *Checkout) HasHadProject(ctx context.Context, name string) (bool, error) {
	if c.head == "" {
		return false, git.ErrNoRepository
	}
	line := nameLine + `[[:space:]"']*` + regexp.QuoteMeta(name) + `([^[:alnum:]_.-]|$)`
	return c.repository.HasHadLine(ctx, c.head, line, project.FileNames)
}

// HasNeverHad is false if git cannot tell.
func (c *Checkout) HasNeverHad(ctx context.Context, projectName string) bool {
	hasHad, err := c.HasHadProject(ctx, projectName)
	return !hasHad && err == nil
}

// MayHaveLostAProject is false only if that is known without a fetch, or there is no history that could show one.
func (c *Checkout) MayHaveLostAProject(ctx context.Context) bool {
	return c.head != "" && (len(c.edits) > 0 || !c.repository.HasNeverLostLine(ctx, nameLine, project.FileNames))
}

// IsFromHere reports whether an update was run from this repository. It is false for one that names no commit.
// name is the repository's, as "owner/name". It decides for a commit that was never pushed.
func (c *Checkout) IsFromHere(ctx context.Context, update pulumi.Update, name string) (bool, error) {
	if strings.EqualFold(update.Repository(), name) {
		return true, nil
	}
	if c.head == "" {
		return false, nil
	}
	err := c.repository.ObtainCommit(ctx, update.Commit())
	if errors.Is(err, git.ErrUnknownRevision) {
		return false, nil
	}
	return err == nil, err
}

// IsLater reports whether an update's commit comes after the checkout's. It is false if git cannot tell.
func (c *Checkout) IsLater(ctx context.Context, update pulumi.Update) bool {
	isLater, _ := c.lineage.isLater(ctx, update)
	return isLater
}

// WasNamed reports whether a project had another name when an update was run: in the same folder, or in one that its files
// have moved from.
func (c *Checkout) WasNamed(ctx context.Context, p *project.Project, name string, update pulumi.Update) (bool, error) {
	if c.head == "" {
		return false, nil
	}
	err := c.repository.ObtainCommit(ctx, update.Commit())
	if errors.Is(err, git.ErrUnknownRevision) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	folder := c.folderOf(p)
	mayBeFromFolder := update.Folder() == "" || update.Folder() == pulumi.FolderID(folder)
	if mayBeFromFolder && projectNameAt(ctx, c.repository, update.Commit(), folder) == name {
		return true, nil
	}
	renames, err := c.repository.Renames(ctx, update.Commit(), c.head)
	for file, earlier := range renames {
		isPulumis := project.IsProjectFile(file) || project.StackNameOf(file) != ""
		if isPulumis && path.Dir(file) == folder && projectNameAt(ctx, c.repository, update.Commit(), path.Dir(earlier)) == name {
			return true, nil
		}
	}
	return false, err
}
