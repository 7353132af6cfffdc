package gate

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// scene is a checkout with the projects app and dns. Its first commit is deployed.
type scene struct {
	*testing.T
	server   *testlab.GitHub
	dir      string
	env      environ.Env
	deployed string
	edits    int
	// hasStates is for a check that has to look for upstreams.
	hasStates bool
	// trigger and namedPull are those of the run that is checked.
	trigger   actions.Trigger
	namedPull int
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, server: testlab.NewGitHub(t), dir: t.TempDir(), env: environ.Env{"PATH": os.Getenv("PATH"), "PULUMI_HOME": t.TempDir(), "PULUMI_SKIP_UPDATE_CHECK": "true"}}
	for _, name := range []string{"app", "dns"} {
		testlab.WriteAll(t, s.dir+"/"+name, map[string]string{"Pulumi.yaml": "name: " + name + "\nruntime: yaml", "Pulumi.dev.yaml": ""})
	}
	s.deployed = testlab.Commit(t, s.dir)
	testlab.Git(t, s.dir, "remote", "add", "origin", s.dir)
	s.server.ChangePull(99, func(*testlab.Pull) {}) // Without any, the server counts every commit to one pull request.
	return s
}

// push commits a change to a project, and makes that commit the run's.
func (s *scene) push(project string) string {
	s.edits++
	testlab.Write(s, fmt.Sprintf("%s/%s/file-%d", s.dir, project, s.edits), "")
	s.trigger = actions.Trigger{Event: "push", Commit: testlab.Commit(s, s.dir)}
	return s.trigger.Commit
}

func (s *scene) merge(number int, approvers ...string) {
	commit := s.push("app")
	s.server.ChangePull(number, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: fmt.Sprint("head-of-", number), MergedAs: commit} })
	for _, login := range approvers {
		s.server.Review(number, login, "APPROVED")
	}
}

// open checks out the last of two commits of an approved pull request.
func (s *scene) open(number int) {
	base := testlab.Git(s, s.dir, "rev-parse", "HEAD")
	s.push("app")
	head := s.push("app")
	s.server.ChangePull(number, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: head, Base: base} })
	s.server.Review(number, "writer", "APPROVED")
	s.trigger = actions.Trigger{Event: "pull_request", Commit: head, Base: base, Pull: &actions.Pull{Number: number, Head: head}}
}

// turn is that of the stack app/dev.
func (s *scene) turn() *deploy.Turn {
	var history pulumi.History
	if s.deployed != "" {
		history.Updates = []pulumi.Update{{Kind: "update", Result: "succeeded", Environment: map[string]string{"git.head": s.deployed}}}
	}
	stack := pulumi.Stack{Dir: s.dir + "/app", Project: "app", Name: "dev", Env: s.env, Backend: "file://" + s.env["PULUMI_HOME"]}
	if s.hasStates {
		var err error
		stack.CLI, err = pulumi.Open(s.Context(), testlab.CLI(s)+"/pulumi", s.env)
		require.NoError(s, err)
	}
	return &deploy.Turn{
		Stack:   stack,
		History: func() (pulumi.History, error) { return history, nil },
	}
}

func TestApprovalIsNotRemembered(t *testing.T) {
	s := newScene(t)
	s.merge(1, "writer")
	s.merge(2, "writer")
	approvals := NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{})
	require.NoError(t, approvals.Admit(t.Context(), s.turn()))

	s.server.Review(2, "writer", "CHANGES_REQUESTED")
	require.ErrorContains(t, approvals.Admit(t.Context(), s.turn()), "#2", "each turn asks about the run's own")
	s.server.Review(2, "writer", "APPROVED")

	s.server.Review(1, "writer", "CHANGES_REQUESTED")
	afterWait := s.turn()
	afterWait.HasWaited = true
	require.ErrorContains(t, approvals.Admit(t.Context(), afterWait), "#1")
}

func TestUnapprovedConfigMapDoesNotRideIn(t *testing.T) {
	s := newScene(t)
	s.hasStates = true
	s.push(".github/workflows")
	s.merge(1, "writer")
	admit := func(hasOtherConfig bool) error {
		turn := s.turn()
		turn.HasOtherConfig = func(context.Context) bool { return hasOtherConfig }
		return NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{}).Admit(t.Context(), turn)
	}
	require.NoError(t, admit(false))
	require.ErrorContains(t, admit(true), "comes from no pull request")
}

func TestWhoMayAcceptUnapprovedCommits(t *testing.T) {
	s := newScene(t)
	s.server.Writers = append(s.server.Writers, "pusher")
	s.server.Authors[s.push("app")] = "pusher"
	s.merge(1)
	admit := func(event, actor string, codes ...string) (*deploy.Turn, error) {
		s.trigger.Event = event
		turn := s.turn()
		return turn, NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{Accept: codes, Actor: actor}).Admit(t.Context(), turn)
	}
	codeOf := func(_ *deploy.Turn, err error) string { return result.Explain(err, "").AcceptCode }
	code := codeOf(admit("push", "pusher"))
	for refusal, run := range map[string][2]string{
		"not started by hand":            {"push", "writer"},
		"reader has no write permission": {"workflow_dispatch", "reader"},
		"pusher is an author":            {"workflow_dispatch", "pusher"},
		"author is an author":            {"workflow_dispatch", testlab.Author},
	} {
		_, err := admit(run[0], run[1], code)
		require.ErrorContains(t, err, refusal)
	}
	s.merge(2, "writer")
	turn, err := admit("workflow_dispatch", "writer", code)
	require.NoError(t, err, "an approved merge since then changes nothing")
	assert.Len(t, turn.Accepted.Refused, 2)

	s.push("app")
	_, err = admit("workflow_dispatch", "writer", code)
	require.Error(t, err, "one more commit is unapproved")

	s.merge(3, "writer")
	s.deployed = "none"
	_, err = admit("workflow_dispatch", "writer", codeOf(admit("push", "writer")))
	require.NoError(t, err, "the commits are unknown")

	s.open(4)
	s.server.Review(4, "writer", "CHANGES_REQUESTED")
	assert.Empty(t, codeOf(admit("pull_request", "writer")), "an open pull request can still be approved")
}

func TestWhatNeedsAnApproval(t *testing.T) {
	for name, c := range map[string]struct {
		setUp   func(*scene)
		refusal string
	}{
		"an approved merge":    {setUp: func(s *scene) { s.merge(1, "writer") }},
		"an unapproved merge":  {setUp: func(s *scene) { s.merge(1) }, refusal: "#1 has 0 of the 1 approvals"},
		"a reader's approval":  {setUp: func(s *scene) { s.merge(1, "reader") }, refusal: "Not counted, reader: has no write permission"},
		"a direct push":        {setUp: func(s *scene) { s.push("app") }, refusal: "comes from no pull request"},
		"an open pull request": {setUp: func(s *scene) { s.open(1) }},
		"two approved merges": {setUp: func(s *scene) {
			s.merge(1, "writer")
			s.merge(2, "writer")
		}},
		"an unapproved merge before an approved one": {refusal: "not approved:\nPull request #1 has 0", setUp: func(s *scene) {
			s.merge(1)
			s.merge(2, "writer")
		}},
		"a direct push before an approved merge": {refusal: "comes from no pull request", setUp: func(s *scene) {
			s.push("app")
			s.merge(1, "writer")
		}},
		"a direct push below an open pull request": {refusal: "comes from no pull request", setUp: func(s *scene) {
			s.push("app")
			s.open(1)
		}},
		"a direct push that is deployed already": {setUp: func(s *scene) {
			s.deployed = s.push("app")
			s.merge(1, "writer")
		}},
		"a direct push that an approved merge takes back": {setUp: func(s *scene) {
			s.push("app")
			testlab.Git(s, s.dir, "revert", "--no-edit", "HEAD")
			s.trigger.Commit = testlab.Git(s, s.dir, "rev-parse", "HEAD")
			s.server.ChangePull(1, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: "revert", MergedAs: s.trigger.Commit} })
			s.server.Review(1, "writer", "APPROVED")
			s.hasStates = true
		}},
		"a stack that was never deployed": {setUp: func(s *scene) {
			s.push("app")
			s.merge(1, "writer")
			s.deployed = ""
		}},
		"a deploy from a commit that the repository lacks": {refusal: "names no commit that the repository has", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.deployed = strings.Repeat("a", 40)
		}},
		"a deploy that names no commit": {refusal: "names no commit that the repository has", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.deployed = "none"
		}},
		"a checkout without git": {refusal: "is not a git checkout", setUp: func(s *scene) {
			s.merge(1, "writer")
			require.NoError(s, os.RemoveAll(s.dir+"/.git"))
		}},
		"an input that names an approved pull request": {refusal: "comes from no pull request", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.push("app")
			s.namedPull = 1
		}},
		"a request for changes on the second page of reviews": {refusal: "open request for changes by writer", setUp: func(s *scene) {
			s.merge(1, "writer")
			for range 100 {
				s.server.Review(1, "writer", "COMMENTED")
			}
			s.server.Review(1, "writer", "CHANGES_REQUESTED")
		}},
		"an approval after a request for changes": {setUp: func(s *scene) {
			s.merge(1)
			s.server.Review(1, "writer", "CHANGES_REQUESTED")
			s.server.Review(1, "writer", "APPROVED")
		}},
		"a push since the run began": {refusal: "has moved on", setUp: func(s *scene) {
			s.open(1)
			s.server.ChangePull(1, func(pull *testlab.Pull) { pull.Head = "newer" })
		}},
		"a merge that GitHub lists only after a while": {setUp: func(s *scene) {
			s.merge(1, "writer")
			empty := 3
			s.server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/pulls") && empty > 0 {
					empty--
					serve = testlab.Answer(http.StatusOK, []any{})
				}
				serve.ServeHTTP(w, r)
			}
		}},
		"a pull request of a fork that has the same commit": {refusal: "comes from no pull request", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.server.ChangePull(1, func(pull *testlab.Pull) { pull.Target = "stranger/infra" })
		}},
		"an approval that a force push has carried along": {refusal: "writer: approved before the last force push", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.server.ForcePush(1, "rewritten")
		}},
		"an approval after a force push": {setUp: func(s *scene) {
			s.merge(1, "writer")
			s.server.ForcePush(1, "rewritten")
			s.server.Review(1, "writer", "APPROVED")
		}},
		"a merge queue that has rebased two commits": {setUp: func(s *scene) {
			s.open(1)
			s.server.ForcePush(1, "before-the-rebase")
			s.server.Review(1, "writer", "APPROVED")
			s.trigger = actions.Trigger{Event: "merge_group", Commit: s.trigger.Commit, Base: s.trigger.Base, IsQueued: true, QueuedPull: 1}
		}},
		"a token that may not read": {refusal: "cannot be checked", setUp: func(s *scene) {
			s.merge(1, "writer")
			s.server.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.setUp(s)
			workflow := workflowOn(s.server, s.trigger)
			workflow.PullNumber = s.namedPull

			err := NewApprovals(workflow, 1, s.dir, "", deploy.Gates{}).Admit(t.Context(), s.turn())

			if c.refusal == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorContains(t, err, c.refusal)
			assert.Equal(t, result.ReasonNotApproved, result.ReasonOf(err))
		})
	}
}

func TestApprovalsStayWithinTheRateLimit(t *testing.T) {
	s := newScene(t)
	merge := func(from, to int) {
		var script strings.Builder
		for number := from; number <= to; number++ {
			fmt.Fprintf(&script, "commit refs/heads/main\ncommitter a <a@example.com> %d +0000\ndata 0\n", number)
			if number == from {
				script.WriteString("from refs/heads/main^0\n")
			}
			fmt.Fprintf(&script, "M 644 inline app/file\ndata <<END\n%d\nEND\n", number)
		}
		importing := exec.Command("git", "-C", s.dir, "fast-import", "--quiet")
		importing.Stdin = strings.NewReader(script.String())
		require.NoError(t, importing.Run())
		commits := strings.Fields(testlab.Git(t, s.dir, "rev-list", "--reverse", fmt.Sprint("--max-count=", to-from+1), "HEAD"))
		for i, commit := range commits {
			s.server.ChangePull(100+from+i, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: "head", MergedAs: commit} })
			s.server.Review(100+from+i, "writer", "APPROVED")
		}
		s.trigger = actions.Trigger{Event: "push", Commit: commits[len(commits)-1]}
	}
	merge(1, maxJudged)
	approvals := NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{})
	oldest := s.deployed
	// Each stack lags further behind than the one before, and has waited for its lock.
	for _, deployed := range []string{"HEAD~20", "HEAD~125", oldest, oldest} {
		s.deployed = testlab.Git(t, s.dir, "rev-parse", deployed)
		turn := s.turn()
		turn.HasWaited = true
		require.NoError(t, approvals.Admit(t.Context(), turn))
	}
	assert.LessOrEqual(t, s.server.Requests, 3*maxJudged+2*maxAskedAgain+10)

	stricter := NewApprovals(workflowOn(s.server, s.trigger), 2, s.dir, "", deploy.Gates{})
	stricter.Budget = approvals.Budget
	require.ErrorContains(t, stricter.Admit(t.Context(), s.turn()), "more than 250 affect")
	besideRecords := NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{NeedRecord: true})
	require.ErrorContains(t, besideRecords.Admit(t.Context(), s.turn()), "more than 200 affect")

	merge(maxJudged+1, maxJudged+1)
	s.server.Requests = 0
	err := NewApprovals(workflowOn(s.server, s.trigger), 1, s.dir, "", deploy.Gates{}).Admit(t.Context(), s.turn())
	require.ErrorContains(t, err, "more than 250 affect")
	assert.NotEmpty(t, result.Explain(err, "").AcceptCode)
	assert.Less(t, s.server.Requests, 10)
}
