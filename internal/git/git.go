// Package git asks a checkout which files it has, and which have changed.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
)

// linkMode is the file mode that git gives a symbolic link.
const linkMode = "120000"

// ErrNoRepository means that a folder is not in a git checkout.
var ErrNoRepository = errors.New("is not a git checkout")

// Repository is a checkout. Paths are relative to Root, with forward slashes.
type Repository struct {
	Root string
	env  environ.Env
}

// Open finds the checkout that dir is in.
func Open(ctx context.Context, dir string, env environ.Env) (*Repository, error) {
	r := &Repository{Root: dir, env: env.With(environ.Env{"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"})}
	root, err := r.run(ctx, "rev-parse", "--show-toplevel")
	gitIsMissing := errors.Is(err, exec.ErrNotFound)
	isOutsideCheckout := err != nil && strings.Contains(err.Error(), "not a git repository")
	if gitIsMissing || isOutsideCheckout {
		return nil, fmt.Errorf("%s %w", dir, ErrNoRepository)
	}
	r.Root = filepath.Clean(strings.TrimSpace(root))
	return r, err
}

func (r *Repository) run(ctx context.Context, args ...string) (string, error) {
	// In a container job the checkout belongs to another user, and git refuses to read it unless it is declared safe.
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "safe.directory=*"}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir = r.Root
	cmd.Env = r.env.List()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // A process that git leaves behind may keep its output open.
	err := cmd.Run()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), errors.Join(ctx.Err(), err))
	}
	return stdout.String(), nil
}

// list runs a command that ends each item with a NUL.
func (r *Repository) list(ctx context.Context, args ...string) ([]string, error) {
	text, err := r.run(ctx, args...)
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 }), err
}

// IsSparse reports whether tracked files may be missing from the working tree on purpose.
func (r *Repository) IsSparse(ctx context.Context) bool {
	setting, _ := r.run(ctx, "config", "--bool", "core.sparseCheckout")
	return strings.TrimSpace(setting) == "true"
}

// Files lists what is tracked or not ignored, and which of the tracked are symbolic links.
func (r *Repository) Files(ctx context.Context) (files, links []string, err error) {
	untracked := task.Start(func() ([]string, error) { return r.untracked(ctx) })
	tracked, trackedErr := r.list(ctx, "ls-files", "-z", "--stage", "--recurse-submodules")
	files, untrackedErr := untracked.Wait()
	for _, entry := range tracked {
		// An entry is "MODE OBJECT STAGE\tPATH".
		about, path, _ := strings.Cut(entry, "\t")
		files = append(files, path)
		if strings.HasPrefix(about, linkMode) {
			links = append(links, path)
		}
	}
	return files, links, errors.Join(trackedErr, untrackedErr)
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

// Change is a path that differs. A rename is two changes.
type Change struct {
	Path             string
	Deleted, WasLink bool
}

// Changes compares two commits. With to empty, it compares from with the working tree.
func (r *Repository) Changes(ctx context.Context, from, to string) ([]Change, error) {
	args := []string{"diff", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty", from}
	var changes []Change
	if to != "" {
		args = append(args, to)
	} else {
		added, err := r.untracked(ctx)
		if err != nil {
			return nil, err
		}
		for _, path := range added {
			changes = append(changes, Change{Path: path})
		}
	}
	args = append(args, "--")
	fields, err := r.list(ctx, args...)
	// Each change has two fields: ":OLDMODE NEWMODE OLDOBJECT NEWOBJECT STATUS", and the path.
	for i := 0; i+1 < len(fields); i += 2 {
		about := fields[i]
		changes = append(changes, Change{
			Path:    fields[i+1],
			Deleted: strings.HasSuffix(about, " D"),
			WasLink: strings.HasPrefix(about, ":"+linkMode),
		})
	}
	return changes, err
}
