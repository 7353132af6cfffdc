// Package git asks a checkout which files it has, which have changed, and how its commits are related.
//
// A question has three answers. An error means "cannot tell", unless it is ErrUnknownRevision, which is a plain no.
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
	"github.com/stackhand/stackhand/internal/base/fspath"
)

// ErrNoRepository means that a folder is not in a git checkout.
var ErrNoRepository = errors.New("is not a git checkout")

// Access is what git runs with.
type Access struct {
	Env environ.Env
	// Token is for the server in GITHUB_SERVER_URL, if the checkout's own credentials do not do. It may be "".
	Token string
}

// Repository is a checkout. Paths are relative to Root, with forward slashes.
type Repository struct {
	Root   string
	access Access
}

// Open finds the checkout that dir is in. For a submodule, that is the outermost one of the job's workspace, because
// events, pull requests and deploys all name commits of that one.
func Open(ctx context.Context, dir string, access Access) (*Repository, error) {
	access.Env = access.Env.With(environ.Env{"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"})
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	r := &Repository{Root: nearestRoot(resolved), access: access}
	if r.Root == "" {
		return nil, fmt.Errorf("%s %w", dir, ErrNoRepository)
	}
	_, err = r.run(ctx, "rev-parse", "--git-dir")
	if errors.Is(err, exec.ErrNotFound) || says(err, "not a git repository") {
		return nil, fmt.Errorf("%s %w", dir, ErrNoRepository)
	}
	if err != nil {
		return nil, err
	}
	return r.outermost(ctx), nil
}

// nearestRoot is "" if no folder from dir upwards has a repository.
func nearestRoot(dir string) string {
	for folder := range fspath.Upwards(dir) {
		if fspath.Exists(folder, ".git") {
			return folder
		}
	}
	return ""
}

func (r *Repository) outermost(ctx context.Context) *Repository {
	if r.access.Env["GITHUB_WORKSPACE"] == "" {
		return r
	}
	workspace, _ := filepath.EvalSymlinks(r.access.Env["GITHUB_WORKSPACE"])
	outer := &Repository{Root: nearestRoot(filepath.Dir(r.Root)), access: r.access}
	inWorkspace, err := filepath.Rel(workspace, outer.Root)
	if err != nil || !filepath.IsLocal(inWorkspace) || outer.Root == r.Root {
		return r
	}
	inOuter, _ := filepath.Rel(outer.Root, r.Root)
	entry, _ := outer.run(ctx, "ls-files", "--stage", "--", ":(literal)"+filepath.ToSlash(inOuter))
	if !strings.HasPrefix(entry, submoduleMode) {
		return r
	}
	return outer.outermost(ctx)
}

func (r *Repository) run(ctx context.Context, args ...string) (string, error) {
	return r.runWith(ctx, nil, args...)
}

func (r *Repository) runWith(ctx context.Context, env environ.Env, args ...string) (string, error) {
	// In a container job the checkout belongs to another user. Git refuses such a repository if it has had to search for it,
	// and not every version obeys safe.directory on the command line.
	named := []string{"--git-dir=" + filepath.Join(r.Root, ".git"), "--work-tree=" + r.Root}
	cmd := exec.CommandContext(ctx, "git", append(named, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir = r.Root
	cmd.Env = r.access.Env.With(env).List()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // A process that git leaves behind may keep its output open.
	err := cmd.Run()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), errors.Join(ctx.Err(), err))
	}
	return stdout.String(), nil
}

// says reports whether git has failed with some words.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// list runs a command that ends each item with a NUL.
func (r *Repository) list(ctx context.Context, args ...string) ([]string, error) {
	text, err := r.run(ctx, args...)
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 }), err
}
