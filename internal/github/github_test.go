package github

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	gogithub "github.com/google/go-github/v60/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const pull = testlab.PullNumber

func connect(t *testing.T, path string) (*Client, *testlab.GitHub) {
	server := testlab.NewGitHub(t)
	client, err := New(environ.Env{"GITHUB_REPOSITORY": "octo/infra", "GITHUB_API_URL": server.URL + path}, testlab.WorkflowToken, http.DefaultTransport)
	require.NoError(t, err)
	client.FirstDelay = time.Millisecond
	return client, server
}

func comment(commit string, run int64, text string) Comment {
	return Comment{Marker: Marker{ID: "id", Commit: commit, Run: run}, Text: text, Edit: true, OfHead: true}
}

func TestOnlyOurOwnCommentIsEditedOnAnyPage(t *testing.T) {
	client, server := connect(t, "")
	forged := Marker{ID: "id"}.wrap("theirs", "Zm9yZ2Vk")
	for range 150 {
		server.AddComment("stranger", forged)
	}
	server.AddComment(testlab.Bot, "quoted:\n"+forged)
	require.NoError(t, client.Comment(t.Context(), pull, comment("a", 1, "first")))
	require.NoError(t, client.Comment(t.Context(), pull, comment("a", 1, "second")))
	require.Len(t, server.Comments, 152)
	assert.True(t, strings.HasSuffix(server.Comments[151].Body, "second"))
	posted, err := client.Posted(t.Context(), pull, "")
	require.NoError(t, err)
	assert.Empty(t, posted.Records["id"])

	require.NoError(t, client.Comment(t.Context(), pull, Comment{Marker: Marker{ID: "id"}}))
	assert.Len(t, server.Comments, 153)
}

func TestOlderCommitLeavesANewerComment(t *testing.T) {
	client, server := connect(t, "")
	server.Head = "new"
	require.NoError(t, client.Comment(t.Context(), pull, comment("new", 1, "")))
	require.ErrorIs(t, client.Comment(t.Context(), pull, comment("old", 2, "")), ErrOutdated)
	server.Head = "newest"
	require.ErrorIs(t, client.Comment(t.Context(), pull, comment("old", 0, "")), ErrOutdated)
	require.NoError(t, client.Comment(t.Context(), pull, comment("newest", 0, "")))
	require.NoError(t, client.Comment(t.Context(), pull, Comment{Marker: Marker{ID: "id", Commit: "of-another-event", Run: 3}, Edit: true}))
}

func TestTwoFirstCommentsBecomeOne(t *testing.T) {
	for head, want := range map[string]string{"ours": "our text", "theirs": "their text"} {
		client, server := connect(t, "")
		server.Head = head
		server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == http.MethodPost && r.URL.Path != "/graphql" { // The other run is a moment faster.
				body := Marker{ID: "id", Commit: "theirs"}.wrap("their text", "")
				server.Comments = []*testlab.Post{{ID: 1, User: testlab.User{Login: testlab.Bot}, Body: body, Pull: pull}}
			}
			serve.ServeHTTP(w, r)
		}
		require.NoError(t, client.Comment(t.Context(), pull, comment("ours", 1, "our text")))
		require.Len(t, server.Comments, 1)
		assert.True(t, strings.HasSuffix(server.Comments[0].Body, want), head)
	}
}

func TestRetriesNeverPostTwice(t *testing.T) {
	client, server := connect(t, "")
	posts := 0
	server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method != http.MethodPost || r.URL.Path == "/graphql" {
			serve.ServeHTTP(w, r)
			return
		}
		posts++
		if posts == 1 {
			w.Header().Set("Retry-After", "0")
			w.Header().Set("X-Ratelimit-Remaining", "0")
			w.Header().Set("X-Ratelimit-Reset", "99999999999")
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serve.ServeHTTP(httptest.NewRecorder(), r) // It is stored, and the reply is lost.
		w.WriteHeader(http.StatusBadGateway)
	}
	require.NoError(t, client.Comment(t.Context(), pull, comment("a", 1, "text")))
	require.NoError(t, client.SyncIssues(t.Context(), Issue{Marker: Marker{ID: "id"}, Open: true}))
	assert.Len(t, server.Comments, 1)
	assert.Len(t, server.Issues, 1)
}

func TestEnterpriseServerWithAPersonalToken(t *testing.T) {
	client, server := connect(t, "/api/v3")
	server.AddComment("someone", Marker{ID: "id"}.wrap("earlier", ""))
	server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.URL.Path == "/api/v3/user" {
			serve = testlab.Answer(http.StatusOK, testlab.User{Login: "someone"})
		}
		http.StripPrefix("/api/v3", serve).ServeHTTP(w, r)
	}
	require.NoError(t, client.Comment(t.Context(), pull, comment("a", 1, "later")))
	assert.Len(t, server.Comments, 1)
	assert.Equal(t, server.URL+"/api/graphql", client.graphQL)
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	client, server := connect(t, "")
	elsewhere := testlab.NewHost(t, nil)
	server.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}
	_, err := client.Head(t.Context(), pull)
	require.Error(t, err)
	assert.Empty(t, elsewhere.Requests()[0].Header.Get("Authorization"))
}

// Comments that earlier releases wrote must still be found.
func TestVersion1MarkerIsStillRead(t *testing.T) {
	id := testlab.SHA256([]byte("shop/dev\x00preview\x00"))[:32]
	body := "<!-- stackhand:v1 id=" + id + " commit=abc run=7 post=ABCDEFGH -->\r\ntext\r\n<!-- stackhand-record:v1 cmVjb3Jk -->"
	assert.Equal(t, Marker{ID: MarkerID("shop/dev", "preview", ""), Commit: "abc", Run: 7}, parseMarker(body))
	assert.Equal(t, "cmVjb3Jk", parseRecord(body))
	assert.Empty(t, parseRecord(body+"\n```"))
}

func TestVersion1LineOfManyRecordsIsStillRead(t *testing.T) {
	key := testlab.SHA256([]byte("infra"))[:32]
	body := "text\r\n<!-- stackhand-records:v1 key=" + key + " cmVjb3Jkcw== -->\r\n"
	assert.Equal(t, "cmVjb3Jkcw==", parseBundle(body, "infra"))
	assert.Empty(t, parseBundle(body, "another comment-key"))
}

func TestJudgeFailure(t *testing.T) {
	client := &Client{FirstDelay: time.Second}
	for name, c := range map[string]struct {
		status           int
		header           http.Header
		message          string
		wait             time.Duration
		final, forbidden bool
	}{
		"a server fault":               {status: 502},
		"a success with a broken body": {status: 200},
		"a limit that names a time":    {status: 429, header: http.Header{"Retry-After": {"7"}}, wait: 7 * time.Second},
		"a limit that names no time":   {status: 429, wait: 20 * time.Second},
		"a missing permission":         {status: 403, final: true, forbidden: true},
		"a wrong number":               {status: 404, final: true},
		"a secondary limit":            {status: 403, message: "a secondary rate limit", wait: time.Minute},
		"a bad request":                {status: 422, final: true},
	} {
		t.Run(name, func(t *testing.T) {
			reply := &gogithub.Response{Response: &http.Response{StatusCode: c.status, Header: c.header}}
			wait, final := client.judgeFailure(reply, errors.New(c.message), 2)
			assert.Equal(t, c.wait, wait)
			assert.Equal(t, c.final, final != nil)
			assert.Equal(t, c.forbidden, errors.Is(final, ErrForbidden))
		})
	}
}

func TestOnlyOneCallWaitsOutAnOutage(t *testing.T) {
	client, server := connect(t, "")
	server.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) }
	for range 10 {
		_, err := client.Head(t.Context(), pull)
		assert.True(t, MayPass(err))
	}
	assert.Equal(t, attempts+9, server.Requests)
	client.connection.gaveUp = time.Now().Add(-time.Hour)
	_, err := client.Head(t.Context(), pull)
	require.Error(t, err)
	assert.Equal(t, attempts+10, server.Requests, "a slow stack does not wait again")
	server.Change(func() { server.Intercept = nil })
	_, err = client.Head(t.Context(), pull)
	require.NoError(t, err)
	isDown, _ := client.connection.outage()
	assert.False(t, isDown)

	client, _ = connect(t, "")
	tries := 0
	client.http.Transport = roundTripper(func(*http.Request) (*http.Response, error) {
		tries++
		return nil, os.ErrDeadlineExceeded
	})
	for range 10 {
		_, err := client.Head(t.Context(), pull)
		assert.True(t, MayPass(err))
	}
	assert.Equal(t, attempts, tries)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
