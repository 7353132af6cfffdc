package testlab

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Author is that of every pull request.
const Author = "author"

// Review is one of a pull request.
type Review struct {
	User      User      `json:"user"`
	State     string    `json:"state"`
	Commit    string    `json:"commit_id"`
	Submitted time.Time `json:"submitted_at"`
}

// Status is a commit status that has been set.
type Status struct {
	Commit, Context, State, Description string
	Link                                string `json:"target_url"`
}

func (g *GitHub) tick() time.Time {
	g.clock = g.clock.Add(2 * time.Second)
	return g.clock
}

// ChangePull edits one of OtherPulls.
func (g *GitHub) ChangePull(number int, change func(*Pull)) {
	g.Change(func() {
		pull := g.OtherPulls[number]
		change(&pull)
		g.OtherPulls[number] = pull
	})
}

// Review adds a verdict on the last commit of one of OtherPulls.
func (g *GitHub) Review(number int, login, state string) {
	g.ChangePull(number, func(pull *Pull) {
		pull.Reviews = append(pull.Reviews, Review{User: User{Login: login, Type: "User"}, State: state, Commit: pull.Head, Submitted: g.tick()})
	})
}

// ForcePush rewrites the branch of one of OtherPulls. As GitHub can, it makes the earlier reviews name the new head.
func (g *GitHub) ForcePush(number int, head string) {
	g.ChangePull(number, func(pull *Pull) {
		pull.Head = head
		pull.ForcePushes = append(pull.ForcePushes, g.tick())
		for i := range pull.Reviews {
			pull.Reviews[i].Commit = head
		}
	})
}

// Say posts a person's comment on a pull request, and returns its event.
func (g *GitHub) Say(number int, login, body string) (event map[string]any) {
	g.Change(func() {
		post := &Post{ID: nextID(g.Comments), User: User{Login: login}, Body: body, Pull: number, Created: g.tick(), Updated: g.clock}
		g.Comments = append(g.Comments, post)
		event = object{"action": "created", "comment": *post, "issue": object{"number": number, "pull_request": object{}}}
	})
	return event
}

func (g *GitHub) serveReviews(mux *http.ServeMux, repo string) {
	mux.Handle("GET "+repo, Answer(http.StatusOK, object{"default_branch": "main"}))
	mux.HandleFunc("GET "+repo+"/pulls/{pull}/reviews", func(w http.ResponseWriter, r *http.Request) { page(w, r, g.OtherPulls[pullIn(r)].Reviews) })
	mux.HandleFunc("GET "+repo+"/collaborators/{login}/permission", func(w http.ResponseWriter, r *http.Request) {
		permission := "read"
		if slices.Contains(g.Writers, r.PathValue("login")) {
			permission = "write"
		}
		Reply(w, http.StatusOK, object{"permission": permission})
	})
	mux.HandleFunc("GET "+repo+"/commits/{sha}", func(w http.ResponseWriter, r *http.Request) {
		Reply(w, http.StatusOK, object{"sha": r.PathValue("sha"), "author": User{Login: g.Authors[r.PathValue("sha")]}})
	})
	mux.HandleFunc("GET "+repo+"/issues/{pull}/events", func(w http.ResponseWriter, r *http.Request) {
		events := []object{{"event": "review_requested", "created_at": g.tick()}}
		for _, moment := range g.OtherPulls[pullIn(r)].ForcePushes {
			events = append(events, object{"event": "head_ref_force_pushed", "created_at": moment})
		}
		page(w, r, events)
	})
	mux.HandleFunc("GET "+repo+"/commits/{sha}/status", func(w http.ResponseWriter, r *http.Request) {
		latest := map[string]object{}
		for _, status := range g.Statuses {
			if status.Commit == r.PathValue("sha") {
				latest[status.Context] = object{"context": status.Context, "state": status.State, "description": status.Description, "target_url": status.Link}
			}
		}
		Reply(w, http.StatusOK, object{"statuses": slices.AppendSeq([]object{}, maps.Values(latest))})
	})
	// A pattern with "comments" in that place would clash with the one for a pull request's comments.
	mux.HandleFunc("GET "+repo+"/issues/{kind}/{id}", func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(g.Comments, func(post *Post) bool { return strconv.Itoa(post.ID) == r.PathValue("id") })
		if i < 0 || r.PathValue("kind") != "comments" {
			Reply(w, http.StatusNotFound, object{})
			return
		}
		Reply(w, http.StatusOK, g.Comments[i])
	})
	mux.HandleFunc("POST "+repo+"/issues/comments/{id}/reactions", func(w http.ResponseWriter, r *http.Request) {
		var reaction struct{ Content string }
		_ = json.NewDecoder(r.Body).Decode(&reaction)
		g.Reactions = append(g.Reactions, reaction.Content)
		Reply(w, http.StatusCreated, object{})
	})
	mux.HandleFunc("POST "+repo+"/statuses/{commit}", func(w http.ResponseWriter, r *http.Request) {
		status := Status{Commit: r.PathValue("commit")}
		_ = json.NewDecoder(r.Body).Decode(&status)
		g.Statuses = append(g.Statuses, status)
		Reply(w, http.StatusCreated, object{})
	})
}
