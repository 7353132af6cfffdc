package testlab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"unicode/utf8"
)

// PullNumber is the one pull request of the test repository.
const PullNumber = 12

// Bot is the user of a workflow's token.
const Bot = "github-actions[bot]"

// User is an author.
type User struct {
	Login string `json:"login"`
}

// Post is a comment or an issue.
type Post struct {
	ID     int    `json:"id"`
	Number int    `json:"number"`
	User   User   `json:"user"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	State  string `json:"state"`
}

// GitHub is the API of the repository octo/infra. Change its fields within Change.
type GitHub struct {
	URL              string
	Comments, Issues []*Post
	Head             string
	Merged, ReadOnly bool
	// Intercept may answer a request itself. serve gives the usual answer.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)

	mu sync.Mutex
}

// NewGitHub starts the server.
func NewGitHub(t testing.TB) *GitHub {
	g := &GitHub{}
	routes := g.routes()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		switch {
		case r.Method == http.MethodConnect || r.URL.IsAbs():
			t.Errorf("something asked for the outside host %s", r.Host)
			w.WriteHeader(http.StatusNotFound)
		case r.Header.Get("Authorization") != "Bearer "+WorkflowToken:
			w.WriteHeader(http.StatusUnauthorized)
		case g.ReadOnly && r.Method != http.MethodGet && r.URL.Path != "/graphql":
			Reply(w, http.StatusForbidden, map[string]string{"message": "Resource not accessible by integration"})
		case g.Intercept != nil:
			g.Intercept(w, r, routes)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

// Change runs change while no request is served.
func (g *GitHub) Change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

// AddComment posts as any user.
func (g *GitHub) AddComment(login, body string) {
	g.Change(func() {
		post := &Post{ID: len(g.Comments) + 1, User: User{Login: login}, Body: body}
		g.Comments = append(g.Comments, post)
	})
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Answer is a handler that always gives the same JSON.
func Answer(status int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { Reply(w, status, body) }
}

func (g *GitHub) routes() http.Handler {
	const repo = "/repos/octo/infra"
	pull := func() any {
		about := map[string]any{"number": PullNumber, "state": "open", "head": map[string]string{"sha": g.Head}}
		if g.Merged {
			about["state"] = "closed"
			about["merged_at"] = "2026-01-02T03:04:05Z"
		}
		return about
	}
	mux := http.NewServeMux()
	mux.Handle("GET /user", Answer(http.StatusForbidden, map[string]string{"message": "Resource not accessible by integration"}))
	mux.Handle("POST /graphql", Answer(http.StatusOK, json.RawMessage(`{"data":{"viewer":{"login":"`+Bot+`"}}}`)))
	mux.HandleFunc(fmt.Sprintf("GET %s/pulls/%d", repo, PullNumber), func(w http.ResponseWriter, _ *http.Request) { Reply(w, http.StatusOK, pull()) })
	mux.HandleFunc("GET "+repo+"/commits/{sha}/pulls", func(w http.ResponseWriter, _ *http.Request) { Reply(w, http.StatusOK, []any{pull()}) })
	servePosts(mux, fmt.Sprintf("%s/issues/%d/comments", repo, PullNumber), repo+"/issues/comments/{id}", &g.Comments)
	servePosts(mux, repo+"/issues", repo+"/issues/{id}", &g.Issues)
	return mux
}

// servePosts lets a client list, create and edit posts of one kind.
func servePosts(mux *http.ServeMux, listPath, itemPath string, posts *[]*Post) {
	mux.HandleFunc("GET "+listPath, func(w http.ResponseWriter, r *http.Request) { page(w, r, *posts) })
	mux.HandleFunc("POST "+listPath, func(w http.ResponseWriter, r *http.Request) {
		id := len(*posts) + 1
		post := &Post{ID: id, Number: id, User: User{Login: Bot}, State: "open"}
		accepted := edit(w, r, post)
		if accepted {
			*posts = append(*posts, post)
		}
	})
	mux.HandleFunc("PATCH "+itemPath, func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		edit(w, r, (*posts)[id-1])
	})
}

func edit(w http.ResponseWriter, r *http.Request, post *Post) bool {
	edited := *post
	err := json.NewDecoder(r.Body).Decode(&edited)
	if err != nil || utf8.RuneCountInString(edited.Body) > 65_536 {
		Reply(w, http.StatusUnprocessableEntity, map[string]string{"message": "Body is too long"})
		return false
	}
	*post = edited
	Reply(w, http.StatusOK, post)
	return true
}

func page(w http.ResponseWriter, r *http.Request, posts []*Post) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	pages := slices.Collect(slices.Chunk(posts, 100))
	if number < len(pages) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, number+1))
	}
	if number > len(pages) {
		Reply(w, http.StatusOK, []*Post{})
		return
	}
	Reply(w, http.StatusOK, pages[number-1])
}
