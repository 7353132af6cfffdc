// Package forge talks to GitHub's API, on github.com and on Enterprise Server.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
)

const (
	attempts       = 5
	requestTimeout = 30 * time.Second
	pageSize       = 100
	workflowLogin  = "github-actions[bot]"
)

// ErrForbidden means that the token lacks a permission.
var ErrForbidden = errors.New("the token may not do that")

// Client works on the workflow's repository.
type Client struct {
	// FirstDelay is the wait before the first retry.
	FirstDelay time.Duration

	http        *http.Client
	base        *url.URL
	graphQL     string
	owner, repo string
	login       string
}

// tokenTransport sends the token to the API's own origin alone. go-github's would send it after any redirect.
type tokenTransport struct {
	next          http.RoundTripper
	origin, token string
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if fetch.SameOrigin(request.URL.String(), t.origin) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	return t.next.RoundTrip(request)
}

// New returns a client for the repository that env names.
func New(env environ.Env, token string, transport http.RoundTripper) (*Client, error) {
	owner, repo, _ := strings.Cut(env["GITHUB_REPOSITORY"], "/")
	base, err := url.Parse(runner.APIURL(env) + "/")
	switch {
	case token == "":
		return nil, errors.New("github-token is empty")
	case repo == "":
		return nil, errors.New("GITHUB_REPOSITORY does not name a repository")
	case err != nil:
		return nil, errors.New("GITHUB_API_URL is not a URL")
	}
	c := &Client{FirstDelay: 500 * time.Millisecond, base: base, owner: owner, repo: repo, graphQL: env["GITHUB_GRAPHQL_URL"]}
	c.http = &http.Client{Transport: tokenTransport{transport, runner.APIURL(env), token}, Timeout: requestTimeout}
	if !fetch.SameOrigin(c.graphQL, runner.APIURL(env)) {
		c.graphQL = strings.TrimSuffix(runner.APIURL(env), "/v3") + "/graphql"
	}
	return c, nil
}

// do retries a call through rate limits and server faults.
func (c *Client) do(ctx context.Context, call func(api *github.Client) (*github.Response, error)) error {
	delays := fetch.NewBackOff(c.FirstDelay)
	for attempt := 1; ; attempt++ {
		// A new client each time: one that has seen a limit refuses calls by itself, whatever Retry-After said.
		api := github.NewClient(c.http)
		api.BaseURL = c.base
		reply, err := call(api)
		if err == nil {
			return nil
		}
		var wait time.Duration
		if reply != nil && reply.Response != nil {
			var limited bool
			wait, limited = fetch.RateLimit(reply.Response, err.Error())
			switch code := reply.StatusCode; {
			case limited && wait == 0 && reply.Header.Get("Retry-After") == "" && reply.Header.Get("X-Ratelimit-Remaining") != "0":
				wait = time.Duration(attempt) * 10 * c.FirstDelay // A secondary limit that names no time.
			case limited || code >= 500 || code < 300:
			case code == http.StatusForbidden || code == http.StatusUnauthorized || code == http.StatusNotFound:
				return fmt.Errorf("%w: %w", ErrForbidden, err)
			default:
				return err
			}
		}
		if attempt == attempts || wait > fetch.LongestWait || task.Sleep(ctx, max(wait, delays.NextBackOff())) != nil {
			return err
		}
	}
}

// createOnce retries a call that is not idempotent. A lost reply may hide a success, so it looks before each retry.
func (c *Client) createOnce(ctx context.Context, exists func() (bool, error), create func(api *github.Client) (*github.Response, error)) error {
	tried := false
	var lookErr error
	err := c.do(ctx, func(api *github.Client) (*github.Response, error) {
		if tried {
			var found bool
			if found, lookErr = exists(); found || lookErr != nil {
				return nil, nil //nolint:nilerr // A failed look must end the retries, and is returned below.
			}
		}
		tried = true
		return create(api)
	})
	return cmp.Or(err, lookErr)
}

// allPages collects a list.
func allPages[T any](ctx context.Context, c *Client, get func(api *github.Client, page github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		if err := c.do(ctx, func(api *github.Client) (*github.Response, error) {
			items, reply, err := get(api, github.ListOptions{Page: page, PerPage: pageSize})
			if err == nil {
				all, page = append(all, items...), reply.NextPage
			}
			return reply, err
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// ownLogin is the user that the token acts as.
func (c *Client) ownLogin(ctx context.Context) (string, error) {
	if c.login != "" {
		return c.login, nil
	}
	var user *github.User
	err := c.do(ctx, func(api *github.Client) (reply *github.Response, err error) {
		user, reply, err = api.Users.Get(ctx, "")
		return reply, err
	})
	if !errors.Is(err, ErrForbidden) {
		c.login = user.GetLogin()
		return c.login, err
	}
	// The token of a workflow or an app may not read /user, but GraphQL names its bot.
	var answer struct {
		Data struct{ Viewer struct{ Login string } }
	}
	err = c.do(ctx, func(api *github.Client) (*github.Response, error) {
		request, err := api.NewRequest(http.MethodPost, c.graphQL, map[string]string{"query": "{ viewer { login } }"})
		if err != nil {
			return nil, err
		}
		return api.Do(ctx, request, &answer)
	})
	if err != nil && !errors.Is(err, ErrForbidden) {
		return "", err
	}
	c.login = strings.TrimSuffix(cmp.Or(answer.Data.Viewer.Login, workflowLogin), "[bot]") + "[bot]"
	return c.login, nil
}
