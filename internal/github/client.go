// Package github talks to GitHub's API, on github.com and on Enterprise Server.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v60/github"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

const (
	attempts       = 5
	requestTimeout = 30 * time.Second
	pageSize       = 100
	workflowLogin  = "github-actions[bot]"
)

var (
	// ErrForbidden means that the token lacks a permission.
	ErrForbidden = errors.New("the token may not do that")
	// errNotFound can mean that too, but only where the token may not see the repository at all.
	errNotFound = errors.New("GitHub has no such repository, pull request or commit, or none that github-token may see")
	errBadToken = errors.New("GitHub does not accept github-token")
)

// IsRefusal covers every way in which GitHub says that a call is not for this token.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrForbidden) || errors.Is(err, errNotFound) || errors.Is(err, errBadToken)
}

// badSetting is why there is no client.
type badSetting string

func (b badSetting) Error() string { return string(b) }

// MayPass reports whether a call has failed for a rate limit, or for a fault of the server or the network.
func MayPass(err error) bool {
	answer, isAnswer := errors.AsType[*gogithub.ErrorResponse](err)
	if isAnswer && answer.Response != nil && answer.Response.StatusCode == http.StatusUnprocessableEntity {
		return false
	}
	_, isOfSettings := errors.AsType[badSetting](err)
	return err != nil && !IsRefusal(err) && !errors.Is(err, ErrOutdated) && !isOfSettings
}

// Client works on the workflow's repository.
type Client struct {
	// FirstDelay is the wait before the first retry.
	FirstDelay time.Duration

	http        *http.Client
	base        *url.URL
	graphQL     string
	owner, repo string
	connection  *Connection
}

// tokenTransport sends the token only to the API's own origin. The transport of go-github would follow a redirect with it.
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
	if token == "" {
		return nil, badSetting("github-token is empty")
	}
	owner, repo, _ := strings.Cut(env["GITHUB_REPOSITORY"], "/")
	if repo == "" {
		return nil, badSetting("GITHUB_REPOSITORY does not name a repository")
	}
	apiURL := actions.APIURL(env)
	base, err := url.Parse(apiURL + "/")
	if err != nil {
		return nil, badSetting("GITHUB_API_URL is not a URL")
	}
	graphQL := env["GITHUB_GRAPHQL_URL"]
	if !fetch.SameOrigin(graphQL, apiURL) {
		graphQL = strings.TrimSuffix(apiURL, "/v3") + "/graphql"
	}
	withToken := tokenTransport{next: transport, origin: apiURL, token: token}
	return &Client{
		FirstDelay: 500 * time.Millisecond,
		http:       &http.Client{Transport: withToken, Timeout: requestTimeout},
		base:       base,
		graphQL:    graphQL,
		owner:      owner,
		repo:       repo,
		connection: NewConnection(),
	}, nil
}

// do retries a call through rate limits and server faults.
func (c *Client) do(ctx context.Context, call func(api *gogithub.Client) (*gogithub.Response, error)) error {
	delays := fetch.NewBackOff(c.FirstDelay)
	for attempt := 1; ; attempt++ {
		isDown, silence := c.connection.outage()
		if silence != nil {
			return silence
		}
		patient := *c.http
		if isDown {
			patient.Timeout = min(patient.Timeout, shortTimeout)
		}
		// A new client each time: one that has seen a limit refuses calls by itself, whatever Retry-After said.
		api := gogithub.NewClient(&patient)
		api.BaseURL = c.base
		reply, err := call(api)
		if err == nil {
			if reply != nil { // createOnce ends its retries without one.
				c.connection.noteSuccess()
			}
			return nil
		}
		wait, final := c.judgeFailure(reply, err, attempt)
		if final != nil {
			return final
		}
		if ctx.Err() != nil {
			return err
		}
		if attempt == attempts || isDown || wait > fetch.LongestWait {
			return c.connection.giveUp(err)
		}
		interrupted := task.Sleep(ctx, max(wait, delays.NextBackOff()))
		if interrupted != nil {
			return err
		}
	}
}

// judgeFailure returns the least wait before a failed call is tried again, or the error to give up with.
func (c *Client) judgeFailure(reply *gogithub.Response, failure error, attempt int) (wait time.Duration, final error) {
	if reply == nil || reply.Response == nil {
		return 0, nil // The network failed.
	}
	wait, limited := fetch.RateLimit(reply.Response, failure.Error())
	if limited {
		namesATime := wait != 0 || reply.Header.Get("Retry-After") != "" || reply.Header.Get("X-Ratelimit-Remaining") == "0"
		if !namesATime { // Something before GitHub, such as a proxy, may have a limit of its own.
			wait = time.Duration(attempt) * 10 * c.FirstDelay
		}
		return wait, nil
	}
	isServerFault := reply.StatusCode >= 500
	hasBrokenBody := reply.StatusCode < 300
	if isServerFault || hasBrokenBody {
		return wait, nil
	}
	switch reply.StatusCode {
	case http.StatusForbidden:
		return 0, fmt.Errorf("%w: %w", ErrForbidden, failure)
	case http.StatusUnauthorized:
		return 0, fmt.Errorf("%w: %w", errBadToken, failure)
	case http.StatusNotFound:
		return 0, fmt.Errorf("%w: %w", errNotFound, failure)
	}
	return 0, failure
}

// createOnce retries a call that is not idempotent. A lost reply may hide a success, so it looks before each retry.
func (c *Client) createOnce(ctx context.Context, exists func() (bool, error), create func(api *gogithub.Client) (*gogithub.Response, error)) error {
	tried := false
	var lookErr error
	err := c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		if tried {
			var found bool
			found, lookErr = exists()
			if found || lookErr != nil {
				return nil, nil //nolint:nilerr // A failed look must end the retries, and is returned below.
			}
		}
		tried = true
		return create(api)
	})
	if err != nil {
		return err
	}
	return lookErr
}

type pageReader[T any] func(api *gogithub.Client, page gogithub.ListOptions) ([]T, *gogithub.Response, error)

// eachOnPages visits the items of a list, which is never in memory whole.
func eachOnPages[T any](ctx context.Context, c *Client, get pageReader[T], visit func(T)) error {
	page := 1
	for page != 0 {
		err := c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
			items, reply, err := get(api, gogithub.ListOptions{Page: page, PerPage: pageSize})
			if err != nil {
				return reply, err
			}
			for _, item := range items {
				visit(item)
			}
			page = reply.NextPage
			return reply, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// allPages collects a short list.
func allPages[T any](ctx context.Context, c *Client, get pageReader[T]) (all []T, err error) {
	if err := eachOnPages(ctx, c, get, func(item T) { all = append(all, item) }); err != nil {
		return nil, err
	}
	return all, nil
}

// ownLogin is the user that the token acts as.
func (c *Client) ownLogin(ctx context.Context) (login string, err error) {
	c.connection.with(func() { login = c.connection.login })
	if login != "" {
		return login, nil
	}
	var user *gogithub.User
	err = c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		user, reply, err = api.Users.Get(ctx, "")
		return reply, err
	})
	login = user.GetLogin()
	if IsRefusal(err) {
		login, err = c.botLogin(ctx)
	}
	c.connection.with(func() { c.connection.login = login })
	return login, err
}

// botLogin asks GraphQL, which names the bot behind the token of a workflow or an app. Such a token may not read /user.
func (c *Client) botLogin(ctx context.Context) (string, error) {
	var answer struct {
		Data struct{ Viewer struct{ Login string } }
	}
	err := c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		request, err := api.NewRequest(http.MethodPost, c.graphQL, map[string]string{"query": "{ viewer { login } }"})
		if err != nil {
			return nil, err
		}
		return api.Do(ctx, request, &answer)
	})
	if err != nil && !IsRefusal(err) {
		return "", err
	}
	login := cmp.Or(answer.Data.Viewer.Login, workflowLogin)
	// The REST API names a bot with this suffix, and GraphQL may leave it out.
	return strings.TrimSuffix(login, "[bot]") + "[bot]", nil
}
