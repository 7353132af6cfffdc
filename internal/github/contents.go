package github

import (
	"context"
	"fmt"

	gogithub "github.com/google/go-github/v60/github"
)

// TextAt is the content that a file of the repository has in a commit.
func (w Workflow) TextAt(ctx context.Context, commit, path string) (string, error) {
	c, err := w.Client()
	if err != nil {
		return "", err
	}
	var file *gogithub.RepositoryContent
	err = c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		file, _, reply, err = api.Repositories.GetContents(ctx, c.owner, c.repo, path, &gogithub.RepositoryContentGetOptions{Ref: commit})
		return reply, err
	})
	if err != nil {
		return "", err
	}
	if file.GetType() != "file" {
		return "", fmt.Errorf("%s is not a file", path)
	}
	return file.GetContent()
}
