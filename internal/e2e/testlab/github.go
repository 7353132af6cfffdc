package testlab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

// PullNumber is the pull request that the test repository starts with.
const PullNumber = 12

// Bot is the user of a workflow's token.
const Bot = "github-actions[bot]"

// User is an author.
type User struct {
	Login string `json:"login"`
	Type  string `json:"type,omitempty"`
}

// Post is a comment or an issue.
type Post struct {
	ID   int    `json:"id"`
	User User   `json:"user"`
	Body string `json:"body"`
	// Only an issue has these three.
	Number  int       `json:"number,omitempty"`
	Title   string    `json:"title,omitempty"`
	State   string    `json:"state,omitempty"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	// Pull is the pull request that a comment is on.
	Pull int `json:"-"`
}

// Pull is a pull request other than the first.
type Pull struct {
	Head, MergedAs            string
	IsClosed, IsFork, IsDraft bool
	// Target is the repository that it is for, if that is not this one.
	Target string
	// Base is a commit. BaseBranch is "main" unless it is set.
	Base, BaseBranch string
	Reviews          []Review
	ForcePushes      []time.Time
}

// GitHub is the API of the repository octo/infra. Change its fields within Change.
type GitHub struct {
	URL              string
	Comments, Issues []*Post
	// Head and Merged are about PullNumber. Without any OtherPulls, every commit belongs to it.
	Head             string
	Merged, ReadOnly bool
	OtherPulls       map[int]Pull
	// Authors has the logins of those who have made some commits. The others are nobody's.
	Authors map[string]string
	// Files has texts by "commit:path".
	Files map[string]string
	// Writers have write permission.
	Writers   []string
	Statuses  []Status
	Reactions []string
	// Requests counts them all.
	Requests int
	// Intercept may answer a request itself. serve gives the usual answer.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)

	mu sync.Mutex
	// clock is far behind the real one, so that nothing can rely on the two agreeing.
	clock time.Time
}

// NewGitHub starts the server. Each request, and each answer that is not an Intercept's own, is held to GitHub's description.
func NewGitHub(t testing.TB) *GitHub {
	g := &GitHub{OtherPulls: map[int]Pull{}, Authors: map[string]string{}, Writers: []string{Author, "writer"}, clock: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	own := g.routes()
	described := newContract(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.Requests++
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			t.Errorf("something asked for the outside host %s", r.Host)
			w.WriteHeader(http.StatusNotFound)
			return
		}
		routes := described.answering(described.checkRequest(r), own)
		switch {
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
		post := &Post{ID: nextID(g.Comments), User: User{Login: login}, Body: body, Pull: PullNumber}
		g.Comments = append(g.Comments, post)
	})
}

func nextID(posts []*Post) int {
	if len(posts) == 0 {
		return 1
	}
	return posts[len(posts)-1].ID + 1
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

func (g *GitHub) describePull(number int) object {
	pull, isOther := g.OtherPulls[number]
	isMerged := pull.MergedAs != ""
	if !isOther {
		pull.Head = g.Head
		isMerged = g.Merged
	}
	from := "octo/infra"
	if pull.IsFork {
		from = "stranger/infra"
	}
	about := object{
		"number": number, "state": "open", "user": User{Login: Author}, "merge_commit_sha": pull.MergedAs, "draft": pull.IsDraft,
		"head": object{"sha": pull.Head, "repo": object{"full_name": from}},
		"base": object{"sha": pull.Base, "ref": cmp.Or(pull.BaseBranch, "main"), "repo": object{"full_name": cmp.Or(pull.Target, "octo/infra")}},
	}
	if pull.IsClosed {
		about["state"] = "closed"
	}
	if isMerged {
		about["state"] = "closed"
		about["merged_at"] = "2026-01-02T03:04:05Z"
	}
	return about
}

func (g *GitHub) pullsOf(commit string) []object {
	if len(g.OtherPulls) == 0 {
		return []object{g.describePull(PullNumber)}
	}
	pulls := []object{}
	for number, pull := range g.OtherPulls {
		if pull.MergedAs == commit {
			pulls = append(pulls, g.describePull(number))
		}
	}
	return pulls
}

// pullIn is 0 for a request that is about no pull request.
func pullIn(r *http.Request) int {
	number, _ := strconv.Atoi(r.PathValue("pull"))
	return number
}

func (g *GitHub) routes() http.Handler {
	const repo = "/repos/octo/infra"
	mux := http.NewServeMux()
	mux.Handle("GET /user", Answer(http.StatusForbidden, map[string]string{"message": "Resource not accessible by integration"}))
	mux.Handle("POST /graphql", Answer(http.StatusOK, json.RawMessage(`{"data":{"viewer":{"login":"`+Bot+`"}}}`)))
	mux.HandleFunc("GET "+repo+"/pulls/{pull}", func(w http.ResponseWriter, r *http.Request) { Reply(w, http.StatusOK, g.describePull(pullIn(r))) })
	mux.HandleFunc("GET "+repo+"/commits/{sha}/pulls", func(w http.ResponseWriter, r *http.Request) { Reply(w, http.StatusOK, g.pullsOf(r.PathValue("sha"))) })
	mux.HandleFunc("GET "+repo+"/contents/{path...}", func(w http.ResponseWriter, r *http.Request) {
		text, isThere := g.Files[r.FormValue("ref")+":"+r.PathValue("path")]
		if !isThere {
			Reply(w, http.StatusNotFound, object{"message": "Not Found"})
			return
		}
		Reply(w, http.StatusOK, object{"type": "file", "encoding": "base64", "content": []byte(text)})
	})
	g.serveReviews(mux, repo)
	g.servePosts(mux, repo+"/issues/{pull}/comments", repo+"/issues/comments/{id}", &g.Comments)
	g.servePosts(mux, repo+"/issues", repo+"/issues/{id}", &g.Issues)
	return mux
}

// servePosts lets a client list, create and edit posts of one kind.
func (g *GitHub) servePosts(mux *http.ServeMux, listPath, itemPath string, posts *[]*Post) {
	mux.HandleFunc("GET "+listPath, func(w http.ResponseWriter, r *http.Request) {
		page(w, r, slices.DeleteFunc(slices.Clone(*posts), func(post *Post) bool { return post.Pull != pullIn(r) }))
	})
	mux.HandleFunc("POST "+listPath, func(w http.ResponseWriter, r *http.Request) {
		id := nextID(*posts)
		post := &Post{ID: id, User: User{Login: Bot}, Pull: pullIn(r), Created: g.tick(), Updated: g.clock}
		if post.Pull == 0 {
			post.Number = id
			post.State = "open"
		}
		accepted := edit(w, r, post, http.StatusCreated)
		if accepted {
			*posts = append(*posts, post)
		}
	})
	indexOf := func(r *http.Request) int {
		return slices.IndexFunc(*posts, func(post *Post) bool { return strconv.Itoa(post.ID) == r.PathValue("id") })
	}
	mux.HandleFunc("PATCH "+itemPath, func(w http.ResponseWriter, r *http.Request) {
		(*posts)[indexOf(r)].Updated = g.tick()
		edit(w, r, (*posts)[indexOf(r)], http.StatusOK)
	})
	mux.HandleFunc("DELETE "+itemPath, func(w http.ResponseWriter, r *http.Request) {
		*posts = slices.Delete(*posts, indexOf(r), indexOf(r)+1)
		w.WriteHeader(http.StatusNoContent)
	})
}

func edit(w http.ResponseWriter, r *http.Request, post *Post, status int) bool {
	edited := *post
	err := json.NewDecoder(r.Body).Decode(&edited)
	if err != nil || utf8.RuneCountInString(edited.Body) > 65_536 {
		Reply(w, http.StatusUnprocessableEntity, map[string]string{"message": "Body is too long"})
		return false
	}
	*post = edited
	Reply(w, status, post)
	return true
}

func page[T any](w http.ResponseWriter, r *http.Request, posts []T) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	pages := slices.Collect(slices.Chunk(posts, 100))
	if number < len(pages) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, number+1))
	}
	if number > len(pages) {
		Reply(w, http.StatusOK, []T{})
		return
	}
	Reply(w, http.StatusOK, pages[number-1])
}
