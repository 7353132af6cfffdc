package stacks

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// This file asks git what earlier commits have declared, and which projects they had.

// nameLine starts a pattern, for git, of the line that names a project. Before the key may be a byte order mark, a brace and a quote.
const nameLine = `^[^[:alnum:]#_-]*name["']?[[:space:]]*:`

// HadDeclared reports whether a commit already had a declaration, for the same project. It is false if git cannot tell.
func (c *Checkout) HadDeclared(ctx context.Context, commit string, declaration Declaration) bool {
	if c.head == "" || c.repository.ObtainCommit(ctx, commit) != nil {
		return false
	}
	isIn := func(file string) bool {
		return slices.ContainsFunc(settingsAt(ctx, c.repository, commit, file).declared, declaration.saysTheSameAs)
	}
	if isIn(declaration.File) {
		return true
	}
	// The project's folder may have moved since.
	files, _ := c.repository.FilesAt(ctx, commit)
	return slices.ContainsFunc(files, func(file string) bool {
		if !project.IsSettingsFile(file) || !isIn(file) {
			return false
		}
		declared, _ := c.Declared(ctx)
		return declared.NameNow(projectNameAt(ctx, c.repository, commit, path.Dir(file))) == declared.NameNow(declaration.Project)
	})
}

// DeclaredBy lists what a deployed commit has declared in the files that have changed since. It is empty if git cannot tell.
func (c *Checkout) DeclaredBy(ctx context.Context, deployed string) (declared Declarations) {
	if c.head == "" || deployed == c.head || c.repository.ObtainCommit(ctx, deployed) != nil {
		return nil
	}
	changes, _ := c.repository.Changes(ctx, deployed, c.head)
	for _, change := range changes {
		if project.IsSettingsFile(change.Path) {
			declared = append(declared, c.declaredAt(ctx, deployed, change.Path)...)
		}
	}
	return declared
}

// HasChanged reports whether a project's folder differs from what it was in a commit that the checkout has.
func (c *Checkout) HasChanged(ctx context.Context, p *project.Project, commit string) bool {
	changes, err := c.repository.Changes(ctx, commit, c.head)
	return err != nil || slices.ContainsFunc(changes, func(change git.Change) bool { return fspath.Within(change.Path, c.folderOf(p)) })
}

func (c *Checkout) declaredAt(ctx context.Context, commit, file string) Declarations {
	found, _ := settingsAt(ctx, c.repository, commit, file).declaredIn(file, projectNameAt(ctx, c.repository, commit, path.Dir(file)))
	return found // No run has obeyed a file with a mistake.
}

// MayHaveLostAnEntry is false only if it is known without a fetch that no commit has taken a line out of a stackhand.yaml.
func (c *Checkout) MayHaveLostAnEntry(ctx context.Context) bool {
	return c.head != "" && !c.repository.HasNeverLostLine(ctx, project.SettingsNames)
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
			if at != deployed && project.IsSettingsFile(change.Path) {
				declared = append(declared, c.declaredAt(ctx, at, change.Path)...)
			}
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

// HasHistory is false without a repository or a commit.
func (c *Checkout) HasHistory() bool { return c.head != "" }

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

// folderAt finds that of the project which an update was run in.
func (c *Checkout) folderAt(ctx context.Context, update pulumi.Update) (folder string, isFound bool) {
	if c.head == "" || c.repository.ObtainCommit(ctx, update.Commit()) != nil {
		return "", false
	}
	files, _ := c.repository.FilesAt(ctx, update.Commit())
	for _, file := range files {
		if project.IsProjectFile(file) && pulumi.FolderID(path.Dir(file)) == update.Folder() {
			return path.Dir(file), true
		}
	}
	return "", false
}

// IsLater reports whether an update's commit comes after the checkout's. It is false if git cannot tell.
func (c *Checkout) IsLater(ctx context.Context, update pulumi.Update) bool {
	isLater, _ := c.lineage.isLater(ctx, update)
	return isLater
}

// WasNamed reports whether a project had another name when an update was run: in the same folder, or in one that its
// program has moved from. Most of a project's files look like any other's, so that has to mention one of the update's resources.
func (c *Checkout) WasNamed(ctx context.Context, p *project.Project, name string, update pulumi.Update, resources []string) (bool, error) {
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
		if !fspath.Within(file, folder) || !programFile.MatchString(file) {
			continue
		}
		text, _ := c.repository.TextAt(ctx, c.head, file)
		words := strings.FieldsFunc(text, func(r rune) bool { return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		mentionsOne := slices.ContainsFunc(resources, func(resource string) bool { return slices.Contains(words, resource) })
		if mentionsOne && c.projectAround(ctx, update.Commit(), earlier) == name {
			return true, nil
		}
	}
	return false, err
}

var programFile = regexp.MustCompile(`\.(?:[cm]?[jt]s|py|go|[cf]s|java)$|(?:^|/)(?:Pulumi|Main)\.ya?ml$`)

// projectAround names the innermost project that had a file in a commit, or is "".
func (c *Checkout) projectAround(ctx context.Context, commit, file string) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		name := projectNameAt(ctx, c.repository, commit, dir)
		if name != "" || dir == "." {
			return name
		}
	}
}
