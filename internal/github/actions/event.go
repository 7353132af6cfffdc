package actions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/textfile"
)

const maxEventSize = 32 << 20

// Event is the part of the triggering event that matters here.
type Event struct {
	Name        string       `json:"-"`
	Before      string       `json:"before"`
	PullRequest *PullRequest `json:"pull_request"`
	MergeGroup  *MergeGroup  `json:"merge_group"`
	Repository  struct {
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
	Action string `json:"action"`
	// Inputs are those of a manual run. A choice or a switch may come as text or as its own type.
	Inputs map[string]any `json:"inputs"`
	// These two are for issue_comment.
	Issue   *Issue   `json:"issue"`
	Comment *Comment `json:"comment"`
}

// Issue is what a comment is on. GitHub counts a pull request as an issue too.
type Issue struct {
	Number int
	// PullRequest is nil for a real issue.
	PullRequest *struct{} `json:"pull_request"`
}

// Comment is the comment of an event.
type Comment struct {
	ID   int64
	Body string
	User struct{ Login string }
	// The times stay text, so that one in an unknown format cannot make the whole event unreadable.
	CreatedAt string `json:"created_at"`
	UpdatedAt string `json:"updated_at"`
}

// MergeGroup is the merge queue's entry of an event.
type MergeGroup struct {
	BaseSHA string `json:"base_sha"`
	HeadRef string `json:"head_ref"`
}

// PullRequest is the pull request of an event.
type PullRequest struct {
	Number     int
	Head, Base struct {
		SHA  string
		Repo struct {
			FullName string `json:"full_name"`
		}
	}
}

// ReadEvent reads the triggering event. Outside Actions it is empty.
func ReadEvent(env environ.Env) (Event, error) {
	event := Event{Name: env["GITHUB_EVENT_NAME"]}
	text, err := textfile.Read(env["GITHUB_EVENT_PATH"], maxEventSize)
	if errors.Is(err, fs.ErrNotExist) {
		return event, nil
	}
	if err != nil {
		return event, unreadableEvent(err)
	}
	if err := json.Unmarshal([]byte(text), &event); err != nil {
		return Event{Name: event.Name}, unreadableEvent(err)
	}
	return event, nil
}

func unreadableEvent(err error) error {
	return fmt.Errorf("cannot read the event in GITHUB_EVENT_PATH: %w", err)
}

// RunID grows with each run of any workflow, and stays the same for a re-run.
func RunID(env environ.Env) int64 {
	id, _ := strconv.ParseInt(env["GITHUB_RUN_ID"], 10, 64)
	return id
}

// RunURL links to this workflow run, if there is one.
func RunURL(env environ.Env) string {
	if env["GITHUB_REPOSITORY"] == "" || RunID(env) == 0 {
		return ""
	}
	server := strings.TrimSuffix(cmp.Or(env["GITHUB_SERVER_URL"], "https://github.com"), "/")
	return fmt.Sprintf("%s/%s/actions/runs/%d", server, env["GITHUB_REPOSITORY"], RunID(env))
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// ActionSourceURL is where the files of the running action can be read. It is "" for one that is used from a folder, and on
// an enterprise's own server, which may have taken the action from github.com.
func ActionSourceURL(env environ.Env) string {
	repository := env["GITHUB_ACTION_REPOSITORY"]
	ref := env["GITHUB_ACTION_REF"]
	// Within a composite action, these variables can be those of the wrapper.
	isOurs := strings.EqualFold(path.Base(repository), "stackhand")
	if !isOurs || env["GITHUB_SERVER_URL"] != "https://github.com" || ref == "" || !plainPath.MatchString(repository+ref) {
		return ""
	}
	return "https://github.com/" + repository + "/blob/" + ref
}

// APIURL is the root of GitHub's REST API, without a trailing slash.
func APIURL(env environ.Env) string {
	return strings.TrimSuffix(cmp.Or(env["GITHUB_API_URL"], "https://api.github.com"), "/")
}
