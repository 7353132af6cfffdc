package git

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func open(t *testing.T, dir string, more environ.Env, token string) *Repository {
	env := environ.Env{"PATH": os.Getenv("PATH"), "GIT_CONFIG_GLOBAL": os.DevNull}
	repository, err := Open(t.Context(), dir, Access{Env: env.With(more), Token: token})
	require.NoError(t, err)
	return repository
}

func shallowClone(t *testing.T, origin string) string {
	dir := t.TempDir()
	testlab.Git(t, dir, "clone", "--depth=1", "file://"+origin, ".")
	return dir
}

func TestLackingACommitIsNotTheSameAsFailingToFetchIt(t *testing.T) {
	origin := t.TempDir()
	first := testlab.Commit(t, origin)
	testlab.Commit(t, origin)
	dir := shallowClone(t, origin)
	repository := open(t, dir, nil, "")
	require.ErrorIs(t, repository.ObtainCommit(t.Context(), strings.Repeat("f", 40)), ErrUnknownRevision)
	assert.True(t, repository.isShallow(t.Context()), "the server's answer is enough")

	testlab.Git(t, dir, "remote", "set-url", "origin", t.TempDir())
	err := repository.ObtainCommit(t.Context(), first)
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrUnknownRevision)
}

func TestAncestryInAShallowCheckout(t *testing.T) {
	origin := t.TempDir()
	first := testlab.Commit(t, origin)
	testlab.Git(t, origin, "switch", "--create", "topic")
	testlab.Write(t, origin+"/topic", "")
	topic := testlab.Commit(t, origin)
	testlab.Git(t, origin, "switch", "main")
	var head string
	for range 55 {
		head = testlab.Commit(t, origin)
	}
	for pair, want := range map[[2]string]bool{{first, head}: true, {head, first}: false, {topic, head}: false, {head, topic}: false} {
		dir := shallowClone(t, origin)
		repository := open(t, dir, nil, "")
		require.NoError(t, errors.Join(repository.ObtainCommit(t.Context(), pair[0]), repository.ObtainCommit(t.Context(), pair[1])))
		testlab.Git(t, dir, "remote", "set-url", "origin", t.TempDir())
		_, err := repository.IsAncestor(t.Context(), pair[0], pair[1])
		require.Error(t, err, "without the commits between, there is no answer")

		testlab.Git(t, dir, "remote", "set-url", "origin", "file://"+origin)
		isAncestor, err := repository.IsAncestor(t.Context(), pair[0], pair[1])
		require.NoError(t, err)
		assert.Equal(t, want, isAncestor)
	}
}

func TestNoCommitIsMissedWhereShallowHistoriesMeetThroughAMerge(t *testing.T) {
	origin := t.TempDir()
	deployed := testlab.Commit(t, origin)
	oldest := testlab.Commit(t, origin)
	for range 55 {
		testlab.Commit(t, origin)
	}
	testlab.Git(t, origin, "switch", "--create", "topic", deployed)
	testlab.Write(t, origin+"/topic", "")
	testlab.Commit(t, origin)
	testlab.Git(t, origin, "switch", "main")
	testlab.Git(t, origin, "merge", "--no-edit", "topic")
	repository := open(t, shallowClone(t, origin), nil, "")
	commits, err := repository.CommitsBetween(t.Context(), deployed, repository.Resolve(t.Context(), "HEAD"), 100)
	require.NoError(t, err)
	assert.Len(t, commits, 57)
	assert.Contains(t, commits, oldest)
}

func TestTokenFetchesFromItsOwnServerOnly(t *testing.T) {
	origin := t.TempDir()
	first := testlab.Commit(t, origin)
	testlab.Commit(t, origin)
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + origin, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if password != "the-token" || len(r.Header["Authorization"]) > 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	dir := shallowClone(t, origin)
	testlab.Git(t, dir, "remote", "set-url", "origin", server.URL+"/.git")
	testlab.Git(t, dir, "config", "http."+server.URL+"/.extraheader", "Authorization: Basic expired")

	require.Error(t, open(t, dir, environ.Env{"GITHUB_SERVER_URL": "https://github.example"}, "the-token").ObtainCommit(t.Context(), first))
	require.NoError(t, open(t, dir, environ.Env{"GITHUB_SERVER_URL": server.URL}, "the-token").ObtainCommit(t.Context(), first))
	assert.NotContains(t, testlab.Read(t, dir+"/.git/config"), "x-access-token")
}

func TestCheckoutOfAnotherUserIsRead(t *testing.T) {
	dir := t.TempDir()
	testlab.Write(t, dir+"/inner/file", "")
	testlab.Commit(t, dir)
	repository := open(t, dir+"/inner", environ.Env{"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}, "")
	files, _, err := repository.Files(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"inner/file"}, files)
}
