package slash

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Command{
		"/pulumi preview": {Verb: Preview},
		"\uFEFF  /PULUMI  Up\t{net,db}/Prod \r\nthanks": {Verb: Up, Pattern: "{net,db}/Prod"},
		"/pulumi release *":                             {Verb: Release, Pattern: "*"},
		"/pulumi":                                       {Verb: Help},
	} {
		command, isCommand := Parse(text)
		assert.True(t, isCommand, text)
		assert.Equal(t, want, command, text)
	}
	for _, text := range []string{"", "> /pulumi up", "`/pulumi up`", "    /pulumi up", "\t/pulumi up", "```\n/pulumi up", "please /pulumi up", "ok\n/pulumi up", "/pulumiup"} {
		_, isCommand := Parse(text)
		assert.False(t, isCommand, text)
	}
	for _, rest := range []string{"destroy", "up --yes", "up -f", "up prod now", "up $(id)", "up a;b", "up [", "help me", "up " + strings.Repeat("a", 201)} {
		command, _ := Parse("/pulumi " + rest)
		assert.NotEmpty(t, command.Mistake, rest)
		assert.Empty(t, command.Verb, rest)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/pulumi up net/*\nmore")
	f.Fuzz(func(t *testing.T, text string) {
		command, _ := Parse(text)
		assert.NotRegexp(t, `^-|[\s"'$;<>@]`, command.Pattern)
	})
}

// scene is pull request 7, with a checkout of its last commit.
type scene struct {
	*testing.T
	server *testlab.GitHub
	env    environ.Env
	dir    string
	head   string
	event  map[string]any
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, server: testlab.NewGitHub(t), dir: t.TempDir()}
	testlab.Write(t, s.dir+"/file", "")
	s.head = testlab.Commit(t, s.dir)
	testlab.Git(t, s.dir, "remote", "add", "origin", s.dir)
	s.server.ChangePull(7, func(pull *testlab.Pull) { pull.Head = s.head })
	s.env = environ.Env{"GITHUB_API_URL": s.server.URL, "GITHUB_REPOSITORY": "octo/infra", "PATH": "/usr/bin:/bin"}
	s.event = s.server.Say(7, "writer", "/pulumi up")
	return s
}

func (s *scene) workflow() github.Workflow {
	client := func() *http.Client { return &http.Client{Transport: http.DefaultTransport} }
	return github.Workflow{Settings: github.Settings{Token: testlab.WorkflowToken}, Env: s.env, HTTP: client}
}

func (s *scene) decodedEvent() actions.Event {
	event := actions.Event{Name: "issue_comment"}
	require.NoError(s, json.Unmarshal([]byte(jsontext.Compact(s.event)), &event))
	return event
}

func quiet() *actions.Log { return actions.NewLog(io.Discard, &redact.Set{}, false) }

func (s *scene) lastComment() string { return s.server.Comments[len(s.server.Comments)-1].Body }

func (s *scene) answering(path string, status int, body any) {
	s.server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if strings.HasSuffix(r.URL.Path, path) {
			serve = testlab.Answer(status, body)
		}
		serve.ServeHTTP(w, r)
	}
}

func TestCommandOfAWriterIsAuthorized(t *testing.T) {
	s := newScene(t)
	commit, err := Authorize(t.Context(), s.workflow(), s.decodedEvent(), quiet())
	require.NoError(t, err)
	assert.Equal(t, s.head, commit)
	assert.Equal(t, []string{"eyes"}, s.server.Reactions)
	request, err := Open(t.Context(), s.workflow(), s.decodedEvent(), s.dir, quiet())
	require.NoError(t, err)
	assert.Equal(t, s.head, request.Workflow.Commit())
	require.NoError(t, request.BeforeChanges(t.Context(), nil))

	s.server.ChangePull(7, func(pull *testlab.Pull) { pull.Head = "pushed" })
	assert.ErrorContains(t, request.BeforeChanges(t.Context(), nil), "has moved on")
}

func TestBothStepsRefuse(t *testing.T) {
	const unclear = "could not be checked"
	change := func(edit func(*testlab.Pull)) func(*scene) { return func(s *scene) { s.server.ChangePull(7, edit) } }
	for name, tc := range map[string]struct {
		answer string
		setUp  func(*scene)
	}{
		"a reader":           {"write permission", func(s *scene) { s.event = s.server.Say(7, "reader", "/pulumi up") }},
		"nobody":             {"write permission", func(s *scene) { s.answering("/permission", http.StatusNotFound, nil) }},
		"a fork":             {"fork", change(func(p *testlab.Pull) { p.IsFork = true })},
		"another base":       {"default branch", change(func(p *testlab.Pull) { p.BaseBranch = "release" })},
		"closed":             {"not open", change(func(p *testlab.Pull) { p.IsClosed = true })},
		"a draft":            {"is a draft", change(func(p *testlab.Pull) { p.IsDraft = true })},
		"edited at once":     {"edited", func(s *scene) { s.storeCommentAfter(time.Minute) }},
		"edited since":       {"edited", func(s *scene) { s.server.Comments[0].Body = "/pulumi preview" }},
		"deleted since":      {"deleted", func(s *scene) { s.server.Comments = nil }},
		"a flag":             {"no flags", func(s *scene) { s.event = s.server.Say(7, "writer", "/pulumi up --<b>@octocat") }},
		"no permission call": {unclear, func(s *scene) { s.answering("/permission", http.StatusForbidden, nil) }},
		"empty permission":   {unclear, func(s *scene) { s.answering("/permission", http.StatusOK, map[string]any{}) }},
		"empty pull request": {unclear, func(s *scene) { s.answering("/pulls/7", http.StatusOK, map[string]any{}) }},
		"no default branch":  {unclear, func(s *scene) { s.answering("/octo/infra", http.StatusOK, map[string]any{}) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			tc.setUp(s)
			commit, err := Authorize(t.Context(), s.workflow(), s.decodedEvent(), quiet())
			assert.Empty(t, commit)
			assert.Equal(t, tc.answer == unclear, err != nil)
			assert.Contains(t, s.lastComment(), tc.answer)
			assert.Contains(t, s.lastComment(), "docs/troubleshooting.md#not-authorized")
			assert.NotContains(t, s.lastComment(), "octocat")
			_, err = Open(t.Context(), s.workflow(), s.decodedEvent(), s.dir, quiet())
			assert.Equal(t, result.ReasonNotAuthorized, result.ReasonOf(err))
			assert.ErrorContains(t, err, tc.answer)
		})
	}
}

func TestPushBeforeTheCheckoutIsRefused(t *testing.T) {
	s := newScene(t)
	s.env[commitVariable] = s.head
	testlab.Write(t, s.dir+"/file", "pushed")
	pushed := testlab.Commit(t, s.dir)
	s.server.ChangePull(7, func(pull *testlab.Pull) { pull.Head = pushed })
	_, err := Open(t.Context(), s.workflow(), s.decodedEvent(), s.dir, quiet())
	require.ErrorContains(t, err, "has moved on", "the workflow has checked out the branch")

	delete(s.env, commitVariable)
	testlab.Git(t, s.dir, "checkout", s.head)
	_, err = Open(t.Context(), s.workflow(), s.decodedEvent(), s.dir, quiet())
	require.ErrorContains(t, err, "is not the pull request's last commit")
}

func TestWhatIsNoCommandCostsNoCall(t *testing.T) {
	for name, setUp := range map[string]func(*scene){
		"talk":        func(s *scene) { s.event = s.server.Say(7, "writer", "looks good") },
		"quoted":      func(s *scene) { s.event = s.server.Say(7, "writer", "> /pulumi up") },
		"edited":      func(s *scene) { s.event["action"] = "edited" },
		"on an issue": func(s *scene) { s.event["issue"] = map[string]any{"number": 7} },
	} {
		s := newScene(t)
		setUp(s)
		commit, err := Authorize(t.Context(), s.workflow(), s.decodedEvent(), quiet())
		require.NoError(t, err, name)
		assert.Empty(t, commit, name)
		_, err = Open(t.Context(), s.workflow(), s.decodedEvent(), s.dir, quiet())
		require.Error(t, err, name)
		assert.Zero(t, s.server.Requests, name)
	}
}

func TestHelpIsAnswered(t *testing.T) {
	s := newScene(t)
	s.event = s.server.Say(7, "reader", "/pulumi help")
	commit, err := Authorize(t.Context(), s.workflow(), s.decodedEvent(), quiet())
	require.NoError(t, err)
	assert.Empty(t, commit)
	assert.Contains(t, s.lastComment(), "`/pulumi release [PATTERN]`")
	_, isCommand := Parse(s.lastComment())
	assert.False(t, isCommand, "our own answer must start no run")
}

func TestStackIsNotDoneBeforeItsChangedUpstream(t *testing.T) {
	var ledger record.Ledger
	remainAfter := func(commit, project, leftOut string, changedElsewhere ...string) int {
		up := &Request{Command: Command{Verb: Up}, Workflow: github.Workflow{Trigger: actions.Trigger{Commit: commit}}}
		ran := result.Result{Project: project, Stack: "dev", Status: result.Succeeded, Job: &result.Job{ChangedElsewhere: changedElsewhere}}
		return up.Enter(&ledger, []deploy.Outcome{{Result: ran}}, []string{leftOut})
	}
	assert.Equal(t, 2, remainAfter("head", "app", "net/dev", "net/dev"))
	assert.Equal(t, 1, remainAfter("head", "net", "app/dev"))
	assert.Zero(t, remainAfter("head", "app", "net/dev", "net/dev"))
	assert.Equal(t, 1, remainAfter("pushed", "net", "app/dev"))
}

func (s *scene) storeCommentAfter(delay time.Duration) {
	comment := s.event["comment"].(testlab.Post)
	comment.Updated = comment.Created.Add(delay)
	s.event["comment"] = comment
}

func TestDraftIsPreviewedByACommentWhoseTimesDiffer(t *testing.T) {
	s := newScene(t)
	s.server.ChangePull(7, func(pull *testlab.Pull) { pull.IsDraft = true })
	s.event = s.server.Say(7, "writer", "/pulumi preview")
	s.storeCommentAfter(time.Second)
	commit, err := Authorize(t.Context(), s.workflow(), s.decodedEvent(), quiet())
	require.NoError(t, err)
	assert.Equal(t, s.head, commit)
}

func TestPublishedCommentsAreCommandsOnlyWhenNewAndOnAPullRequest(t *testing.T) {
	orders := 0
	for _, text := range testlab.WebhookExamples(t)["issue_comment"] {
		event := actions.Event{Name: "issue_comment"}
		require.NoError(t, json.Unmarshal(text, &event))
		event.Comment.Body = "/pulumi preview"
		event.Issue.PullRequest = &struct{}{}
		o, err := orderOf(event)
		if event.Action != "created" {
			require.ErrorIs(t, err, errNoCommand)
			continue
		}
		require.NoError(t, err)
		assert.False(t, o.isEdited || o.posted.IsZero())
		orders++
	}
	assert.NotZero(t, orders)
}
