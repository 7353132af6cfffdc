package github

import (
	"context"
	"errors"
	"slices"
	"strings"

	gogithub "github.com/google/go-github/v60/github"
)

// MaxBody is the longest comment or issue that every GitHub accepts.
const MaxBody = 65_536

const maxTwins = 20

// ErrOutdated means that a post would replace a newer one.
var ErrOutdated = errors.New("GitHub already has a newer one")

// Comment is a report for a pull request.
type Comment struct {
	Marker       Marker
	Text, Record string
	// Bundle is the records of many stacks, and Key the comment-key under which they count.
	Bundle, Key string
	// LegacyHeading is the first line of the comment that pulumi/actions would have left, which is taken over.
	LegacyHeading string
	OfHead        bool // the marker's commit is, or was, the pull request's head
	Edit          bool // update an earlier comment rather than add one
	OnlyUpdate    bool // post nothing if there is no earlier one
	// KeepsText, if it is set, can choose the earlier comment's text over Text. The records are still the new ones.
	KeepsText func(text string, isOfSameCommit bool) bool
}

// replaces reports whether body is that of an earlier version of the comment, ours or that of pulumi/actions.
func (c Comment) replaces(body string) bool {
	if parseMarker(body).ID == c.Marker.ID {
		return true
	}
	hasLegacyHeading := c.LegacyHeading != "" && firstLine(body) == c.LegacyHeading
	return hasLegacyHeading && strings.Contains(body, "<summary>Pulumi report</summary>")
}

func (c Comment) body() string {
	body := c.Marker.wrap(c.Text, c.Record)
	if c.Bundle != "" {
		body = withBundle(body, c.Key, c.Bundle)
	}
	return body
}

// bodyInPlaceOf takes the body of the earlier comment.
func (c Comment) bodyInPlaceOf(earlier string) string {
	kept := c
	kept.Text = parseText(earlier)
	isOfSameCommit := parseMarker(earlier).Commit == c.Marker.Commit
	if c.KeepsText != nil && c.KeepsText(kept.Text, isOfSameCommit) && len(kept.body()) <= MaxBody {
		return kept.body()
	}
	return c.body()
}

// Comment posts or updates a comment.
func (c *Client) Comment(ctx context.Context, pull int, comment Comment) error {
	body := comment.body()
	if !comment.Edit && !comment.OnlyUpdate {
		return c.addComment(ctx, pull, body)
	}
	earlier, err := c.lastOwnComment(ctx, pull, comment.replaces)
	if err != nil {
		return err
	}
	if earlier == nil {
		if comment.OnlyUpdate {
			return nil
		}
		if err := c.addComment(ctx, pull, body); err != nil {
			return err
		}
		return c.removeTwins(ctx, pull, comment, body)
	}
	if c.isNewer(ctx, pull, parseMarker(earlier.GetBody()), comment) {
		return ErrOutdated
	}
	return c.editComment(ctx, earlier.GetID(), comment.bodyInPlaceOf(earlier.GetBody()))
}

func (c *Client) editComment(ctx context.Context, id int64, body string) error {
	return c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Issues.EditComment(ctx, c.owner, c.repo, id, &gogithub.IssueComment{Body: &body})
		return reply, err
	})
}

// removeTwins is for runs that have each posted the first comment at once. Only the last one would ever be updated, so
// its run deletes the others, and takes over the text of one that is about a newer commit.
func (c *Client) removeTwins(ctx context.Context, pull int, comment Comment, body string) error {
	twins, err := c.lastOwnComments(ctx, pull, maxTwins, func(other string) bool { return parseMarker(other).ID == comment.Marker.ID })
	if len(twins) < 2 {
		return err
	}
	last := twins[len(twins)-1]
	if firstLine(last.GetBody()) != firstLine(body) {
		return nil
	}
	for _, twin := range twins[:len(twins)-1] {
		marker := parseMarker(twin.GetBody())
		if c.isNewer(ctx, pull, marker, comment) {
			comment.Marker = marker
			if err := c.editComment(ctx, last.GetID(), twin.GetBody()); err != nil {
				return err
			}
		}
		err := c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
			return api.Issues.DeleteComment(ctx, c.owner, c.repo, twin.GetID())
		})
		if err != nil && !errors.Is(err, errNotFound) {
			return err
		}
	}
	return nil
}

func (c *Client) addComment(ctx context.Context, pull int, body string) error {
	exists := func() (bool, error) {
		posted, err := c.lastOwnComment(ctx, pull, func(other string) bool { return firstLine(other) == firstLine(body) })
		return posted != nil, err
	}
	create := func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Issues.CreateComment(ctx, c.owner, c.repo, pull, &gogithub.IssueComment{Body: &body})
		return reply, err
	}
	return c.createOnce(ctx, exists, create)
}

// isNewer reports whether the earlier comment is about a newer commit than ours, or has overtaken it. The commit that is
// the pull request's head now is the newer one. If neither is, the later run is taken to have the newer commit.
func (c *Client) isNewer(ctx context.Context, pull int, earlier Marker, comment Comment) bool {
	ours := comment.Marker
	if ours.isOvertakenBy(earlier) && earlier.Commit == ours.Commit {
		return true
	}
	if earlier.Commit == "" || earlier.Commit == ours.Commit {
		return false
	}
	if comment.OfHead {
		head, err := c.Head(ctx, pull)
		isEitherCommit := head == earlier.Commit || head == ours.Commit
		if err == nil && isEitherCommit {
			return head == earlier.Commit
		}
	}
	return earlier.Run > ours.Run
}

// Posted is the records that our comments on a pull request carry. Of comments with one id, only the latest counts.
type Posted struct {
	// Records and Bundles are by the comment's id.
	Records, Bundles map[string]string
	// Edited is when each comment was last written, in Unix seconds.
	Edited map[string]int64
}

// Posted reads only the bundles that were posted with the comment-key.
func (c *Client) Posted(ctx context.Context, pull int, commentKey string) (Posted, error) {
	posted := Posted{Records: map[string]string{}, Bundles: map[string]string{}, Edited: map[string]int64{}}
	hasMarker := func(body string) bool { return parseMarker(body).ID != "" }
	err := c.eachOwnComment(ctx, pull, hasMarker, func(comment *gogithub.IssueComment) {
		id := parseMarker(comment.GetBody()).ID
		posted.Edited[id] = max(comment.GetUpdatedAt().Unix(), 0)
		// A part of a text would keep the whole text in memory.
		posted.Records[id] = strings.Clone(parseRecord(comment.GetBody()))
		posted.Bundles[id] = strings.Clone(parseBundle(comment.GetBody(), commentKey))
	})
	return posted, err
}

// lastOwnComment is nil if there is none.
func (c *Client) lastOwnComment(ctx context.Context, pull int, matches func(body string) bool) (*gogithub.IssueComment, error) {
	comments, err := c.lastOwnComments(ctx, pull, 1, matches)
	if len(comments) == 0 {
		return nil, err
	}
	return comments[0], nil
}

// lastOwnComments lists up to limit comments, oldest first.
func (c *Client) lastOwnComments(ctx context.Context, pull, limit int, matches func(body string) bool) ([]*gogithub.IssueComment, error) {
	var kept []*gogithub.IssueComment
	err := c.eachOwnComment(ctx, pull, matches, func(comment *gogithub.IssueComment) {
		kept = append(kept, comment)
		kept = slices.Delete(kept, 0, max(len(kept)-limit, 0))
	})
	if err != nil {
		return nil, err
	}
	return kept, nil
}

// eachOwnComment visits the oldest first. It ignores other authors: anyone can copy a marker.
func (c *Client) eachOwnComment(ctx context.Context, pull int, matches func(body string) bool, visit func(*gogithub.IssueComment)) error {
	if pull <= 0 { // The API would list the whole repository's comments.
		return errors.New("there is no pull request")
	}
	get := func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.IssueComment, *gogithub.Response, error) {
		return api.Issues.ListComments(ctx, c.owner, c.repo, pull, &gogithub.IssueListCommentsOptions{ListOptions: page})
	}
	var login string
	var loginErr error
	err := eachOnPages(ctx, c, get, func(comment *gogithub.IssueComment) {
		if loginErr != nil || !matches(comment.GetBody()) {
			return
		}
		login, loginErr = c.ownLogin(ctx)
		if loginErr == nil && strings.EqualFold(comment.GetUser().GetLogin(), login) {
			visit(comment)
		}
	})
	return errors.Join(err, loginErr)
}
