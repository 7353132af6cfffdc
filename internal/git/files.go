package git

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
)

// The file modes that git gives what is no plain file.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// IsSparse reports whether tracked files may be missing from the working tree on purpose.
func (r *Repository) IsSparse(ctx context.Context) bool {
	setting, _ := r.run(ctx, "config", "--bool", "core.sparseCheckout")
	return strings.TrimSpace(setting) == "true"
}

// submodule is nil for one that is not checked out.
func (r *Repository) submodule(dir string) *Repository {
	root := filepath.Join(r.Root, filepath.FromSlash(dir))
	if !fspath.Exists(root, ".git") {
		return nil
	}
	return &Repository{Root: root, access: r.access}
}

// Files lists what is tracked or not ignored, and which of the tracked are symbolic links.
func (r *Repository) Files(ctx context.Context) (files, links []string, err error) {
	listing := task.Start(func() ([]string, error) { return r.untracked(ctx) })
	files, links, trackedErr := r.tracked(ctx, "")
	untracked, untrackedErr := listing.Wait()
	return append(files, untracked...), links, errors.Join(trackedErr, untrackedErr)
}

// tracked puts each path below dir. It enters submodules itself, because git lists their modes only from 2.36 on.
func (r *Repository) tracked(ctx context.Context, dir string) (files, links []string, err error) {
	entries, err := r.list(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		// An entry is "MODE OBJECT STAGE\tPATH".
		about, name, _ := strings.Cut(entry, "\t")
		file := path.Join(dir, name)
		if strings.HasPrefix(about, submoduleMode) && r.submodule(name) != nil {
			innerFiles, innerLinks, innerErr := r.submodule(name).tracked(ctx, file)
			files = append(files, innerFiles...)
			links = append(links, innerLinks...)
			err = errors.Join(err, innerErr)
			continue
		}
		files = append(files, file)
		if strings.HasPrefix(about, linkMode) {
			links = append(links, file)
		}
	}
	return files, links, err
}

func (r *Repository) untracked(ctx context.Context) ([]string, error) {
	return r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// FilesAt lists the files of a commit.
func (r *Repository) FilesAt(ctx context.Context, commit string) ([]string, error) {
	return r.list(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
}

// TextAt is the content that a file has in a commit.
func (r *Repository) TextAt(ctx context.Context, commit, path string) (string, error) {
	return r.run(ctx, "cat-file", "blob", commit+":"+path)
}

// HasHad reports whether a commit, or any in its history, has a file.
func (r *Repository) HasHad(ctx context.Context, commit, file string) (bool, error) {
	var found string
	isFound := func() (_ bool, err error) {
		found, err = r.run(ctx, "rev-list", "--max-count=1", commit, "--", ":(literal)"+file)
		return found != "", err
	}
	err := r.deepenUntil(ctx, "the history of "+file, isFound, commit)
	return found != "", err
}

// Change is a path that differs. A rename is two changes, and a submodule's new commit is one.
type Change struct {
	Path                          string
	Deleted, WasLink, IsUntracked bool
	isSubmodule                   bool
}

// Changes compares two commits.
func (r *Repository) Changes(ctx context.Context, from, to string) ([]Change, error) {
	return r.diff(ctx, from, to)
}

// ChangesOnTheWay lists each path in which any commit of a branch, up to its tip, differs from an earlier commit. So it also
// has what was changed and changed back. It is empty if that commit is not in the tip's history.
func (r *Repository) ChangesOnTheWay(ctx context.Context, commit, tip string) ([]Change, error) {
	line, err := r.CommitsBetween(ctx, commit, tip, -1)
	if err != nil {
		return nil, err
	}
	// If a merge has brought the commit in, the branch's commits before that merge do not follow it.
	descendants, err := r.run(ctx, "rev-list", "--ancestry-path", commit+".."+tip, "--")
	line = slices.DeleteFunc(line, func(id string) bool { return !strings.Contains(descendants, id) })
	if len(line) == 0 || err != nil {
		return nil, err
	}
	oldest := line[len(line)-1]
	first, firstErr := r.diff(ctx, commit, oldest)
	rest, restErr := r.changesOf(ctx, "log", "--first-parent", "-m", "--format=", "--no-show-signature", oldest+".."+tip)
	return append(first, rest...), errors.Join(firstErr, restErr)
}

// Renames has the earlier path of each file that git takes to have been moved between two commits.
func (r *Repository) Renames(ctx context.Context, from, to string) (map[string]string, error) {
	fields, err := r.list(ctx, "diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", from, to, "--")
	earlier := map[string]string{}
	// Each has three fields: its similarity, and both paths.
	for i := 0; i+2 < len(fields); i += 3 {
		earlier[fields[i+2]] = fields[i+1]
	}
	return earlier, err
}

// CommitsTouching lists those between a commit id and a tip, on any branch, that change a file of one of the names.
func (r *Repository) CommitsTouching(ctx context.Context, commit, tip string, names []string) ([]string, error) {
	if _, err := r.CommitsBetween(ctx, commit, tip, 1); err != nil {
		return nil, err
	}
	commits, err := r.run(ctx, slices.Concat([]string{"rev-list", "--full-history", commit + ".." + tip, "--"}, anywhere(names))...)
	return strings.Fields(commits), err
}

func anywhere(names []string) (pathspecs []string) {
	for _, name := range names {
		pathspecs = append(pathspecs, ":(glob)**/"+name)
	}
	return pathspecs
}

// HasHadLine reports whether a file of one of the names has ever had a line that matches an extended regular expression.
func (r *Repository) HasHadLine(ctx context.Context, commit, expression string, names []string) (bool, error) {
	var found string
	isFound := func() (_ bool, err error) {
		found, err = r.run(ctx, slices.Concat([]string{"log", "--max-count=1", "--format=%H", "-G" + expression, commit, "--"}, anywhere(names))...)
		return found != "", err
	}
	err := r.deepenUntil(ctx, "the history of "+names[0], isFound, commit)
	return found != "", err
}

// HasNeverLostLine reports whether the checkout has all its history, and that shows no edit or deletion of a line in a
// file of one of the names. It fetches nothing.
func (r *Repository) HasNeverLostLine(ctx context.Context, names []string) bool {
	args := []string{"log", "--max-count=1", "--format=%H", "--no-renames", "--diff-filter=MD", "HEAD", "--"}
	found, err := r.run(ctx, append(args, anywhere(names)...)...)
	return found == "" && err == nil && !r.isShallow(ctx)
}

// Edits lists what is not committed, also within submodules.
func (r *Repository) Edits(ctx context.Context) ([]Change, error) { return r.editsSince(ctx, "HEAD") }

func (r *Repository) editsSince(ctx context.Context, commit string) (edits []Change, err error) {
	listing := task.Start(func() ([]string, error) { return r.untracked(ctx) })
	changes, diffErr := r.diff(ctx, commit)
	untracked, untrackedErr := listing.Wait()
	for _, file := range untracked {
		edits = append(edits, Change{Path: file, IsUntracked: true})
	}
	for _, change := range changes {
		edits = append(edits, r.editsWithin(ctx, commit, change)...)
	}
	return edits, errors.Join(diffErr, untrackedErr)
}

// editsWithin names the files of a changed submodule where it can. Any other change stands for itself.
func (r *Repository) editsWithin(ctx context.Context, commit string, change Change) []Change {
	if !change.isSubmodule || r.submodule(change.Path) == nil {
		return []Change{change}
	}
	recorded, recordErr := r.run(ctx, "rev-parse", commit+":"+change.Path)
	edits, err := r.submodule(change.Path).editsSince(ctx, strings.TrimSpace(recorded))
	if err != nil || recordErr != nil {
		return []Change{change}
	}
	for i := range edits {
		edits[i].Path = path.Join(change.Path, edits[i].Path)
	}
	return edits
}

func (r *Repository) diff(ctx context.Context, commits ...string) ([]Change, error) {
	return r.changesOf(ctx, "diff", commits...)
}

func (r *Repository) changesOf(ctx context.Context, command string, more ...string) (changes []Change, err error) {
	args := append([]string{command, "-z", "--raw", "--no-renames", "--ignore-submodules=none"}, more...)
	fields, err := r.list(ctx, append(args, "--")...)
	// Each change has two fields: ":OLDMODE NEWMODE OLDOBJECT NEWOBJECT STATUS", and the path.
	for i := 0; i+1 < len(fields); i += 2 {
		about := fields[i]
		changes = append(changes, Change{
			Path:        fields[i+1],
			Deleted:     strings.HasSuffix(about, " D"),
			WasLink:     strings.HasPrefix(about, ":"+linkMode),
			isSubmodule: strings.HasPrefix(about, ":"+submoduleMode),
		})
	}
	return changes, err
}
