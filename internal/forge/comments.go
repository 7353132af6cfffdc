package forge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
)

// MaxBody is the longest comment or issue that every GitHub accepts.
const MaxBody = 65_536

// ErrOutdated means that a run for a newer commit has already commented.
var ErrOutdated = errors.New("a run for a newer commit has already commented")

// Comment is a report for a pull request.
type Comment struct {
	Marker       Marker
	Text, Record string
	// LegacyHeading is the first line of the comment that pulumi/actions would have left, which is taken over.
	LegacyHeading string
	OfHead        bool // the marker's commit is, or was, the pull request's last
	Edit          bool // update an earlier comment rather than add one
	OnlyUpdate    bool // post nothing if there is no earlier one
}

// Comment posts or updates a comment.
func (c *Client) Comment(ctx context.Context, pull int, comment Comment) error {
	var earlier *github.IssueComment
	if comment.Edit || comment.OnlyUpdate {
		var err error
		earlier, err = c.lastOwnComment(ctx, pull, func(body string) bool {
			return parseMarker(body).ID == comment.Marker.ID ||
				comment.LegacyHeading != "" && firstLine(body) == comment.LegacyHeading && strings.Contains(body, "<summary>Pulumi report</summary>")
		})
		if err != nil || earlier == nil && comment.OnlyUpdate {
			return err
		}
	}
	body := comment.Marker.wrap(comment.Text, comment.Record)
	if earlier == nil {
		return c.createOnce(ctx, func() (bool, error) {
			posted, err := c.lastOwnComment(ctx, pull, func(other string) bool { return firstLine(other) == firstLine(body) })
			return posted != nil, err
		}, func(api *github.Client) (*github.Response, error) {
			_, reply, err := api.Issues.CreateComment(ctx, c.owner, c.repo, pull, &github.IssueComment{Body: &body})
			return reply, err
		})
	}
	if c.isNewer(ctx, pull, parseMarker(earlier.GetBody()), comment) {
		return ErrOutdated
	}
	return c.do(ctx, func(api *github.Client) (*github.Response, error) {
		_, reply, err := api.Issues.EditComment(ctx, c.owner, c.repo, earlier.GetID(), &github.IssueComment{Body: &body})
		return reply, err
	})
}

// isNewer trusts the pull request's present head, and the order of the runs where that is neither commit.
func (c *Client) isNewer(ctx context.Context, pull int, earlier Marker, comment Comment) bool {
	ours := comment.Marker
	if earlier.Commit == "" || earlier.Commit == ours.Commit {
		return false
	}
	if comment.OfHead {
		if head, err := c.Head(ctx, pull); err == nil && (head == earlier.Commit || head == ours.Commit) {
			return head == earlier.Commit
		}
	}
	return earlier.Run > ours.Run
}

// Record returns the preview record in our own latest comment with the given id, or "".
func (c *Client) Record(ctx context.Context, pull int, id string) (string, error) {
	comment, err := c.lastOwnComment(ctx, pull, func(body string) bool { return parseMarker(body).ID == id })
	return parseRecord(comment.GetBody()), err
}

// lastOwnComment ignores other authors: anyone can copy a marker.
func (c *Client) lastOwnComment(ctx context.Context, pull int, matches func(body string) bool) (*github.IssueComment, error) {
	if pull <= 0 { // The API would list the whole repository's comments.
		return nil, errors.New("there is no pull request")
	}
	comments, err := allPages(ctx, c, func(api *github.Client, page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return api.Issues.ListComments(ctx, c.owner, c.repo, pull, &github.IssueListCommentsOptions{ListOptions: page})
	})
	for _, comment := range slices.Backward(comments) {
		if !matches(comment.GetBody()) {
			continue
		}
		login, err := c.ownLogin(ctx)
		if err != nil {
			return nil, err
		}
		if strings.EqualFold(comment.GetUser().GetLogin(), login) {
			return comment, nil
		}
	}
	return nil, err
}
