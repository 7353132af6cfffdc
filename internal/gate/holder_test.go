package gate

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

func workflowOn(server *testlab.GitHub, trigger actions.Trigger) github.Workflow {
	return github.Workflow{
		Settings:   github.Settings{Token: testlab.WorkflowToken},
		Env:        environ.Env{"GITHUB_API_URL": server.URL, "GITHUB_REPOSITORY": "octo/infra", "GITHUB_REPOSITORY_ID": "42", "PATH": os.Getenv("PATH")},
		Trigger:    trigger,
		FirstDelay: time.Millisecond,
		Connection: github.NewConnection(),
		HTTP:       func() *http.Client { return &http.Client{Transport: http.DefaultTransport} },
	}
}

func TestHoldTag(t *testing.T) {
	for tag, want := range map[string]*holder{
		"":                    nil,
		"nobody":              nil,
		"v1 octo/infra#7":     {repository: "octo/infra", pull: 7},
		"v1 octo/infra@42#70": {repository: "octo/infra@42", pull: 70},
	} {
		found, err := parseHolder(tag)
		require.NoError(t, err, tag)
		assert.Equal(t, want, found, tag)
		if found != nil {
			assert.Equal(t, tag, found.String())
		}
	}
}

func TestHoldTagThatCannotBeReadHoldsTheStack(t *testing.T) {
	for _, tag := range []string{"v2 octo/infra#7", "v1 octo/infra#0", "v1 octo/infra", "v1 octo/infra#7 ", "7", "v1 a#12345678901"} {
		_, err := parseHolder(tag)
		assert.ErrorContains(t, err, "which this release cannot read", tag)
	}
}

func TestWhoHoldsByTagAndHistory(t *testing.T) {
	up := func(second int64, outcome apitype.UpdateResult, holder string) pulumi.Update {
		note := pulumi.Note{Holder: holder}
		return pulumi.Update{Kind: "update", Result: outcome, StartTime: time.Unix(second, 0), Environment: testlab.Recorded(note.Variables())}
	}
	const seven, eight = "v1 octo/infra#7", "v1 octo/infra#8"
	bySeven := up(100, "succeeded", seven)
	for name, c := range map[string]struct {
		tag         string
		newestFirst []pulumi.Update
		want        string
	}{
		"nothing":                          {},
		"an up that is still running":      {tag: seven, want: seven},
		"a tag that was lost":              {"", []pulumi.Update{bySeven}, seven},
		"the same after a failed up":       {"", []pulumi.Update{up(200, "failed", eight), bySeven}, eight},
		"a later deploy from elsewhere":    {"", []pulumi.Update{up(200, "succeeded", ""), bySeven}, ""},
		"a release":                        {"nobody", []pulumi.Update{bySeven}, ""},
		"an up that has only met the lock": {freeOf(pulumi.History{Updates: []pulumi.Update{bySeven}}), []pulumi.Update{bySeven}, ""},
		"an up whose tag is not yet there": {"v2 free 100", []pulumi.Update{up(200, "succeeded", eight), bySeven}, eight},
	} {
		found, err := holderOf(c.tag, pulumi.History{Updates: c.newestFirst})
		require.NoError(t, err, name)
		want, _ := parseHolder(c.want)
		assert.Equal(t, want, found, name)
	}
}

func TestWhoIsKeptOffAHeldStack(t *testing.T) {
	const open, closed, merged, unreadable = 7, 8, 9, 10
	server := testlab.NewGitHub(t)
	server.OtherPulls = map[int]testlab.Pull{open: {Head: "a"}, closed: {Head: "b", IsClosed: true}, merged: {Head: "c", MergedAs: "d"}}
	server.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.URL.Path == "/repos/octo/infra/pulls/10" {
			serve = testlab.Answer(http.StatusNotFound, nil)
		}
		serve.ServeHTTP(w, r)
	}
	push := actions.Trigger{Event: "push"}
	ofPull := func(number int) actions.Trigger { return actions.Trigger{Pull: &actions.Pull{Number: number}} }
	for name, c := range map[string]struct {
		holder  *holder
		trigger actions.Trigger
		refusal string
		isStale bool
	}{
		"nobody holds it":             {trigger: push},
		"the holder itself":           {holder: &holder{"octo/infra", open}, trigger: ofPull(open)},
		"the holder in a merge queue": {holder: &holder{"octo/infra", open}, trigger: actions.Trigger{IsQueued: true, QueuedPull: open}},
		"the holder after a rename":   {holder: &holder{"octo/old-name@42", open}, trigger: ofPull(open)},
		"a push":                      {holder: &holder{"octo/infra", open}, trigger: push, refusal: "held by pull request #7, which has been deployed"},
		"another pull request":        {holder: &holder{"octo/infra", open}, trigger: ofPull(1), refusal: "held by pull request #7, which has been deployed"},
		"a closed holder":             {holder: &holder{"octo/infra", closed}, trigger: push, isStale: true},
		"a merged holder":             {holder: &holder{"octo/infra", merged}, trigger: push, isStale: true},
		"a holder that is not found":  {holder: &holder{"octo/infra", unreadable}, trigger: push, refusal: "cannot be looked up"},
		"another repository":          {holder: &holder{"octo/other", open}, trigger: ofPull(open), refusal: "#7 of octo/other"},
		"a name that was taken again": {holder: &holder{"octo/infra@41", open}, trigger: ofPull(open), refusal: "#7 of octo/infra@41"},
	} {
		t.Run(name, func(t *testing.T) {
			closed, err := judgeHolder(t.Context(), pulumi.Stack{}, c.holder, workflowOn(server, c.trigger))
			assert.Equal(t, c.isStale, closed != nil)
			if c.refusal == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorContains(t, err, c.refusal)
			assert.Equal(t, result.ReasonHeld, result.ReasonOf(err))
		})
	}
}
